"""What a prior gives back. Whatever a method can't give stays None, and is shown as n/a."""

from dataclasses import dataclass, field

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.checks import Check

LIKELY = 0.5  # a source this probable is reported
Details = dict[str, float | str | None]


@dataclass(frozen=True)
class Source:
    """One of a few separate sources."""

    index: int  # the nearest source of the space
    offset: Array  # (3,) m, MRI frame, from there to the estimated place
    course: Array  # (times,) A m, signed, along its own orientation
    course_sd: Array | None = None  # (times,) A m
    probability: float | None = None  # that it exists
    radius90: float | None = None  # m, that holds its centre 9 times in 10
    area: float | None = None  # m², of a patch
    extent: float | None = None  # m, the RMS distance of its activity from its centre
    centres: Array | None = None  # (draws,) posterior draws of its centre, as indices into the space
    regions: list[tuple[str, float]] | None = None  # that may hold its centre, with probabilities, likeliest first
    found_in_halves: int | None = None  # in how many of two halves of the trials


@dataclass(frozen=True)
class Curve:
    """What the regularisation was chosen on."""

    snr: Array
    criterion: Array  # least at the choice
    chosen: float


@dataclass(frozen=True)
class Factors:
    """The kernel of independent sources, R G' V diag(g) V', in far fewer numbers than it has."""

    variances: Array  # (sources, components) the diagonal of R
    axes: Array  # (rank, rank) V, times the scale of R
    gains: Array  # (rank, rank) diag(g) V'

    def kernel(self, lead_field: Array) -> Array:
        """(sources, components, rank), rounded as in Decomposition.kernel."""
        weighted = lead_field[..., : self.variances.shape[1]] * self.variances
        flat = weighted.reshape(len(weighted), -1).T @ self.axes @ self.gains
        return flat.astype(np.float32).reshape(*self.variances.shape, -1)

    def give(self, kernel: Array, lead_field: Array) -> bool:
        is_alike = lead_field.shape[:2] == (len(self.axes), len(self.variances))
        return is_alike and np.array_equal(self.kernel(lead_field), kernel)


@dataclass(frozen=True)
class Rounded:
    """A kernel that has no cheap factors, in three bytes a value: a source's values share one exponent. Its
    largest keeps nearly all of single precision."""

    high: Array  # (sources, components, rank) int16
    low: Array  # the same, uint8
    steps: Array  # (sources, 1, 1): the kernel is (256 high + low) steps

    @classmethod
    def of(cls, kernel: Array) -> "Rounded":
        steps = np.maximum(np.abs(kernel).max(axis=(1, 2), keepdims=True) / 8e6, np.finfo(np.float32).tiny)
        codes = np.rint(kernel / steps).astype(np.int32)
        return cls((codes >> 8).astype(np.int16), codes.astype(np.uint8), steps)

    def kernel(self, lead_field: Array) -> Array:
        return (np.float32(256) * self.high + self.low) * self.steps

    def give(self, kernel: Array, lead_field: Array) -> bool:
        return np.array_equal(self.kernel(lead_field), kernel)


@dataclass(frozen=True)
class Estimate:
    """Signed currents in A m, as `spatial @ temporal`, along the components of SourceSpace.frames."""

    spatial: Array  # (sources or len(support), 3 or 1, k). One component is the normal
    temporal: Array  # (k, times)
    support: Array | None = None  # the only sources that aren't zero
    linear: bool = False  # `temporal` is Observation.data, and `spatial` applies to any whitened data
    additive: bool = True  # false where each place is estimated alone, so that the currents don't sum to the data
    scale: Array | None = None  # (sources,) 1/(A m): maps show the currents times this, in `unit`
    unit: str = "nAm"
    sd: Array | None = None  # (sources,) A m: posterior SD at one time, over all components
    deviations: Array | None = None  # (draws, sources, components): posterior draws less the mean, over `sd`
    log_evidence: float | None = None  # see Problem.log_jacobian
    sources: list[Source] | None = None  # best supported first; None where peaks are read off the map
    probability: Array | None = None  # (sources,) expected number of sources at each; sums to their count
    activity: Array | None = None  # (sources,) the probability that each lies within an active patch
    count_probability: Array | None = None  # of 0, 1, 2, ... sources
    configurations: Array | None = None  # (draws, most sources) indices into the space, -1 for none
    log_likelihood: Array | None = None  # (sources,) less its maximum
    sampled: dict[str, Array] = field(default_factory=dict)  # (sources,) A m each: a sampler's mean and interval
    declined: str | None = None  # why the method gives no answer for this data; then `temporal` is NaN
    caveat: str | None = None  # why its sources are in doubt; shown beside each
    curve: Curve | None = None
    details: Details = field(default_factory=dict)  # more columns of fit.tsv
    checks: list[Check] = field(default_factory=list)
    factors: Factors | Rounded | None = None  # that `spatial` may have been made from; they are stored in its place

    @property
    def rows(self) -> Array | slice:
        return slice(None) if self.support is None else self.support

    def currents(self, n_sources: int, times: slice = slice(None)) -> Array:
        """(sources, components, times) A m."""
        temporal = self.temporal[:, times].astype(self.spatial.dtype)
        n, components, k = self.spatial.shape
        values = (self.spatial.reshape(n * components, k) @ temporal).reshape(n, components, temporal.shape[1])
        if self.support is None:
            return values
        everywhere = np.zeros((n_sources, *values.shape[1:]), values.dtype)
        everywhere[self.support] = values
        return everywhere

    def predicted(self, lead_field: Array) -> Array:
        """(rows of the lead field, times): the data that these currents would make."""
        return self.topographies(lead_field) @ self.temporal

    def topographies(self, lead_field: Array) -> Array:
        return np.tensordot(lead_field[:, self.rows, : self.spatial.shape[1]], self.spatial, 2)
