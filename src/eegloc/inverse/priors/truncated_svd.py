"""Minimum norm on the leading singular vectors alone."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.covariance import Decomposition
from eegloc.inverse.prior import recorded
from eegloc.inverse.priors.minimum_norm import MinimumNorm
from eegloc.inverse.regularization import RULES, Relative, criterion, pooled_scatter
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Problem


class TruncatedSvd(MinimumNorm):
    method: ClassVar[str] = "the truncated singular value decomposition"
    citation: ClassVar[str] = "Hansen 1987"
    marginal_evidence: ClassVar[bool] = False  # truncation is the posterior of no prior

    regularization: Relative = "evidence"

    def sentences(self, estimates: list[Estimate]) -> list[str]:
        kept = f"It kept {recorded(estimates, 'n_components')} singular vectors"
        if self.regularization == "discrepancy":
            return [f"{kept}, by {RULES['discrepancy']}."]
        limit = f"that hold more signal than noise at an SNR of {recorded(estimates, 'snr')}"
        if self.regularization == "cross_validation":
            return [f"{kept}, by {RULES['cross_validation']}, among those {limit}."]
        return [f"{kept}, those {limit}."]

    def completed(
        self, problem: Problem, decomposition: Decomposition, snr: float, estimates: list[Estimate]
    ) -> list[Estimate]:
        power = (decomposition.vectors * (pooled_scatter(problem) @ decomposition.vectors)).sum(axis=0)
        count = int(np.count_nonzero(self.gains(decomposition, power, snr)))
        return [replace(each, details=each.details | {"n_components": count}) for each in estimates]

    def gains(self, decomposition: Decomposition, power: Array, snr: float) -> Array:
        rank = len(decomposition.values)
        count = max(1, (snr**2 * decomposition.values > 1).sum())  # those that hold more signal than noise
        if self.regularization == "discrepancy" or self.regularization == "cross_validation":
            unfitted = np.triu(np.ones((rank - 1, rank)), 1)
            best = 1 + criterion(self.regularization, unfitted, power).argmin()
            count = best if self.regularization == "discrepancy" else min(best, count)  # `snr` allows for head error
        return (np.arange(rank) < count) / np.maximum(decomposition.values, 1e-12)
