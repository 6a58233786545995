"""A linear prior's operator for groups, which depends on the head and the cap alone.

A recording's own operator is whitened by its noise and regularised by its SNR. Fewer or noisier trials
then shrink and blur its sources more, and groups would differ by that alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array, square_root, unit
from eegloc.base.errors import InputError
from eegloc.inverse.prior import Prior
from eegloc.inverse.regularization import FixedSnr
from eegloc.model.problem import Problem, Spectrum

SNR = 3  # MNE's convention
MICROVOLT = 1e-6


@dataclass(frozen=True)
class Operator:
    kernel: Array  # (sources, components, channels) from V to `unit`
    unit: str
    typical: Array | None = None  # (sources,) the size of each one's estimate, if all sources are active alike

    def __call__(self, data: Array) -> Array:
        """From (channels, times) to (sources, components, times)."""
        n, components, channels = self.kernel.shape
        return (self.kernel.reshape(-1, channels) @ data.astype(np.float32)).reshape(n, components, -1)

    def product(self, first: Array, second: Array) -> Array:
        """(sources, times): the dot product of two data sets' currents."""
        return np.einsum("vot,vot->vt", self(first), self(second))

    def power(self, covariance: Array) -> Array:
        """(sources, 1)"""
        return np.einsum("voc,voc->v", self(covariance), self.kernel)[:, None]


def squared(unit: str) -> str:
    name, space, method = unit.partition(" ")
    return f"{name}²{space}{method}"


def _own_filter(analysis: Analysis, prior: Prior, problem: Problem) -> Operator:
    """A beamformer is nothing without the data that it adapts to. Each filter is scaled to unit length over the
    electrodes, so that its output doesn't depend on the subject's noise model."""
    if obstacle := prior.obstacle(problem):
        raise InputError(f"This prior can't be used: {obstacle}. Give the group another prior.")
    estimate = prior.infer(analysis.informed(problem, prior))[0]
    kernel = replace(estimate, temporal=problem.whitener).currents(len(problem.space))
    return Operator(unit(kernel.reshape(len(kernel), -1)).reshape(kernel.shape) / MICROVOLT, "µV (beamformer)")


def group_operator(analysis: Analysis, prior: Prior, problem: Problem | None = None) -> Operator:
    """For white sensor noise, and the prior's fixed SNR or else 3. Whatever else a prior would learn from
    the data, it learns from the covariance that independent sources would give. An adaptive prior has one
    operator for each `problem`."""
    if prior.adaptive:
        assert problem is not None
        return _own_filter(analysis, prior, problem)
    whitener = np.linalg.svd(analysis.noise.whitener, full_matrices=False)[2] / MICROVOLT
    problem = replace(analysis.problems[0], whitener=whitener, times=None, temporal_noise=None)
    flat = problem.lead_field.reshape(len(whitener), -1)
    gram = flat @ flat.T
    data = square_root(SNR**2 * len(gram) * gram / np.trace(gram) + np.eye(len(gram))) * np.sqrt(len(gram))
    if not isinstance(getattr(prior, "regularization", FixedSnr(snr=SNR)), FixedSnr):
        prior = prior.model_copy(update={"regularization": FixedSnr(snr=SNR)})
    problem = replace(problem, observations=[Spectrum("typical", data, 1)])
    estimate = prior.infer(analysis.informed(problem, prior))[0]
    kernel = replace(estimate, temporal=whitener).currents(len(problem.space)).astype(np.float32)
    if estimate.scale is None:
        kernel, name = kernel * np.float32(1e9), "nAm"
    else:
        kernel, name = kernel * estimate.scale[:, None, None], f"µV ({estimate.unit})"
    typical = np.linalg.norm(Operator(kernel, name)(np.linalg.pinv(whitener) @ data), axis=(1, 2))
    return Operator(kernel, name, typical)
