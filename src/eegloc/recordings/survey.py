"""A sample of the recording in the band where EEG is strong, for judging channels, blinks and rank."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.fft import dct, idct

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings.dataset import Block

BAND = (1.0, 40.0)
LOWEST_RATE = 125  # Hz, after decimation
SHORT = 256  # samples. Up to here a matrix filters a block sooner than a transform does
QUANTUM_SAMPLES = 2000  # of each block, in which the smallest step between values is sought
Moment = tuple[int, int]  # block and sample


@dataclass(frozen=True)
class Survey:
    """Its blocks lie end to end."""

    data: Array  # (channels, samples) V, band-passed and decimated, with NaN set to 0
    slow: Array  # the same with its slow part, in which a step stays
    starts: list[int]  # of each block
    events: list[list[tuple[int, str]]]  # as in Block
    sfreq: float
    missing: Array  # (channels,) share of two-second pieces with a NaN that most channels don't have
    level: Array  # (channels,) V, median absolute value before filtering
    clipped: Array  # (channels,) share of the samples that pile up at the very top or bottom of their block
    rounding: Array  # (channels,) V², variance that storage in whole numbers adds within the band

    @cached_property
    def blocks(self) -> list[Block]:
        return [Block(data, events) for data, events in zip(self.split(self.data), self.events)]

    def split(self, signals: Array) -> list[Array]:
        """Into the blocks, along the last axis."""
        return np.split(signals, self.starts[1:], axis=-1)

    def near(self, moments: list[Moment], seconds: float) -> Array:
        """(samples,) bool."""
        near, reach = np.zeros(self.slow.shape[1], bool), round(seconds * self.sfreq)
        blocks = self.split(near)
        for number, at in moments:
            blocks[number][max(0, at - reach) : at + reach + 1] = True
        return near

    def joined(self, keep: Array) -> Array:
        return self.data[keep]

    def picked(self, rows: Array | slice) -> "Survey":
        by_channel = self.missing[rows], self.level[rows], self.clipped[rows], self.rounding[rows]
        return Survey(self.data[rows], self.slow[rows], self.starts, self.events, self.sfreq, *by_channel)

    @cached_property
    def above_median(self) -> Array:
        """`data` against the median channel, a reference that no local artefact moves."""
        ranked, n = np.sort(self.data.T.astype(np.float32, order="C")), len(self.data)
        return self.data - (ranked[:, n // 2] + ranked[:, (n - 1) // 2]) / 2

    def pattern(self, keep: Array) -> Array:
        """The covariance, with equal weight for every half second so that no artefact rules it."""
        data = self.data[keep]
        data -= data.mean(axis=0)
        edges = even_edges(data.shape[1], self.sfreq / 2)
        norms = np.sqrt(np.add.reduceat(np.einsum("ct,ct->t", data, data), edges[:-1]))
        data /= np.repeat(np.maximum(norms, 1e-30), np.diff(edges))
        return data @ data.T + 1e-14 * np.eye(len(data))


def even_edges(n_samples: int, length: float) -> Array:
    """Of as many equal parts as are at least `length` long, and no fewer than one."""
    return np.linspace(0, n_samples, max(1, int(n_samples / length)) + 1).round().astype(int)


def _passed(data: Array, sfreq: float, lows: list[float], high: float, step: int = 1) -> list[Array]:
    """By the cosine transform, which mirrors the signal and so adds no step at its ends. Its first 1 / `step` of
    the terms give the signal at the middle of every `step` samples."""
    n = -(-data.shape[1] // step)
    if n * step > data.shape[1]:
        data = np.pad(data, [(0, 0), (0, n * step - data.shape[1])], "edge")
    frequencies = np.arange(n) * sfreq / (2 * n * step)
    terms = dct(data)[:, :n] / (step * (1 + (frequencies / high) ** 16))
    return [idct(terms / (1 + (low / np.maximum(frequencies, 1e-9)) ** 4)) for low in lows]


@lru_cache(maxsize=2)
def _as_matrices(n_samples: int, sfreq: float, step: int) -> list[Array]:
    return _passed(np.eye(n_samples), sfreq, [BAND[0], 0], BAND[1], step)


def _passed_and_slow(data: Array, sfreq: float, step: int) -> list[Array]:
    if data.shape[1] <= SHORT:
        return [data @ matrix for matrix in _as_matrices(data.shape[1], sfreq, step)]
    return _passed(data, sfreq, [BAND[0], 0], BAND[1], step)


def band_passed(data: Array, sfreq: float, low: float, high: float) -> Array:
    return _passed(data, sfreq, [low], high)[0]


def _gaps_filled(data: Array, sfreq: float) -> tuple[Array, Array]:
    """NaN replaced by the channel's mean, and (channels, two-second pieces): where it had a NaN that most hadn't."""
    finite, edges = np.isfinite(data), even_edges(data.shape[1], 2 * sfreq)[:-1]
    if finite.all():
        return data, np.zeros((len(data), len(edges)), bool)
    mean = np.where(finite, data, 0).sum(axis=1) / np.maximum(finite.sum(axis=1), 1)
    alone = ~finite & (finite.mean(axis=0) > 0.5)
    return np.where(finite, data, mean[:, None]), np.logical_or.reduceat(alone, edges, axis=1)


def _piled_at_top(data: Array) -> Array:
    """(channels,) how many more samples have the highest value than the next. Rounding alone leaves fewer there."""
    is_top = data == data.max(axis=1, keepdims=True)
    below = np.where(is_top, -np.inf, data)
    return is_top.sum(axis=1) - (below == below.max(axis=1, keepdims=True)).sum(axis=1)


def _clipped_share(data: Array) -> Array:
    """(channels,). A gap in which all channels hold their value doesn't count."""
    moving = data[:, np.r_[True, np.diff(data).any(axis=0)]]
    return np.maximum(_piled_at_top(moving) + _piled_at_top(-moving), 0) / data.shape[1]


def take_survey(blocks: Iterable[Block], sfreq: float) -> Survey:
    step = max(1, int(sfreq // LOWEST_RATE))
    filtered, events, missing, levels, quanta, clipped = [], [], [], [], [], []
    for block in (block for block in blocks if block.data.shape[1]):
        data, gaps = _gaps_filled(block.data, sfreq)
        mean, rises = data.mean(axis=1), np.diff(np.sort(data[:, :QUANTUM_SAMPLES]))
        missing.append(gaps)
        levels.append(np.abs(mean))
        clipped.append(_clipped_share(data[:, ::step]))
        quanta.append(np.where(rises > 0, rises, np.inf).min(axis=1, initial=np.inf))
        filtered.append(_passed_and_slow(data - mean[:, None], sfreq, step))
        events.append([(at // step, name) for at, name in block.events])
    if not filtered:
        raise InputError("All of the recording is marked bad.")
    passed, slow = zip(*filtered)
    quantum = np.nan_to_num(np.min(quanta, axis=0), posinf=0)
    return Survey(
        np.hstack(passed),
        np.hstack(slow),
        np.cumsum([0, *(each.shape[1] for each in passed[:-1])]).tolist(),
        events,
        sfreq / step,
        np.hstack(missing).mean(axis=1),
        np.median(levels, axis=0),
        np.average(clipped, axis=0, weights=[each.shape[1] for each in passed]),
        quantum**2 / 12 * min(1, BAND[1] / (sfreq / 2)),
    )
