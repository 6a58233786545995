"""From the network's output to sources with a probability, a radius and a time course."""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.base.errors import InputError
from eegloc.inverse.learned.amortized import network
from eegloc.inverse.learned.amortized.features import Features
from eegloc.inverse.learned.amortized.grid import Grid
from eegloc.inverse.learned.amortized.model import Model
from eegloc.inverse.learned.amortized.scan import SLOTS, Scan, Scanner
from eegloc.inverse.sampling.summary import summarised
from eegloc.model.checks import Check
from eegloc.model.estimate import LIKELY, Estimate
from eegloc.model.problem import Observation, Problem

DRAWS, MOST_MISSED = 200, 3
FAMILIAR = "Training range"


@dataclass(frozen=True)
class Belief:
    exists: Array  # (candidates,)
    places: Array  # (candidates, cells), each row summing to 1
    missed: float  # the expected number of other sources, which may be anywhere

    def counts(self) -> Array:
        """The probability of 0, 1, 2, ... sources."""
        counts = np.cumprod([1, *self.missed / np.arange(1, MOST_MISSED + 1)])
        for probability in self.exists:
            counts = np.convolve(counts, [1 - probability, probability])
        return np.append(counts, np.zeros(SLOTS - len(self.exists))) / counts.sum()

    def draws(self, prior: Array, random: np.random.Generator) -> Array:
        """(DRAWS, most sources) cells, -1 for none."""
        n, draws = len(self.exists), np.full((DRAWS, SLOTS + MOST_MISSED), -1)
        for k, row in enumerate(self.places):
            draws[:, k] = np.searchsorted(row.cumsum(dtype=float)[:-1], random.random(DRAWS))
        draws[:, :n][random.random((DRAWS, n)) > self.exists] = -1
        others = np.arange(MOST_MISSED) < random.poisson(self.missed, (DRAWS, 1))
        draws[:, SLOTS:][others] = np.searchsorted(prior.cumsum()[:-1], random.random(others.sum()))
        return draws


class NeuralPosterior:
    def __init__(self, problem: Problem, model: Model) -> None:
        if problem.window not in model.ranges:
            raise InputError(f"This model was trained on other windows than {problem.window}. Train it on this one.")
        self.problem, self.model, self.cells = problem, model, Grid(problem)
        self.scanner = Scanner(problem, self.cells)
        self.features, self.to_sources = Features(self.cells, self.scanner), self.cells.shares.T.tocsr()

    def belief(self, scan: Scan) -> Belief:
        apart = self.features.apart(scan)
        places = self.features.of_places(scan, apart).transpose(1, 2, 0)
        candidates, present = self.features.of_candidates(scan, apart), np.ones(len(apart), np.float32)
        odds, missed, correction = network.posterior(self.model.weights, candidates, present, places)
        density = self.features.base(apart) * np.exp(correction - correction.max(axis=1, keepdims=True))
        exists = (1 + np.tanh(odds.astype(float) / 2)) / 2
        return Belief(exists, density / density.sum(axis=1, keepdims=True), float(np.exp(missed.clip(max=2))))

    def _courses(self, observation: Observation, scan: Scan, fields: Array, likely: Array) -> tuple[Array, Array]:
        """(candidates, times) least-squares moments of each beside the likely ones, and their SDs from noise."""
        assert self.problem.temporal_noise is not None
        fields = fields @ scan.whitener.T
        sizes, fields, rows = np.linalg.norm(fields, axis=1, keepdims=True) + 1e-30, unit(fields), []
        for k in range(len(fields)):
            used = fields * (likely | (np.arange(len(fields)) == k))[:, None]
            rows.append(np.linalg.solve(used @ used.T + 0.01 * np.eye(len(used)), used)[k])
        filters = np.array(rows) / sizes @ scan.whitener
        noise = observation.variance * np.diag(self.problem.temporal_noise)
        return filters @ observation.data, np.sqrt(np.outer((filters**2).sum(axis=1), noise))

    def estimate(self, observation: Observation) -> Estimate:
        problem, scan = self.problem, self.scanner.scan(observation)
        if objection := self.model.ranges[problem.window].objection(scan):
            return _declined(problem, observation, objection)
        belief = self.belief(scan)
        densities, no_course = (self.to_sources @ belief.places.T).T, np.empty(0)
        sources = [summarised(problem.space, *each, no_course, None) for each in zip(densities, belief.exists)]
        indices, likely = np.array([source.index for source in sources]), belief.exists >= LIKELY
        cells = self.cells.of[indices]
        directions = np.array([each.directions[:, cell] for each, cell in zip(scan.candidates, cells)])
        moments = unit(np.einsum("kox,kx->ko", problem.space.frames[indices, : problem.gain.shape[2]], directions))
        moments *= np.where(moments[:, :1] < 0, -1, 1)
        fields = np.einsum("cko,ko->kc", problem.gain[:, indices], moments) @ problem.whitener.T
        courses, sds = self._courses(observation, scan, fields, likely)
        sources = [replace(source, course=course, course_sd=sd) for source, course, sd in zip(sources, courses, sds)]
        support, rows = np.unique(indices[likely], return_inverse=True)
        spatial = np.zeros((len(support), moments.shape[1], len(rows)), np.float32)
        spatial[rows, :, np.arange(len(rows))] = moments[likely]
        explained = [each.explained[each.cell] for each in scan.candidates]
        expected = belief.exists @ belief.places + belief.missed * self.cells.prior
        draws = belief.draws(self.cells.prior, problem.random(observation))
        return Estimate(
            spatial,
            courses[likely],
            support,
            sources=[sources[k] for k in np.lexsort((-np.array(explained), -np.round(20 * belief.exists)))],
            probability=(self.to_sources @ expected).astype(np.float32),
            count_probability=belief.counts(),
            configurations=np.append(self.cells.middles, -1)[draws].astype(np.int32),
            details={"misfit": scan.misfit},
            checks=[Check(FAMILIAR, "good", f"{observation.name}: the data is like the training examples.")],
        )


def _declined(problem: Problem, observation: Observation, objection: str) -> Estimate:
    return Estimate(
        np.zeros((len(problem.space), 1, 1), np.float32),
        np.full((1, observation.data.shape[1]), np.nan),
        np.arange(len(problem.space)),
        sources=[],
        declined=objection,
        checks=[Check(FAMILIAR, "bad", f"{observation.name} gets no answer: {objection}.")],
    )
