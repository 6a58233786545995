"""Finding the brain in a whole-head image of any contrast."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from eegloc.base.arrays import Array, transformed
from eegloc.head.mri.prior import head_prior
from eegloc.head.tissues.rays import CENTRE_MM
from eegloc.head.tissues.registration import fit_affine, template_matter
from eegloc.head.tissues.volume import Volume

TISSUES = ("scalp", "skull", "csf", "grey", "white")
USUAL_SCALE = np.array([0.83, 0.89, 0.93])  # of a real head against the template, the mean of ten
CENTRE_BELOW_TOP_MM = (75, 90)  # for a bare brain, and for a head
PITCHES = (-25, 0, 25)  # degrees


@dataclass(frozen=True)
class Alignment:
    to_mni: Array  # (4, 4) mm
    explained: float  # the share of the image's variance that the expected tissues account for
    brightness: dict[str, float]  # of each of TISSUES


def align(image: Volume) -> Alignment:
    """The affine under which the image is best a sum of the expected tissues, each with its own brightness and a
    smooth bias. `image` is upright, with air at 0 and bright tissue at 1."""
    coarse = image.like(np.minimum(image.values, 1)).coarsened(2)
    fits = [_fit(coarse, start, 8) for start in _starts(coarse)]
    best = max(fits, key=lambda fit: fit.explained)
    return _fit(coarse, np.linalg.inv(best.to_mni), 4)


def _starts(image: Volume) -> list[Array]:
    """From the top of the head, since the neck may be of any length."""
    points = image.points(image.smoothed(4).values > 0.2)
    top = np.quantile(points[:, 2], 0.999)
    middle, starts = points[points[:, 2] > top - 90].mean(axis=0), []
    for depth in CENTRE_BELOW_TOP_MM:
        for pitch in PITCHES:
            start = np.eye(4)
            start[:3, :3] = Rotation.from_euler("x", pitch, degrees=True).as_matrix() * USUAL_SCALE
            start[:3, 3] = [*middle[:2], top - depth] - start[:3, :3] @ CENTRE_MM
            starts.append(start)
    return starts


def _fit(image: Volume, to_head: Array, blur_mm: float) -> Alignment:
    points, shares = _expected(blur_mm)
    offsets = (points - CENTRE_MM) / 80
    bias = np.column_stack([np.ones(len(points)), offsets, (offsets**2).sum(axis=1)])
    design = (shares[:, :, None] * bias[:, None]).reshape(len(points), -1)
    blurred = image.smoothed(blur_mm / 2).coarsened(blur_mm / 2)
    to_head = fit_affine([blurred], points, design, to_head)
    values = blurred.at(transformed(to_head, points))
    residual = values - design @ np.linalg.lstsq(design, values)[0]
    brightness = dict(zip(TISSUES, np.linalg.lstsq(shares, values)[0].tolist()))
    return Alignment(np.linalg.inv(to_head), 1 - residual.var() / max(values.var(), 1e-9), brightness)


def _expected(blur_mm: float) -> tuple[Array, Array]:
    """Points in and around the brain, without face and neck, and each tissue's share there."""
    prior, (brain, white) = head_prior(), template_matter()
    points = blur_mm * 1.25 * np.argwhere(np.ones([int(220 / blur_mm)] * 3)) - [110, 140, 90]
    vault = (points[:, 2] - 0.3 * points[:, 1] > 0) & (prior.cavity.smoothed(10).at(points) > 0.02)
    points = points[vault | (prior.cavity.at(points) > 0.5)]
    images = prior.scalp, prior.skull, prior.cavity, brain, white
    scalp, skull, cavity, matter, white_share = (each.smoothed(blur_mm / 2).at(points) for each in images)
    csf = np.maximum(cavity - matter, 0)
    return points, np.column_stack([scalp, skull, csf, matter - white_share, white_share])
