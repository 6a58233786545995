"""An observation as the sampler sees it: a few time courses, with the head's error counted as noise."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.model.problem import Observation, Problem

MOST_COURSES = 6
# Noise modes weaker than this share of the mean aren't amplified: there EEG is least like the separable model.
TEMPORAL_RIDGE = 0.05
NEAR_NOISE = 0.8  # a course is kept if it has this share of the energy of the strongest course of pure noise
# As a multiple of that energy, the most that real noise gives when it is modelled from trials, and from a baseline;
# and the SD of the logarithm past that. Set on benchmarks/noise.py.
LOUDEST_NOISE, LOUDNESS_SD = (1.5, 3), 0.15


@dataclass(frozen=True)
class Reduced:
    """In a basis in which the noise and the head's error are both uncorrelated."""

    rotation: Array  # (rank, rank) from whitened data to that basis
    data: Array  # (courses, rank)
    weights: Array  # (courses, rank) inverse variances
    amplitude: Array  # (courses,) prior variance of a source's share, in units of the noise
    head_share: float  # how much of the strongest course's precision is lost to head error, from 0 to 1
    log_silence: float  # 0, or less the more the data is too strong to be noise alone

    def left_by(self, fields: Array) -> Array:
        """(courses,) the weighted energy that these (rank, dipoles) fields, in this basis, don't explain."""
        fields = unit(fields.T)
        gram, seen = fields * self.weights[:, None] @ fields.T, (self.weights * self.data) @ fields.T
        explained = (seen[:, None] @ np.linalg.pinv(gram, hermitian=True) @ seen[..., None])[:, 0, 0]
        return (self.weights * self.data**2).sum(axis=1) - explained


def mode_noise(problem: Problem) -> Array:
    """The noise's variance along each temporal mode, once whitened with the ridge."""
    variances, modes = problem.temporal_modes
    return variances / (variances + TEMPORAL_RIDGE * variances.sum() / len(modes))


def _edge(noise: Array, rank: int) -> float:
    """The energy of the strongest course of pure noise (Marchenko and Pastur)."""
    return float((np.sqrt(rank * noise.max()) + np.sqrt(noise.sum())) ** 2)


def _log_silence(problem: Problem, column: Array, excess: Array) -> float:
    """Head error and a free noise level can absorb a large response that dipoles fit poorly. Without a source
    there is no head error, and the noise is about as strong as it was measured to be."""
    loudness = column @ np.linalg.solve(np.eye(len(column)) + excess, column) / _edge(mode_noise(problem), len(column))
    return float(-0.5 * (np.log(max(loudness / LOUDEST_NOISE[problem.mode_excess is None], 1)) / LOUDNESS_SD) ** 2)


def principal_courses(problem: Problem, observation: Observation) -> tuple[Array, Array]:
    """(courses, rank) data with unit noise along the strongest time courses, and (courses, modes), the share
    of each one's noise that comes from each of Problem.temporal_modes."""
    (variances, modes), noise = problem.temporal_modes, mode_noise(problem)
    data = observation.data @ modes * np.sqrt(noise / variances / observation.variance)
    _, sizes, courses = np.linalg.svd(data, full_matrices=False)
    courses = courses[: np.clip((sizes**2 > NEAR_NOISE * _edge(noise, len(data))).sum(), 1, MOST_COURSES)]
    decorrelated = np.linalg.solve(np.linalg.cholesky(courses * noise @ courses.T), courses)
    return decorrelated @ data.T, decorrelated**2 * noise


def reduced(problem: Problem, observation: Observation, head: HeadNoise) -> Reduced:
    columns, shares = principal_courses(problem, observation)
    errors = np.array([head.covariance(column) for column in columns])
    lost = columns[0] @ np.linalg.solve(np.eye(columns.shape[1]) + errors[0], columns[0])
    head_share = 1 - lost / max(columns[0] @ columns[0], 1e-30)
    excess = np.zeros_like(errors)
    if problem.mode_excess is not None:
        by_mode = problem.mode_excess[: shares.shape[1]]
        excess = problem.whitener @ np.tensordot(shares[:, : len(by_mode)], by_mode, 1) @ problem.whitener.T
    errors += excess
    sizes = np.trace(errors, axis1=1, axis2=2) + 1e-30
    rotation = np.linalg.eigh((errors / sizes[:, None, None]).mean(axis=0))[1].T
    weights = 1 / (1 + ((rotation @ errors) * rotation).sum(axis=2))
    data = columns @ rotation.T
    energy = (weights * data**2).sum(axis=1)
    return Reduced(
        rotation,
        data,
        weights,
        np.maximum(energy / 2, 10),
        float(head_share),
        _log_silence(problem, columns[0], excess[0]),
    )
