"""Region labels: Desikan-Killiany, or the user's own parcellation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import nibabel
import numpy as np

from eegloc.base.arrays import Array, transformed
from eegloc.base.errors import InputError, reading
from eegloc.base.mni import MNI305_TO_MNI152
from eegloc.base.tables import read_table
from eegloc.head.anatomy import Cortex
from eegloc.head.settings import Atlas, SurfaceAtlas, VolumeAtlas
from eegloc.head.tissues.volume import Volume
from eegloc.model.space import SourceSpace

NOT_REGIONS = ("unknown", "???", "corpuscallosum", "medial_wall", "medialwall", "background")
MNI152 = 4  # NIfTI's code
SAME_CENTRE_MM = 0.1
FSAVERAGE_SIZES = (10242, 40962, 163842)


def read_labels(path: Path, side: str) -> Array:
    """Each vertex's region name, or "", from an .annot or .label.gii."""
    with reading(path):
        if path.suffix == ".annot":
            keys, _, raw_names = nibabel.freesurfer.read_annot(path)
            names = {key: name.decode() for key, name in enumerate(raw_names)}
        else:
            image = nibabel.load(path)
            keys, names = image.agg_data(), image.labeltable.get_labels_as_dict()
    present, index = np.unique(keys, return_inverse=True)
    found = [names.get(key) or "unknown" for key in present]
    return np.array(["" if any(n in name.lower() for n in NOT_REGIONS) else f"{name}-{side}" for name in found])[index]


def numbered(labels: Array) -> tuple[Array, list[str]]:
    names, index = np.unique(np.append(labels, ""), return_inverse=True)
    return index[:-1] - 1, names[1:].tolist()


def desikan_killiany() -> tuple[Array, list[str]]:
    """On fsaverage5, left then right."""
    folder = Path(__file__).parents[1] / "data"
    sides = [read_labels(folder / f"atlas-desikankilliany-{s}.label.gii.gz", s) for s in ("lh", "rh")]
    return numbered(np.concatenate(sides))


@cache
def atlas_volume() -> tuple[Volume, Array]:
    """Desikan-Killiany and the deep structures in MNI305, and which of its labels are cerebral cortex."""
    image = nibabel.load(Path(__file__).parents[1] / "data" / "atlas-desikankilliany.nii.gz")
    volume = Volume(np.asarray(image.dataobj), np.linalg.inv(MNI305_TO_MNI152) @ image.affine)
    return volume, np.r_[1:35, 42:76]


def with_atlas(space: SourceSpace, cortex: Cortex | None, sizes: Sequence[int], atlas: Atlas) -> SourceSpace:
    """`sizes` are the vertex counts of the head's own full surfaces."""
    if isinstance(atlas, SurfaceAtlas):
        labels = _from_surfaces(space, cortex, sizes, atlas)
    else:
        labels = _from_volume(space, atlas)
    region, names = numbered(labels)
    if not names:
        raise InputError("atlas: none of its regions holds a source. Is it in the space of this head?")
    return replace(space, region=region, region_names=names)


def _from_surfaces(space: SourceSpace, cortex: Cortex | None, sizes: Sequence[int], atlas: SurfaceAtlas) -> Array:
    if space.kind != "surface":
        raise InputError("atlas: this forward has no cortical surface. Give `atlas: {volume: ...}`.")
    labels = np.full(len(space), "", object)
    for part, (side, path) in enumerate([("lh", atlas.lh), ("rh", atlas.rh)]):
        names, here = read_labels(path, side), space.part == part
        if len(names) == sizes[part] or (space.subject == "fsaverage" and len(names) > space.vertex.max()):
            labels[here] = names[space.vertex[here]]
        elif len(names) in FSAVERAGE_SIZES and cortex is not None and space.mni is not None:
            source = np.split(cortex.source, [cortex.n_left])[part]
            labels[source[source >= 0]] = names[: len(source)][source >= 0]
        else:
            raise InputError(
                f"atlas: {path} labels {len(names)} vertices, but this head's hemisphere has {sizes[part]}. "
                "Give a parcellation of this subject or of fsaverage."
            )
    return labels.astype(str)


def _is_of_this_head(image: nibabel.spatialimages.SpatialImage, space: SourceSpace) -> bool:
    """Whatever FreeSurfer makes from an image keeps that image's centre, which is the origin of the MRI frame."""
    if isinstance(image, nibabel.Nifti1Pair) and (space.native is None or image.header["sform_code"] == MNI152):
        return False
    origin = 0 if space.native is None else (space.native - 1000 * space.positions).mean(axis=0)
    return bool(np.abs(transformed(image.affine, np.array(image.shape) / 2) - origin).max() < SAME_CENTRE_MM)


def sample_volume(space: SourceSpace, path: Path, frame: str | None = None) -> Array:
    """A volume's values at the sources, NaN outside it. `frame` is as VolumeAtlas.space; a bare forward knows only
    its own. Cortex is read 1.5 mm outside the white surface, in grey matter."""
    with reading(path):
        image = nibabel.squeeze_image(nibabel.load(path))
        volume = np.asarray(image.dataobj)
    if volume.ndim != 3:
        raise InputError(f"{path} has {volume.ndim} dimensions. Give one 3D volume.")
    if space.mni is not None and (frame == "mni152" or not (frame or _is_of_this_head(image, space))):
        places = transformed(MNI305_TO_MNI152, space.mni)
    else:
        places = 1000 * space.positions if space.native is None else space.native
    places = places + 1.5 * space.frames[:, 0] * space.on_surface[:, None]
    voxels = np.rint(transformed(np.linalg.inv(image.affine), places)).astype(int)
    inside = ((voxels >= 0) & (voxels < volume.shape)).all(axis=1)
    values = np.full(len(space), np.nan)
    values[inside] = volume[tuple(voxels[inside].T)]
    return values


def _from_volume(space: SourceSpace, atlas: VolumeAtlas) -> Array:
    path, labels = atlas.volume, atlas.labels
    keys = np.nan_to_num(sample_volume(space, path, atlas.space))
    if not np.allclose(keys, np.rint(keys), atol=1e-2):
        raise InputError(f"atlas: {path} holds fractions. A parcellation has a whole number per region.")
    names = {}
    if labels is not None:
        table = read_table(labels, {"index": ("index", "id", "number"), "name": ("name", "label", "region")})
        names = dict(zip(table.numbers("index"), table.texts("name")))
    return np.array([names.get(key, f"region{key:.0f}") if key else "" for key in np.rint(keys)])
