"""Finding flat, noisy and NaN channels in a way that doesn't depend on the reference."""

import numpy as np

from eegloc.base.arrays import Array, distances, fit_sphere, unit
from eegloc.recordings.survey import Survey

MOST_MISSING = 0.1
FLAT = 0.01  # of the median channel's amplitude
# Set on the MNE sample, eegbci and EEGLAB's tutorial data. Muscle and eyes make a whole neighbourhood hard
# to predict, so a channel that is mostly explained by its neighbours is given the wider limit.
NOISY, VERY_NOISY, MOSTLY_UNEXPLAINED = 5.0, 8.0, 0.8
HARMLESS = 3e-6  # V. In very clean data, a source close under an electrode is as hard to predict


def _unexplained(data: Array, positions: Array, sfreq: float) -> tuple[Array, Array, Array]:
    """How far each channel is from what the others predict: as a multiple of the median channel's distance,
    in V, and as a share of its own size. The prediction is a Gaussian process on the scalp with a free offset."""
    directions = unit(positions - fit_sphere(positions)[0])
    apart = distances(directions, directions) / 0.6
    precision = np.linalg.inv(100 + (1 + apart) * np.exp(-apart) + 0.02 * np.eye(len(data)))
    centred = data - data.mean(axis=0)
    errors = _size(precision @ centred, sfreq, 0.75) / np.diag(precision)
    scaled = errors * np.sqrt(np.diag(precision))
    return scaled / max(np.median(scaled), 1e-30), errors, errors / np.maximum(_size(centred, sfreq, 0.75), 1e-30)


def _size(data: Array, sfreq: float, quantile: float) -> Array:
    """A quantile over the seconds: a channel counts as bad if it is bad for a quarter of the recording."""
    seconds = np.array_split(data, max(1, int(data.shape[1] / sfreq)), axis=1)
    return np.quantile([second.std(axis=1) for second in seconds], quantile, axis=0)


def missing_channels(survey: Survey) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(survey.missing > MOST_MISSING).tolist(), "it holds NaN")


def bad_channels(survey: Survey, positions: Array, averaged: bool) -> dict[int, str]:
    """Averages are only checked for flat channels: in them a focal response looks like a noisy channel."""
    bad = missing_channels(survey)
    data = survey.joined(np.arange(len(positions)))
    amplitude = data.std(axis=1) if averaged else _size(data, survey.sfreq, 0.25)
    flat = [i for i in np.flatnonzero(amplitude < FLAT * np.median(amplitude)).tolist() if i not in bad]
    reference = flat[0] if len(flat) == 1 and survey.level[flat[0]] < 1e-7 and data[flat[0]].std() < 1e-8 else None
    bad |= {i: "it is flat" for i in flat if i != reference}
    while True:
        keep = [i for i in range(len(data)) if i not in bad]
        if len(keep) < 6 or (averaged and reference not in keep):
            return bad
        ratio, volts, share = _unexplained(data[keep], positions[keep], survey.sfreq)
        over = ratio * (volts > HARMLESS) * (ratio > np.where(share > MOSTLY_UNEXPLAINED, NOISY, VERY_NOISY))
        if not averaged and over.any():
            worst = keep[over.argmax()]
            noisy = f"it is noisy: {over.max():.1f} times as far from its neighbours as the median channel"
            bad[worst] = "it is flat" if worst == reference else noisy
        # A channel of zeros is the reference, and good, if its neighbours agree that it should be zero.
        elif reference in keep and ratio[keep.index(reference)] > np.quantile(ratio, 0.95):
            bad[reference] = "it is flat"
        else:
            return bad
