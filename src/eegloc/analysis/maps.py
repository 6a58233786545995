"""The maps that users see, made from factored posteriors: magnitudes, band power and contrasts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from eegloc.analysis import significance
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.arrays import Array
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem
from eegloc.model.recording import Contrast

TIMES_AT_ONCE = 128
# Files that MNE opens are in SI units; tables and pictures are in these.
PER_SI_UNIT = {"nAm": 1e9, "nAm²": 1e18}


@dataclass(frozen=True)
class SourceMap:
    condition: str
    problem: Problem
    n_trials: float
    unit: str
    compute: Callable[[], Array]
    above_noise: Callable[[int], bool | None]  # whether noise alone would rarely give such a peak at a source
    observation: Observation | None = None  # None, like `estimate`, for a comparison of two estimates
    estimate: Estimate | None = None
    declined: str | None = None  # as in Estimate; then the values are NaN
    caveat: str | None = None  # as in Estimate

    @property
    def key(self) -> dict[str, str | None]:
        return {"condition": self.condition, "window": self.problem.window, "band": self.problem.band}

    @property
    def is_comparison(self) -> bool:
        """Then values are positive where the first condition is larger, and negative where the second is."""
        return self.estimate is None

    @cached_property
    def values(self) -> Array:
        """(sources, times) in `unit`, with one column for a rhythm. Signed under a fixed orientation."""
        return self.compute() * np.float32(PER_SI_UNIT.get(self.unit, 1))

    @cached_property
    def mean(self) -> Array:
        return (self.values if self.is_comparison else np.abs(self.values)).mean(axis=1, dtype=float)

    @cached_property
    def summary(self) -> Array:
        """(sources,) what peaks are read from and figures show: the root mean square over the window."""
        return self.mean if self.is_comparison else np.sqrt((self.values**2).mean(axis=1, dtype=float))


def amplitudes(estimate: Estimate, n_sources: int) -> Array:
    """(sources, times) A m: the magnitude, or the signed current where there is one component."""
    parts = []
    for start in range(0, estimate.temporal.shape[1], TIMES_AT_ONCE):
        currents = estimate.currents(n_sources, slice(start, start + TIMES_AT_ONCE))
        parts.append(
            currents[:, 0] if currents.shape[1] == 1 else np.sqrt(np.einsum("vot,vot->vt", currents, currents))
        )
    return np.hstack(parts).astype(np.float32)


def power(estimate: Estimate, n_sources: int) -> Array:
    """(sources, 1) (A m)², summed over orientations."""
    return (amplitudes(estimate, n_sources).astype(float) ** 2).mean(axis=1, keepdims=True)


def _scale(estimate: Estimate) -> Array:
    return np.ones((1, 1), np.float32) if estimate.scale is None else estimate.scale[:, None]


def _band_power(n: int, observation: Observation, estimate: Estimate) -> Array:
    """An operator K passes the electrodes' own noise as a power of variance × |K|², most of all to the base of the
    brain, which only the cap's rim sees. That is taken off, unless the method has its own `scale` for it."""
    if estimate.scale is not None or not estimate.linear:
        return power(estimate, n) * _scale(estimate) ** 2
    noise = observation.variance * np.einsum("vor,vor->v", estimate.spatial, estimate.spatial, dtype=float)
    return np.maximum(power(estimate, n) - noise[:, None], 0)


def _shown(problem: Problem, observation: Observation, estimate: Estimate) -> Array:
    if problem.is_rhythm:
        return _band_power(len(problem.space), observation, estimate)
    return amplitudes(estimate, len(problem.space)) * _scale(estimate)


def _log_ratio(n: int, contrast: Contrast, estimates: dict[str, Estimate]) -> Array:
    return contrast.of({name: np.log10(power(estimates[name], n) + 1e-40) for name in contrast.weights})


def _magnitude_difference(n: int, pair: list[tuple[Observation, Estimate]]) -> Array:
    """Noise adds power, more of it with fewer trials. Under a linear prior the expected surplus is taken
    off the difference of powers, which is then divided by the sum of the magnitudes."""
    (first, one), (second, other) = pair
    a, b = np.abs(amplitudes(one, n)), np.abs(amplitudes(other, n))
    noise = (one.spatial**2).sum(axis=(1, 2))[:, None] if one.linear else 0
    surplus, floor = (first.variance - second.variance) * noise, (first.variance + second.variance) * noise
    total = np.maximum(a + b, np.sqrt(2 * floor) + 1e-30)
    return (a**2 - b**2 - surplus) / total * np.sqrt(_scale(one) * _scale(other))


def observation_map(problem: Problem, observation: Observation, estimate: Estimate) -> SourceMap:
    unit, compute = estimate.unit + "²" * (problem.times is None), partial(_shown, problem, observation, estimate)
    test = partial(significance.peak_above_noise, problem, observation, estimate)
    return SourceMap(
        observation.name,
        problem,
        observation.n_trials,
        unit,
        compute,
        test,
        observation,
        estimate,
        estimate.declined,
        estimate.caveat,
    )


def source_maps(analysis: Analysis, solution: Solution) -> Iterator[SourceMap]:
    """Values are computed when they are first used, so keep one map at a time."""
    test: Callable[[int], bool | None]
    for problem, estimates in zip(analysis.problems, solution.estimates):
        rhythm, n = problem.times is None, len(problem.space)
        fitted = {observation.name: (observation, estimates[observation.name]) for observation in problem.observations}
        for observation, estimate in fitted.values():
            yield observation_map(problem, observation, estimate)
        for name, contrast in analysis.recording.contrasts.items():
            if name in fitted:
                continue
            pair = [fitted[condition] for condition in contrast.weights]
            n_trials = contrast.n_trials({observation.name: observation.n_trials for observation, _ in pair})
            if rhythm:
                rhythms = {
                    r.condition: r
                    for r in analysis.recording.rhythms
                    if (r.window, r.band) == (problem.window, problem.band)
                }
                both = [(rhythms[observation.name], estimate) for observation, estimate in pair]
                test = partial(significance.power_differs, problem, both, list(contrast.weights.values()))
                yield SourceMap(
                    name,
                    problem,
                    n_trials,
                    "log10 ratio",
                    partial(_log_ratio, n, contrast, estimates),
                    test,
                )
            else:
                test = partial(significance.magnitude_differs, problem, pair)
                yield SourceMap(
                    name,
                    problem,
                    n_trials,
                    pair[0][1].unit,
                    partial(_magnitude_difference, n, pair),
                    test,
                    declined=pair[0][1].declined or pair[1][1].declined,
                    caveat=pair[0][1].caveat or pair[1][1].caveat,
                )
