"""What a prior is given: y = G x + noise, whitened in space."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eegloc.base.arrays import Array, leading_eigen, square_root
from eegloc.model.head_error import EXACT, HeadError
from eegloc.model.recording import DataCovariance
from eegloc.model.space import SourceSpace

# Temporal directions with less noise variance than this, next to the strongest, lie outside the filter's
# pass band. They hold rounding and edge effects, not data.
TEMPORAL_FLOOR = 1e-4


@dataclass(frozen=True)
class Observation:
    """What one condition gives a prior: an Average or a Spectrum."""

    name: str
    data: Array  # (rank, columns): Problem.whitener times the sensor data
    variance: float  # of the noise in each entry of `data`
    n_trials: float = 1
    is_contrast: bool = False

    def projected(self, rows: Array) -> Self:
        """As seen through the (new rank, rank) matrix `rows`."""
        return replace(self, data=rows @ self.data)


@dataclass(frozen=True)
class Average(Observation):
    """An evoked response, a single trial or a difference wave. The columns of `data` are Problem.times."""

    imbalance: Array | None = None  # (rank, times): half of the odd trials' average less the even trials'

    @property
    def halves(self) -> list["Average"]:
        """The averages of the odd and of the even trials, where there are trials."""
        if self.imbalance is None:
            return []
        half = replace(self, variance=2 * self.variance, n_trials=self.n_trials / 2, imbalance=None)
        return [replace(half, data=self.data + sign * self.imbalance) for sign in (1, -1)]

    def projected(self, rows: Array) -> Self:
        return replace(self, data=rows @ self.data, imbalance=None if self.imbalance is None else rows @ self.imbalance)


@dataclass(frozen=True)
class Spectrum(Observation):
    """A band's cross-spectrum S. The m columns of `data` are not times: Re S = data data' / m."""

    imaginary: Array | None = None  # (rank, rank) Im S, antisymmetric; None where it wasn't estimated

    @classmethod
    def of(cls, name: str, cross_spectrum: Array, variance: float, n_trials: float = 1) -> Self:
        """From a whitened cross-spectrum, complex or real."""
        factor = square_root(cross_spectrum.real)
        imaginary = cross_spectrum.imag if np.iscomplexobj(cross_spectrum) else None
        return cls(name, factor * np.sqrt(factor.shape[1]), variance, n_trials, imaginary=imaginary)

    @property
    def cross_spectrum(self) -> Array:
        """(rank, rank) Hermitian."""
        real = self.data @ self.data.T / self.data.shape[1]
        return real if self.imaginary is None else real + 1j * self.imaginary

    def projected(self, rows: Array) -> Self:
        imaginary = None if self.imaginary is None else rows @ self.imaginary @ rows.T
        return replace(self, data=rows @ self.data, imaginary=imaginary)


@dataclass(frozen=True)
class Excess(Spectrum):
    """What a band has beyond a background, as Σ sign p p' over a few maps p. `data` holds them, times √m; or one column
    of zeros, where nothing stands out."""

    signs: Array | None = None  # (m,) -1 for what the background has more of; None where nothing stands out
    noise: Array | None = None  # (m, rank, rank) the covariance of each map's error

    def projected(self, rows: Array) -> Self:
        return replace(self, data=rows @ self.data, noise=None if self.noise is None else rows @ self.noise @ rows.T)


@dataclass(frozen=True)
class DeepSources:
    """Hippocampus and amygdala, beside a cortex that doesn't include them."""

    space: SourceSpace
    gain: Array  # as Problem.gain

    def after(self, cortex: SourceSpace, gain: Array) -> tuple[SourceSpace, Array]:
        """The space and gain of both together."""
        return cortex.with_volumes(self.space), np.concatenate([gain, self.gain], axis=1)


@dataclass(frozen=True)
class Problem:
    """All the conditions of one window or band."""

    space: SourceSpace
    gain: Array  # (channels, sources, 3 or 1) V/(A m), along space.frames, not whitened
    whitener: Array  # (rank, channels)
    electrodes: Array  # (channels, 3) m, MRI frame
    observations: list[Observation]
    times: Array | None  # (times,) s; None for a rhythm
    temporal_noise: Array | None  # (times, times) covariance with a mean diagonal of 1; None for a rhythm
    head_error: HeadError = EXACT
    window: str | None = None
    band: str | None = None
    seed: int = 0
    mode_excess: Array | None = None  # (modes, channels, channels) V², see Noise.mode_excess
    context: Array | None = None  # (sources,) from 0 to 1, where the option `context` expects sources
    earlier: tuple["Problem", ...] = ()  # the same window of the recordings that `after` leads to
    data_covariance: DataCovariance | None = None  # not whitened; None without single trials
    deep: DeepSources | None = None  # for priors with `considers_deep`, where `space` is cortex alone
    eye_maps: tuple[Array, ...] = ()  # each (channels,): nuisance sources, to which the whitener is blind

    @property
    def is_rhythm(self) -> bool:
        """Whether the observations are Spectra. Then there are no `times` and no `temporal_noise`."""
        return any(isinstance(observation, Spectrum) for observation in self.observations)

    @property
    def sample_times(self) -> Array:
        """`times`, where the observations are Averages."""
        assert self.times is not None, "a rhythm has no times"
        return self.times

    def whitened(self, gain: Array) -> Array:
        return (self.whitener @ gain.reshape(len(gain), -1)).reshape(len(self.whitener), *gain.shape[1:])

    @cached_property
    def lead_field(self) -> Array:
        """(rank, sources, 3 or 1): from currents in A m to Observation.data."""
        return self.whitened(self.gain)

    @cached_property
    def unwhitener(self) -> Array:
        """(channels, rank): back to volts, without what the reference and cleaning took."""
        return np.linalg.pinv(self.whitener)

    @cached_property
    def temporal_modes(self) -> tuple[Array, Array]:
        """The noise's variances (m,) along orthonormal time courses (times, m)."""
        assert self.temporal_noise is not None
        return leading_eigen(self.temporal_noise, TEMPORAL_FLOOR)

    def independent(self, observation: Observation) -> Array:
        """(rank, m): the data whitened in time too, so that each entry's noise is standard normal."""
        variances, modes = self.temporal_modes
        return observation.data @ modes / np.sqrt(variances * observation.variance)

    def log_jacobian(self, observation: Observation) -> float:
        """Add it to the log density of `independent(observation)` to get the log evidence: the density of
        the sensor data in V, along orthonormal axes in space and time, which is the same for every prior."""
        variances, rank = self.temporal_modes[0], len(self.whitener)
        spatial = np.log(np.linalg.svd(self.whitener, compute_uv=False)).sum()
        return float(len(variances) * spatial - rank / 2 * np.log(variances * observation.variance).sum())

    @cached_property
    def white_axes(self) -> Array:
        """(rank, channels) orthonormal rows: the whitener without its scales."""
        left, _, right = np.linalg.svd(self.whitener, full_matrices=False)
        return left @ right

    def white_noise(self, random: np.random.Generator, columns: int) -> Array:
        """(rank, columns) standard normal. Any rotation of a whitener whitens too, and which one LAPACK returns
        changes with the processor. So the draw is made at the electrodes, where a seed then means the same."""
        return self.white_axes @ random.standard_normal((self.whitener.shape[1], columns))

    def random(self, observation: Observation) -> np.random.Generator:
        """The same stream for the same seed and condition, whatever else is fitted."""
        return np.random.default_rng([self.seed, *observation.name.encode()])
