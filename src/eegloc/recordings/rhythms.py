"""Band power between all pairs of channels, summed piece by piece."""

import math
from collections.abc import Collection
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import fft

from eegloc.base.arrays import Array, unit
from eegloc.base.errors import InputError
from eegloc.model.recording import Rhythm
from eegloc.recordings.timing import Span

MOST_BLOCKS = 24
TAPERS = 2
Bands = dict[str | None, tuple[float, float]]  # Hz


@lru_cache(maxsize=8)
def _shapes(n: int, padded: int) -> tuple[Array, Array]:
    """(2, n) orthonormal rows for an offset and a drift, and the (tapers, n) sines of Riedel and Sidorenko (1995)."""
    tapers = np.sin(np.pi * np.outer(np.arange(1, TAPERS + 1), np.arange(1, n + 1)) / (n + 1))
    tapers *= np.sqrt(4 / (padded * (n + 1) * TAPERS))
    return unit(np.array([np.ones(n), np.linspace(-1, 1, n)])), tapers.astype(np.float32)


def padded_length(n_samples: int) -> int:
    """An epoch's length is often prime, where the FFT is slowest."""
    return fft.next_fast_len(n_samples, real=True)


def spectra(data: Array) -> Array:
    """(channels, tapers, frequencies of the padded length): their squares sum to each channel's variance."""
    padded = padded_length(data.shape[1])
    trends, tapers = _shapes(data.shape[1], padded)
    level = (data - data @ trends.T @ trends).astype(np.float32)
    return fft.rfft(level[:, None] * tapers, padded)


def band_weights(n_samples: int, sfreq: float, name: str | None, band: tuple[float, float]) -> Array:
    """The share of each frequency bin that lies within the band. So a band is equally wide in pieces of any
    length, and neighbouring bands add up."""
    (low, high), frequencies, step = band, np.fft.rfftfreq(n_samples, 1 / sfreq), sfreq / n_samples
    if not ((frequencies >= low - 1e-9) & (frequencies <= high + 1e-9)).any():
        raise InputError(
            f"bands: {1 / step:.2g} s is too short to measure {name}. "
            f"Make the `window`, `segment` or `from` {1 / (high - low):.2g} s or longer."
        )
    return np.maximum(np.minimum(frequencies + step / 2, high) - np.maximum(frequencies - step / 2, low), 0) / step


def flank_weights(n_samples: int, sfreq: float, band: tuple[float, float]) -> Array:
    """Half the band's width on each side, past the reach of the tapers. Power falls about as 1 / f, so weights that
    rise as f give both sides the same say."""
    (low, high), frequencies, step = band, np.fft.rfftfreq(n_samples, 1 / sfreq), sfreq / n_samples
    outside = np.maximum(low - frequencies, frequencies - high) - step * TAPERS / 2
    beside = (outside > -1e-9) & (outside < max((high - low) / 2, 2 * step)) & (frequencies > max(low / 2, step))
    return beside * frequencies


def _tiles(span: Span, length: int) -> list[slice]:
    """Stretches of this length that cover the span, and overlap by half or more (Welch 1967)."""
    start, stop = span
    count = 1 + math.ceil(2 * (stop - start - length) / length)
    return [slice(first, first + length) for first in np.linspace(start, stop - length, count).round().astype(int)]


def _products(coefficients: Array, weights: Array) -> Array:
    """(channels, channels): the real part of the cross-spectrum, as a weighted sum over frequencies."""
    bins = np.flatnonzero(weights)
    chosen = coefficients[..., bins] * np.sqrt(weights[bins])
    parts = np.hstack([chosen.real, chosen.imag]).reshape(len(chosen), -1)
    return parts @ parts.T


class BandPower:
    """With a `length`, every window is measured in stretches of so many samples. The bands in `flanked` get flanks."""

    def __init__(
        self,
        sfreq: float,
        windows: dict[str | None, Span],
        bands: Bands,
        length: int | None = None,
        flanked: Collection[str] = (),
    ) -> None:
        self.sfreq, self.windows, self.bands = sfreq, windows, bands
        lengths = {window: length or stop - start for window, (start, stop) in windows.items()}
        self.tiles = {window: _tiles(span, lengths[window]) for window, span in windows.items()}
        padded = {window: padded_length(n_samples) for window, n_samples in lengths.items()}
        self.weights: dict[tuple[str | None, str | None], list[Array]] = {}
        for (window, n_samples), (name, band) in product(padded.items(), bands.items()):
            self.weights[window, name] = [band_weights(n_samples, sfreq, name, band)]
            if name in flanked and (beside := flank_weights(n_samples, sfreq, band)).any():
                self.weights[window, name].append(beside)
        self.sums: dict[tuple[str, str | None, str | None], dict[int, tuple[Array, int]]] = {}

    def add(self, condition: str, progress: float, data: Array) -> None:
        """`progress` is how far through its condition the piece is, from 0 to just under 1."""
        block = int(progress * MOST_BLOCKS)
        coefficients = {
            window: np.hstack([spectra(data[:, tile]) for tile in tiles]) for window, tiles in self.tiles.items()
        }
        for (window, band), weights in self.weights.items():
            products = [_products(coefficients[window], each / len(self.tiles[window])) for each in weights]
            blocks = self.sums.setdefault((condition, window, band), {})
            total, count = blocks.get(block, (0, 0))
            blocks[block] = total + np.array(products), count + 1

    def _samples(self, window: str | None, band: str | None) -> float:
        """Twice the bandwidth times the duration."""
        (start, stop), (low, high) = self.windows[window], self.bands[band]
        return max(2.0, 2 * (high - low) * (stop - start) / self.sfreq)

    def rhythms(self) -> list[Rhythm]:
        rhythms = []
        for (condition, window, band), blocks in self.sums.items():
            within, *beside = np.stack([total / count for total, count in blocks.values()], axis=1)
            sizes, flanks = np.array([count for _, count in blocks.values()]), beside[0] if beside else None
            rhythms.append(Rhythm(condition, window, band, within, sizes, self._samples(window, band), flanks=flanks))
        return rhythms
