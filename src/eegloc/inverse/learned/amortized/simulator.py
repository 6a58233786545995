"""Training data: the simulator's activity, through heads of the population, in the recording's noise.

Networks of patches are made once, as few topographies and time courses, and each example mixes some of them.
"""

import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, distances, unit
from eegloc.head.population import drawn_heads
from eegloc.head.true_heads import refolded_fields, sheet_of
from eegloc.inverse.learned.amortized.grid import Grid
from eegloc.inverse.learned.amortized.scan import SLOTS
from eegloc.inverse.likelihood.courses import mode_noise
from eegloc.model import activity
from eegloc.model.problem import Average, Problem

COUNTS = np.array([0.15, 0.27, 0.27, 0.21, 0.1])  # of examples with 0 to SLOTS sources
ENERGIES = (100, 3e5)  # of a typical source over the noise's variance, summed over electrodes and time
UNEQUAL = 10  # a source's energy is up to this many times more or less than its example's
SYNCHRONOUS = 0.2  # of examples, whose first two sources share a time course
KINDS = {activity.small: 0.6, activity.large: 0.2, activity.bilateral: 0.2}
HEADS, PER_FOLDING = 200, 100
DIFFUSE, DIFFUSE_SOURCES = 0.35, 12  # in half of the examples, up to this share of the amplitude is everywhere
# A noise model is an estimate. Its level errs by this SD in the logarithm, and its shape by up to this share.
LEVEL_ERROR, SHAPE_ERROR = 0.15, 0.6
# Background EEG comes in bursts, which look like weak sources. An example has this many on average, or the
# second number where Problem.mode_excess already accounts for some. Their energy is per temporal mode, as a longer
# or wider-band window holds more of it. Set on benchmarks/setups.py.
BURSTS, BURST_ENERGIES = (3, 2), (0.7, 6)


def _log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


class Simulator:
    def __init__(self, problem: Problem, cells: Grid, n_networks: int, random: np.random.Generator) -> None:
        self.problem, sheet = problem, sheet_of(problem)
        self.tree, self.labels = KDTree(problem.space.positions[cells.of >= 0]), cells.of[cells.of >= 0]
        self.heads = drawn_heads(problem.electrodes, problem.space, problem.head_error, HEADS, random).astype("f4")
        fields, self.centres = [], []
        for number in range(n_networks):
            if number % PER_FOLDING == 0:
                per_density = refolded_fields(problem, random)
            patches = [*KINDS][random.choice(len(KINDS), p=[*KINDS.values()])](sheet, 1, 8, random).patches
            fields.append(sum(per_density[:, each.points] @ np.abs(each.currents).mean(axis=1) for each in patches))
            self.centres.append(np.array([activity.centre_of(each, sheet)[0] for each in patches]))
        self.fields = unit(np.array(fields) - np.mean(fields, axis=1, keepdims=True))
        self.typical = float(np.median(np.linalg.norm(self.fields @ problem.whitener.T, axis=1)))
        self.mode_noise = mode_noise(problem)
        self.mode_roots = None if problem.mode_excess is None else self._mode_roots(problem.mode_excess)

    def _mode_roots(self, excess: Array) -> Array:
        """Symmetric roots, which the signs of the eigenvectors don't change."""
        whitener = self.problem.whitener
        sizes, axes = np.linalg.eigh(np.eye(len(whitener)) + whitener @ excess @ whitener.T)
        return (axes * np.sqrt(np.maximum(sizes, 0))[:, None] @ axes.mT)[: len(self.problem.temporal_modes[0])]

    def _noise(self, random: np.random.Generator) -> Array:
        (variances, modes), rank = self.problem.temporal_modes, len(self.problem.whitener)
        noise = self.problem.white_noise(random, len(variances))
        if self.mode_roots is not None:
            n = len(self.mode_roots)
            noise[:, :n] = (self.mode_roots @ noise.T[:n, :, None])[..., 0].T
        shape = random.uniform(0, SHAPE_ERROR)
        axes = self.problem.white_axes
        mixed = axes @ (random.standard_normal((axes.shape[1],) * 2) @ (axes.T @ noise))
        noise = (noise + shape / np.sqrt(rank) * mixed) / np.hypot(1, shape)
        for _ in range(random.poisson(BURSTS[self.mode_roots is not None])):
            field = unit(self.problem.whitener @ self.fields[random.integers(len(self.fields))])
            course = unit(random.standard_normal(len(variances)) * np.sqrt(variances))
            noise += np.sqrt(self.mode_noise.sum() * _log_uniform(*BURST_ENERGIES, random)) * np.outer(field, course)
        return np.exp(LEVEL_ERROR * random.standard_normal()) * noise * np.sqrt(variances) @ modes.T

    def _courses(self, count: int, random: np.random.Generator) -> Array:
        variances, modes = self.problem.temporal_modes
        courses = np.array([activity.time_course(len(modes), random) for _ in range(count)])
        if count > 1 and random.random() < SYNCHRONOUS:
            courses[1] = courses[0]
        energies = (courses @ modes) ** 2 @ (self.mode_noise / variances)
        wanted = _log_uniform(*ENERGIES, random) * UNEQUAL ** random.uniform(-1, 1, count)
        return courses * np.sqrt(wanted / (energies + 1e-12))[:, None] / self.typical

    def draw(self, random: np.random.Generator) -> tuple[Average, Array]:
        """An observation, and the cells in which its sources are."""
        count, chosen, places = random.choice(SLOTS + 1, p=COUNTS), [], np.empty((0, 3))
        for offer in random.integers(len(self.centres), size=3 * SLOTS):
            centres = self.centres[offer]
            if len(places) + len(centres) <= count and (distances(centres, places) > activity.SEPARATION).all():
                chosen.append(offer)
                places = np.vstack([places, centres])
        data = self._noise(random)
        if chosen:
            signal = self.fields[chosen].T @ self._courses(len(chosen), random)
            if random.random() < 0.5:
                rest = random.choice(self.fields, DIFFUSE_SOURCES).T @ self._courses(DIFFUSE_SOURCES, random)
                signal += random.uniform(0, DIFFUSE) * np.linalg.norm(signal) / np.linalg.norm(rest) * rest
            data += self.problem.whitener @ self.heads[random.integers(HEADS)] @ signal
        places += self.problem.head_error.position * random.standard_normal(3)
        return Average("simulated", data, 1), self.labels[self.tree.query(places)[1]]
