"""The smooth warp that an affine map leaves to be done, by Thirion's demons (1998)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array, transformed
from eegloc.head.tissues.registration import template_matter
from eegloc.head.tissues.volume import Volume

GRID_MM = 3
STEPS = 30
LONGEST_STEP_MM = 3.0
UPDATE_BLUR_MM, FIELD_BLUR_MM = 4.5, 2.5


@dataclass(frozen=True)
class Warp:
    """A point x of the head lies at p + u(p) in the template, with p = A x. All in mm."""

    affine: Array  # (4, 4) A, to MNI305
    shifts: list[Volume]  # u along each axis

    def to_template(self, points: Array) -> Array:
        aligned = transformed(self.affine, points)
        return aligned + self._shift(aligned)

    def from_template(self, points: Array) -> Array:
        aligned = points
        for _ in range(20):
            aligned = (aligned + points - self._shift(aligned)) / 2
        return transformed(np.linalg.inv(self.affine), aligned)

    def _shift(self, aligned: Array) -> Array:
        return np.stack([shift.at(aligned) for shift in self.shifts], axis=-1)


def fit_warp(matter: list[Volume], affine: Array) -> Warp:
    """`matter` is the head's share of brain and of white matter. With r the difference from the warped template,
    each step is sum r grad / sum (grad² + r² / (2 LONGEST_STEP)²), blurred."""
    template = [image.smoothed(1.5) for image in template_matter()]
    to_mni = np.diag([GRID_MM] * 3 + [1.0])
    to_mni[:3, 3] = -90, -123, -84
    points = transformed(to_mni, np.moveaxis(np.indices((61, 73, 61)), 0, -1))
    own = [image.smoothed(2).at(transformed(np.linalg.inv(affine), points)) for image in matter]
    shifts = np.zeros((3, *points.shape[:3]), np.float32)

    def blurred(field: Array, sigma_mm: float) -> Array:
        return ndimage.gaussian_filter(field, sigma_mm / GRID_MM, axes=(1, 2, 3), truncate=3)

    for _ in range(STEPS):
        warped = np.array([image.at(points + np.moveaxis(shifts, 0, -1)) for image in template])
        residual = own - warped
        slopes = np.array(np.gradient((own + warped) / 2, GRID_MM, axis=(1, 2, 3)))
        stiffness = (slopes**2).sum(axis=(0, 1)) + (residual**2).sum(axis=0) / (2 * LONGEST_STEP_MM) ** 2 + 1e-3
        shifts = blurred(shifts + blurred((slopes * residual).sum(axis=1) / stiffness, UPDATE_BLUR_MM), FIELD_BLUR_MM)
    return Warp(affine, [Volume(shift, to_mni) for shift in shifts])
