"""An observation as the sampler sees it: a few time courses, with the head's error counted as noise."""

from dataclasses import dataclass

import numpy as np

from eegloc.arrays import Array
from eegloc.inverse.head_noise import HeadNoise
from eegloc.inverse.problem import Observation, Problem

MOST_COURSES = 6
# Noise modes weaker than this share of the mean aren't amplified: there EEG is least like the separable model.
TEMPORAL_RIDGE = 0.05
NEAR_NOISE = 0.8  # a course is kept if it has this share of the energy of the strongest course of pure noise


@dataclass(frozen=True)
class Reduced:
    """In a basis in which the noise and the head's error are both uncorrelated."""

    rotation: Array  # (rank, rank) from whitened data to that basis
    data: Array  # (courses, rank)
    weights: Array  # (courses, rank) inverse variances
    amplitude: Array  # (courses,) prior variance of a source's share, in units of the noise
    head_share: float  # how much of the strongest course's precision is lost to head error, from 0 to 1


def principal_courses(problem: Problem, observation: Observation) -> tuple[Array, Array]:
    """(courses, rank) data with unit noise along the strongest time courses, and (courses, modes), the share
    of each one's noise that comes from each of Problem.temporal_modes."""
    variances, modes = problem.temporal_modes
    ridge = TEMPORAL_RIDGE * variances.sum() / len(modes)
    noise = variances / (variances + ridge)
    data = observation.data @ modes / np.sqrt((variances + ridge) * observation.variance)
    _, sizes, courses = np.linalg.svd(data, full_matrices=False)
    edge = (np.sqrt(len(data) * noise.max()) + np.sqrt(noise.sum())) ** 2  # Marchenko and Pastur
    courses = courses[: np.clip((sizes**2 > NEAR_NOISE * edge).sum(), 1, MOST_COURSES)]
    decorrelated = np.linalg.solve(np.linalg.cholesky(courses * noise @ courses.T), courses)
    return decorrelated @ data.T, decorrelated**2 * noise


def reduced(problem: Problem, observation: Observation, head: HeadNoise) -> Reduced:
    columns, shares = principal_courses(problem, observation)
    errors = np.array([head.covariance(column) for column in columns])
    lost = columns[0] @ np.linalg.solve(np.eye(columns.shape[1]) + errors[0], columns[0])
    head_share = 1 - lost / max(columns[0] @ columns[0], 1e-30)
    if problem.mode_excess is not None:
        excess = problem.mode_excess[: shares.shape[1]]
        errors += problem.whitener @ np.tensordot(shares[:, : len(excess)], excess, 1) @ problem.whitener.T
    sizes = np.trace(errors, axis1=1, axis2=2) + 1e-30
    rotation = np.linalg.eigh((errors / sizes[:, None, None]).mean(axis=0))[1].T
    weights = 1 / (1 + ((rotation @ errors) * rotation).sum(axis=2))
    data = columns @ rotation.T
    energy = (weights * data**2).sum(axis=1)
    return Reduced(rotation, data, weights, np.maximum(energy / 2, 10), float(head_share))
