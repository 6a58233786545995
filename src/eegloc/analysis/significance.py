"""Whether noise alone would rarely give a peak, allowing for the search over the cortex."""

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.model.estimate import LIKELY, Estimate
from eegloc.model.problem import Observation, Problem
from eegloc.model.recording import Rhythm

# The search counts as this many tests per dimension of the data, at a level of 0.05. With it, under 5% of
# averages of real resting EEG have a peak that passes (benchmarks/noise.py).
TESTS_PER_RANK = 5
ELSEWHERE = 0.03  # m
LEAK = 0.1  # of a source's amplitude, which an inexact head lets through a filter that is blind to it


def _filter(problem: Problem, estimate: Estimate, source: int) -> Array:
    """(components, rank): the operator's rows, or for a method that has none, the matched filter."""
    if estimate.linear:
        return estimate.spatial[source].astype(float)
    return np.linalg.svd(problem.lead_field[:, source, : estimate.spatial.shape[1]], full_matrices=False)[0].T


def _threshold(problem: Problem, filter_: Array, n_pieces: float = 1) -> float:
    """For the mean power of unit noise behind the filter, a weighted sum of chi-squares (the tail bound of
    Laurent and Massart 2000). Each piece of a rhythm gives two independent samples at least."""
    samples = 2 * round(n_pieces)
    if problem.is_rhythm:
        in_time = np.full(samples, 1 / samples)
    else:
        in_time = problem.temporal_modes[0] / len(problem.sample_times)
    weights = np.outer(np.linalg.svd(filter_, compute_uv=False) ** 2, in_time)
    surprise = np.log(TESTS_PER_RANK * len(problem.whitener) / 0.05)
    return float(weights.sum() + 2 * np.sqrt(surprise) * np.linalg.norm(weights) + 2 * surprise * weights.max())


def peak_above_noise(problem: Problem, observation: Observation, estimate: Estimate, source: int) -> bool:
    filter_ = _filter(problem, estimate, source)
    power = ((filter_ @ observation.data) ** 2).sum(axis=0).mean() / observation.variance
    least = 2 * (filter_**2).sum() * problem.is_rhythm  # a band's noise level is itself only roughly known
    return bool(power > max(least, _threshold(problem, filter_, observation.n_trials)))


def _other_fields(problem: Problem, estimates: list[Estimate], source: int) -> Array:
    """(rank, fields) orthonormal: the scalp maps of the likely sources that are named elsewhere."""
    positions, fields = problem.space.positions, [np.empty((len(problem.whitener), 0))]
    for other in (other for estimate in estimates for other in estimate.sources or []):
        is_likely = other.probability is None or other.probability >= LIKELY
        if is_likely and np.linalg.norm(positions[other.index] - positions[source]) > ELSEWHERE:
            fields.append(unit(problem.lead_field[:, other.index].T).T)
    axes, sizes, _ = np.linalg.svd(np.hstack(fields), full_matrices=False)
    return axes[:, sizes > LEAK]


def magnitude_differs(problem: Problem, pair: list[tuple[Observation, Estimate]], source: int) -> bool | None:
    """A matched filter hears the other sources too, so it is made blind to them. None if it then hears nothing."""
    (one, estimate), (other, _) = pair
    others = _other_fields(problem, [each for _, each in pair], source)
    whole = _filter(problem, estimate, source)
    filter_ = whole - whole @ others @ others.T
    if np.linalg.norm(filter_) < LEAK * np.linalg.norm(whole):
        return None
    leak = LEAK**2 * ((others.T @ (one.data - other.data)) ** 2).sum(axis=0).mean() * np.linalg.norm(filter_, 2) ** 2
    first, second = (np.linalg.norm(filter_ @ observation.data, axis=0) for observation, _ in pair)
    variance = sum(observation.variance for observation, _ in pair)
    return bool((((first - second) ** 2).mean() - leak) / variance > _threshold(problem, filter_))


def _log_pseudovalues(powers: Array, sizes: Array) -> Array:
    """The jackknife's, of the log of the mean power. The parts' own logs would be too low, the more so the less
    data each holds, and a short baseline would seem to have less power than a long window."""
    total, n = sizes @ powers, len(powers)
    without = (total - sizes * powers) / (sizes.sum() - sizes)
    return n * np.log(total / sizes.sum() + 1e-60) - (n - 1) * np.log(without + 1e-60)


def power_differs(
    problem: Problem, terms: list[tuple[Rhythm, Estimate]], weights: list[float], either_way: bool, source: int
) -> bool | None:
    """Welch's test of a weighted sum, of log powers, whose errors come from successive parts of each condition.
    Intervals of the same trials are paired."""
    from scipy.special import stdtr

    if min(len(rhythm.sizes) for rhythm, _ in terms) < 3:
        return None
    sums: dict[str, Array] = {}
    for (rhythm, estimate), weight in zip(terms, weights):
        filter_, trials = _filter(problem, estimate, source) @ problem.whitener, rhythm.parent or rhythm.condition
        powers = np.einsum("boc,oc->b", filter_ @ rhythm.blocks, filter_)
        logs = np.array([_log_pseudovalues(powers, rhythm.sizes), np.log(powers + 1e-60)])
        sums[trials] = sums.get(trials, 0) + weight * logs
    counts = np.array([logs.shape[1] for logs in sums.values()])
    # Power is skewed: pseudovalues spread too little where it came out low, and plain logs where it came out high.
    errors = [logs.var(axis=1, ddof=1).max() for logs in sums.values()] / counts + 1e-30
    t = sum(logs[0].mean() for logs in sums.values()) / np.sqrt(errors.sum())
    freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum()
    p = 2 * stdtr(freedom, -abs(t)) if either_way else stdtr(freedom, -t)
    return bool(p * TESTS_PER_RANK * len(problem.whitener) < 0.05)
