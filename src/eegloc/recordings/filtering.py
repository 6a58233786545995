"""Filtering continuous data a chunk at a time, so that memory doesn't grow with its length."""

from dataclasses import dataclass
from functools import cached_property

import mne
import numpy as np
from scipy.signal import fftconvolve

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings.mains import without_mains
from eegloc.recordings.timeline import Timeline

CHUNK_VALUES = 8_000_000


@dataclass(frozen=True)
class Filter:
    """Zero-phase FIR filters, as MNE's defaults."""

    sfreq: float
    low: float | None
    high: float | None
    notch: float | None = None
    mains: float | None = None  # a hum that was found, and is fitted away

    def __post_init__(self) -> None:
        for edge in (self.low, self.high, self.notch):
            if edge is not None and edge >= self.sfreq / 2:
                raise InputError(f"filter: {edge:g} Hz is past half the sampling rate of {self.sfreq:g} Hz.")

    @cached_property
    def taps(self) -> Array:
        if not (self.low or self.high):
            return np.ones(1)
        return mne.filter.create_filter(None, self.sfreq, self.low, self.high, verbose="ERROR")

    @property
    def reach(self) -> int:
        """How many samples on each side affect one sample."""
        return len(self.taps) // 2 + (round(3.4 * self.sfreq) if self.notch else 0)

    def __call__(self, data: Array) -> Array:
        if self.low or self.high:
            # An amplifier's offset can be a thousand times the EEG, and would leak through the stop band.
            data = data - data.mean(axis=-1, keepdims=True) if self.low else data
            # As in MNE, the data is mirrored through its end points once, and is zero beyond.
            edge = min(len(self.taps) // 2, data.shape[1] - 1)
            padded = np.pad(data, [(0, 0), (edge, edge)], "reflect", reflect_type="odd")
            data = fftconvolve(padded, self.taps[None], "same", axes=1)[:, edge : edge + data.shape[1]]
        if self.notch:
            harmonics = np.arange(self.notch, min(self.sfreq / 2 - 3, 2 * (self.high or np.inf), 500), self.notch)
            data = mne.filter.notch_filter(data, self.sfreq, harmonics) if len(harmonics) else data
        return without_mains(data, self.sfreq, self.mains) if self.mains else data


def stretches(usable: Array, breaks: Array) -> list[tuple[int, int]]:
    """The runs of true values, cut at the breaks."""
    inside = breaks[(breaks > 0) & (breaks < len(usable))]
    edges = np.union1d(np.flatnonzero(np.diff(usable)) + 1, [0, *inside, len(usable)]).astype(int)
    return [(start, stop) for start, stop in zip(edges[:-1], edges[1:]) if usable[start]]


class Run:
    """One continuous file. Samples count from its start."""

    def __init__(self, raw: mne.io.BaseRaw, timeline: Timeline, crop: tuple[float, float | None] | None) -> None:
        self.raw, self.breaks, self.bad = raw, timeline.breaks, timeline.bad
        start, stop = crop or (0, None)
        self.start = timeline.clock.edge(start)
        self.stop = raw.n_times if stop is None else timeline.clock.edge(stop)
        if self.start >= self.stop:
            raise InputError(f"crop: nothing was recorded from {start:g} s on. It ends at {timeline.clock.end:.1f} s.")

    def unmarked(self, start: int, stop: int) -> Array:
        usable = np.ones(stop - start, bool)
        for first, last in self.bad[(self.bad[:, 0] < stop) & (self.bad[:, 1] > start)] - start:
            usable[max(first, 0) : last] = False
        return usable

    def has_break(self, start: int, stop: int) -> bool:
        return bool(((self.breaks > start) & (self.breaks < stop)).any())

    def filtered(self, picks: list[int], start: int, stop: int, filter_: Filter) -> Array:
        """NaN in bad spans and where a channel has NaN. Nothing leaks out of those, or across a break."""
        first, last = max(self.start, start - filter_.reach), min(self.stop, stop + filter_.reach)
        data = self.raw.get_data(picks, first, last)
        usable = self.unmarked(first, last) & np.isfinite(data).all(axis=0)
        for begin, end in stretches(usable, self.breaks - first):
            if end - begin < 3:
                usable[begin:end] = False
            elif end > start - first and begin < stop - first:
                for rows in np.array_split(np.arange(len(data)), -(-len(data) // 32)):
                    data[rows, begin:end] = filter_(data[rows, begin:end])
        data[:, ~usable] = np.nan
        return data[:, start - first : stop - first]


def chunk_length(n_channels: int, filter_: Filter) -> int:
    return max(CHUNK_VALUES // n_channels, 3 * filter_.reach)
