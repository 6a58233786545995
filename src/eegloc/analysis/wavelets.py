"""Morlet wavelets, applied in the frequency domain and only at the times that are wanted."""

import numpy as np
from scipy import fft

from eegloc.base.arrays import Array

PER_OCTAVE = 6
CYCLES = (3, 7)  # the fewest and the most; between them, half the frequency
REACH = 4  # SDs of a wavelet's spectrum that are used
CLEAR = 2  # SDs in time from the epoch's ends, where 98% of a wavelet lies within it


def wavelet_frequencies(low: float, high: float) -> Array:
    return np.unique(np.geomspace(low, high, 1 + max(1, round(PER_OCTAVE * np.log2(high / low)))).round(2))


def durations(frequencies: Array) -> Array:
    """Each wavelet's SD in time, σ = cycles / 2π f."""
    return np.clip(frequencies / 2, *CYCLES) / (2 * np.pi * frequencies)


class Morlet:
    """z(f, t) = Σ_k X(ν_k) exp(-2π² σ² (ν_k - f)²) exp(2πi ν_k t), for the zero-padded spectrum X of a signal."""

    def __init__(self, frequencies: Array, n_times: int, sfreq: float, samples: Array) -> None:
        sds = durations(frequencies)
        self.length = fft.next_fast_len(n_times + int(REACH * sds.max() * sfreq), real=True)
        bins, times = fft.rfftfreq(self.length, 1 / sfreq), samples / sfreq
        self.ramp = np.linspace(-1, 1, n_times)
        self.kernels = []
        for frequency, sd in zip(frequencies, sds):
            offsets = 2 * np.pi * sd * (bins - frequency)
            near = slice(*np.searchsorted(offsets, [-REACH, REACH]))
            kernel = np.exp(-(offsets[near, None] ** 2) / 2 + 2j * np.pi * np.outer(bins[near], times))
            self.kernels.append((near, kernel.astype(np.complex64)))
        # (frequencies, samples): where the wavelet is clear of the ends
        self.clear = np.minimum(times, (n_times - 1) / sfreq - times) >= CLEAR * sds[:, None]

    def __call__(self, signals: Array) -> Array:
        """From (signals, times) to (signals, frequencies, samples). A drift would leave a step at each end."""
        level = signals - signals.mean(axis=1, keepdims=True)
        level -= np.outer(level @ self.ramp / (self.ramp @ self.ramp), self.ramp)
        spectra = fft.rfft(level.astype(np.float32), self.length)
        return np.stack([spectra[:, near] @ kernel for near, kernel in self.kernels], axis=1)
