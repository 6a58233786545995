"""Filtering continuous data a chunk at a time, so that memory doesn't grow with its length."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import mne
import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings.mains import FIT_SECONDS, without_mains
from eegloc.recordings.timeline import Timeline

CHUNK_VALUES, ROWS_AT_ONCE = 8_000_000, 16
HAMMING_LENGTH = 3.3  # a filter's length in s, times its transition band's width in Hz


def _low_pass(cutoff: float, transition: float, sfreq: float) -> Array:
    """A Hamming-windowed sinc. MNE would import scipy.signal for it, which takes longer than most filtering."""
    half = round(HAMMING_LENGTH * sfreq / transition) // 2
    taps = np.sinc(2 * cutoff / sfreq * np.arange(-half, half + 1)) * np.hamming(2 * half + 1)
    return taps / taps.sum()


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
        """All below the upper edge, less all below the lower. Each transition band lies outside the pass band, and
        is a quarter of its edge wide: at least 2 Hz, where there is room."""
        if not (self.low or self.high):
            return np.ones(1)
        low, high, kept, removed = self.low, self.high, np.ones(1), np.zeros(1)
        transitions = []
        if high:
            transitions.append(min(max(high / 4, 2), self.sfreq / 2 - high))
            kept = _low_pass(high + transitions[-1] / 2, transitions[-1], self.sfreq)
        if low:
            transitions.append(min(max(low / 4, 2), low))
            removed = _low_pass(low - transitions[-1] / 2, transitions[-1], self.sfreq)
        half = math.ceil(HAMMING_LENGTH / min(transitions) * self.sfreq) // 2
        return np.pad(kept, half - len(kept) // 2) - np.pad(removed, half - len(removed) // 2)

    @property
    def hum_reach(self) -> int:
        return round(3.4 * self.sfreq) if self.notch else round(FIT_SECONDS * self.sfreq) if self.mains else 0

    @property
    def reach(self) -> int:
        """How many samples on each side affect one sample."""
        return len(self.taps) // 2 + self.hum_reach

    def __call__(self, data: Array, start: int = 0, stop: int | None = None) -> Array:
        """The samples from `start` to `stop` of the filtered data."""
        stop = data.shape[1] if stop is None else stop
        first, last = max(0, start - self.hum_reach), min(data.shape[1], stop + self.hum_reach)
        data = self._convolved(data, first, last) if self.low or self.high else data[:, first:last]
        return self._without_hum(data)[:, start - first : stop - first]

    def _convolved(self, data: Array, start: int, stop: int) -> Array:
        """Overlap-save: a circular convolution over these samples and half of the taps on each side."""
        # An amplifier's offset can be a thousand times the EEG, and would leak through the stop band.
        data = data - data.mean(axis=-1, keepdims=True) if self.low else data
        half, n = len(self.taps) // 2, data.shape[1]
        lacking = max(0, half - start), max(0, stop + half - n)
        if any(lacking):  # as in MNE, the data is mirrored through its end points once, and is zero beyond
            mirrored = [min(each, n - 1) for each in lacking]
            data = np.pad(data, [(0, 0), mirrored], "reflect", reflect_type="odd")
            start, stop = start + mirrored[0], stop + mirrored[0]
        first = max(0, start - half)
        data, start, stop = data[:, first : stop + half], start - first, stop - first
        length = next_fast_len(max(stop + half, data.shape[1] + half - start, len(self.taps)), real=True)
        return irfft(rfft(data, length) * _response(self, length), length)[:, start + half : stop + half]

    def _without_hum(self, data: Array) -> Array:
        if self.notch:
            harmonics = np.arange(self.notch, min(self.sfreq / 2 - 3, 2 * (self.high or np.inf), 500), self.notch)
            data = mne.filter.notch_filter(data, self.sfreq, harmonics) if len(harmonics) else data
        return without_mains(data, self.sfreq, self.mains) if self.mains else data


@lru_cache(maxsize=2)
def _response(filter_: Filter, length: int) -> Array:
    return rfft(filter_.taps, length)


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
                wanted = max(begin, start - first), min(end, stop - first)
                for rows in np.array_split(data, -(-len(data) // ROWS_AT_ONCE)):
                    rows[:, slice(*wanted)] = filter_(rows[:, begin:end], wanted[0] - begin, wanted[1] - begin)
        data[:, ~usable] = np.nan
        return data[:, start - first : stop - first]


def chunk_length(n_channels: int, filter_: Filter) -> int:
    return max(CHUNK_VALUES // n_channels, 3 * filter_.reach)
