"""From where a source appears to be in the modelled head to where it is in the real one.

A turned or shifted cap and a brain that lies otherwise in its head move a source and leave its fit as good:
apparent = true + shift. The likelihood depends on the apparent place alone, so the shift integrates out exactly:

    p(true | data) = sum over draws of  p(true) p(apparent - true) p(orientation | normal at true).
"""

import math

import numba
import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, fit_sphere, unit
from eegloc.head.population import HEAD_RADIUS
from eegloc.model.problem import Problem

PATCH = 0.004  # m, SD of the neighbourhood whose mean normal a source has
# Degrees. Even another brain's folds agree with the modelled ones this well. Set on benchmarks/population.py.
ALIKE = 35
ASTRAY = 0.1  # share of sources whose orientation has nothing to do with the modelled normal
WIDE_SHARE, WIDER = 0.15, 1.8  # heads and caps have outliers


def patch_normals(problem: Problem) -> Array:
    """Zero in a volume."""
    space = problem.space
    apart, near = KDTree(space.positions).query(space.positions, np.arange(1, min(32, len(space)) + 1))
    weights = space.areas[near] * np.exp(-0.5 * (apart / PATCH) ** 2) * (space.part[near] == space.part[:, None])
    return unit(np.einsum("vn,vnx->vx", weights, space.frames[near, 0])) * space.on_surface[:, None]


@numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _true_places(
    places: Array, directions: Array, metrics: Array, positions: Array, prior: Array, normals: Array, sharpness: float
) -> Array:
    """Each draw's metric is its outward direction, then the shift's precision along the scalp and outwards."""
    total, one = np.zeros(len(positions)), np.zeros(len(positions))
    scale = sharpness / (1 - math.exp(-2 * sharpness)) if sharpness else 1.0
    for d in range(len(places)):
        mass, (a, b, c), (out_x, out_y, out_z, along_scalp, outwards) = 1e-300, directions[d], metrics[d]
        for v in range(len(positions)):
            x, y, z = positions[v, 0] - places[d, 0], positions[v, 1] - places[d, 1], positions[v, 2] - places[d, 2]
            squared = (x**2 + y**2 + z**2) * along_scalp + (x * out_x + y * out_y + z * out_z) ** 2 * (
                outwards - along_scalp
            )
            one[v] = 0
            if squared < 14 * WIDER**2:
                wide = WIDE_SHARE / WIDER**3 * math.exp(-0.5 * squared / WIDER**2)
                one[v] = prior[v] * ((1 - WIDE_SHARE) * math.exp(-0.5 * squared) + wide)
                mass += one[v]
                if sharpness and normals[v, 0] ** 2 + normals[v, 1] ** 2 + normals[v, 2] ** 2 > 0:
                    cosine = abs(normals[v, 0] * a + normals[v, 1] * b + normals[v, 2] * c)
                    one[v] *= ASTRAY + (1 - ASTRAY) * scale * math.exp(sharpness * (cosine - 1))
        for v in range(len(positions)):
            total[v] += one[v] / mass
    return total


class Placement:
    def __init__(self, problem: Problem, prior: Array, use_normals: bool, unresolved: float) -> None:
        """`unresolved` is the SD of a draw's place that comes from rounding it."""
        self.unresolved = unresolved
        self.space, self.error, self.prior = problem.space, problem.head_error, prior
        self.centre = fit_sphere(problem.electrodes)[0]
        self.normals = patch_normals(problem) if use_normals else problem.space.frames[:, 0].copy()
        self.sharpness = np.radians(min(self.error.normal, ALIKE)) ** -2 if use_normals else 0.0

    def density(self, places: Array, directions: Array) -> Array:
        """(sources,) the probability of each true place, from draws of one source."""
        stride = 1 + len(places) // 90
        places, error = places[::stride], self.error
        lever = np.linalg.norm(places - self.centre, axis=1)
        outwards = np.full(len(places), error.position**2 + self.unresolved**2)  # a cap slides, but stays on the scalp
        along_scalp = outwards + (error.cap_shift**2 / HEAD_RADIUS**2 + np.radians(error.cap_turn) ** 2) * lever**2
        metrics = np.column_stack([unit(places - self.centre), 1 / along_scalp, 1 / outwards])
        arguments = places, directions[::stride], metrics, self.space.positions, self.prior, self.normals
        density = _true_places(*map(np.ascontiguousarray, arguments), self.sharpness)
        return density / density.sum()
