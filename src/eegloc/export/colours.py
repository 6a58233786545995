"""How a map's values become colours, in figures and in the viewer alike."""

from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.colors import Colormap, ListedColormap

from eegloc.base.arrays import Array

MAGNITUDES, SPREADS, DIFFERENCES = "inferno", "viridis", "coolwarm"  # matplotlib's names
LEAST_THRESHOLD, MOST_THRESHOLD = 0.1, 0.5
COLOURED = 0.08  # the share of sources that pass the threshold, where those bounds allow
MOST_SPIKES = 80


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    colours: str
    threshold: float  # values of less `strength` are clear

    def strength(self, values: Array) -> Array:
        """From 0 to 1: the distance from the bottom of the range, or from zero where there are both signs."""
        if self.colours == DIFFERENCES:
            return np.abs(values) / self.high
        return (values - self.low) / (self.high - self.low)


def is_spiky(values: Array) -> bool:
    """Whether a map of (sources, ...) stands on so few vertices that they must be drawn larger to be seen."""
    sizes = np.abs(values).reshape(len(values), -1).max(axis=1)
    return bool(0 < (sizes > LEAST_THRESHOLD * sizes.max()).sum() <= min(MOST_SPIKES, len(values) / 100))


def scale_of(values: Array, is_spread: bool = False) -> Scale:
    low, high = float(values.min()), float(values.max())
    if is_spread:
        return Scale(low if low < high else 0.0, high or 1.0, SPREADS, 0)
    top, sizes = max(-low, high) or 1.0, np.abs(values).reshape(len(values), -1).max(axis=1)
    threshold = round(float(np.clip(np.quantile(sizes, 1 - COLOURED) / top, LEAST_THRESHOLD, MOST_THRESHOLD)), 2)
    return Scale(-top, top, DIFFERENCES, threshold) if low < 0 else Scale(0.0, top, MAGNITUDES, threshold)


def colour_map(name: str) -> Colormap:
    """Without inferno's black end, which would pass for a sulcus."""
    return ListedColormap(matplotlib.colormaps[name](np.linspace(0.25 if name == MAGNITUDES else 0, 1, 256)))
