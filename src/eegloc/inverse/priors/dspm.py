"""Minimum norm, divided by the SD that noise alone gives each source."""

from typing import ClassVar

from eegloc.inverse.covariance import Decomposition
from eegloc.inverse.gaussian import standardised
from eegloc.inverse.priors.minimum_norm import MinimumNorm
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Problem


class Dspm(MinimumNorm):
    method: ClassVar[str] = "dynamic statistical parametric mapping (dSPM)"
    citation: ClassVar[str] = "Dale et al. 2000"
    honours: ClassVar[tuple[str, ...]] = ("within", "after")  # standardising would divide a context out again

    def completed(
        self, problem: Problem, decomposition: Decomposition, snr: float, estimates: list[Estimate]
    ) -> list[Estimate]:
        return standardised(problem, estimates, decomposition.variance(decomposition.gains(snr) ** 2), "dSPM")
