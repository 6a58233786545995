"""Training data: the simulator's patches, through a head that errs afresh each time, in the recording's noise.

Solving the BEM for each example would take hours. The skull is interpolated between those already solved, and
misplaced electrodes read the scalp map along its gradient.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, distances, square_root, unit
from eegloc.inverse.learned.amortized.cells import Cells
from eegloc.inverse.learned.amortized.scan import SLOTS
from eegloc.inverse.likelihood.head_noise import LOCAL, WARP, HeadNoise
from eegloc.inverse.sampling.likelihood import mode_noise
from eegloc.model.problem import Observation, Problem
from eegloc.simulation.heads import misplaced
from eegloc.simulation.sources import SEPARATION, Patches, time_course

COUNTS = np.array([0.15, 0.27, 0.27, 0.21, 0.1])  # of examples with 0 to SLOTS sources
ENERGIES = (100, 3e5)  # of a typical source over the noise's variance, summed over electrodes and time
UNEQUAL = 10  # a source's energy is up to this many times more or less than its example's
SYNCHRONOUS = 0.2  # of examples, whose first two sources share a time course
# HeadError.normal and .position allow this much, in degrees and m, for a patch that is seen as a point. Here the
# patches are real, so it is taken off. Checked on benchmarks/setups.py.
OWN_TILT, OWN_SHIFT = 20, 0.002
# A noise model is an estimate. Its level errs by this SD in the logarithm, and its shape by up to this share.
LEVEL_ERROR, SHAPE_ERROR = 0.15, 0.6
# Background EEG comes in bursts, which look like weak sources. An example has this many on average, or the
# second number where Problem.mode_excess already accounts for some. Their energy is per temporal mode, as a longer
# or wider-band window holds more of it. Set on benchmarks/setups.py.
BURSTS, BURST_ENERGIES = (3, 2), (0.7, 6)


def _log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


class Simulator:
    def __init__(self, problem: Problem, cells: Cells, n_patches: int, random: np.random.Generator) -> None:
        self.problem, self.cells, space = problem, cells, problem.space
        self.head, self.skulls = HeadNoise(problem), problem.skulls and problem.skulls()
        self.local, self.smooth = square_root(self.head.local), square_root(self.head.smooth)
        self.tree = KDTree(space.positions[cells.sources])
        areas, patches = space.areas[cells.sources], Patches(space)
        self.centres = random.choice(cells.sources, n_patches, p=areas / areas.sum())
        self.fields = np.array([self._fields(*patches.around(int(centre), random)) for centre in self.centres])
        self.middle = space.positions.mean(axis=0)
        scalp = self.fields[:, 0, :, 0]
        seen = unit(scalp - scalp.mean(axis=1, keepdims=True)) @ problem.whitener.T
        self.typical = float(np.median(np.linalg.norm(seen, axis=1)))
        self.mode_noise = mode_noise(problem)
        self.mode_roots = None if problem.mode_excess is None else self._mode_roots(problem.mode_excess)

    def _fields(self, sources: Array, moments: Array) -> Array:
        """(skulls, channels, 4): a patch's topography, then those of as much current along each axis."""
        gains = [self.problem.gain] if self.skulls is None else self.skulls.gains
        along_axes = np.linalg.norm(moments.sum(axis=0)) / len(sources) * np.tile(np.eye(3), (len(sources), 1, 1))
        currents = self.problem.space.frames[sources] @ np.concatenate([moments[..., None], along_axes], axis=2)
        return np.array([np.tensordot(gain[:, sources], currents[:, : gain.shape[2]]) for gain in gains], np.float32)

    def _mode_roots(self, excess: Array) -> Array:
        whitener = self.problem.whitener
        sizes, axes = np.linalg.eigh(np.eye(len(whitener)) + whitener @ excess @ whitener.T)
        return (axes * np.sqrt(np.maximum(sizes, 0))[:, None])[: len(self.problem.temporal_modes[0])]

    def _noise(self, random: np.random.Generator) -> Array:
        (variances, modes), rank = self.problem.temporal_modes, len(self.problem.whitener)
        noise = random.standard_normal((rank, len(variances)))
        if self.mode_roots is not None:
            n = len(self.mode_roots)
            noise[:, :n] = (self.mode_roots @ noise.T[:n, :, None])[..., 0].T
        shape = random.uniform(0, SHAPE_ERROR)
        noise = (noise + shape / np.sqrt(rank) * random.standard_normal((rank, rank)) @ noise) / np.hypot(1, shape)
        for _ in range(random.poisson(BURSTS[self.mode_roots is not None])):
            field = unit(self.problem.whitener @ self.fields[random.integers(len(self.fields)), 0, :, 0])
            course = unit(random.standard_normal(len(variances)) * np.sqrt(variances))
            noise += np.sqrt(self.mode_noise.sum() * _log_uniform(*BURST_ENERGIES, random)) * np.outer(field, course)
        return np.exp(LEVEL_ERROR * random.standard_normal()) * noise * np.sqrt(variances) @ modes.T

    def _topographies(self, patches: list[int], random: np.random.Generator) -> Array:
        """(channels, patches) of length 1, all through one wrong head."""
        error, electrodes, n = self.problem.head_error, self.problem.electrodes, len(patches)
        mix = (
            np.ones(1)
            if self.skulls is None
            else self.skulls.weights(_log_uniform(self.skulls.ratios[0], self.skulls.ratios[-1], random))
        )
        tilts = np.radians(np.sqrt(max(error.normal**2 - OWN_TILT**2, 0))) * random.standard_normal((n, 3))
        fields = np.einsum("psco,s,po->cp", self.fields[patches], mix, np.column_stack([np.ones(n), tilts]))
        fields = unit((fields - fields.mean(axis=0)).T).T
        moves = misplaced(electrodes, self.middle, error, random) - electrodes
        moves += WARP * error.electrode * self.smooth @ random.standard_normal((self.smooth.shape[1], 3))
        fields += np.einsum("xcp,cx->cp", self.head.gradient @ fields, moves)
        thickness = LOCAL * self.local @ random.standard_normal((self.local.shape[1], 1))
        return fields + error.gain * (thickness * fields + random.standard_normal(fields.shape) / np.sqrt(len(fields)))

    def _courses(self, count: int, random: np.random.Generator) -> Array:
        variances, modes = self.problem.temporal_modes
        courses = np.array([time_course(len(modes), random) for _ in range(count)])
        if count > 1 and random.random() < SYNCHRONOUS:
            courses[1] = courses[0]
        energies = (courses @ modes) ** 2 @ (self.mode_noise / variances)
        wanted = _log_uniform(*ENERGIES, random) * UNEQUAL ** random.uniform(-1, 1, count)
        return courses * np.sqrt(wanted / (energies + 1e-12))[:, None] / self.typical

    def draw(self, random: np.random.Generator) -> tuple[Observation, Array]:
        """An observation, and the cells in which its sources are."""
        positions, chosen = self.problem.space.positions, list[int]()
        count, offers = random.choice(SLOTS + 1, p=COUNTS), random.integers(len(self.centres), size=3 * SLOTS)
        apart = distances(positions[self.centres[offers]], positions[self.centres[offers]])
        for offer in range(len(offers)):
            if len(chosen) < count and (apart[offer, chosen] > SEPARATION).all():
                chosen.append(offer)
        noise = Observation("simulated", self._noise(random), 1)
        if not chosen:
            return noise, np.empty(0, int)
        patches = offers[chosen].tolist()
        signal = self.problem.whitener @ self._topographies(patches, random) @ self._courses(len(patches), random)
        shift = np.sqrt(max(self.problem.head_error.position**2 - OWN_SHIFT**2, 0))
        places = positions[self.centres[patches]] + shift * random.standard_normal(3)
        return replace(noise, data=noise.data + signal), self.cells.labels[self.tree.query(places)[1]]
