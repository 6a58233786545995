"""A Gaussian Matérn field on the cortex, with its posterior SD and evidence."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.covariance import Decomposition
from eegloc.inverse.gaussian import Linear
from eegloc.inverse.solvers.field import FieldCovariance, OnField
from eegloc.model.estimate import Estimate, Rounded
from eegloc.model.problem import Problem

DRAWS = 8


class Smooth(OnField, Linear):
    method: ClassVar[str] = "a Gaussian Matérn prior on the cortex"
    citation: ClassVar[str] = "Lindgren, Rue and Lindström 2011"
    needs_mesh: ClassVar[bool] = True

    def completed(
        self, problem: Problem, decomposition: Decomposition, snr: float, estimates: list[Estimate]
    ) -> list[Estimate]:
        prior = decomposition.variances
        sd = snr * np.sqrt(np.maximum(prior - decomposition.variance(decomposition.gains(snr)), 1e-12 * prior.max()))
        rounded = Rounded.of(estimates[0].spatial)
        kernel = rounded.kernel(problem.lead_field)
        deviations = (_deviations(problem, decomposition, snr, kernel) / sd[:, None]).astype(np.float16)
        shared: dict = {"spatial": kernel, "factors": rounded, "deviations": deviations}
        return [
            replace(estimate, sd=(sd * np.sqrt(observation.variance)).astype(np.float32), **shared)
            for estimate, observation in zip(estimates, problem.observations)
        ]


def _deviations(problem: Problem, decomposition: Decomposition, snr: float, kernel: Array) -> Array:
    """Draws from the prior less their own estimates are draws of the posterior's error (Matheron's rule)."""
    assert isinstance(decomposition.covariance, FieldCovariance)
    random = np.random.default_rng(problem.seed)
    sources = snr * decomposition.sds[:, None, None] * decomposition.covariance.draw(random, DRAWS)
    data = np.tensordot(problem.lead_field[..., : sources.shape[1]], sources, 2)
    return (sources - kernel @ (data + problem.white_noise(random, DRAWS))).transpose(2, 0, 1)
