"""Error in the head model, as noise in proportion to the signal."""

import numpy as np

from eegloc.base.arrays import Array, distances, fit_sphere, unit
from eegloc.model.problem import Problem

GRADIENT_LENGTH = 0.05  # m, over which scalp maps are smooth
# Set on benchmarks/setups.py. Electrodes also err together, by WARP times as much as each does alone, and a
# skull of another thickness scales the map locally, by LOCAL times HeadError.gain.
WARP, LOCAL = 1.5, 3
GAIN_ERROR = 0.15  # the SD on the worst caps: too little regularisation costs far more than too much
DENSE = 56  # electrodes


class HeadNoise:
    """What electrodes in the wrong place, and a wrong conductor, add to a topography."""

    def __init__(self, problem: Problem) -> None:
        self.problem, places = problem, problem.electrodes
        gain = problem.gain[:, :: 1 + problem.gain.shape[1] // 2000].reshape(len(places), -1).astype(float)
        gain = unit((gain - gain.mean(axis=0)).T)
        self.signal = gain.T @ gain
        self.seen = problem.whitener @ self.signal @ problem.whitener.T
        # The slope of a Gaussian process through the electrodes (Matérn 5/2), along each axis.
        apart = np.sqrt(5) * distances(places, places) / GRADIENT_LENGTH / 2
        self.smooth = (1 + apart + apart**2 / 3) * np.exp(-apart)
        self.local = np.exp(-0.5 * (distances(places, places) / GRADIENT_LENGTH) ** 2)
        slope = -5 / 12 / GRADIENT_LENGTH**2 * (1 + apart) * np.exp(-apart) * (places.T[..., None] - places.T[:, None])
        outward = unit(places - fit_sphere(places)[0]).T[..., None]
        along_scalp = slope - outward * (outward * slope).sum(axis=0)
        aliasing = max(1, DENSE / len(places)) ** 0.5  # a sparse cap misses the steepest slopes
        self.gradient = aliasing * along_scalp @ np.linalg.inv(self.smooth + 1e-4 * np.eye(len(places)))

    def covariance(self, column: Array) -> Array:
        """(rank, rank), for one whitened topography with unit noise."""
        whitener, error = self.problem.whitener, self.problem.head_error
        scale = max(column @ column - len(column), 1e-3) / np.trace(self.seen)
        volts = scale * self.signal @ whitener.T @ np.linalg.solve(scale * self.seen + np.eye(len(column)), column)
        slopes, alone = self.gradient @ volts, np.eye(len(volts))
        misplaced = slopes.T @ slopes * error.electrode**2 * (alone + WARP**2 * self.smooth)
        conductor = error.gain**2 * ((volts**2).mean() * alone + LOCAL**2 * np.outer(volts, volts) * self.local)
        return whitener @ (misplaced + conductor) @ whitener.T


def error_share(problem: Problem) -> float:
    """The whitened power that head error adds to a typical source, over that source's own."""
    head, fields = HeadNoise(problem), problem.gain[:, :: 1 + len(problem.space) // 40, 0]
    strong = 100 * unit((problem.whitener @ fields).T)
    conductor = np.array([np.trace(head.covariance(column)) for column in strong]) / 100**2
    centred = fields - fields.mean(axis=0)
    gains = (problem.whitener**2).sum(axis=0) @ centred**2 / (((problem.whitener @ fields) ** 2).sum(axis=0) + 1e-300)
    return float(np.median(conductor + (problem.head_error.gain > 0) * GAIN_ERROR**2 * gains))
