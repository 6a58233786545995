"""Minimum norm on the leading singular vectors alone."""

from typing import ClassVar

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.covariance import Decomposition
from eegloc.inverse.priors.minimum_norm import MinimumNorm
from eegloc.inverse.regularization import Relative, criterion


class TruncatedSvd(MinimumNorm):
    method: ClassVar[str] = "the truncated singular value decomposition"
    citation: ClassVar[str] = "Hansen 1987"
    marginal_evidence: ClassVar[bool] = False  # truncation is the posterior of no prior

    regularization: Relative = "evidence"

    def gains(self, decomposition: Decomposition, power: Array, snr: float) -> Array:
        rank = len(decomposition.values)
        count = max(1, (snr**2 * decomposition.values > 1).sum())  # those that hold more signal than noise
        if self.regularization == "discrepancy" or self.regularization == "cross_validation":
            unfitted = np.triu(np.ones((rank - 1, rank)), 1)
            best = 1 + criterion(self.regularization, unfitted, power).argmin()
            count = best if self.regularization == "discrepancy" else min(best, count)  # `snr` allows for head error
        return (np.arange(rank) < count) / np.maximum(decomposition.values, 1e-12)
