"""Triangulated surfaces and their geometry."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array, distances, unit


@dataclass(frozen=True)
class Surface:
    points: Array  # (n_points, 3), m
    triangles: Array  # (n_triangles, 3), anticlockwise seen from outside

    @cached_property
    def corners(self) -> Array:
        """(n_triangles, 3 corners, 3)."""
        return self.points[self.triangles]

    @cached_property
    def area_vectors(self) -> Array:
        a, b, c = self.corners.transpose(1, 0, 2)
        return np.cross(b - a, c - a) / 2

    def sum_at_points(self, per_triangle: Array) -> Array:
        return np.bincount(self.triangles.ravel(), np.repeat(per_triangle, 3), len(self.points))

    @cached_property
    def normals(self) -> Array:
        return unit(np.column_stack([self.sum_at_points(axis) for axis in self.area_vectors.T]))

    @cached_property
    def areas(self) -> Array:
        """A third of the triangles around each point, m²."""
        return self.sum_at_points(np.linalg.norm(self.area_vectors, axis=1)) / 3

    @cached_property
    def edges(self) -> Array:
        """(n_edges, 2), each edge once."""
        pairs = np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
        return np.column_stack(np.divmod(np.unique(pairs @ [len(self.points), 1]), len(self.points)))

    @cached_property
    def triangles_at(self) -> Array:
        """(n_points, most): the triangles around each point, the last repeated to fill the row."""
        order = np.argsort(self.triangles.ravel(), kind="stable")
        counts = np.bincount(self.triangles.ravel(), minlength=len(self.points))
        slots = np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        return order[(np.cumsum(counts) - counts)[:, None] + slots] // 3


@dataclass(frozen=True)
class Projection:
    """The nearest places on a surface."""

    points: Array  # (n, 3), m
    corners: Array  # (n, 3) indices of the surface's points
    weights: Array  # (n, 3) barycentric
    normals: Array  # (n, 3) outward, interpolated
    height: Array  # (n,) distance in m, positive outside


def project(points: Array, surface: Surface) -> Projection:
    blocks = np.array_split(points, -(-len(points) // 1024))
    nearby = np.concatenate([np.argpartition(distances(b, surface.points), 3)[:, :3] for b in blocks])
    candidates = surface.triangles_at[nearby].reshape(len(points), -1)
    corners = surface.corners[candidates]
    weights = _nearest_in_triangle(points[:, None], corners)
    places = np.einsum("ntc,ntcx->ntx", weights, corners)
    best = np.arange(len(points)), ((places - points[:, None]) ** 2).sum(2).argmin(1)
    indices = surface.triangles[candidates[best]]
    normals = unit(np.einsum("nc,ncx->nx", weights[best], surface.normals[indices]))
    offsets = points - places[best]
    height = np.linalg.norm(offsets, axis=1) * np.sign((offsets * normals).sum(1))
    return Projection(places[best], indices, weights[best], normals, height)


def _nearest_in_triangle(points: Array, corners: Array) -> Array:
    """Barycentric weights of the foot on the plane if it is inside, else of the best point on an edge."""
    relative = corners - points[..., None, :]
    following = np.roll(relative, -1, axis=-2)
    sides = following - relative
    normal = np.cross(sides[..., 0, :], sides[..., 1, :])
    foot = np.einsum("...cx,...x->...c", np.cross(following, np.roll(relative, -2, axis=-2)), normal)
    foot /= foot.sum(-1, keepdims=True)
    along = np.clip(-(relative * sides).sum(-1) / (sides**2).sum(-1), 0, 1)
    side = ((relative + along[..., None] * sides) ** 2).sum(-1).argmin(-1)[..., None]
    share = np.take_along_axis(along, side, -1)
    on_edge = (1 - share) * (np.arange(3) == side) + share * (np.arange(3) == (side + 1) % 3)
    return np.where((foot >= 0).all(-1, keepdims=True), foot, on_edge)


def ray_lengths(origin: Array, directions: Array, surface: Surface) -> Array:
    """How far each ray from `origin` goes before it first meets the surface; inf if it never does."""
    corners = surface.corners - origin
    inverse, nearness = np.linalg.inv(corners.transpose(0, 2, 1)), np.zeros(len(directions))
    # A ray can meet a triangle only within the cone that holds its corners, if that is narrower than a hemisphere.
    axes = unit(unit(corners).sum(axis=1))
    cosines = np.einsum("tcx,tx->tc", unit(corners), axes).min(axis=1)
    cosines = np.where(cosines > 0, cosines - 1e-6, -2)
    rays, heights, chords = unit(directions), axes[:, 2].copy(), np.sqrt(2 - 2 * cosines)
    for block in np.array_split(np.argsort(rays[:, 2]), 1 + len(rays) // 64):  # each at about one height
        lowest, highest = rays[block, 2].min(initial=1), rays[block, 2].max(initial=-1)
        near = np.flatnonzero((heights + chords >= lowest) & (heights - chords <= highest))
        rows, columns = np.divmod(np.flatnonzero(rays[block] @ axes[near].T >= cosines[near]), len(near))
        ray, triangle = block[rows], near[columns]
        weights = np.einsum("ncx,nx->nc", inverse[triangle], directions[ray])
        np.maximum.at(nearness, ray, np.where(weights.min(axis=1) >= -1e-9, weights.sum(axis=1), 0))
    with np.errstate(divide="ignore"):
        return 1 / nearness


def encloses(surface: Surface, points: Array) -> Array:
    """By the parity of crossings straight up, which a crease can't fool as it can the nearest normal."""
    crossings = []
    for block in np.array_split(points + [1e-9, 2e-9, 0], 1 + len(points) // 128):
        x, y, z = (surface.corners[..., axis] - block[:, axis, None, None] for axis in range(3))
        weights = x[..., [1, 2, 0]] * y[..., [2, 0, 1]] - x[..., [2, 0, 1]] * y[..., [1, 2, 0]]
        weights *= np.sign(weights[..., :1])
        crossings.append(((weights > 0).all(axis=2) & ((weights * z).sum(axis=2) > 0)).sum(axis=1))
    return np.concatenate(crossings) % 2 == 1
