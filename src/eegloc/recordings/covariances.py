"""The data covariance of each window and band, for beamformers.

A beamformer passes less of the samples that it was made from than of others. So all that is compared goes in,
and every sample weighs the same, whatever its condition.
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.recording import DataCovariance, Rhythm, Span

SAMPLES_PER_SECOND = 30  # roughly, independent ones in broadband EEG
Covariances = dict[tuple[str | None, str | None], DataCovariance]


def of_rhythms(rhythms: list[Rhythm]) -> Covariances:
    covariances = {}
    for key in dict.fromkeys((rhythm.window, rhythm.band) for rhythm in rhythms):
        members = [rhythm for rhythm in rhythms if (rhythm.window, rhythm.band) == key]
        counts = [float(rhythm.sizes.sum() * rhythm.samples_per_piece) for rhythm in members]
        total = sum(count * rhythm.covariance for count, rhythm in zip(counts, members))
        covariances[key] = DataCovariance(np.asarray(total) / sum(counts), sum(counts))
    return covariances


class TrialCovariances:
    """Summed as the trials are read. Averages, which have no trials, have no covariance."""

    def __init__(self, windows: dict[str, Span], sfreq: float) -> None:
        self.windows, self.sfreq, self.count = windows, sfreq, 0
        self.sums = dict.fromkeys(windows, np.zeros(1))

    def add(self, trial: Array) -> None:
        self.count += 1
        for window, (start, stop) in self.windows.items():
            piece = trial[:, start:stop].astype(float)
            self.sums[window] = self.sums[window] + piece @ piece.T

    def covariances(self) -> Covariances:
        covariances: Covariances = {}
        for window, (start, stop) in self.windows.items() if self.count else ():
            independent = self.count * max(1, (stop - start) / self.sfreq * SAMPLES_PER_SECOND)
            covariances[window, None] = DataCovariance(self.sums[window] / (self.count * (stop - start)), independent)
        return covariances
