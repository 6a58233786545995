"""Band power between all pairs of channels, summed piece by piece."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.recording import Rhythm
from eegloc.recordings.timing import Span

MOST_BLOCKS = 24
TAPERS = 2


def spectra(data: Array, sfreq: float) -> tuple[Array, Array]:
    """Frequencies, and (channels, tapers, frequencies) coefficients whose squares sum to each channel's
    variance. The tapers are sines (Riedel and Sidorenko 1995)."""
    n = data.shape[1]
    ramp = np.linspace(-1, 1, n)
    level = data - data.mean(axis=1, keepdims=True) - np.outer(data @ ramp / (ramp @ ramp), ramp)
    tapers = np.sin(np.pi * np.outer(np.arange(1, TAPERS + 1), np.arange(1, n + 1)) / (n + 1))
    tapers *= np.sqrt(4 / (n * (n + 1) * TAPERS))
    return np.fft.rfftfreq(n, 1 / sfreq), np.fft.rfft(level[:, None].astype(np.float32) * tapers.astype(np.float32))


class BandPower:
    def __init__(
        self, sfreq: float, windows: dict[str | None, Span], bands: dict[str | None, tuple[float, float]]
    ) -> None:
        self.sfreq, self.windows = sfreq, windows
        self.bins: dict[tuple[str | None, str | None], Array] = {}
        self.sums: dict[tuple[str, str | None, str | None], dict[int, tuple[Array, int]]] = {}
        for window, (start, stop) in windows.items():
            frequencies = np.fft.rfftfreq(stop - start, 1 / sfreq)
            for band, (low, high) in bands.items():
                if high > sfreq / 2:
                    raise InputError(f"bands: {band} goes past half the sampling rate of {sfreq:g} Hz.")
                self.bins[window, band] = np.flatnonzero((frequencies >= low - 1e-9) & (frequencies <= high + 1e-9))
                if not len(self.bins[window, band]):
                    raise InputError(
                        f"bands: {(stop - start) / sfreq:.2g} s is too short to measure {band}. "
                        f"Make the `window` or `segment` {1 / (high - low):.2g} s or longer."
                    )

    def add(self, condition: str, progress: float, data: Array) -> None:
        """`progress` is how far through its condition the piece is, from 0 to just under 1."""
        block = int(progress * MOST_BLOCKS)
        coefficients = {name: spectra(data[:, slice(*span)], self.sfreq)[1] for name, span in self.windows.items()}
        for (window, band), bins in self.bins.items():
            chosen = coefficients[window][..., bins].reshape(len(data), -1)
            parts = np.hstack([chosen.real, chosen.imag]).astype(float)
            blocks = self.sums.setdefault((condition, window, band), {})
            total, count = blocks.get(block, (0, 0))
            blocks[block] = total + parts @ parts.T, count + 1

    def rhythms(self) -> list[Rhythm]:
        return [
            Rhythm(
                condition,
                window,
                band,
                np.array([total / count for total, count in blocks.values()]),
                np.array([count for _, count in blocks.values()]),
                2.0 * len(self.bins[window, band]),
            )
            for (condition, window, band), blocks in self.sums.items()
        ]
