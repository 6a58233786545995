"""From a T1 to a head, refusing what is no whole-head T1."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from eegloc.base.arrays import Array, transformed
from eegloc.base.errors import InputError
from eegloc.head.anatomy import Anatomy
from eegloc.head.mri.alignment import Alignment, align
from eegloc.head.mri.brain import find_brain
from eegloc.head.mri.prior import head_prior
from eegloc.head.mri.skull import air_brightness, with_skull
from eegloc.head.tissues.anatomy import tissue_anatomy
from eegloc.head.tissues.checks import SCALES
from eegloc.head.tissues.images import read_volume, to_surface_ras, upright
from eegloc.head.tissues.volume import Volume, as_bytes

COARSEST_MM = 2.0
FEWEST_LEVELS = 30
LEAST_EXPLAINED = 0.6  # three real T1s have 0.83 to 0.91
# Against white matter. In those three the scalp has 0.3 to 1.2, grey matter 0.6 to 0.8 and CSF 0.25 to 0.4.
DIMMEST_SCALP, BRIGHTEST_GREY, BRIGHTEST_AIR = 0.1, 0.92, 0.2
MARGIN_MM = 30  # around the skull
MOST_CUT_OFF = 0.01  # of the scalp over the vault


def mri_anatomy(path: Path) -> Anatomy:
    volume = read_volume(path)
    with tqdm(total=4, desc=f"{path.name}: registering", unit="step", leave=False) as progress:

        def start(step: str) -> None:
            progress.update()
            progress.set_description(f"{path.name}: {step}")

        image = _normalised(volume, path)
        alignment = align(image)
        _check(alignment, image, volume, path)
        start("correcting bias, finding grey and white matter")
        brain, corrected = find_brain(_around_head(image, alignment.to_mni), alignment.to_mni)
        start("finding skull and scalp")
        tissues = with_skull(brain, corrected, alignment.to_mni, air_brightness(corrected, alignment.to_mni))
        start("placing sources on the cortex")
        return tissue_anatomy(tissues, to_surface_ras(volume), path, [], as_bytes(corrected.values))


def _normalised(volume: Volume, path: Path) -> Volume:
    """Upright at 1 mm, with air near 0 and bright tissue at 1."""
    if volume.spacing.max() > COARSEST_MM + 0.05:
        size = " x ".join(f"{side:.1f}" for side in volume.spacing)
        raise InputError(
            f"head: {path} has voxels of {size} mm, too coarse to show the cortex. "
            f"Give a 3D T1 of {COARSEST_MM:g} mm or finer, such as an MPRAGE."
        )
    sample = volume.values[::3, ::3, ::3]
    if (levels := len(np.unique(sample))) < FEWEST_LEVELS:
        raise InputError(
            f"head: {path} holds only {levels} different values, so it is no T1. "
            "For a segmentation write `head: {tissues: ...}`."
        )
    image = upright(volume.coarsened(1))
    image.values[:] -= np.quantile(sample, 0.05).clip(max=0) * (image.values != 0)
    sample = image.values[::3, ::3, ::3]
    return image.like(np.maximum(image.values, 0) / np.quantile(sample[sample > sample.mean()], 0.9))


def _check(alignment: Alignment, image: Volume, volume: Volume, path: Path) -> None:
    scales, level = np.linalg.svd(alignment.to_mni[:3, :3])[1], alignment.brightness
    if alignment.explained < LEAST_EXPLAINED or scales.min() < SCALES[0] or scales.max() > SCALES[1]:
        raise InputError(
            f"head: {path} could not be registered to the template: a head explains {alignment.explained:.0%} of it, "
            f"where {LEAST_EXPLAINED:.0%} is needed, at {scales.min():.2f} to {scales.max():.2f} times the size. "
            "Check in a viewer that it is a T1 of a whole head, and that the header has the right way up and front."
        )
    if air_brightness(image, alignment.to_mni) > BRIGHTEST_AIR * level["white"]:
        raise InputError(
            f"head: in {path} the air is nearly as bright as tissue, so the scalp can't be found. "
            "For an MP2RAGE, give the denoised image, or UNI times the second inversion."
        )
    if level["scalp"] < DIMMEST_SCALP * level["white"]:
        raise InputError(
            f"head: {path} is dark where the scalp should be, so it seems skull-stripped. "
            "Give the T1 of the whole head, from before brain extraction."
        )
    if level["grey"] > BRIGHTEST_GREY * level["white"] or level["csf"] > level["grey"]:
        order = ", ".join(sorted(("white", "grey", "csf"), key=lambda tissue: -level[tissue]))
        raise InputError(
            f"head: {path} is not T1-weighted. In a T1 white matter is clearly brighter than grey, and CSF is dark; "
            f"here the order is {order}. Give a T1, not a T2, FLAIR, PD or CT."
        )
    skull = head_prior().skull
    vault = skull.points(skull.values > 0.5)
    vault = transformed(np.linalg.inv(alignment.to_mni @ volume.affine), vault[vault[:, 2] > 0])
    if (cut := ((vault < -0.5) | (vault > np.array(volume.values.shape) - 0.5)).any(axis=1).mean()) > MOST_CUT_OFF:
        raise InputError(f"head: {cut:.0%} of the skull's vault lies outside {path}. Give an image of the whole head.")


def _around_head(image: Volume, to_mni: Array) -> Volume:
    """With room for the scalp even where the image ends at it."""
    padded = image.padded(10)
    cavity = head_prior().cavity
    return padded.cropped(transformed(np.linalg.inv(to_mni), cavity.points(cavity.values > 0.5)), MARGIN_MM)
