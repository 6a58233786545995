"""An observation as the penalised priors see it: a few time courses, with the head's error counted as noise."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.courses import excess_noise, principal_courses
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.model.problem import Observation, Problem


@dataclass(frozen=True)
class Reduced:
    """In a basis in which the noise and the head's error are both uncorrelated."""

    rotation: Array  # (rank, rank) from whitened data to that basis
    data: Array  # (courses, rank)
    weights: Array  # (courses, rank) inverse variances


def reduced(problem: Problem, observation: Observation, head: HeadNoise) -> Reduced:
    columns, shares = principal_courses(problem, observation)
    errors = np.array([head.covariance(column) for column in columns]) + excess_noise(problem, shares)
    sizes = np.trace(errors, axis1=1, axis2=2) + 1e-30
    rotation = np.linalg.eigh((errors / sizes[:, None, None]).mean(axis=0))[1].T
    return Reduced(rotation, columns @ rotation.T, 1 / (1 + ((rotation @ errors) * rotation).sum(axis=2)))
