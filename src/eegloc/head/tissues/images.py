"""Reading a user's NIfTI or MGZ, and putting it on an upright grid of 1 mm."""

from itertools import product
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array, transformed
from eegloc.base.errors import InputError, reading
from eegloc.head.tissues.volume import Volume, translation

MM_PER_UNIT = {"meter": 1000, "micron": 0.001}
FIELD_OF_VIEW_MM = (100, 600)


def read_volume(path: Path) -> Volume:
    """In scanner RAS."""
    with reading(path):
        image = nibabel.load(path)
        values = np.asarray(image.dataobj).squeeze()
    if values.ndim != 3 or values.shape != image.shape[:3] or values.dtype.kind not in "uif":
        shape = " x ".join(map(str, image.shape))
        raise InputError(f"head: {path} holds {shape} values of type {values.dtype}. Give one 3D volume of numbers.")
    affine = image.affine.copy()
    is_nifti = isinstance(image, nibabel.Nifti1Pair)
    if is_nifti:
        affine[:3] *= MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1)
    if not (
        image.header["sform_code"] or image.header["qform_code"] if is_nifti else isinstance(image, nibabel.MGHImage)
    ):
        raise InputError(
            f"head: {path} doesn't say which side is left. Give a NIfTI with a qform or sform, as dcm2niix writes, "
            "or an MGZ."
        )
    has_both = is_nifti and image.header["sform_code"] and image.header["qform_code"]
    if has_both and np.linalg.det(image.get_sform()) * np.linalg.det(image.get_qform()) < 0:
        raise InputError(
            f"head: the qform and the sform of {path} disagree on which side is left. "
            "Convert it again from the DICOMs, as with dcm2niix."
        )
    values = values.astype(np.float32 if values.dtype.kind == "f" else values.dtype.newbyteorder("="))  # a copy
    volume = Volume(np.nan_to_num(values, copy=False, posinf=0, neginf=0), affine)
    size = volume.spacing * values.shape
    if size.min() < FIELD_OF_VIEW_MM[0] or size.max() > FIELD_OF_VIEW_MM[1]:
        raise InputError(
            f"head: by its header {path} covers {' x '.join(f'{side:.3g}' for side in size)} mm. "
            "Give an image of the whole head, with its true voxel size."
        )
    if values.min() == values.max():
        raise InputError(f"head: {path} is blank: every voxel is {values.min():g}. Export it again.")
    return volume


def to_surface_ras(volume: Volume) -> Array:
    """(4, 4) mm. FreeSurfer's frame for this image: scanner RAS, with the origin at the middle of the grid."""
    return translation(-transformed(volume.affine, np.array(volume.values.shape) / 2))


def upright(volume: Volume) -> Volume:
    """Interpolated linearly on a grid of 1 mm along the world's axes."""
    corners = transformed(volume.affine, np.array(list(product(*((0, n - 1) for n in volume.values.shape)))))
    affine, shape = translation(corners.min(axis=0)), np.rint(np.ptp(corners, axis=0)).astype(int) + 1
    to_voxels = np.linalg.inv(volume.affine) @ affine
    values = ndimage.affine_transform(
        volume.values, to_voxels, output_shape=tuple(shape), output=np.float32, order=1, mode="grid-constant"
    )
    return Volume(values, affine)
