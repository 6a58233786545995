"""The physics that the network need not learn: a few candidate dipoles, fitted by alternating projections
(Ziskind and Wax 1988), and for each how well every other place would do in its stead."""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.inverse.learned.amortized.grid import Grid
from eegloc.inverse.likelihood.courses import principal_courses
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.model.problem import Observation, Problem

SLOTS, SWEEPS = 4, 3
# A candidate is firm, and the others are fitted around it, if it explains more than noise would and this share
# of the whole. Set on benchmarks/setups.py; the network, not this, gives each its probability.
FIRM_NOISE, FIRM_SHARE = 18, 0.02
PAIRS = (0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)


@dataclass(frozen=True)
class Candidate:
    explained: Array  # (cells,) energy that a dipole there adds to the firm others
    directions: Array  # (3, cells) its best orientation, of any length
    cell: int  # the best
    field: Array  # (rank,) the best dipole's, of length 1
    overlap: Array  # (3, cells) of every cell's fields with `field`


@dataclass(frozen=True)
class Scan:
    candidates: list[Candidate]
    firm: int  # how many of the first candidates
    whitener: Array  # (rank, rank), after Problem.whitener
    courses: int
    strength: float  # the courses' energy over the noise's alone
    energy: float  # the same, with head error counted as noise
    misfit: float  # what the firm candidates leave, per degree of freedom


@numba.njit(inline="always")
def _times(m: tuple, x: float, y: float, z: float) -> tuple:
    """A symmetric matrix, in the order of PAIRS, times a vector."""
    return m[0] * x + m[1] * y + m[2] * z, m[1] * x + m[3] * y + m[4] * z, m[2] * x + m[4] * y + m[5] * z


@numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _outer_sums(vectors: Array) -> Array:
    """From (n, 3, cells) to (6, cells)."""
    sums = np.zeros((6, vectors.shape[2]), np.float32)
    for vector in vectors:
        for p, (i, j) in enumerate(PAIRS):
            for c in range(vectors.shape[2]):
                sums[p, c] += vector[i, c] * vector[j, c]
    return sums


@numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _best_directions(gram: Array, seen: Array) -> tuple[Array, Array]:
    """At each cell, the most that o' seen o / o' gram o can be, and that o, by power iteration."""
    n = gram.shape[1]
    best, xs, ys, zs = (
        np.empty(n, np.float32),
        np.empty(n, np.float32),
        np.empty(n, np.float32),
        np.empty(n, np.float32),
    )
    for c in range(n):
        g = np.float64(gram[0, c]), np.float64(gram[1, c]), np.float64(gram[2, c])
        h = np.float64(gram[3, c]), np.float64(gram[4, c]), np.float64(gram[5, c])
        m = seen[0, c], seen[1, c], seen[2, c], seen[3, c], seen[4, c], seen[5, c]
        first = h[0] * h[2] - h[1] * h[1], g[2] * h[1] - g[1] * h[2], g[1] * h[1] - g[2] * h[0]
        adjugate = first + (g[0] * h[2] - g[2] * g[2], g[1] * g[2] - g[0] * h[1], g[0] * h[0] - g[1] * g[1])
        x, y, z = 0.5, 0.6, 0.7
        for _ in range(5):
            x, y, z = _times(m, x, y, z)
            x, y, z = _times(adjugate, x, y, z)
        scale = 1 / (abs(x) + abs(y) + abs(z) + 1e-300)
        x, y, z = x * scale, y * scale, z * scale
        above, below = _times(m, x, y, z), _times(g + h, x, y, z)
        best[c] = (above[0] * x + above[1] * y + above[2] * z) / (below[0] * x + below[1] * y + below[2] * z + 1e-30)
        xs[c], ys[c], zs[c] = x, y, z
    return best, np.stack((xs, ys, zs))


