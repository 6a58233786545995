"""Whether noise alone would rarely give a peak, allowing for the search over the cortex."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem
from eegloc.model.recording import Rhythm

# The search counts as this many tests per dimension of the data, at a level of 0.05. With it, under 5% of
# averages of real resting EEG have a peak that passes (benchmarks/noise.py).
TESTS_PER_RANK = 5


def _filter(problem: Problem, estimate: Estimate, source: int) -> Array:
    """(components, rank): the operator's rows, or for a method that has none, the matched filter."""
    if estimate.linear:
        return estimate.spatial[source].astype(float)
    return np.linalg.svd(problem.lead_field[:, source, : estimate.spatial.shape[1]], full_matrices=False)[0].T


def _threshold(problem: Problem, filter_: Array, n_pieces: float = 1) -> float:
    """For the mean power of unit noise behind the filter, a weighted sum of chi-squares (the tail bound of
    Laurent and Massart 2000). Each piece of a rhythm gives two independent samples at least."""
    samples = 2 * round(n_pieces)
    in_time = np.full(samples, 1 / samples) if problem.times is None else problem.temporal_modes[0] / len(problem.times)
    weights = np.outer(np.linalg.svd(filter_, compute_uv=False) ** 2, in_time)
    surprise = np.log(TESTS_PER_RANK * len(problem.whitener) / 0.05)
    return float(weights.sum() + 2 * np.sqrt(surprise) * np.linalg.norm(weights) + 2 * surprise * weights.max())


def peak_above_noise(problem: Problem, observation: Observation, estimate: Estimate, source: int) -> bool:
    filter_ = _filter(problem, estimate, source)
    power = ((filter_ @ observation.data) ** 2).sum(axis=0).mean() / observation.variance
    least = 2 * (filter_**2).sum() * (problem.times is None)  # a band's noise level is itself only roughly known
    return bool(power > max(least, _threshold(problem, filter_, observation.n_trials)))


def magnitude_differs(problem: Problem, pair: list[tuple[Observation, Estimate]], source: int) -> bool:
    filter_ = _filter(problem, pair[0][1], source)
    first, second = (np.linalg.norm(filter_ @ observation.data, axis=0) for observation, _ in pair)
    variance = sum(observation.variance for observation, _ in pair)
    return bool(((first - second) ** 2).mean() / variance > _threshold(problem, filter_))


def power_differs(
    problem: Problem, conditions: list[tuple[Rhythm, Estimate]], weights: list[float], source: int
) -> bool | None:
    """Welch's test of a weighted sum, on the log power of successive parts of each condition."""
    from scipy.special import stdtr

    logs = []
    for rhythm, estimate in conditions:
        filter_ = _filter(problem, estimate, source) @ problem.whitener
        logs.append(np.log(np.einsum("boc,oc->b", filter_ @ rhythm.blocks, filter_) + 1e-60))
    counts = np.array([len(values) for values in logs])
    if counts.min() < 3:
        return None
    errors = np.square(weights) * [values.var(ddof=1) for values in logs] / counts + 1e-30
    t = np.dot(weights, [values.mean() for values in logs]) / np.sqrt(errors.sum())
    freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum()
    return bool(stdtr(freedom, -t) * TESTS_PER_RANK * len(problem.whitener) < 0.05)
