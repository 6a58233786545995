"""How the regions' rhythms change in time, and how they are coupled."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array

LinkKey = tuple[str, str | None, str | None, str]  # condition or contrast, window, band, measure


@dataclass(frozen=True)
class TimeFrequency:
    """Values are NaN where a wavelet would reach past the epoch."""

    regions: list[str]
    times: Array  # (times,) s
    frequencies: Array  # (frequencies,) Hz
    baseline: tuple[float, float]  # s
    power: dict[str, Array]  # by condition (regions, frequencies, times): log10 of total power over the baseline's
    phase_locking: dict[str, Array]  # likewise, from 0 to 1


@dataclass(frozen=True)
class Links:
    """One measure, for each of Connectivity.pairs."""

    value: Array  # (pairs,)
    debiased: Array  # (pairs,) with a mean of 0 where there is no coupling, however few the trials
    p: Array | None = None  # (pairs,) corrected over the pairs; None for a contrast
    probability: Array | None = None  # (pairs,) that they hold the link's two sources; NaN where those weren't located


@dataclass(frozen=True)
class Connectivity:
    regions: list[str]
    links: dict[LinkKey, Links]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(self.regions[a], self.regions[b]) for a, b in zip(*np.triu_indices(len(self.regions), 1))]
