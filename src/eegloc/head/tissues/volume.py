"""Images on a grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array, transformed

MM_TO_M = np.diag([1e-3, 1e-3, 1e-3, 1])


@dataclass(frozen=True)
class Volume:
    values: Array  # (i, j, k)
    affine: Array  # (4, 4) from voxel indices to mm

    @property
    def spacing(self) -> Array:
        """(3,) mm"""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def like(self, values: Array) -> "Volume":
        return Volume(values, self.affine)

    def points(self, mask: Array) -> Array:
        """(n, 3) mm: the centres of the voxels in `mask`."""
        return transformed(self.affine, np.argwhere(mask))

    def at(self, points: Array, order: int = 1) -> Array:
        """The values at (..., 3) mm, and 0 outside the grid."""
        voxels = np.moveaxis(transformed(np.linalg.inv(self.affine), points), -1, 0)
        return ndimage.map_coordinates(self.values, voxels, order=order, mode="grid-constant")

    def gradient_at(self, points: Array) -> Array:
        """(..., 3) per mm, by central differences."""
        along_axes = np.stack([self.like(slope).at(points) for slope in np.gradient(self.values)], axis=-1)
        return along_axes @ np.linalg.inv(self.affine[:3, :3])

    def cropped(self, points: Array, margin_mm: float) -> "Volume":
        """The part of the grid around (n, 3) mm."""
        voxels, margin = transformed(np.linalg.inv(self.affine), points), margin_mm / self.spacing
        first = np.maximum(voxels.min(axis=0) - margin, 0).astype(int)
        last = np.ceil(voxels.max(axis=0) + margin).astype(int)
        values = self.values[tuple(map(slice, first, last + 1))]
        return Volume(np.ascontiguousarray(values), self.affine @ translation(first))

    def padded(self, voxels: int) -> "Volume":
        return Volume(np.pad(self.values, voxels), self.affine @ translation(np.full(3, -voxels)))

    def on_grid_of(self, other: "Volume") -> Array:
        """Interpolated linearly on a grid with the same axes. Beyond the edge it keeps the edge's values."""
        to_own, values = np.linalg.inv(self.affine) @ other.affine, self.values
        for axis, (size, wanted) in enumerate(zip(values.shape, other.values.shape)):
            places = np.clip(to_own[axis, axis] * np.arange(wanted) + to_own[axis, 3], 0, size - 1)
            weights = np.maximum(1 - np.abs(places[:, None] - np.arange(size)), 0).astype(np.float32)
            values = np.tensordot(values, weights, (0, 1))
        return values

    def smoothed(self, sigma_mm: float) -> "Volume":
        values = self.values.astype(np.float32, copy=False)
        return self.like(ndimage.gaussian_filter(values, sigma_mm / self.spacing, mode="constant", truncate=3))

    def coarsened(self, step_mm: float) -> "Volume":
        """The means of blocks of voxels that are about `step_mm` wide."""
        block = np.maximum(np.rint(step_mm / self.spacing), 1).astype(int)
        total = np.zeros(np.array(self.values.shape) // block, np.float32)
        for offset in np.ndindex(*block):
            total += self.values[tuple(slice(o, n * b, b) for o, n, b in zip(offset, total.shape, block))]
        to_fine = np.diag([*block, 1.0])
        to_fine[:3, 3] = (block - 1) / 2
        return Volume(total / np.float32(block.prod()), self.affine @ to_fine)


def translation(shift: Array) -> Array:
    affine = np.eye(4)
    affine[:3, 3] = shift
    return affine


def as_bytes(values: Array) -> Array:
    """Scaled for display, with the brightest voxel in a hundred at 255."""
    top = np.quantile(values[::2, ::2, ::2][values[::2, ::2, ::2] > values.min()], 0.99)
    return np.clip(values * np.float32(255 / top), 0, 255).astype(np.uint8)
