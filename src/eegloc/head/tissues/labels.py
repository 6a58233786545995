"""A user's segmentation as eegloc's five tissues."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.head.conductor.tissues import AIR, CSF, SCALP, WHITE
from eegloc.head.settings import TissueLabels
from eegloc.head.tissues.images import upright
from eegloc.head.tissues.volume import Volume
from eegloc.model.checks import Change

NAMES = ("air", "scalp", "skull", "csf", "grey", "white")  # in the order of their labels
UNNAMED = len(NAMES)
MOST_UNNAMED = 0.1  # of the head's volume
COARSEST_MM = 3.0
EXAMPLE = "`labels: {scalp: 1, skull: 2, csf: 3, grey: 4, white: 5}`"


def five_tissues(volume: Volume, labels: TissueLabels, path: Path) -> tuple[Volume, list[Change]]:
    """On an upright grid of 1 mm. A label that isn't named takes the nearest of scalp, skull and CSF."""
    if volume.spacing.max() > COARSEST_MM + 0.01:
        raise InputError(
            f"head: {path} has voxels of {volume.spacing.max():.1f} mm, which can't show a skull or a cortex. "
            f"Give {COARSEST_MM:g} mm or finer."
        )
    values = np.rint(volume.values) if volume.values.dtype.kind == "f" else volume.values
    present = np.unique(values)
    if len(present) > 150 or not np.allclose(values, volume.values, atol=0.05):
        raise InputError(
            f"head: {path} holds intensities or fractions, not a whole number per tissue. "
            "Give a segmentation, or for a T1 write `head: {mri: ...}`."
        )
    found = [int(value) for value in present]
    named = {value: tissue for tissue, name in enumerate(NAMES) for value in getattr(labels, name)}
    for name in NAMES[1:]:
        if not set(getattr(labels, name)) & set(found):
            raise InputError(
                f"head: {path} has no {name}: no voxel is {listing(getattr(labels, name))}. It holds {listing(found)}. "
                f"All five tissues are needed. If they are numbered otherwise, say how, like {EXAMPLE}."
            )
    table = np.array([named.get(value, UNNAMED if value else AIR) for value in found], np.uint8)
    tissues = volume.like(table[np.searchsorted(present, values)])
    tissues = tissues.cropped(tissues.points(tissues.values > AIR), margin_mm=3)
    unnamed, changes = listing(value for value, tissue in zip(found, table) if tissue == UNNAMED), []
    if share := np.count_nonzero(tissues.values == UNNAMED) / np.count_nonzero(tissues.values):
        if share > MOST_UNNAMED:
            raise InputError(
                f"head: {share:.0%} of the head in {path} has the label {unnamed}, which is none of the tissues. "
                "Add it under `labels`, to `air`, `scalp`, `skull`, `csf`, `grey` or `white`."
            )
        tissues = _filled_in(tissues)
        changes.append(Change("head", f"label {unnamed}", "given the nearest tissue", "it is not under `labels`"))
    return _resampled(tissues), changes


def _filled_in(tissues: Volume) -> Volume:
    lends = (tissues.values >= SCALP) & (tissues.values <= CSF)
    nearest = ndimage.distance_transform_edt(~lends, tissues.spacing, return_distances=False, return_indices=True)
    return tissues.like(np.where(tissues.values == UNNAMED, tissues.values[tuple(nearest)], tissues.values))


def _resampled(tissues: Volume) -> Volume:
    """Each new voxel takes the tissue that has most of it, which rounds the steps of a coarse grid."""
    head = upright(tissues.like(tissues.values > AIR))
    most: Array = np.zeros_like(head.values)
    labels = np.zeros(most.shape, np.uint8)
    for tissue in range(SCALP, WHITE + 1):
        share = upright(tissues.like(tissues.values == tissue)).values
        labels[(share > most) & (head.values >= 0.5)] = tissue
        most = np.maximum(most, share)
    return head.like(labels)
