"""A signal's peaks, as `scipy.signal.find_peaks` defines them. Importing that takes twice as long as preparing a
short recording."""

import numpy as np

from eegloc.base.arrays import Array


def local_maxima(signal: Array, least: float) -> Array:
    """The samples of the peaks that are at least that high; of a flat top, its middle."""
    changes = np.flatnonzero(np.diff(signal))
    rises = signal[changes + 1] > signal[changes]
    tops = np.flatnonzero(rises[:-1] & ~rises[1:])
    peaks = (changes[tops] + 1 + changes[tops + 1]) // 2
    return peaks[signal[peaks] >= least]


def separate_maxima(signal: Array, least: float, distance: float) -> Array:
    """Taken from the highest down, each peak removes those that are less than `distance` samples away."""
    peaks, apart = local_maxima(signal, least), np.ceil(distance)  # whole, or rounding would depend on the sample
    starts, stops = np.searchsorted(peaks, peaks - apart, "right"), np.searchsorted(peaks, peaks + apart)
    kept = np.ones(len(peaks), bool)
    for number in np.argsort(signal[peaks])[::-1]:
        if kept[number]:
            kept[starts[number] : stops[number]] = False
            kept[number] = True
    return peaks[kept]


def _base(flank: Array) -> float:
    """Its lowest value before it rises above the peak, which is its first."""
    return flank[np.maximum.accumulate(flank) <= flank[0]].min()


def _crossing(flank: Array, level: float) -> float:
    """The samples from the peak to where the flank falls to that level."""
    below = int(np.argmax(flank <= level))
    return below - (level - flank[below]) / (flank[below - 1] - flank[below])


def prominent_maxima(signal: Array, least: float, widths: Array, span: float) -> list[int]:
    """Peaks of at least that height and prominence, whose width at half their prominence is within `widths`.
    Prominence is the height over the higher of the two bases, within `span` samples centred on the peak."""
    reach, found = int(np.ceil(span)) // 2, []
    for peak in local_maxima(signal, least):
        flanks = signal[peak::-1][: reach + 1], signal[peak:][: reach + 1]
        prominence = signal[peak] - max(map(_base, flanks))
        if prominence >= least:
            width = sum(_crossing(flank, signal[peak] - prominence / 2) for flank in flanks)
            if widths[0] <= width <= widths[1]:
                found.append(int(peak))
    return found
