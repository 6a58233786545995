"""A head from a FreeSurfer subject's folder."""

from dataclasses import replace
from pathlib import Path

import mne
import nibabel
import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, transformed, unit
from eegloc.base.errors import InputError, reading
from eegloc.head.anatomy import Anatomy, Scan, clear_of_skull
from eegloc.head.atlas import desikan_killiany, numbered, read_labels
from eegloc.head.deep import STRUCTURES, own_deep, template_deep
from eegloc.head.icosahedra import coarsened
from eegloc.head.settings import SEGMENTATIONS
from eegloc.head.surface import Surface, project
from eegloc.head.surface_checks import check_layers
from eegloc.head.template import (
    PER_HEMISPHERE,
    cortex_like_template,
    joined,
    read_fif_surface,
    template_landmarks,
    template_space,
    template_surfaces,
)
from eegloc.head.tissues.cortex import distinct_nearest
from eegloc.head.tissues.images import read_volume
from eegloc.head.tissues.volume import MM_TO_M, Volume, as_bytes
from eegloc.model.space import frames_around

MOST_DROPPED = 0.2


def _read_surface(path: Path) -> Surface:
    with reading(path):
        points, triangles = nibabel.freesurfer.read_geometry(path)
    return Surface(points / 1000, triangles.astype(np.int32))


def _patches(white: Surface, sphere: Array, template_sphere: Array) -> tuple[Array, Array, Array]:
    """For each template vertex: a vertex of the subject, and the normal and area of the patch around it."""
    if len(sphere) < PER_HEMISPHERE or len(sphere) != len(white.points):
        raise InputError("surf/?h.sphere.reg doesn't match surf/?h.white. Run recon-all again.")
    vertices, taken = [], set()
    for candidates in KDTree(unit(sphere)).query(unit(template_sphere), k=32)[1].tolist():
        vertices.append(next(vertex for vertex in candidates if vertex not in taken))
        taken.add(vertices[-1])
    owner = KDTree(sphere[vertices]).query(sphere)[1]
    normals = np.column_stack([np.bincount(owner, white.areas * axis) for axis in white.normals.T])
    return np.array(vertices), unit(normals), np.bincount(owner, white.areas)


def _landmarks(folder: Path, skin: Surface, to_mni: Array) -> Array:
    marked = folder / "bem" / f"{folder.name}-fiducials.fif"
    if not marked.exists():
        return project(transformed(np.linalg.inv(to_mni), template_landmarks()), skin).points
    with reading(marked):
        points = {point["ident"]: point["r"] for point in mne.io.read_fiducials(marked)[0]}
        return np.array([points[ident] for ident in (1, 2, 3)], float)


def _deep_positions(folder: Path, to_mni: Array, to_scanner: Array) -> Array:
    """The template's deep sources, moved into the subject's own structures where FreeSurfer has labelled them."""
    positions = transformed(np.linalg.inv(to_mni), template_deep().positions)
    path = next((path for name in SEGMENTATIONS if (path := folder / name).exists()), None)
    if path is None:
        return positions
    aseg = read_volume(path)
    for part, (_, label) in enumerate(STRUCTURES.values()):
        inside = template_deep().part == part
        own = transformed(np.linalg.inv(to_scanner), aseg.points(aseg.values == label)) / 1000
        if len(own) >= inside.sum():  # not after a resection
            centred = positions[inside] - positions[inside].mean(axis=0) + own.mean(axis=0)
            positions[inside] = own[distinct_nearest(KDTree(own), centred)]
    return positions


def subject_anatomy(folder: Path) -> Anatomy:
    names = ("outer_skin", "outer_skull", "inner_skull")
    fine = [_read_surface(folder / "bem" / f"{name}.surf") for name in names]
    layers = [coarsened(surface) for surface in fine]
    check_layers(layers)
    with reading(folder / "mri"):
        image = nibabel.load(folder / "mri" / "T1.mgz")
        header, t1 = image.header, Volume(np.asarray(image.dataobj), image.header.get_vox2ras_tkr())
        to_scanner = header.get_vox2ras() @ np.linalg.inv(header.get_vox2ras_tkr())
        to_mni = mne.read_talxfm(folder.name, folder.parent)["trans"]
    hemispheres = [_read_surface(folder / "surf" / f"{side}.white") for side in ("lh", "rh")]
    spheres = template_surfaces("sphere")
    patches = [
        _patches(white, _read_surface(folder / "surf" / f"{side}.sphere.reg").points, sphere.points)
        for side, white, sphere in zip(("lh", "rh"), hemispheres, spheres)
    ]
    vertex, normals, areas = (np.concatenate(both) for both in zip(*patches))
    positions = np.vstack([white.points[patch[0]] for white, patch in zip(hemispheres, patches)])
    region, region_names = desikan_killiany()
    own = {side: folder / "label" / f"{side}.aparc.annot" for side in ("lh", "rh")}
    if all(path.exists() for path in own.values()):
        labels = [read_labels(path, side)[patch[0]] for (side, path), patch in zip(own.items(), patches)]
        region, region_names = numbered(np.concatenate(labels))
    everywhere = replace(
        template_space(Surface(positions, joined(*spheres).triangles), areas),
        frames=frames_around(normals),
        vertex=vertex,
        region=region,
        region_names=region_names,
        cortical=region >= 0,
        mni=1000 * transformed(to_mni, positions),
        native=transformed(to_scanner, 1000 * positions),
        subject=folder.name,
    )
    space, source = clear_of_skull(everywhere, layers[-1])
    dropped = int(everywhere.cortical.sum()) - len(space)
    if dropped > MOST_DROPPED * len(everywhere):
        raise InputError(
            f"{dropped} of {len(everywhere)} cortical sources of {folder} are outside the inner skull or touch "
            "it. Make the surfaces in bem/ again from this subject's T1, with `mne watershed_bem`."
        )
    face = folder / "bem" / f"{folder.name}-head.fif"
    with reading(face):
        skin = read_fif_surface(face) if face.exists() else fine[0]
    cortex = cortex_like_template(positions, source)
    landmarks = _landmarks(folder, skin, to_mni)
    t1 = t1.cropped(1000 * layers[0].points, margin_mm=5)
    deep = own_deep(_deep_positions(folder, to_mni, to_scanner), to_mni, to_scanner)
    scan = Scan(MM_TO_M @ t1.affine, as_bytes(t1.values), None, layers)
    return Anatomy(False, layers, skin, landmarks, to_mni, hemispheres, space, cortex, dropped, scan, deep)
