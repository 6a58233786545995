"""The maps that users see, made from factored posteriors: magnitudes, band power and contrasts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from eegloc.analysis import significance
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Excess, Observation, Problem, Spectrum
from eegloc.model.recording import Contrast, Rhythm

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
    is_change: bool = False  # from a baseline: falls are sources too, and strengths are signed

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
        return (self.values if self.is_comparison or self.is_change else np.abs(self.values)).mean(axis=1, dtype=float)

    @cached_property
    def summary(self) -> Array:
        """(sources,) what peaks are read from and figures show: the root mean square over the window."""
        return (
            self.mean if self.is_comparison or self.is_change else np.sqrt((self.values**2).mean(axis=1, dtype=float))
        )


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
    currents = estimate.currents(n_sources).reshape(n_sources, -1) * np.float32(1e9)  # squares stay within float32
    return 1e-18 * np.einsum("vk,vk->v", currents, currents).astype(float)[:, None] / estimate.temporal.shape[1]


def _scale(estimate: Estimate) -> Array:
    return np.ones((1, 1), np.float32) if estimate.scale is None else estimate.scale[:, None]


def _band_power(n: int, observation: Observation, estimate: Estimate) -> Array:
    """An operator K passes the electrodes' own noise as a power of variance × |K|², most of all to the base of the
    brain, which only the cap's rim sees. That is taken off, unless the method has its own `scale` for it."""
    if isinstance(observation, Excess) and observation.signs is not None:
        squares = (amplitudes(estimate, n).astype(float) * _scale(estimate)) ** 2
        return (squares * observation.signs).mean(axis=1, keepdims=True)
    if estimate.scale is not None or not estimate.linear:
        return power(estimate, n) * _scale(estimate) ** 2
    noise = observation.variance * np.einsum("vor,vor->v", estimate.spatial, estimate.spatial, dtype=float)
    return np.maximum(power(estimate, n) - noise[:, None], 0)


def _shown(problem: Problem, observation: Observation, estimate: Estimate) -> Array:
    if problem.is_rhythm:
        return _band_power(len(problem.space), observation, estimate)
    return amplitudes(estimate, len(problem.space)) * _scale(estimate)


def _log_ratio(problem: Problem, contrast: Contrast, terms: list[tuple[Rhythm, Estimate]]) -> Array:
    logs = {}
    for rhythm, estimate in terms:
        if rhythm.parent is not None:  # an interval has no estimate of its own, only its condition's operator
            if not estimate.linear:
                raise InputError("contrasts: this prior can't map a `change`. Use a linear one, such as dics.")
            whitened = problem.whitener @ rhythm.covariance @ problem.whitener.T
            estimate = replace(estimate, temporal=Spectrum.of(rhythm.condition, whitened, 1).data)
        logs[rhythm.condition] = np.log10(power(estimate, len(problem.space)) + 1e-40)
    return contrast.of(logs)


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
    unit, compute = estimate.unit + "²" * problem.is_rhythm, partial(_shown, problem, observation, estimate)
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


def _ratio_map(
    name: str, contrast: Contrast, problem: Problem, rhythms: dict[str, Rhythm], estimates: dict[str, Estimate]
) -> SourceMap:
    terms = [(rhythms[term], estimates[rhythms[term].parent or term]) for term in contrast.weights]
    counts = {rhythm.condition: int(rhythm.sizes.sum()) for rhythm, _ in terms}
    is_change = any(rhythm.parent for rhythm, _ in terms)
    return SourceMap(
        name,
        problem,
        min(counts.values()) if contrast.reference else contrast.n_trials(counts),
        "log10 ratio",
        partial(_log_ratio, problem, contrast, terms),
        partial(significance.power_differs, problem, terms, list(contrast.weights.values()), is_change),
        is_change=is_change,
    )


def _magnitude_map(name: str, contrast: Contrast, problem: Problem, estimates: dict[str, Estimate]) -> SourceMap:
    observations = {observation.name: observation for observation in problem.observations}
    pair = [(observations[condition], estimates[condition]) for condition in contrast.weights]
    (_, first), (_, second) = pair
    return SourceMap(
        name,
        problem,
        contrast.n_trials({observation.name: observation.n_trials for observation, _ in pair}),
        first.unit,
        partial(_magnitude_difference, len(problem.space), pair),
        partial(significance.magnitude_differs, problem, pair),
        declined=first.declined or second.declined,
        caveat=first.caveat or second.caveat,
    )


def source_maps(analysis: Analysis, solution: Solution) -> Iterator[SourceMap]:
    """Values are computed when they are first used, so keep one map at a time."""
    recording = analysis.recording
    for number, (problem, estimates) in enumerate(zip(analysis.problems, solution.estimates)):
        rhythms = recording.rhythms_in(problem.window, problem.band)
        for observation in solution.excesses[number] if solution.excesses else problem.observations:
            made = observation_map(problem, observation, estimates[observation.name])
            yield replace(made, is_change=recording.is_change(observation.name))
        for name, contrast in recording.contrasts.items():
            if name not in estimates and problem.is_rhythm:
                yield _ratio_map(name, contrast, problem, rhythms, estimates)
            elif name not in estimates:
                yield _magnitude_map(name, contrast, problem, estimates)
