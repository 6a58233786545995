"""A Gaussian prior's source covariance R, at any scale, and what the sensors see of it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.estimate import Factors


class Covariance(Protocol):
    def times(self, fields: Array) -> Array:
        """G R, from G shaped like a lead field. It may have fewer components than G."""

    @property
    def variances(self) -> Array:
        """(sources,) the diagonal of R, summed over components."""


@dataclass(frozen=True)
class Independent:
    diagonal: Array  # (sources, components)

    def times(self, fields: Array) -> Array:
        return fields[..., : self.diagonal.shape[1]] * self.diagonal

    @property
    def variances(self) -> Array:
        return self.diagonal.sum(axis=1)


@dataclass(frozen=True)
class Decomposition:
    """A prior as the sensors see it. R is scaled so that G R G' has a mean eigenvalue of 1."""

    values: Array  # (rank,) of G R G', falling
    vectors: Array  # (rank, rank) as columns
    cross: Array  # (sources, components, rank): R G' times the vectors
    covariance: Covariance
    sds: Array  # (sources,): R is `covariance` with its rows and its columns multiplied by these

    @property
    def variances(self) -> Array:
        """(sources,) the diagonal of R, summed over components."""
        return self.sds**2 * self.covariance.variances

    def kernel(self, gains: Array) -> Array:
        """(sources, components, rank), with a gain for each eigendirection."""
        flat = self.cross.reshape(-1, len(gains)) @ (gains[:, None] * self.vectors.T)
        return flat.astype(np.float32).reshape(self.cross.shape)

    def gains(self, snr: float) -> Array:
        return 1 / (self.values + snr**-2)

    def variance(self, weights: Array) -> Array:
        """(sources,) the diagonal of cross diag(weights) cross', summed over components."""
        return np.einsum("vor,vor->vr", self.cross, self.cross) @ weights


@dataclass(frozen=True)
class Seen:
    """G R G' alone, which is all that the evidence needs."""

    values: Array  # (rank,) falling, with a mean of 1
    vectors: Array  # (rank, rank) as columns
    scale: float  # what R was multiplied by
    lift: float = 0  # the prior SD at each source is multiplied by 1 + lift sqrt(context)

    @classmethod
    def of(cls, gram: Array, lift: float = 0) -> "Seen":
        scale = len(gram) / np.trace(gram)
        values, vectors = np.linalg.eigh(scale * gram)
        return cls(np.maximum(values[::-1], 0), vectors[:, ::-1], scale, lift)

    @property
    def log_prior(self) -> float:
        """Of its lift, up to a constant."""
        return -float(np.log1p(self.lift))

    def power(self, scatter: Array) -> Array:
        return (self.vectors * (scatter @ self.vectors)).sum(axis=0)


# From no effect to a variance 64 times that elsewhere. This range, and Seen.log_prior, were set on simulated
# patches (benchmarks/setups.py, head 1) so that a wrong context does little harm.
LIFTS = (0, 0.5, 1, 3, 7)


class Family:
    """One covariance under each weight that a context may get, or alone where there is no context."""

    def __init__(self, lead_field: Array, covariance: Covariance, context: Array | None) -> None:
        self.covariance, self.plain = covariance, covariance.times(lead_field)
        fields = lead_field[..., : self.plain.shape[2]]
        gram = _gram(self.plain, fields)
        self.emphasis, self.members = np.zeros(fields.shape[1]), [Seen.of(gram)]
        if context is not None:
            self.emphasis = np.sqrt(context)
            emphasised = fields * self.emphasis[:, None]
            self.lifted = covariance.times(emphasised)
            mixed, own = _gram(self.lifted, fields), _gram(self.lifted, emphasised)
            self.members = [Seen.of(gram + lift * (mixed + mixed.T) + lift**2 * own, lift) for lift in LIFTS]

    def decomposition(self, seen: Seen) -> Decomposition:
        factors, weighted = 1 + seen.lift * self.emphasis, self.plain
        if seen.lift:
            weighted = (weighted + seen.lift * self.lifted) * factors[:, None]
        rank, n, components = weighted.shape
        cross = (weighted.reshape(rank, -1).T @ (seen.scale * seen.vectors)).reshape(n, components, rank)
        return Decomposition(seen.values, seen.vectors, cross, self.covariance, factors * np.sqrt(seen.scale))

    def factors(self, seen: Seen, gains: Array) -> Factors | None:
        """Of the decomposition's kernel, where R is diagonal."""
        if seen.lift or not isinstance(self.covariance, Independent):
            return None
        return Factors(self.covariance.diagonal, seen.scale * seen.vectors, gains[:, None] * seen.vectors.T)

    def mean_variance(self, seen: Seen) -> float:
        """Of the scaled R, per source."""
        return float(seen.scale * ((1 + seen.lift * self.emphasis) ** 2 * self.covariance.variances).mean())


def _gram(weighted: Array, fields: Array) -> Array:
    return weighted.reshape(len(fields), -1) @ fields.reshape(len(fields), -1).T
