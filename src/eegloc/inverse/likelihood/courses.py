"""An average as a few time courses: those that stand out of its noise."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.model.problem import Observation, Problem

MOST_COURSES = 6
# Noise modes weaker than this share of the mean aren't amplified: there EEG is least like the separable model.
TEMPORAL_RIDGE = 0.05
NEAR_NOISE = 0.8  # a course is kept if it has this share of the energy of the strongest course of pure noise
# Real noise is not separable in space and time, so its strongest course is usually this many times the edge: where
# trials show how it varies with frequency, and where there are none. Measured by benchmarks/noise.py.
USUAL_LOUDEST = (0.85, 1.5)
LEAST_LOUDNESS = 1.1
BURST = 1.35  # the loudness at which a course is as likely a burst of noise as a response. By benchmarks/noise.py
LEVEL_WORTH = 30


@dataclass(frozen=True)
class Courses:
    columns: Array  # (courses, rank): each one's whitened map
    noise: Array  # (courses, rank, rank): the covariance of its noise
    loudness: Array | None = (
        None  # (courses,) its energy over that of noise's usual strongest; None if no burst can be it
    )

    @property
    def responding(self) -> Array:
        """(courses,) the probability that each is a response."""
        return np.ones(len(self.columns)) if self.loudness is None else 1 / (1 + (BURST / (self.loudness + 1e-9)) ** 10)

    def in_proportion(self, observation: Observation) -> "Courses":
        """Each map as strong as it is in the data. Whitening in time lifts a fast course over a slow one."""
        sizes = np.linalg.norm(self.over_time(observation), axis=1)
        sizes = (sizes + 1e-30) / (sizes.max() + 1e-30)
        return Courses(self.columns * sizes[:, None], self.noise * sizes[:, None, None] ** 2, self.loudness)

    def over_time(self, observation: Observation) -> Array:
        """(courses, times): each map's weight in the data."""
        return np.linalg.pinv(self.columns.T) @ observation.data


def mode_noise(problem: Problem) -> Array:
    """The noise's variance along each temporal mode, once whitened with the ridge."""
    variances, modes = problem.temporal_modes
    return variances / (variances + TEMPORAL_RIDGE * variances.sum() / len(modes))


def edge(noise: Array, rank: int) -> float:
    """The energy of the strongest course of pure noise (Marchenko and Pastur)."""
    return float((np.sqrt(rank * noise.max()) + np.sqrt(noise.sum())) ** 2)


def _in_modes(problem: Problem, observation: Observation) -> Array:
    variances, modes = problem.temporal_modes
    return observation.data @ modes * np.sqrt(mode_noise(problem) / variances / observation.variance)


def principal_courses(problem: Problem, observation: Observation) -> tuple[Array, Array]:
    """(courses, rank) data with unit noise along the strongest time courses, and (courses, modes), the share
    of each one's noise that comes from each of Problem.temporal_modes."""
    data, noise = _in_modes(problem, observation), mode_noise(problem)
    _, sizes, courses = np.linalg.svd(data, full_matrices=False)
    courses = courses[: np.clip((sizes**2 > NEAR_NOISE * edge(noise, len(data))).sum(), 1, MOST_COURSES)]
    decorrelated = np.linalg.solve(np.linalg.cholesky(courses * noise @ courses.T), courses)
    return decorrelated @ data.T, decorrelated**2 * noise


def excess_noise(problem: Problem, shares: Array) -> Array:
    """(courses, rank, rank): what the trials show at each course's frequencies, beyond the whitened unit."""
    if problem.mode_excess is None:
        return np.zeros((len(shares), len(problem.whitener), len(problem.whitener)))
    by_mode = problem.mode_excess[: shares.shape[1]]
    return problem.whitener @ np.tensordot(shares[:, : len(by_mode)], by_mode, 1) @ problem.whitener.T


def _level(sizes: Array, noise: Array, rank: int) -> float:
    """The noise's variance over what was measured, from the weak courses' singular values `sizes`: a response
    fills only a few. The measured level counts as LEVEL_WORTH entries."""
    pure = np.linalg.svd(
        np.random.default_rng(0).standard_normal((8, rank, len(noise))) * np.sqrt(noise), compute_uv=False
    )
    weak = slice(max(2, min(MOST_COURSES, round(noise.sum() / 2))), None)
    seen, expected = (sizes[weak] ** 2).sum(), (pure[:, weak] ** 2).mean(axis=0).sum()
    return float((seen + LEVEL_WORTH) / (expected + LEVEL_WORTH))


def courses_of(problem: Problem, observation: Observation) -> Courses:
    """A course is picked for being strong, so the weaker it is the more noise it has picked up."""
    (columns, shares), noise = principal_courses(problem, observation), mode_noise(problem)
    rank, sizes = columns.shape[1], np.linalg.svd(_in_modes(problem, observation), compute_uv=False)
    level, shapes = _level(sizes, noise, rank), np.eye(rank) + excess_noise(problem, shares)
    usual = level * edge(noise, rank) * USUAL_LOUDEST[problem.mode_excess is None]
    beyond = (unit(columns) * np.linalg.solve(shapes, unit(columns)[..., None])[..., 0]).sum(axis=1)
    loudness = sizes[: len(columns)] ** 2 * beyond / usual
    kept = (loudness > LEAST_LOUDNESS) | (np.arange(len(columns)) == 0)
    picked = level + max(usual / rank - level, 0) / np.maximum(loudness, 1)
    return Courses(columns[kept], (picked[:, None, None] * shapes)[kept], loudness[kept]).in_proportion(observation)
