"""From where a source appears to be in the modelled head to where it is in the real one.

A turned or shifted cap and a brain that lies otherwise in its head move a source and leave its fit as good:
apparent = true + shift. The likelihood depends on the apparent place alone, so the shift integrates out exactly:

    p(true | data) = sum over draws of  p(true) p(apparent - true) p(direction | the cortex at true).

A patch's current is its mean normal m, which is short where its folds cancel, plus a Gaussian error of SD s. Its
direction q then has the angular Gaussian density |C|^-1/2 (q' C^-1 q)^-3/2, with C = m m' + s² I.
"""

import math

import numba
import numpy as np

from eegloc.base.arrays import Array, distances, fit_sphere, unit
from eegloc.head.population import HEAD_RADIUS
from eegloc.inverse.solvers.mesh import Mesh
from eegloc.model.problem import Problem
from eegloc.model.space import SourceSpace

# m, SDs along the cortex. A source of shapes.EXTENTS[k] has the mean normal over the kth or the next.
WIDTHS = (0.002, 0.0036, 0.006, 0.009, 0.013)
ASTRAY = 0.05  # share of sources whose direction has nothing to do with the modelled normal
WIDE_SHARE, WIDER = 0.15, 1.8  # heads and caps have outliers


def mean_normals(space: SourceSpace, widths: tuple[float, ...] = WIDTHS) -> Array:
    """(sources, widths, 3), along the mesh, which keeps a sulcus's banks apart. Zero in a volume."""
    blurred = [space.frames[:, 0] * space.on_surface[:, None]]
    if space.triangles is None:
        return np.stack(blurred * len(widths), axis=1)
    mesh = Mesh(space)
    while len(blurred) <= mesh.blurs_for(max(widths)):
        blurred.append(mesh.blur @ blurred[-1])
    return np.stack([blurred[mesh.blurs_for(width)] for width in widths], axis=1)


@numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _true_places(
    places: Array, directions: Array, sizes: Array, metrics: Array, positions: Array, prior: Array, normals: Array
) -> Array:
    """Each draw's metric is its outward direction, then the shift's precision along the scalp and outwards.
    `normals` is m / s."""
    total, one = np.zeros(len(positions)), np.zeros(len(positions))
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
                mass, angular = mass + one[v], 0.0
                for k in range(sizes[d], sizes[d] + 2):
                    x, y, z = normals[v, k, 0], normals[v, k, 1], normals[v, k, 2]
                    volume = 1 + x**2 + y**2 + z**2
                    angular += (volume * (1 - (x * a + y * b + z * c) ** 2 / volume) ** 3) ** -0.5 / 2
                one[v] *= ASTRAY + (1 - ASTRAY) * angular
        for v in range(len(positions)):
            total[v] += one[v] / mass
    return total


class Placement:
    def __init__(self, problem: Problem, prior: Array, use_normals: bool, unresolved: float) -> None:
        """`unresolved` is the SD of a draw's place that comes from rounding it."""
        self.unresolved = unresolved
        self.space, self.error, self.prior = problem.space, problem.head_error, prior
        self.electrodes, self.centre = problem.electrodes, fit_sphere(problem.electrodes)[0]
        normals = mean_normals(self.space) if use_normals else np.zeros((len(self.space), len(WIDTHS), 3))
        self.normals = normals / (np.radians(self.error.normal) / 2 + 1e-3)

    def density(self, places: Array, directions: Array, sizes: Array) -> Array:
        """(sources,) the probability of each true place, from draws of one source."""
        error = self.error
        lever = np.linalg.norm(places - self.centre, axis=1)
        depths = distances(places, self.electrodes).min(axis=1)
        # A cap slides, but stays on the scalp.
        outwards = error.position**2 + (error.depth * depths) ** 2 + self.unresolved**2
        along_scalp = outwards + (error.cap_shift**2 / HEAD_RADIUS**2 + np.radians(error.cap_turn) ** 2) * lever**2
        metrics = np.column_stack([unit(places - self.centre), 1 / along_scalp, 1 / outwards])
        arguments = places, directions, sizes, metrics, self.space.positions, self.prior, self.normals
        density = _true_places(*map(np.ascontiguousarray, arguments))
        return density / density.sum()
