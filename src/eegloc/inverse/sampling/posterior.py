"""From draws of dipoles to sources with a probability, a radius and a time course."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.inverse.sampling.chain import State
from eegloc.inverse.sampling.labels import geometric_median, labelled
from eegloc.inverse.sampling.likelihood import Reduced, reduced
from eegloc.inverse.sampling.misfit import judged
from eegloc.inverse.sampling.placement import Placement
from eegloc.inverse.sampling.sampler import LADDERS, Sampler
from eegloc.model.checks import Check
from eegloc.model.estimate import Estimate, Source
from eegloc.model.problem import Observation, Problem

MOST_RUNS = 4
LEAST_PROBABILITY = 0.01
# Ladders agree if no source's probability differs by more than this between them, and no likely source's
# place by more than this share of its radius.
PROBABILITY_GAP, PLACE_GAP = 0.25, 0.2


@dataclass(frozen=True)
class _Found:
    """One source across the draws."""

    draws: Array  # those that hold it
    slots: Array  # where they hold it
    density: Array  # (sources,)
    centre: Array  # (3,)
    radius: float
    probability_gap: float  # between ladders
    place_gap: float  # m, from the centre to the furthest ladder's


def _radius(positions: Array, density: Array, centre: Array) -> float:
    apart = np.linalg.norm(positions - centre, axis=1)
    order = np.argsort(apart)
    return float(apart[order[np.searchsorted(np.cumsum(density[order]), 0.9 * density.sum())]])


class DipolePosterior:
    def __init__(self, problem: Problem, prior: Array, orientation: str, most_sources: int) -> None:
        self.problem, self.components = problem, 1 if orientation == "fixed" else 3
        # Of equally strong sources, those that the electrodes see well are the likelier to stand out of the noise.
        visibility = np.sqrt(problem.gain.var(axis=0, dtype=float).sum(axis=1))
        self.sampler = Sampler(problem, prior * visibility, self.components, most_sources)
        self.placement, self.head = Placement(problem, prior, orientation == "loose"), HeadNoise(problem)

    def _sources(self, draws: State) -> list[_Found]:
        positions, found, n = self.problem.space.positions, [], len(draws.counts)
        for slots in labelled(positions[draws.vertices], draws.counts).T:
            holders = np.flatnonzero(slots >= 0)
            if len(holders) < LEAST_PROBABILITY * n:
                continue
            vertices, ladder = draws.vertices[holders, slots[holders]], holders * LADDERS // n
            density = self.placement.density(vertices, draws.directions[holders, slots[holders]])
            held = np.flatnonzero(density > 1e-7)
            centre = geometric_median(positions[held], density[held])
            shares = np.bincount(ladder, minlength=LADDERS) * LADDERS / n
            means = [positions[vertices[ladder == each]].mean(axis=0) for each in np.flatnonzero(shares > 0.1)]
            gap = max((float(np.linalg.norm(mean - positions[vertices].mean(axis=0))) for mean in means), default=0.0)
            radius = _radius(positions[held], density[held], centre)
            found.append(_Found(holders, slots[holders], density, centre, radius, float(np.ptp(shares)), gap))
        return found

    def _courses(self, observation: Observation, data: Reduced, draws: State, found: list[_Found]) -> list[tuple]:
        """Each source's mean time course, its SD, and the sign that aligns each draw's orientation."""
        root = np.sqrt(data.weights.mean(axis=0))[:, None] * data.rotation
        measured, courses = root @ observation.data, []
        assert self.problem.temporal_noise is not None
        noise = observation.variance * np.diag(self.problem.temporal_noise)
        for source in found:
            directions = draws.directions[source.draws, source.slots]
            axis = np.linalg.svd(directions, full_matrices=False)[2][0]
            normal = self.problem.space.frames[source.density.argmax(), 0] if self.components == 3 else np.ones(1)
            signs = np.where(directions @ axis * (axis @ normal) < 0, -1, 1)
            fits, variances = [], []
            for i in range(0, len(signs), 1 + len(signs) // 40):
                draw, slot = source.draws[i], source.slots[i]
                fields = root @ self.sampler.fields(draws, draw)
                gram = fields.T @ fields
                row = np.linalg.solve(gram + np.diag(np.diag(gram)) / data.amplitude.max(), fields.T)[slot]
                fits.append(signs[i] * row @ measured)
                variances.append(((row @ root) ** 2).sum() * noise)
            courses.append((np.mean(fits, axis=0), np.sqrt(np.var(fits, axis=0) + np.mean(variances, axis=0)), signs))
        return courses

    def _worth(self, data: Reduced, draws: State, source: _Found) -> float:
        """The energy that it explains beyond the others."""
        gains, some = [], slice(None, None, 1 + len(source.draws) // 20)
        for draw, slot in zip(source.draws[some], source.slots[some]):
            fields = data.rotation @ self.sampler.fields(draws, draw)
            gains.append(data.left_by(np.delete(fields, slot, axis=1)).sum() - data.left_by(fields).sum())
        return float(np.median(gains))

    def _mean_currents(
        self, observation: Observation, draws: State, likely: list[tuple[_Found, Array]]
    ) -> tuple[Array, Array, Array]:
        """The likely sources, spread over their draws, with the amplitudes that fit the nominal head."""
        space = self.problem.space
        spatial = np.zeros((len(space), self.components, len(likely)))
        for k, (source, signs) in enumerate(likely):
            moments = signs[:, None] * draws.directions[source.draws, source.slots] / len(signs)
            np.add.at(spatial[..., k], draws.vertices[source.draws, source.slots], moments)
        support = np.flatnonzero(spatial.any(axis=(1, 2)))
        spatial = space.frames[support] @ spatial[support] if self.components == 3 else spatial[support]
        fields = self.problem.whitener @ np.tensordot(self.problem.gain[:, support, : self.components], spatial, 2)
        sizes = np.linalg.norm(fields, axis=0)[:, None]
        fields = unit(fields.T)
        temporal = np.linalg.solve(fields @ fields.T + 0.01 * np.eye(len(likely)), fields @ observation.data) / sizes
        return spatial.astype(np.float32), temporal, support

    def estimate(self, observation: Observation) -> Estimate:
        problem, random = self.problem, self.problem.random(observation)
        data = reduced(problem, observation, self.head)
        runs = self.sampler.ever_longer(data, random)
        for _ in range(MOST_RUNS):
            moves, draws = next(runs)
            found, n = self._sources(draws), len(draws.counts)
            unsettled = [
                source
                for source in found
                if source.probability_gap > PROBABILITY_GAP
                or (len(source.draws) > n / 2 and source.place_gap > PLACE_GAP * source.radius)
            ]
            if not unsettled:
                break
        courses = self._courses(observation, data, draws, found)
        sources, configurations = [], np.full((n, self.sampler.slots), -1)
        for k, (source, (course, sd, _)) in enumerate(zip(found, courses)):
            offsets = source.centre - problem.space.positions
            index = int(np.where(source.density > 0, (offsets**2).sum(axis=1), np.inf).argmin())
            radius = source.radius + source.place_gap * any(source is other for other in unsettled)
            sources.append(Source(index, offsets[index], course, sd, len(source.draws) / n, radius))
            configurations[source.draws, k] = random.choice(len(source.density), len(source.draws), p=source.density)
        order = sorted(
            range(len(found)), key=lambda k: (-round(20 * len(found[k].draws) / n), -self._worth(data, draws, found[k]))
        )
        likely = [(source, course[2]) for source, course in zip(found, courses) if len(source.draws) >= n / 2]
        counts = np.bincount(draws.counts, minlength=self.sampler.slots + 1) / n
        ratios = self.sampler.ratio(draws.skull)
        estimate = Estimate(
            *self._mean_currents(observation, draws, likely),
            sources=[sources[k] for k in order],
            probability=sum((s.density * len(s.draws) / n for s in found), np.zeros(len(problem.space))).astype("f4"),
            count_probability=counts,
            configurations=configurations[random.permutation(n)].astype(np.int32),
            details={
                "moves": moves,
                "converged": "false" if unsettled else "true",
                "skull_ratio": None if ratios is None else float(np.median(ratios)),
            },
            checks=_checks(observation.name, moves, bool(unsettled), counts),
        )
        return judged(estimate, observation.name, data, [self.sampler.fields(draws, i) for i in range(0, n, n // 30)])


def _checks(name: str, moves: int, unsettled: bool, counts: Array) -> list[Check]:
    runs = f"{LADDERS} independent runs"
    checks = [Check("Convergence", "good", f"{name}: {runs} agree after {moves:,} moves.")]
    if unsettled:
        detail = f"{name}: {runs} still differ after {moves:,} moves. They are pooled, and the radii are widened."
        checks = [Check("Convergence", "caution", detail)]
    if len(counts) > 2 and counts[-1] > 0.5:
        detail = (
            f"{name}: the data asks for {len(counts) - 1} sources or more. Shorten the window or raise max_sources."
        )
        checks.append(Check("Number of sources", "caution", detail))
    return checks
