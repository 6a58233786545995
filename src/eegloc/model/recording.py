"""A cleaned recording. Sensor data is in V, over the cap's good channels. What lies within `basis` is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.cap import Cap
from eegloc.model.checks import Change, Check

Span = tuple[int, int]  # first sample, and one past the last
Identity = tuple[int, int]  # of a trial: its file, and its first sample or its place there
SPLITS = (2, 3)  # into halves, and into one third and two


@dataclass(frozen=True)
class Average:
    data: Array  # (channels, times), with the baseline subtracted
    n_trials: int
    parent: str  # the condition; under `trials: each`, the one that this trial belongs to


@dataclass(frozen=True)
class Rhythm:
    """A condition's power in one window and band."""

    condition: str
    window: str | None
    band: str | None  # None is the broad band that region signals are made for
    blocks: Array  # (blocks, channels, channels) V²: the covariance in successive parts of the data
    sizes: Array  # (blocks,) trials or segments in each part
    samples_per_piece: float  # independent ones, in this band
    parent: str | None = None  # for one of Recording.intervals, the condition whose trials it is from
    flanks: Array | None = None  # like `blocks`, in any unit, for the frequencies on both sides of a named band

    @property
    def covariance(self) -> Array:
        return (self.blocks * self.sizes[:, None, None]).sum(axis=0) / self.sizes.sum()


@dataclass(frozen=True)
class DataCovariance:
    """Of the single trials of everything that is compared in one window and band. Beamformers adapt to it."""

    matrix: Array  # (channels, channels) V²
    n_samples: float  # independent ones


@dataclass(frozen=True)
class Contrast:
    """A weighted sum of the conditions' averages, or of the logs of their band power."""

    weights: dict[str, float]  # by condition
    magnitude: bool = False  # of two conditions' source strengths instead, the first less the second
    reference: tuple[float, float] | None = None  # s. A `change` from this interval; it weighs Recording.intervals

    def of(self, values: Mapping[str, Array]) -> Array:
        return np.asarray(sum(weight * values[name] for name, weight in self.weights.items()))

    def variance(self, variances: Mapping[str, float]) -> float:
        """From those of independent conditions."""
        return sum(weight**2 * variances[name] for name, weight in self.weights.items())

    def n_trials(self, counts: Mapping[str, float]) -> float:
        """How many trials would leave as much noise."""
        return 1 / self.variance({name: 1 / counts[name] for name in self.weights})

    def side(self, sign: int) -> str:
        """In words, the conditions whose weights have this sign."""
        sizes = {name: sign * weight for name, weight in self.weights.items() if sign * weight > 0}
        return " + ".join(name if size == 1 else f"{size:.3g} × {name}" for name, size in sizes.items())

    @property
    def worded(self) -> str:
        first, second = self.side(1) or "0", self.side(-1)
        if not second:
            return first
        return f"{first} minus ({second})" if " + " in second else f"{first} minus {second}"


@dataclass(frozen=True)
class Readout:
    """From the file's filtered channels to the cleaned data, which is `matrix @ data`."""

    channels: list[str]  # the one that holds each good electrode, and then the EOG
    matrix: Array  # (good electrodes, channels)
    mains: float | None = None  # Hz, of a hum that is fitted away
    removed: dict[str, Array] = field(default_factory=dict)  # (good electrodes,) V: a typical eye movement, by kind
    modelled: list[Array] = field(default_factory=list)  # (good electrodes,): more maps of saccades, not subtracted

    @property
    def nuisance_maps(self) -> tuple[Array, ...]:
        """The eyes' maps to which the fit is blind."""
        return (*self.removed.values(), *self.modelled)


@dataclass(frozen=True)
class Recording:
    kind: str  # of the input: continuous, trials or averages
    cap: Cap
    basis: Array  # (rank, channels) orthonormal rows. Reference, the eyes' maps and lost rank lie outside it
    sfreq: float
    times: Array  # (times,) s
    pass_band: tuple[float | None, float | None]  # of the filter that eegloc applied
    windows: dict[str, Span]  # empty for continuous data
    baseline: Span | None
    bands: dict[str, tuple[float, float]]  # empty for averages
    averages: dict[str, Average]
    rhythms: list[Rhythm]
    contrasts: dict[str, Contrast]
    kept: dict[str, list[int]]  # the numbers of each condition's trials or segments that were used
    changes: list[Change]
    checks: list[Check]
    frequencies: Array  # (frequencies,) Hz
    spectrum: Array  # (channels, frequencies) V²/Hz, of single trials or segments
    # (k, channels) orthonormal rows within `basis`: all that the data fills, if it was rebuilt from a few components
    components: Array | None = None
    readout: Readout | None = None  # None in a simulated recording
    intervals: list[Rhythm] = field(default_factory=list)  # the two sides of each `change`. They get no maps
    covariances: dict[tuple[str | None, str | None], DataCovariance] = field(default_factory=dict)  # by window, band
    # (pieces, 2) of the trials, segments or averages that were used: as Identity, with Opened.identity for the file
    identities: Array = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def is_change(self, name: str) -> bool:
        """Whether it names a contrast of windows with their baselines."""
        return name in self.contrasts and any(r.condition in self.contrasts[name].weights for r in self.intervals)

    def rhythms_in(self, window: str | None, band: str | None) -> dict[str, Rhythm]:
        """All that a contrast can weigh, by name."""
        return {r.condition: r for r in self.rhythms + self.intervals if (r.window, r.band) == (window, band)}


class Splitter:
    """Averages one in `every` of each condition's trials, and the rest. A trial that is in two conditions is on the
    same side in both."""

    def __init__(self, every: int) -> None:
        self.every, self.sides = every, dict[Identity, int]()
        self.turns, self.sums, self.counts = dict[str, int](), dict[str, Array](), dict[str, Array]()

    def add(self, name: str, identity: Identity, trial: Array) -> None:
        if name not in self.sums:
            self.turns[name] = len(self.sides)
            self.sums[name], self.counts[name] = np.zeros((2, *trial.shape)), np.zeros(2)
        if identity not in self.sides:
            self.sides[identity] = int(self.turns[name] % self.every > 0)
            self.turns[name] += 1
        self.sums[name][self.sides[identity]] += trial
        self.counts[name][self.sides[identity]] += 1

    def averages(self) -> dict[str, Array]:
        """(2, channels, times) for each condition that has trials on both sides."""
        return {name: self.sums[name] / n[:, None, None] for name, n in self.counts.items() if n.all()}


@dataclass(frozen=True)
class Trials:
    """What the noise is estimated from. It is stored apart, so that priors don't load it. Of a recording that would
    fill the memory, `by_condition` holds an even sample."""

    by_condition: dict[str, Array] = field(default_factory=dict)  # (trials, channels, times), like Average.data
    background: Array | None = None  # (pieces, channels, times) with no event in them
    background_rhythms: list[Rhythm] = field(default_factory=list)
    background_only: bool = False  # the user named a noise recording
    identities: dict[str, list[Identity]] = field(default_factory=dict)  # of all; first those of `by_condition`
    splits: dict[int, dict[str, Array]] = field(default_factory=dict)  # `apart` of all, where a sample is held

    def apart(self, every: int) -> dict[str, Array]:
        """As Splitter.averages, for one of SPLITS."""
        if self.splits:
            return self.splits[every]
        splitter = Splitter(every)
        for name, data in self.by_condition.items():
            for identity, trial in zip(self.identities[name], data):
                splitter.add(name, identity, trial)
        return splitter.averages()
