"""The posterior of `patches` and `dipoles`: sources with a probability, a radius, an extent and a time course."""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.courses import Courses, courses_of
from eegloc.inverse.sampling import verdicts
from eegloc.inverse.sampling.currents import Currents
from eegloc.inverse.sampling.draws import Drawn, Sample, drawn_sources
from eegloc.inverse.sampling.labels import labelled
from eegloc.inverse.sampling.listing import ranked, strengths
from eegloc.inverse.sampling.placement import Placement
from eegloc.inverse.sampling.running import warmed
from eegloc.inverse.sampling.shapes import EXTENTS, shapes_of
from eegloc.inverse.sampling.summary import summarised
from eegloc.inverse.sampling.target import places_of, target_of
from eegloc.model.estimate import LIKELY, Estimate, Source
from eegloc.model.problem import Average, Observation, Problem

CHAINS, SWEEPS, MOST_RUNS = 4, 140, 2
USUAL_COURSES = 2  # a sweep over more of them is slower, so there are fewer, unless the chains disagree
# Two halves of the chains agree if no source's probability differs by more than this, nor a likely one's place, in m.
PROBABILITY_GAP, PLACE_GAP = 0.3, 0.02
LEAST_PROBABILITY = 0.02
CONFIGURATIONS = 200


@dataclass(frozen=True)
class Found:
    """The sources across a sample's draws."""

    sample: Sample
    drawn: Drawn
    counts: Array  # (draws,)
    labels: Array  # (draws, sources): where each draw holds each, or -1. Best supported first
    places: Array  # (draws, sources, 3) m

    @property
    def converged(self) -> bool:
        held, places = np.array(np.split(self.labels >= 0, 2)), np.array(np.split(self.places, 2))
        shares = held.mean(axis=1)
        centres = (places * held[..., None]).mean(axis=1) / np.maximum(shares, 1e-9)[..., None]
        apart = np.linalg.norm(centres[0] - centres[1], axis=1) * (shares.min(axis=0) >= LIKELY)
        return bool((np.ptp(shares, axis=0) <= PROBABILITY_GAP).all() and (apart <= PLACE_GAP).all())


