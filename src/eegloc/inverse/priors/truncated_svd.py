"""Minimum norm on the leading singular vectors alone."""

from typing import ClassVar

import numpy as np

from eegloc.arrays import Array
from eegloc.inverse.gaussian import Spectrum
from eegloc.inverse.priors.minimum_norm import MinimumNorm
from eegloc.inverse.problem import Problem
from eegloc.inverse.regularization import criterion, pooled_scatter


class TruncatedSvd(MinimumNorm):
    method: ClassVar[str] = "the truncated singular value decomposition"
    citation: ClassVar[str] = "Hansen 1987"

    def gains(self, problem: Problem, spectrum: Spectrum, snr: float) -> Array:
        rank = len(spectrum.values)
        count = max(1, (snr**2 * spectrum.values > 1).sum())  # those that hold more signal than noise
        if self.regularization == "discrepancy" or self.regularization == "cross_validation":
            unfitted = np.triu(np.ones((rank - 1, rank)), 1)
            count = 1 + criterion(self.regularization, unfitted, spectrum.power(pooled_scatter(problem))).argmin()
        return (np.arange(rank) < count) / np.maximum(spectrum.values, 1e-12)
