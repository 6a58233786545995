"""An observation as the sampler sees it: a few time courses, with the head's error counted as noise."""

from dataclasses import dataclass

import numpy as np

from eegloc.arrays import Array, distances, unit
from eegloc.inverse.problem import Observation, Problem

MOST_COURSES = 6
# Noise modes weaker than this share of the mean aren't amplified: there EEG is least like the separable model.
TEMPORAL_RIDGE = 0.3
GRADIENT_LENGTH = 0.05  # m, over which scalp maps are smooth


@dataclass(frozen=True)
class Reduced:
    """In a basis in which the noise and the head's error are both uncorrelated."""

    rotation: Array  # (rank, rank) from whitened data to that basis
    data: Array  # (courses, rank)
    weights: Array  # (courses, rank) inverse variances
    amplitude: Array  # (courses,) prior variance of a source's share, in units of the noise


def principal_courses(problem: Problem, observation: Observation) -> tuple[Array, Array]:
    """(courses, rank) data with unit noise along the strongest time courses, and the energy that the
    strongest course of noise alone would have there."""
    variances, modes = problem.temporal_modes
    ridge = TEMPORAL_RIDGE * variances.mean() * len(variances) / len(modes) if len(modes) > 1 else 0
    noise = variances / (variances + ridge)
    data = observation.data @ modes / np.sqrt((variances + ridge) * observation.variance)
    _, sizes, courses = np.linalg.svd(data, full_matrices=False)
    edge = (np.sqrt(len(data) * noise.max()) + np.sqrt(noise.sum())) ** 2
    courses = courses[: np.clip((sizes**2 > 0.8 * edge).sum(), 1, MOST_COURSES)]
    decorrelated = np.linalg.solve(np.linalg.cholesky(courses * noise @ courses.T), courses)
    return decorrelated @ data.T, edge / (courses**2 @ noise)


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
        slope = -5 / 12 / GRADIENT_LENGTH**2 * (1 + apart) * np.exp(-apart) * (places.T[..., None] - places.T[:, None])
        outward = unit(places - problem.space.positions.mean(axis=0)).T[..., None]
        along_scalp = slope - outward * (outward * slope).sum(axis=0)
        self.gradient = along_scalp @ np.linalg.inv(self.smooth + 1e-4 * np.eye(len(places)))

    def covariance(self, column: Array) -> Array:
        """(rank, rank), for one whitened topography with unit noise."""
        whitener, error = self.problem.whitener, self.problem.head_error
        scale = max(column @ column - len(column), 1e-3) / np.trace(self.seen)
        volts = scale * self.signal @ whitener.T @ np.linalg.solve(scale * self.seen + np.eye(len(column)), column)
        slopes = ((self.gradient @ volts) ** 2).sum(axis=0)
        conductor = error.gain**2 * (volts**2).mean() * (np.eye(len(volts)) + self.smooth)
        return whitener @ (np.diag(error.electrode**2 * slopes) + conductor) @ whitener.T


def reduced(problem: Problem, observation: Observation, head: HeadNoise) -> Reduced:
    columns, _ = principal_courses(problem, observation)
    errors = np.array([head.covariance(column) for column in columns])
    sizes = np.trace(errors, axis1=1, axis2=2) + 1e-30
    rotation = np.linalg.eigh((errors / sizes[:, None, None]).mean(axis=0))[1].T
    weights = 1 / (1 + np.einsum("ar,jrs,as->ja", rotation, errors, rotation, optimize=True))
    data = columns @ rotation.T
    energy = (weights * data**2).sum(axis=1)
    return Reduced(rotation, data, weights, np.maximum(energy / 2, 1))