class Scanner:
    """Head error is taken as its mean over sources. That is diagonal in one basis for all observations, so
    that the lead field is whitened once."""

    def __init__(self, problem: Problem, cells: Grid) -> None:
        self.problem, head = problem, HeadNoise(problem)
        typical = unit((problem.whitener @ problem.gain[:, :: 1 + len(problem.space) // 60, 0]).T)
        volts = ((typical @ problem.unwhitener.T) ** 2).sum(axis=1).mean()
        errors, axes = np.linalg.eigh(head.per_power() * volts)
        self.errors, self.rotation = np.maximum(errors, 0), axes.T
        to_volts = self.rotation @ problem.unwhitener.T
        # Scaled so that it shortens the whitened fields of few sources.
        self.to_volts = to_volts / np.quantile(np.linalg.norm(typical @ axes @ to_volts, axis=1), 0.25)
        fields = cells.gains(problem) @ (self.rotation @ problem.whitener).T
        sizes = np.sqrt((fields**2).sum(axis=(0, 2))) + 1e-30
        self.visibility = np.log(sizes / np.median(sizes)).clip(-3, 3)
        self.fields = np.ascontiguousarray((fields / sizes[:, None]).transpose(2, 0, 1), np.float32)
        self.products = np.stack([self.fields[:, i] * self.fields[:, j] for i, j in PAIRS], axis=1)

    def _mixed(self, rows: Array, table: Array) -> Array:
        return (rows.astype(np.float32) @ table.reshape(len(table), -1)).reshape(len(rows), *table.shape[1:])

    def whitened(self, observation: Observation) -> tuple[Array, Array, float]:
        """As in condensed.py, the courses share their weights, and each keeps the energy that its own give."""
        columns = principal_courses(self.problem, observation)[0] @ self.rotation.T
        power = columns**2 + 1e-30
        # Whitening inflates a rough map, but head error goes with its volts: it must not excuse a bad channel.
        signal = np.minimum(power.sum(axis=1) - columns.shape[1], ((columns @ self.to_volts) ** 2).sum(axis=1))
        variances = 1 + np.outer(np.maximum(signal, 0), self.errors)
        weights = np.exp(-np.log(variances).mean(axis=0))
        scales = np.sqrt((power / variances).sum(axis=1) / (power @ weights))
        return scales[:, None] * columns * np.sqrt(weights), np.sqrt(weights), float(power.sum())

    def scan(self, observation: Observation) -> Scan:
        data, root, strength = self.whitened(observation)
        gram, seen = self._mixed(root[None] ** 2, self.products)[0], self._mixed(data * root, self.fields)
        gram[[0, 3, 5]] += 1e-3 * gram[[0, 3, 5]].sum(axis=0) + 1e-12

        def beside(others: list[Candidate]) -> Candidate:
            left, unexplained = gram, seen
            if others:
                fields = np.array([other.field for other in others])
                mix = np.linalg.inv(np.linalg.cholesky(fields @ fields.T + 1e-4 * np.eye(len(others))))
                overlaps = self._mixed(mix, np.array([other.overlap for other in others]))
                left, unexplained = gram - _outer_sums(overlaps), seen - self._mixed(data @ (mix @ fields).T, overlaps)
            explained, directions = _best_directions(left, _outer_sums(unexplained))
            cell = int(explained.argmax())
            field = unit(root * (self.fields[:, :, cell] @ directions[:, cell]))
            return Candidate(explained, directions, cell, field, self._mixed(field[None] * root, self.fields)[0])

        firm, energy = list[Candidate](), float((data**2).sum())
        left = energy
        while len(firm) < SLOTS:
            new = beside(firm)
            level = max((left - new.explained[new.cell]) / data.size, 1)
            if new.explained[new.cell] < (FIRM_NOISE + 3 * len(data)) * level + FIRM_SHARE * energy:
                break
            firm = _settled([*firm, new], beside)
            left = energy - _explained(data, firm)
        misfit, whitener = left / len(data) / max(len(root) - len(firm), 1), root[:, None] * self.rotation
        return Scan([*firm, new][:SLOTS], len(firm), whitener, len(data), strength, energy, misfit)


def _settled(firm: list[Candidate], beside: Callable[[list[Candidate]], Candidate]) -> list[Candidate]:
    """Each is fitted beside the others in turn, until none moves."""
    still = 1
    for k in SWEEPS * [*range(len(firm))]:
        if still == len(firm):
            break
        before, firm[k] = firm[k].cell, beside(firm[:k] + firm[k + 1 :])
        still = still + 1 if firm[k].cell == before else 1
    return firm


def _explained(data: Array, candidates: list[Candidate]) -> float:
    fields = np.array([candidate.field for candidate in candidates])
    seen = fields @ data.T
    return float((seen * np.linalg.solve(fields @ fields.T + 1e-4 * np.eye(len(fields)), seen)).sum())
