"""Whether a volume of tissues is a head."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array, transformed
from eegloc.base.errors import InputError
from eegloc.head.conductor.tissues import AIR, CSF, GREY, SCALP, WHITE
from eegloc.head.tissues.labels import EXAMPLE, NAMES
from eegloc.head.tissues.registration import likeness, matter_of
from eegloc.head.tissues.volume import Volume
from eegloc.model.checks import Check, graded

BRAIN_LITRES = (0.3, 2.3)  # from a newborn's to beyond the largest adult's
LEAST_LIKENESS = 0.65  # ten real heads have 0.80 to 0.86
# The template is 1.0 to 1.35 times as large as those ten along each axis.
SCALES = (0.8, 2.0)
LARGEST_CONTACT_MM2 = 20  # of one patch; those ten have up to 6 in all


def check_order(tissues: Volume, path: Path) -> None:
    """The commonest mistake is to number the tissues otherwise."""
    labels = tissues.values

    def touching(tissue: int) -> Array:
        return np.bincount(labels[ndimage.binary_dilation(labels == tissue)], minlength=len(NAMES))

    outermost = 1 + touching(AIR)[1:].argmax()
    by_csf = touching(CSF)
    if outermost >= CSF or by_csf[WHITE] > by_csf[GREY]:
        fault = f"`{NAMES[outermost]}` is on the outside" if outermost >= CSF else "`white` lies around `grey`"
        raise InputError(
            f"head: as {path} is read, {fault}. It must be a whole head. Say under `labels` which value is which "
            f"tissue, like {EXAMPLE}; the default is SimNIBS's."
        )
    litres = np.count_nonzero(labels >= GREY) / 1e6
    if not BRAIN_LITRES[0] < litres < BRAIN_LITRES[1]:
        raise InputError(
            f"head: {path} has {litres:.2f} litres of grey and white matter, and a brain has about 1.2. "
            "Check its voxel size, and `labels`."
        )


def check_registration(tissues: Volume, to_mni: Array, path: Path) -> Check:
    match, scales = likeness(matter_of(tissues), to_mni), np.linalg.svd(to_mni[:3, :3])[1]
    if match < LEAST_LIKENESS or scales.min() < SCALES[0] or scales.max() > SCALES[1]:
        raise InputError(
            f"head: {path} could not be registered to the template: its white matter correlates with a brain's by "
            f"{match:.2f}, where {LEAST_LIKENESS} is needed, at {scales.min():.2f} to {scales.max():.2f} times the "
            "size. Check in a viewer that it is a whole human head, and that the header has the right way up and front."
        )
    detail = f"The head's white matter correlates with the template's by {match:.2f}; 0.8 is usual."
    return graded("Registration to the template", 1 - match, 0.25, 0.3, detail)


def check_cover(tissues: Volume, to_mni: Array, path: Path) -> Check:
    """Skull must lie between scalp and brain, but for its base, where nerves and the cord leave."""
    outside = ndimage.binary_dilation(tissues.values <= SCALP, border_value=1)
    area, place = _largest_patch(tissues, outside & (tissues.values >= GREY), to_mni, lowest_mm=-55)
    if area > LARGEST_CONTACT_MM2:
        raise InputError(
            f"head: in {path} the brain touches scalp or air over {area} mm², {place}. "
            "Current would leak there. Mend the skull in the segmentation, or give an image of the whole head."
        )
    area, place = _largest_patch(tissues, outside & (tissues.values == CSF), to_mni, lowest_mm=0)
    detail = f"CSF touched the scalp over {area} mm², {place}. The hole was closed with 1 mm of skull."
    return graded("Skull without holes", area, 100, np.inf, detail if area else "Skull covers the whole vault.")


def _largest_patch(tissues: Volume, contact: Array, to_mni: Array, lowest_mm: float) -> tuple[int, str]:
    """Its area and where it is, above a plane that tilts as the skull's base does."""
    points = tissues.points(contact)
    mni = transformed(to_mni, points)
    patch = ndimage.label(contact, np.ones((3, 3, 3)))[0][contact]
    sizes = np.bincount(patch[mni[:, 2] - 0.2 * mni[:, 1] > lowest_mm], minlength=1)
    if not sizes.any():
        return 0, ""
    inside = patch == sizes.argmax()
    offset = mni[inside].mean(axis=0) - [0, -18, 10]
    words = zip(offset, ("left", "back", "bottom"), ("right", "front", "top"))
    side = " ".join(high if along > 0 else low for along, low, high in words if abs(along) > 25) or "middle"
    x, y, z = points[inside].mean(axis=0)
    return int(sizes.max()), f"at the {side} of the head, near ({x:.0f}, {y:.0f}, {z:.0f}) mm in scanner RAS"
