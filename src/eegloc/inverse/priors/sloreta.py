"""Minimum norm, divided by the SD that the prior and the noise together give each source's estimate."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from eegloc.inverse.covariance import Decomposition
from eegloc.inverse.equalising import equalisers
from eegloc.inverse.gaussian import standardised
from eegloc.inverse.priors.minimum_norm import MinimumNorm
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Problem

# Of a cortical source's variance, on real heads. Each direction of a deep source counts as much.
ALONG_NORMAL = 0.92


class Sloreta(MinimumNorm):
    method: ClassVar[str] = "standardised low-resolution electromagnetic tomography (sLORETA)"
    citation: ClassVar[str] = "Pascual-Marqui 2002"
    honours: ClassVar[tuple[str, ...]] = ("within", "after")  # standardising would divide a context out again

    def completed(
        self, problem: Problem, decomposition: Decomposition, snr: float, estimates: list[Estimate]
    ) -> list[Estimate]:
        weights, deep = snr**2 * decomposition.gains(snr), problem.space.is_deep
        variance = decomposition.variance(weights) / np.where(deep, 3 * ALONG_NORMAL, 1)
        kernel = estimates[0].spatial.copy()  # all of them share it
        kernel[deep] = equalisers(decomposition.cross[deep] * np.sqrt(weights)) @ kernel[deep]
        return standardised(problem, [replace(each, spatial=kernel) for each in estimates], variance, "sLORETA")
