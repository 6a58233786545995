"""An observation as priors with few sources see it: a few time courses, with the head's error counted as noise."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.inverse.likelihood.reduced import reduced
from eegloc.model.problem import Observation, Problem

NOISE_SAMPLES = 10  # what the noise model's own level is worth, when the level is learned
MOST_BINS = 6
WORTH = 10  # the log evidence that a source must add: about the log of the number of places that it could have


@dataclass(frozen=True)
class Condensed:
    whitener: Array  # (rank, rank), after Problem.whitener
    data: Array  # (rank, courses), with noise of about unit variance
    full: Array  # (rank, times): all of the observation behind the same whitener

    def fields(self, fields: Array) -> Array:
        """From (..., rank) behind Problem.whitener alone."""
        return (fields.reshape(-1, fields.shape[-1]) @ self.whitener.T.astype(fields.dtype)).reshape(fields.shape)

    def evidence(self, columns: Array) -> float:
        """Of the covariance s² (I + columns columns'), with s² integrated out, up to a constant."""
        covariance = np.eye(len(columns)) + columns @ columns.T
        misfit = (self.data * np.linalg.solve(covariance, self.data)).sum() + NOISE_SAMPLES
        volume = self.data.shape[1] * np.linalg.slogdet(covariance)[1]
        return float(-((self.data.size + NOISE_SAMPLES) * np.log(misfit) + volume) / 2)

    def supported(self, sources: list[Array]) -> list[int]:
        """The numbers of the sources, each given as columns, that the data can't do without. Best supported first."""

        def without(dropped: int | None) -> float:
            return self.evidence(np.hstack([self.data[:, :0], *(sources[k] for k in kept if k != dropped)]))

        kept = list(range(len(sources)))
        while kept:
            kept = sorted(kept, key=without)
            if without(kept[-1]) < without(None) - WORTH:
                break
            kept.pop()
        return kept

    def amplitudes(self, columns: Array, positive: bool = False) -> Array:
        """(columns, times): the most probable weights, each with a standard normal prior, at every time."""
        n = columns.shape[1]
        if not (positive and n):
            return np.linalg.solve(columns.T @ columns + np.eye(n), columns.T @ self.full)
        from scipy.optimize import nnls

        system, scale = np.vstack([columns, np.eye(n)]), np.abs(self.full).max()
        return scale * np.column_stack([nnls(system, np.pad(sample / scale, (0, n)))[0] for sample in self.full.T])


def condensed(problem: Problem, observation: Observation, head: HeadNoise, positive: bool = False) -> Condensed:
    """A strong course has more head error than a weak one. They share a whitener, and each is scaled to keep
    the weight that it has behind its own. Courses mix times with either sign, so `positive` uses bins instead."""
    each = reduced(problem, observation, head)
    weights = 1 / (1 / each.weights).mean(axis=0)
    whitener, power = np.sqrt(weights)[:, None] * each.rotation, each.data**2 + 1e-30
    full = whitener @ observation.data
    if positive:
        return Condensed(whitener, full @ _bins(problem) / np.sqrt(observation.variance), full)
    scales = np.sqrt((power * each.weights).sum(axis=1) / (power @ weights))
    return Condensed(whitener, (each.data * np.sqrt(weights)).T * scales, full)


def _bins(problem: Problem) -> Array:
    """(times, bins): sums over successive parts of the window, each with unit noise."""
    assert problem.temporal_noise is not None
    n = len(problem.temporal_noise)
    bins = np.eye(min(n, MOST_BINS))[np.arange(n) * min(n, MOST_BINS) // n]
    return bins / np.sqrt(np.diag(bins.T @ problem.temporal_noise @ bins))
