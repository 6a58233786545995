"""Independent Gaussian sources, weighted for depth."""

from typing import ClassVar

from eegloc.inverse.covariance import Independent
from eegloc.inverse.gaussian import Linear
from eegloc.inverse.weighting import DepthWeighted
from eegloc.model.problem import Problem


class MinimumNorm(Linear, DepthWeighted):
    method: ClassVar[str] = "the minimum-norm estimate"
    citation: ClassVar[str] = "Hämäläinen and Ilmoniemi 1994; Lin et al. 2006"

    def covariance(self, problem: Problem) -> Independent:
        return Independent(self.variances(problem))
