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


def of_trials(trials: dict[str, Array], windows: dict[str, Span], sfreq: float) -> Covariances:
    """From each condition's (trials, channels, times). Averages, which have no trials, have no covariance."""
    covariances: Covariances = {}
    count = sum(len(data) for data in trials.values())
    for window, (start, stop) in windows.items() if count else ():
        pieces = (trial[:, start:stop].astype(float) for data in trials.values() for trial in data)
        matrix = np.asarray(sum(piece @ piece.T for piece in pieces)) / (count * (stop - start))
        covariances[window, None] = DataCovariance(matrix, count * max(1, (stop - start) / sfreq * SAMPLES_PER_SECOND))
    return covariances
