"""MNE's default zero-phase FIR filter, to rounding. MNE's own code for it imports scipy.signal, which takes a third
of a short recording's job, and it pads each chunk by twice what the filter reaches."""

import math

import numpy as np
from scipy import fft

from eegloc.base.arrays import Array

HAMMING_WIDTH = 3.3  # a transition band's width, times the filter's duration


def _low_pass(cutoff: float, transition: float, length: int) -> Array:
    """Frequencies are in cycles per sample."""
    half = round(HAMMING_WIDTH / transition) // 2
    taps = np.sinc(2 * cutoff * np.arange(-half, half + 1)) * np.hamming(2 * half + 1)
    return np.pad(taps / taps.sum(), length // 2 - half)


def design(sfreq: float, low: float | None, high: float | None) -> Array:
    """An odd number of taps."""
    below = min(max(low / 4, 2), low) if low else math.inf
    above = min(max(high / 4, 2), sfreq / 2 - high) if high else math.inf
    length = math.ceil(HAMMING_WIDTH * sfreq / min(below, above)) | 1
    taps = _low_pass((high + above / 2) / sfreq, above / sfreq, length) if high else np.pad([1.0], length // 2)
    return taps - _low_pass((low - below / 2) / sfreq, below / sfreq, length) if low else taps


def convolved(data: Array, taps: Array) -> Array:
    """Along the last axis, which is mirrored through its end points once, and zero beyond."""
    n, half = data.shape[-1], len(taps) // 2
    edge = min(half, n - 1)
    padded = np.pad(data, [(0, 0)] * (data.ndim - 1) + [(edge, edge)], "reflect", reflect_type="odd")
    size = fft.next_fast_len(max(n + edge + half, len(taps)), real=True)
    return fft.irfft(fft.rfft(padded, size) * fft.rfft(taps, size), size)[..., edge + half : edge + half + n]
