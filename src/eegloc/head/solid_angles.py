"""The integrals of linear-collocation BEM: each vertex's hat function against solid angle.

Over a flat triangle at height d along its normal, a linear function h with gradient g gives
    integral of h dOmega = h(r) Omega - d sum over edges of (g . m) log((a + b + l) / (a + b - l)),
where m is an edge's outward normal in the plane, l its length, and a, b the distances to its ends
(de Munck 1992). Omega is the closed form of van Oosterom and Strackee (1983).
"""

import math

import numba
import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.base.parallel import in_threads
from eegloc.head.surface import Surface

BLOCK = 256  # field points at a time: their scratch rows stay in the first-level cache
SERIES_LIMIT = 0.15  # below it, seven terms of atan and atanh are good to 1e-12


@numba.njit(inline="always", fastmath=True, cache=True)
def _series(x: float, s: float) -> float:
    """atanh(x) for s = x², atan(x) for s = -x². Unlike libm's, it compiles to vector instructions."""
    return x * (1 + s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s * (1 / 11 + s * (1 / 13)))))))


@numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _integrate(
    field: Array,
    points: Array,
    triangles: Array,
    area_vectors: Array,
    lengths: Array,
    gradients: Array,
    flux: Array,
) -> Array:
    n = field.shape[1]
    x, y, z = field[0], field[1], field[2]
    out = np.zeros((len(points), n))
    reach = np.empty((len(points), n))
    for v in range(len(points)):
        px, py, pz = points[v]
        for p in range(n):
            reach[v, p] = math.sqrt((px - x[p]) ** 2 + (py - y[p]) ** 2 + (pz - z[p]) ** 2)
    height, below, omega = np.empty(n), np.empty(n), np.empty(n)
    log0, log1, log2 = np.empty(n), np.empty(n), np.empty(n)
    for t in range(len(triangles)):
        i, j, k = triangles[t]
        a, b, c = reach[i], reach[j], reach[k]
        l0, l1, l2 = lengths[t]
        px, py, pz = points[i]
        nx, ny, nz = area_vectors[t]
        area = math.sqrt(nx * nx + ny * ny + nz * nz)
        nx, ny, nz = nx / area, ny / area, nz / area
        for p in range(n):
            height[p] = nx * (px - x[p]) + ny * (py - y[p]) + nz * (pz - z[p])
        for p in range(n):
            ap, bp, cp = a[p], b[p], c[p]
            below[p] = ap * bp * cp + 0.5 * (
                (ap * ap + bp * bp - l0 * l0) * cp
                + (bp * bp + cp * cp - l1 * l1) * ap
                + (cp * cp + ap * ap - l2 * l2) * bp
            )
            tangent = 2 * area * height[p] / below[p]
            omega[p] = 2 * _series(tangent, -tangent * tangent)
        for first, second, length, log in ((a, b, l0, log0), (b, c, l1, log1), (c, a, l2, log2)):
            for p in range(n):
                ratio = length / (first[p] + second[p])
                log[p] = 2 * _series(ratio, ratio * ratio)
        near = max(l0, l1, l2) * (0.5 / SERIES_LIMIT + 0.5)
        for p in range(n):
            if a[p] < near:
                if min(a[p], b[p], c[p]) < 1e-12:  # a triangle that touches the point subtends nothing
                    omega[p] = log0[p] = log1[p] = log2[p] = 0.0
                else:
                    omega[p] = 2 * math.atan2(2 * area * height[p], below[p])
                    log0[p] = math.log((a[p] + b[p] + l0) / (a[p] + b[p] - l0))
                    log1[p] = math.log((b[p] + c[p] + l1) / (b[p] + c[p] - l1))
                    log2[p] = math.log((c[p] + a[p] + l2) / (c[p] + a[p] - l2))
        for corner in range(3):
            row = out[triangles[t, corner]]
            px, py, pz = points[triangles[t, corner]]
            gx, gy, gz = gradients[t, corner]
            f0, f1, f2 = flux[t, corner]
            offset = 1 - gx * px - gy * py - gz * pz
            for p in range(n):
                hat = offset + gx * x[p] + gy * y[p] + gz * z[p]
                row[p] += hat * omega[p] - height[p] * (f0 * log0[p] + f1 * log1[p] + f2 * log2[p])
    return out


def solid_angles(field: Surface, surface: Surface) -> Array:
    """(field's points, surface's points): each hat function's solid angle over 2 pi."""
    sides = np.roll(surface.corners, -1, axis=1) - surface.corners
    normals = unit(surface.area_vectors)[:, None]
    twice_area = 2 * np.linalg.norm(surface.area_vectors, axis=1)[:, None, None]
    gradients = np.cross(normals, np.roll(sides, -1, axis=1)) / twice_area
    flux = np.einsum("tcx,tex->tce", gradients, unit(np.cross(sides, normals)))
    triangles = surface.triangles.astype(np.int64)
    terms = surface.points, triangles, surface.area_vectors, np.linalg.norm(sides, axis=2), gradients, flux
    arguments = [np.ascontiguousarray(term) for term in terms]
    angles = np.empty((len(field.points), len(surface.points)))

    def fill(start: int) -> None:
        block = np.ascontiguousarray(field.points[start : start + BLOCK].T)
        angles[start : start + BLOCK] = _integrate(block, *arguments).T / (2 * np.pi)

    in_threads(fill, range(0, len(field.points), BLOCK))
    if field is surface:
        _add_own_angle(angles, surface)
    return angles


def _add_own_angle(angles: Array, surface: Surface) -> None:
    """A smooth surface subtends 2 pi at its own points. Half of what the flat triangles miss goes to
    the point and half to its neighbours (Heller 1990)."""
    missing = 1 - angles.sum(axis=1)
    first, second = np.concatenate([surface.edges, surface.edges[:, ::-1]]).T
    angles[first, second] += missing[first] / (2 * np.bincount(first)[first])
    angles[np.diag_indices_from(angles)] += missing / 2
