"""A head's layers, as distances along rays from the middle of the brain."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, transformed, unit
from eegloc.head.icosahedra import coarsened
from eegloc.head.surface import Surface
from eegloc.head.template import template_surfaces
from eegloc.head.tissues.volume import Volume

CENTRE_MM = np.array([0, -20, 5.0])  # MNI305
STEP_MM = 0.5
DISTANCES_MM = np.arange(0, 150, STEP_MM)


@cache
def sphere() -> Surface:
    """The rays' directions in MNI305: 2562 of them, 4 degrees apart."""
    mesh = coarsened(template_surfaces("sphere")[0])
    return Surface(unit(mesh.points), mesh.triangles)


def neighbours() -> Array:
    """(rays, k): each ray and those next to it."""
    return sphere().triangles[sphere().triangles_at].reshape(len(sphere().points), -1)


@cache
def blur(degrees: float) -> Array:
    """(rays, rays): a Gaussian mean over directions."""
    directions = sphere().points.astype(np.float32)
    weights = np.exp(np.maximum((directions @ directions.T - 1) / np.float32(np.radians(degrees) ** 2), -30))
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Rays:
    to_mni: Array  # (4, 4) mm

    @property
    def centre(self) -> Array:
        return transformed(np.linalg.inv(self.to_mni), CENTRE_MM)

    @property
    def directions(self) -> Array:
        return unit(sphere().points @ np.linalg.inv(self.to_mni[:3, :3]).T)

    def profiles(self, volume: Volume) -> Array:
        """(rays, DISTANCES_MM)"""
        points = self.centre + self.directions[:, None] * DISTANCES_MM[:, None]
        return volume.like(volume.values.astype(np.float32, copy=False)).at(points)

    def outermost(self, mask: Volume) -> Array:
        """(rays,) mm, to where each leaves `mask` for good."""
        shares = self.profiles(mask.smoothed(1))
        last = np.where(shares >= 0.5, np.arange(len(DISTANCES_MM)), 0).max(axis=1).clip(max=len(DISTANCES_MM) - 2)
        inside, outside = shares[np.arange(len(last)), last], shares[np.arange(len(last)), last + 1]
        return DISTANCES_MM[last] + STEP_MM * np.clip((inside - 0.5) / np.maximum(inside - outside, 1e-6), 0, 1)

    def enclosed(self, grid: Volume, radii: Array) -> Array:
        """(surfaces, i, j, k): the voxels of an upright grid that lie within each of (surfaces, rays) radii. These
        are first interpolated to a table of whole degrees."""
        up, around = np.meshgrid(np.radians(np.arange(-90, 91)), np.radians(np.arange(-180, 181)), indexing="ij")
        table = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)
        apart, near = KDTree(self.directions).query(table, k=7)
        weights = np.exp(-0.5 * (apart / np.radians(2.5)) ** 2)
        tables = ((radii[:, near] * weights).sum(axis=-1) / weights.sum(axis=-1)).astype(np.float32)
        offsets = (grid.affine[:3, 3] - self.centre).tolist()
        axes: tuple[Array, ...] = np.indices(grid.values.shape, np.float32, sparse=True)
        x, y, z = (steps + offset for steps, offset in zip(axes, offsets))
        rows, columns = np.degrees(np.arctan2(z, np.hypot(x, y))) + 90.5, np.degrees(np.arctan2(y, x)) + 180.5
        return np.sqrt(x**2 + y**2 + z**2) <= tables[:, rows.astype(int), columns.astype(int)]

    def surface(self, radii: Array) -> Surface:
        """In m."""
        return Surface((self.centre + self.directions * radii[:, None]) / 1000, sphere().triangles)
