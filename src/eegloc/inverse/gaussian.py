"""What all Gaussian priors share: with source covariance R, the estimate is R G' (G R G' + I / snr²)⁻¹ y."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from eegloc.arrays import Array
from eegloc.checks import Check
from eegloc.inverse.estimate import Curve, Details, Estimate
from eegloc.inverse.problem import Observation, Problem
from eegloc.inverse.regularization import (
    SNRS,
    FixedSnr,
    Regularization,
    choose_snr,
    pooled_scatter,
    rule_name,
)
from eegloc.inverse.weighting import Oriented


@dataclass(frozen=True)
class Spectrum:
    """A prior as the sensors see it. R is scaled so that G R G' has a mean eigenvalue of 1."""

    values: Array  # (rank,) of G R G', falling
    vectors: Array  # (rank, rank) as columns
    cross: Array  # (sources, components, rank): R G' times the vectors
    scale: float  # what R was multiplied by

    def kernel(self, gains: Array) -> Array:
        """(sources, components, rank), with a gain for each eigendirection."""
        flat = self.cross.reshape(-1, len(gains)) @ (gains[:, None] * self.vectors.T)
        return flat.astype(np.float32).reshape(self.cross.shape)

    def gains(self, snr: float) -> Array:
        return 1 / (self.values + snr**-2)

    def variance(self, weights: Array) -> Array:
        """(sources,) the diagonal of cross diag(weights) cross', summed over components."""
        return np.einsum("vor,vor->vr", self.cross, self.cross) @ weights

    def power(self, scatter: Array) -> Array:
        return (self.vectors * (scatter @ self.vectors)).sum(axis=0)


def spectrum_of(lead_field: Array, weighted: Array) -> Spectrum:
    """`weighted` is G R, shaped like the lead field, for R at any scale."""
    rank, n, components = weighted.shape
    flat = weighted.reshape(rank, -1)
    gram = flat @ lead_field[..., :components].reshape(rank, -1).T
    scale = rank / np.trace(gram)
    values, vectors = np.linalg.eigh(scale * gram)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    return Spectrum(values, vectors, (flat.T @ (scale * vectors)).reshape(n, components, rank), scale)


def independent_sources(problem: Problem, variances: Array) -> Spectrum:
    return spectrum_of(problem.lead_field, problem.lead_field[..., : variances.shape[1]] * variances)


def log_evidence(problem: Problem, observation: Observation, spectrum: Spectrum, snrs: Array) -> float | None:
    """For sources with the noise's temporal correlation, averaged over equally likely `snrs`."""
    if problem.times is None:
        return None
    data = spectrum.vectors.T @ problem.independent(observation)
    variances = 1 + np.outer(snrs**2, spectrum.values)
    logs = -0.5 * ((data**2).sum(axis=1) / variances + data.shape[1] * np.log(2 * np.pi * variances)).sum(axis=1)
    return float(np.logaddexp.reduce(logs) - np.log(len(snrs)) + problem.log_jacobian(observation))


def _check(curve: Curve, fixed: bool) -> Check:
    if fixed:
        return Check("Regularisation", "good", f"Fixed at an SNR of {curve.chosen:g}.")
    if curve.chosen < SNRS[40]:
        return Check("Regularisation", "bad", "The data shows no signal above its noise.")
    if curve.chosen > SNRS[-40]:
        return Check("Regularisation", "caution", "The data is fitted almost exactly. Is the noise too small?")
    return Check("Regularisation", "good", f"The data sets a clear optimum, at an SNR of {curve.chosen:.3g}.")


class Linear(Oriented):
    """A prior whose estimate is one matrix times the data."""

    needs_time_courses: ClassVar[bool] = False
    linear: ClassVar[bool] = True

    regularization: Regularization = "evidence"

    @abstractmethod
    def spectrum(self, problem: Problem) -> Spectrum: ...

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fit_all(replace(problem, observations=[observation]))[0]

    def fit_all(self, problem: Problem) -> list[Estimate]:
        spectrum = self.spectrum(problem)
        curve = choose_snr(self.regularization, spectrum.values, spectrum.power(pooled_scatter(problem)))
        gains = self.gains(problem, spectrum, curve.chosen)
        kernel = spectrum.kernel(gains)
        details: Details = {
            "regularization": rule_name(self.regularization),
            "snr": curve.chosen,
            "lambda2": curve.chosen**-2,
        }
        checks = [_check(curve, isinstance(self.regularization, FixedSnr))]
        estimates = [
            Estimate(kernel, observation.data, linear=True, curve=curve, details=details, checks=checks)
            for observation in problem.observations
        ]
        return self.completed(problem, spectrum, curve.chosen, estimates)

    def gains(self, problem: Problem, spectrum: Spectrum, snr: float) -> Array:
        return spectrum.gains(snr)

    def completed(self, problem: Problem, spectrum: Spectrum, snr: float, estimates: list[Estimate]) -> list[Estimate]:
        """Add whatever else this prior can give."""
        return estimates

    def snrs(self, chosen: float) -> Array:
        """What evidence is averaged over: the user's SNR, or a log-uniform prior."""
        return np.array([chosen]) if isinstance(self.regularization, FixedSnr) else SNRS


def standardised(problem: Problem, estimates: list[Estimate], variance: Array, unit: str) -> list[Estimate]:
    """Divide by each source's SD, given its `variance` for data of unit noise."""
    inverse = (1 / np.sqrt(np.maximum(variance, 1e-20 * variance.max()))).astype(np.float32)
    return [
        replace(estimate, scale=inverse / np.float32(np.sqrt(observation.variance)), unit=unit)
        for estimate, observation in zip(estimates, problem.observations)
    ]
