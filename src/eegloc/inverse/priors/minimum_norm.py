"""Independent Gaussian sources, weighted for depth."""

from typing import ClassVar

from eegloc.inverse.gaussian import Linear, Spectrum, independent_sources
from eegloc.inverse.problem import Problem
from eegloc.inverse.weighting import DepthWeighted


class MinimumNorm(Linear, DepthWeighted):
    method: ClassVar[str] = "the depth-weighted minimum-norm estimate"
    citation: ClassVar[str] = "Hämäläinen and Ilmoniemi 1994; Lin et al. 2006"

    def spectrum(self, problem: Problem) -> Spectrum:
        return independent_sources(problem, self.variances(problem))
