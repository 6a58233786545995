"""A head's sources, scalp and landmarks, from its tissues."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, transformed
from eegloc.head.anatomy import Anatomy, Scan, sources_among
from eegloc.head.atlas import desikan_killiany
from eegloc.head.conductor.tissues import AIR, CSF, GREY, SKULL
from eegloc.head.deep import own_deep, template_deep
from eegloc.head.settings import TissueLabels
from eegloc.head.surface import Surface, project
from eegloc.head.template import cortex_like_template, joined, template_landmarks, template_space, template_surfaces
from eegloc.head.tissues.checks import check_cover, check_order, check_registration
from eegloc.head.tissues.cortex import cortical_boundary, distinct_nearest, fit_hemisphere
from eegloc.head.tissues.images import read_volume, to_surface_ras
from eegloc.head.tissues.labels import five_tissues
from eegloc.head.tissues.rays import Rays
from eegloc.head.tissues.registration import matter_of, to_template
from eegloc.head.tissues.volume import MM_TO_M, Volume
from eegloc.head.tissues.warping import Warp, fit_warp
from eegloc.model.checks import Change
from eegloc.model.space import frames_around

# A landmark that is further from the scalp than this was cut off with the face or ears, and stays where it is.
LANDMARK_REACH = 0.008  # m


def segmented_anatomy(path: Path, labels: TissueLabels) -> Anatomy:
    volume = read_volume(path)
    tissues, changes = five_tissues(volume, labels, path)
    check_order(tissues, path)
    return tissue_anatomy(tissues, to_surface_ras(volume), path, changes)


def tissue_anatomy(
    tissues: Volume, to_mri: Array, path: Path, changes: list[Change], t1: Array | None = None
) -> Anatomy:
    """`tissues` is upright at 1 mm in scanner RAS, `to_mri` goes from there to the MRI frame in mm, and `t1` is the
    image that they were found in, on the same grid."""
    from_scanner, to_scanner = to_template(tissues.values, tissues.affine), np.linalg.inv(to_mri)
    checks = [check_registration(tissues, from_scanner, path), check_cover(tissues, from_scanner, path)]
    tissues = Volume(tissues.values, to_mri @ tissues.affine)
    warp = fit_warp(matter_of(tissues), from_scanner @ to_scanner)
    cortical = desikan_killiany()[0] >= 0
    hemispheres, normals, areas = _cortex(tissues, warp, cortical)
    white = joined(*hemispheres)
    to_mni = _onto_fsaverage(white, cortical)
    everywhere = replace(
        template_space(white, areas),
        frames=frames_around(normals),
        mni=1000 * transformed(to_mni, white.points),
        native=transformed(to_scanner, 1000 * white.points),
        subject="own",
    )
    space, source = sources_among(everywhere)
    layers = _layers(tissues, Rays(warp.affine))
    return Anatomy(
        is_template=False,
        layers=layers,
        skin=layers[0],
        landmarks=_landmarks(layers[0], to_mni),
        to_mni=to_mni,
        hemispheres=hemispheres,
        space=space,
        cortex=cortex_like_template(white.points, source),
        scan=Scan(MM_TO_M @ tissues.affine, t1, tissues.values, layers),
        deep=own_deep(_deep_grey(tissues, warp) / 1000, to_mni, to_scanner),
        origin="tissues" if t1 is None else "mri",
        checks=checks,
        changes=changes,
    )


def _cortex(tissues: Volume, warp: Warp, cortical: Array) -> tuple[list[Surface], Array, Array]:
    """The hemispheres, and all their vertices' normals and areas, in m."""
    points, normals, on_right = cortical_boundary(tissues, warp)
    hemispheres, fits = [], []
    for template, is_cortex, side in zip(template_surfaces("white"), np.split(cortical, 2), (~on_right, on_right)):
        start = Surface(warp.from_template(1000 * template.points), template.triangles)
        fits.append(fit_hemisphere(start, is_cortex, points[side], normals[side]))
        hemispheres.append(Surface(fits[-1][0] / 1000, template.triangles))
    return hemispheres, np.vstack([fit[1] for fit in fits]), 1e-6 * np.concatenate([fit[2] for fit in fits])


def _onto_fsaverage(white: Surface, cortical: Array) -> Array:
    """The affine that best lays each vertex on fsaverage's. The fit of volumes leaves a brain 2% larger than that."""
    points = np.column_stack([white.points, np.ones(len(white.points))])
    fitted = np.linalg.lstsq(points[cortical], joined(*template_surfaces("white")).points[cortical])[0]
    return np.vstack([fitted.T, [0, 0, 0, 1]])


def _layers(tissues: Volume, rays: Rays) -> list[Surface]:
    masks = tissues.values > AIR, tissues.values >= SKULL, tissues.values >= CSF
    return [rays.surface(rays.outermost(tissues.like(mask))) for mask in masks]


def _landmarks(skin: Surface, to_mni: Array) -> Array:
    usual = transformed(np.linalg.inv(to_mni), template_landmarks())
    feet = project(usual, skin)
    return np.where(feet.height[:, None] > LANDMARK_REACH, usual, feet.points)


def _deep_grey(tissues: Volume, warp: Warp) -> Array:
    """The voxels of grey matter that are nearest to the template's deep sources, in mm."""
    wanted = warp.from_template(1000 * template_deep().positions)
    around = tissues.cropped(wanted, margin_mm=10)
    grey = around.points(around.values == GREY)
    return grey[distinct_nearest(KDTree(grey), wanted)]