class Posterior:
    def __init__(self, problem: Problem, orientation: str, most_sources: int, small_only: bool = False) -> None:
        self.problem, self.most_sources, self.small_only = problem, most_sources, small_only
        self.shapes = shapes_of(problem, orientation)
        self.places = places_of(problem, self.shapes, small_only)
        self.currents = Currents(problem, self.shapes, orientation, small_only)
        self.placement = Placement(problem, self.places.centres, orientation == "loose", self.shapes.cells.rounding)

    def _found(self, sample: Sample, observation: Observation, courses: Courses, random: np.random.Generator) -> Found:
        drawn = drawn_sources(sample, self.shapes)
        temporal = courses.over_time(observation)
        chances, sizes = strengths(self.shapes, sample, drawn, courses, temporal, self.problem.head_error)
        listed = random.random(chances.shape) < chances
        first, counts = np.argsort(~listed, axis=1, kind="stable"), listed.sum(axis=1)
        labels = labelled(self.shapes.cells.places[np.take_along_axis(drawn.cell, first, 1)], counts)
        labels = labels[:, (labels >= 0).mean(axis=0) >= LEAST_PROBABILITY]
        labels = np.where(labels >= 0, np.take_along_axis(first, labels, 1), -1)
        places = self.shapes.cells.places[np.take_along_axis(drawn.cell, labels, 1)]
        order = ranked(places, drawn, labels, sizes)
        return Found(sample, drawn, counts, labels[:, order], places[:, order])

    def _sampled(self, observation: Observation, courses: Courses, sweeps: int, most_runs: int) -> Found:
        random = self.problem.random(observation)
        target = target_of(self.problem, self.shapes, self.places, courses, self.most_sources)
        chains = warmed(target, CHAINS, sweeps // 2, random)
        for _ in range(most_runs):
            for chain in chains:
                chain.extend(sweeps)
            found = self._found(Sample.of(target, chains), observation, courses, random)
            if found.converged:
                break
        return found

    def _source(self, found: Found, label: Array, observation: Observation) -> tuple[Source, Array]:
        """And the (sources,) density of its centre."""
        holders, dipole = np.flatnonzero(label >= 0), self.currents.dipole(found.sample, found.drawn, label)
        density = self.placement.density(dipole.places, dipole.directions, dipole.sizes)
        fits = dipole.filters @ observation.data
        over_time = 1 if self.problem.temporal_noise is None else np.diag(self.problem.temporal_noise)
        sd = np.sqrt(fits.var(axis=0) + (dipole.filters**2).sum(axis=1).mean() * observation.variance * over_time)
        sizes = found.drawn.size[holders, label[holders]]
        source = summarised(self.problem.space, density, len(holders) / len(label), fits.mean(axis=0), sd)
        if not self.small_only:
            return replace(source, extent=float(np.array(EXTENTS)[sizes].mean())), density
        if (sizes == 0).mean() < LIKELY:
            return replace(source, probability=None, radius90=None, centres=None, regions=None), density
        return source, density

    def _with_halves(self, sources: list[Source], average: Average) -> list[Source]:
        """A half finds a source if one of its own likely ones lies within the wider of their two radii."""
        counts, positions = np.zeros(len(sources), int), self.problem.space.positions
        for half in average.halves:
            found = self._sampled(half, courses_of(self.problem, half), SWEEPS // 4, 1)
            likely = [self._source(found, label, half)[0] for label in found.labels.T if (label >= 0).mean() >= LIKELY]
            counts += [
                any(
                    np.linalg.norm(positions[one.index] - positions[other.index])
                    <= max(one.radius90 or 0, other.radius90 or 0)
                    for other in likely
                )
                for one in sources
            ]
        return [
            each if each.radius90 is None else replace(each, found_in_halves=int(n)) for each, n in zip(sources, counts)
        ]

    def _configurations(self, found: Found, densities: list[Array], random: np.random.Generator) -> tuple[Array, Array]:
        """(CONFIGURATIONS, sources) twice: draws of each one's centre in the space, or -1; and of its size."""
        rows = random.choice(len(found.labels), CONFIGURATIONS)
        labels, centres = found.labels[rows], np.empty((CONFIGURATIONS, len(densities)), np.int32)
        for k, density in enumerate(densities):
            centres[:, k] = random.choice(len(density), CONFIGURATIONS, p=density)
        return np.where(labels >= 0, centres, -1), np.take_along_axis(found.drawn.size[rows], labels, 1)

    def estimate(self, observation: Observation, courses: Courses | None = None) -> Estimate:
        courses = courses or courses_of(self.problem, observation)
        sweeps = round(SWEEPS * min(1, USUAL_COURSES / len(courses.columns)) ** 0.5)
        found = self._sampled(observation, courses, sweeps, MOST_RUNS)
        pairs = [self._source(found, label, observation) for label in found.labels.T]
        sources, densities = [source for source, _ in pairs], [density for _, density in pairs]
        shares = (found.labels >= 0).mean(axis=0)
        if isinstance(observation, Average) and observation.halves and shares.max(initial=0) >= LIKELY:
            sources = self._with_halves(sources, observation)
        centres, sizes = self._configurations(found, densities, self.problem.random(observation))
        temporal = courses.over_time(observation)
        spatial, scale = self.currents.mapped(found.sample, found.drawn, found.labels, densities, temporal)
        stated = shares * [each.probability is not None for each in sources]
        estimate = Estimate(
            spatial,
            temporal,
            scale=scale,
            sources=[each for each, share in zip(sources, shares) if each.probability is not None or share >= LIKELY],
            probability=(stated @ np.reshape(densities, (-1, len(self.problem.space)))).astype("f4"),
            activity=None if self.small_only else self.currents.activity(centres, sizes),
            count_probability=np.bincount(found.counts, minlength=self.most_sources + 1) / len(found.labels),
            configurations=centres if centres.size else np.full((CONFIGURATIONS, 1), -1, np.int32),
            details={"draws": len(found.labels), "converged": "true" if found.converged else "false"},
        )
        return verdicts.judged(estimate, observation.name, found.sample, courses, self.shapes)
