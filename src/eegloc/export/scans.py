"""The MRI that sources are shown on."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array, transformed
from eegloc.base.mni import MNI305_TO_MNI152
from eegloc.head.anatomy import Scan
from eegloc.model.space import SourceSpace

MARGIN = 13  # mm shown around the sources
TISSUE_GREYS = np.array([0, 110, 45, 20, 130, 200], np.uint8)  # air, scalp, skull, CSF, grey and white, as in a T1
CORTEX_GREY = 150  # what the median of a T1 on the white surface is drawn as


@dataclass(frozen=True)
class Backdrop:
    name: str  # as a caption has it
    grey: Array  # (i, j, k) bytes
    to_voxels: Array  # (4, 4) from the MRI frame in mm

    def at(self, points: Array) -> Array:
        """The grey levels at (..., 3) mm."""
        voxels = np.moveaxis(transformed(self.to_voxels, points), -1, 0)
        return ndimage.map_coordinates(self.grey, voxels, order=1)


@cache
def _template() -> Backdrop:
    """nilearn's copy of the ICBM 152 brain, read in place: importing nilearn.datasets takes seconds."""
    package = find_spec("nilearn")
    assert package and package.origin
    folder = Path(package.origin).parent / "datasets" / "data"
    image = nibabel.load(folder / "mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz")
    darker = (220 * np.linspace(0, 1, 256) ** 2).astype(np.uint8)  # so that colours stand out
    grey = darker[image.dataobj.get_unscaled()]
    return Backdrop("the MNI152 template", grey, np.linalg.inv(image.affine) @ MNI305_TO_MNI152)


def _own(space: SourceSpace, scan: Scan) -> Backdrop:
    to_mri = np.diag([1000, 1000, 1000, 1]) @ scan.affine
    if scan.t1 is not None:
        usual = np.median(Backdrop("", scan.t1, np.linalg.inv(to_mri)).at(1000 * space.positions))
        levels = np.minimum(CORTEX_GREY * np.arange(256) / max(usual, 1), 255).astype(np.uint8)
        name, grey = "the participant's MRI", levels[scan.t1]
    else:
        assert scan.tissues is not None
        name, grey = "the participant's tissues", TISSUE_GREYS[scan.tissues]
    return Backdrop(name, grey, np.linalg.inv(to_mri))


def backdrop_of(space: SourceSpace, scan: Scan | None = None) -> Backdrop | None:
    """An own head's image, or the template's. A bare forward has none."""
    if scan is not None:
        return _own(space, scan)
    return _template() if space.native is None and space.mni is not None else None


def grid_around(space: SourceSpace, step: float) -> list[Array]:
    """Rising x, y and z, in mm of the MRI frame."""
    low, high = 1000 * space.positions.min(axis=0) - MARGIN, 1000 * space.positions.max(axis=0) + MARGIN
    return [np.arange(np.floor(start), stop, step) for start, stop in zip(low, high)]
