"""What the modelled head can't give, as noise in proportion to the signal (Kaipio and Somersalo 2007).

For a map of v² volts², summed over electrodes, its covariance is

    v² (E[(M - I) S (M - I)'] + g² diag(S)).

M is a head of the population, g the SD of the electrodes' gains, and S the covariance of a source anywhere, with a
trace of 1. It never takes the map's own shape: error that is largest under the map's peak explains the peak away, and
the source sinks.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.model.head_error import GAIN_ERRORS
from eegloc.model.problem import Problem

HEADS = 24
GAINS = np.geomspace(0.02, 0.5, 30)  # values of g
USUAL_GAIN, GAIN_SPREAD = 0.08, 0.6  # its prior's median, and the SD of its logarithm. Set on benchmarks/population.py
WORST_GAIN = GAIN_ERRORS[1]


def _scatter(gain: Array) -> Array:
    """(channels, channels) with a trace of 1: that of the maps in a (channels, ...) gain, all made equally strong."""
    maps = gain.reshape(len(gain), -1).astype(float)
    maps = unit((maps - maps.mean(axis=0)).T)
    return maps.T @ maps / len(maps)


class HeadNoise:
    """Its covariances are (rank, rank), behind Problem.whitener, for v = 1."""

    def __init__(self, problem: Problem) -> None:
        self.problem, whitener = problem, problem.whitener
        self.volts = _scatter(problem.gain[:, :: 1 + problem.gain.shape[1] // 2000])  # S
        self.signal = whitener @ self.volts @ whitener.T
        self.gains = (problem.head_error.gain > 0) * whitener * self.volts.diagonal() @ whitener.T

    @cached_property
    def heads(self) -> Array:
        """A cap that is turned or shifted only moves a source, and a head's overall gain only scales it."""
        from eegloc.head import population  # parsing the workflow imports this file, and SciPy is slow to import

        problem, error = self.problem, replace(self.problem.head_error, cap_turn=0, cap_shift=0, gain=0)
        heads = population.drawn_heads(problem.electrodes, problem.space, error, HEADS, np.random.default_rng(0))
        heads -= heads.mean(axis=1, keepdims=True)
        scales = (heads * self.volts).sum(axis=(1, 2), keepdims=True)
        errors = problem.whitener @ (heads / scales - np.eye(len(self.volts)))
        return (errors @ self.volts @ errors.mT).mean(axis=0)

    def per_power(self, gain_error: float = USUAL_GAIN) -> Array:
        return self.heads + gain_error**2 * self.gains

    def gain_error(self, column: Array, power: float) -> float:
        """The posterior mean of g, from what is too rough in a whitened map of v² = `power` to be any sources'."""
        from scipy import linalg, special

        sizes, axes = linalg.eigh(power * self.gains, np.eye(len(column)) + power * (self.signal + self.heads))
        variances = 1 + np.outer(GAINS**2, np.maximum(sizes, 0))
        misfit = (np.log(variances) + (column @ axes) ** 2 / variances).sum(axis=1)
        return float(special.softmax(-(misfit + (np.log(GAINS / USUAL_GAIN) / GAIN_SPREAD) ** 2) / 2) @ GAINS)

    def covariance(self, column: Array) -> Array:
        """For one whitened map with unit noise, at its own v."""
        above_noise = 1 - len(column) / max(float(column @ column), len(column))
        power = above_noise * float(((self.problem.unwhitener @ column) ** 2).sum())
        return power * self.per_power(self.gain_error(column, power))


def error_share(problem: Problem) -> float:
    """The whitened power that head error adds to a typical source, over that source's own. It is for the worst caps:
    too little regularisation costs far more than too much."""
    fields = problem.gain[:, :: 1 + len(problem.space) // 40, 0].astype(float)
    volts = (fields - fields.mean(axis=0)) ** 2
    gains = (problem.head_error.gain > 0) * WORST_GAIN**2 * (problem.whitener**2).sum(axis=0) @ volts
    heads = np.trace(HeadNoise(problem).heads) * volts.sum(axis=0)
    return float(np.median((heads + gains) / (((problem.whitener @ fields) ** 2).sum(axis=0) + 1e-300)))
