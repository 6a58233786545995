"""Minimum norm, divided by the SD that the prior and the noise together give each source's estimate."""

from typing import ClassVar

from eegloc.inverse.covariance import Decomposition
from eegloc.inverse.gaussian import standardised
from eegloc.inverse.priors.minimum_norm import MinimumNorm
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Problem


class Sloreta(MinimumNorm):
    method: ClassVar[str] = "standardised low-resolution electromagnetic tomography (sLORETA)"
    citation: ClassVar[str] = "Pascual-Marqui 2002"
    honours: ClassVar[tuple[str, ...]] = ("within", "after")  # standardising would divide a context out again

    def completed(
        self, problem: Problem, decomposition: Decomposition, snr: float, estimates: list[Estimate]
    ) -> list[Estimate]:
        return standardised(problem, estimates, decomposition.variance(snr**2 * decomposition.gains(snr)), "sLORETA")
