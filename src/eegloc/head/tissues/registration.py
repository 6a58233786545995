"""The affine map from a head to the template, found by laying its grey and white matter on the average brain's."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import nibabel
import numpy as np
from scipy.linalg import block_diag

from eegloc.base.arrays import Array, transformed
from eegloc.base.mni import MNI305_TO_MNI152
from eegloc.head.conductor.tissues import GREY, WHITE
from eegloc.head.tissues.volume import Volume

# The width in mm of the blur at each level of the fit, which is also the spacing of its sample points.
LEVELS = (8.0, 4.0)
MOST_STEPS = 40
CONVERGED_MM = 0.05


@cache
def average_brain(name: str) -> Volume:
    """ICBM152's `gm` or `wm` probability, or its skull-stripped `t1`, from 0 to 1 and in MNI305."""
    package = find_spec("nilearn")
    assert package and package.origin
    folder = Path(package.origin).parent / "datasets" / "data"
    image = nibabel.load(folder / f"mni_icbm152_{name}_tal_nlin_sym_09a_converted.nii.gz")
    values = image.get_fdata(dtype=np.float32)
    return Volume(values / values.max(), np.linalg.inv(MNI305_TO_MNI152) @ image.affine)


@cache
def template_matter() -> list[Volume]:
    """The average brain's share of grey or white matter, and of white matter, at 2 mm."""
    grey, white = (average_brain(name).coarsened(2) for name in ("gm", "wm"))
    return [grey.like(grey.values + white.values), white]


def matter_of(tissues: Volume) -> list[Volume]:
    """As `template_matter`, for a head."""
    return [tissues.like(mask).coarsened(2) for mask in (tissues.values >= GREY, tissues.values == WHITE)]


def to_template(labels: Array, affine: Array) -> Array:
    """(4, 4) from the world of a label volume to MNI305, both in mm. `affine` takes its voxels to that world."""
    head, template = matter_of(Volume(labels, affine)), template_matter()
    (head_centre, head_size), (centre, size) = _moments(head[0]), _moments(template[0])
    to_head = np.diag([head_size / size] * 3 + [1])
    to_head[:3, 3] = head_centre - centre * head_size / size
    for sigma in LEVELS:
        fixed = [image.smoothed(sigma / 2).coarsened(sigma / 2) for image in template]
        moving = [image.smoothed(sigma / 2).coarsened(sigma / 2) for image in head]
        near_brain = fixed[0].values > 0.02
        near_brain[::2] = near_brain[:, ::2] = near_brain[:, :, ::2] = False
        targets = block_diag(*(image.values[near_brain] for image in fixed)).T
        to_head = fit_affine(moving, fixed[0].points(near_brain), targets, to_head)
    return np.linalg.inv(to_head)


def likeness(matter: list[Volume], to_mni: Array) -> float:
    """The correlation, within the template's brain, of its white matter and the head's."""
    brain, white = template_matter()
    inside = brain.values > 0.5
    own = matter[1].smoothed(3).at(transformed(np.linalg.inv(to_mni), brain.points(inside)))
    return float(np.corrcoef(own, white.smoothed(3).values[inside])[0, 1]) if np.ptp(own) else 0.0


def fit_affine(images: list[Volume], points: Array, design: Array, start: Array) -> Array:
    """Gauss-Newton on |y(A) - design g|² from A = `start`, where y(A) is each image in turn at A `points`.
    Without the free gains g, a brain with wide sulci would be enlarged to make up for them."""
    affine = start.copy()
    homogeneous = np.column_stack([points, np.ones(len(points))])
    for _ in range(MOST_STEPS):
        moved = transformed(affine, points)
        values = np.concatenate([image.at(moved) for image in images])
        slopes = np.array([image.gradient_at(moved) for image in images])
        jacobian = np.hstack([(slopes[..., None] * homogeneous[:, None]).reshape(-1, 12), design])
        step = np.linalg.lstsq(jacobian.T @ jacobian, -jacobian.T @ values, rcond=None)[0][:12].reshape(3, 4)
        affine[:3] += step
        if np.abs(homogeneous @ step.T).max() < CONVERGED_MM:
            break
    return affine


def _moments(brain: Volume) -> tuple[Array, float]:
    """The centre, and the RMS distance from it."""
    points = brain.points(brain.values > 0.5)
    return points.mean(axis=0), float(np.sqrt(points.var(axis=0).sum()))
