"""Skin and skull around a brain, along rays from its middle.

A T1 shows where the skin ends, and where dark bone gives way to scalp. It hardly tells bone from CSF. So the outer
skull is the population's, corrected by the image, and the inner skull divides the gap as the population's does.
"""

import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array, transformed
from eegloc.head.conductor.tissues import AIR, CSF, SCALP, SKULL
from eegloc.head.mri.brain import largest_part
from eegloc.head.mri.prior import envelope, head_prior
from eegloc.head.tissues.rays import DISTANCES_MM, STEP_MM, Rays, blur, neighbours
from eegloc.head.tissues.volume import Volume

# Brightness, with white matter at 1. Air and bone are darker than SKIN, and muscle is about as bright as SOFT.
SKIN, SOFT = 0.12, 0.5
# The population's skulls begin at the dura and its veins. This much lies between there and the bone in a T1 that
# shows both, studyforrest's.
DURA_MM = 2.0
THINNEST_CSF, THINNEST_SKULL, THINNEST_SCALP = 1.0, 3.0, 3.0  # mm
THICKEST_CSF, THICKEST_SKULL = 3.5, 12.0  # mm, of the prior. Below the brain the population's labels are crude
DEPTHS_MM = np.arange(THINNEST_CSF + THINNEST_SKULL, 25, STEP_MM)
EDGE_MM = 2.0  # the outer skull is an edge with this much dark within, and as much bright without
EDGE_WEIGHT = 6.0  # the log odds that a full edge from black to SOFT gives a depth
POOLING_DEGREES = 4
# What is dark this near to the brain, and this far beneath the skin, is the skull's base or the air within it.
BASE_MM, SKIN_AND_FAT_MM = 35, 6


def with_skull(brain: Volume, image: Volume, to_mni: Array, air: float) -> Volume:
    """All five tissues, from the labels of grey and white matter, the corrected image and its brightness in air."""
    rays, prior = Rays(to_mni), head_prior()
    crowns = envelope(rays, brain.like(brain.values > 0))
    skin = _skin(rays, image, max(SKIN, 2 * air))
    usual_csf = np.minimum(prior.depths[0], THICKEST_CSF)
    usual_gap = np.minimum(prior.depths[1], usual_csf + THICKEST_SKULL)
    expected = usual_gap * np.clip(blur(POOLING_DEGREES) @ (skin - crowns) / prior.depths[2], 0.7, 1.4)
    gap = _outer_skull(rays.profiles(image), crowns, skin, expected, np.clip(1.5 * prior.sds[1], 2, 5))
    inner = crowns + np.clip(DURA_MM + gap * usual_csf / usual_gap, THINNEST_CSF, gap - THINNEST_SKULL)
    outer = crowns + gap
    within = rays.enclosed(brain, np.array([np.maximum(skin, outer + THINNEST_SCALP), outer, inner]))
    from_brain = ndimage.distance_transform_edt(brain.values == 0)
    least = np.cumsum([THINNEST_CSF, THINNEST_SKULL, 1])[::-1]
    labels = np.full(brain.values.shape, AIR, np.uint8)
    for tissue, inside, reach in zip((SCALP, SKULL, CSF), within, least):
        labels[inside | (from_brain <= reach)] = tissue
    beneath_skin = ndimage.minimum_filter(labels > AIR, 2 * SKIN_AND_FAT_MM + 1)
    dark = image.smoothed(1).values < max(SKIN, 2 * air)
    labels[(labels == SCALP) & dark & beneath_skin & (from_brain < BASE_MM)] = SKULL
    return brain.like(np.maximum(labels, brain.values))


def air_brightness(image: Volume, to_mni: Array) -> float:
    """About a centimetre above the scalp."""
    scalp = head_prior().scalp
    near = scalp.smoothed(5).values
    points = scalp.points((near > 0.002) & (near < 0.02) & (head_prior().cavity.values == 0))
    return float(np.median(image.at(transformed(np.linalg.inv(to_mni), points[points[:, 2] > 20]))))


def _skin(rays: Rays, image: Volume, threshold: float) -> Array:
    """(rays,) mm. Whatever lies apart from the head is left out, and an opening over the rays takes off the ears."""
    head = largest_part(image.smoothed(2).values > 0.7 * threshold) & (image.values > threshold)
    radii = rays.outermost(image.like(head))
    return blur(2) @ radii[neighbours()].min(axis=1)[neighbours()].max(axis=1)


def _outer_skull(profiles: Array, crowns: Array, skin: Array, usual: Array, sd: Array) -> Array:
    """(rays,) mm beyond the crowns: the posterior mean. Brightness above SOFT is cut off, so that the edge from
    muscle to fat counts for nothing."""
    width = round(EDGE_MM / STEP_MM)
    kernel = np.r_[-np.ones(width), 0, np.ones(width)] / width
    edges = ndimage.correlate1d(np.minimum(profiles / SOFT, 1), kernel, axis=1)
    edges = np.array([np.interp(crown + DEPTHS_MM, DISTANCES_MM, edge) for crown, edge in zip(crowns, edges)])
    log_odds = EDGE_WEIGHT * (blur(POOLING_DEGREES) @ edges) - 0.5 * ((DEPTHS_MM - usual[:, None]) / sd[:, None]) ** 2
    log_odds -= np.maximum(DEPTHS_MM - (skin - crowns - THINNEST_SCALP)[:, None], 0).clip(max=5) ** 2
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    return blur(POOLING_DEGREES) @ (odds @ DEPTHS_MM / odds.sum(axis=1))
