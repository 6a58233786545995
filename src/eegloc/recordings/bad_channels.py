"""Finding channels that are flat, faint, clipped, noisy or NaN."""

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.recordings import scalp_model
from eegloc.recordings.cap_fit import FEWEST_CHANNELS, fit_of
from eegloc.recordings.survey import Survey, even_edges

MOST_MISSING = 0.1
MOST_COPIES = 0.1  # of the channels. A simulation without noise can have more, in mirrored pairs
FLAT = 0.01  # of the median channel's amplitude
MOST_CLIPPED, FEW = 0.1, 0.25  # of a channel's samples; of the channels, as more would be the data's own nature
# Shares of the amplitude that a channel's neighbours have and predict, each with the share of the recording in which it
# must be under that. Set on eegbci, where a good channel beside the reference often has a third for some seconds.
FAINT, MOST_FAINT = 0.4, 0.5
DEAD, MOST_DEAD = 0.15, 0.05
FAINT_SECONDS = 2
DISTURBED = 3  # times more or less than usual that the median channel is missed by, as in a gap and at its edges
MISSED = 1.5  # times the median channel's distance from its prediction; one beside the reference is faint but fits
# Set on the MNE sample, eegbci and EEGLAB's tutorial data. Muscle and eyes make a whole neighbourhood hard
# to predict, so a channel that is mostly explained by its neighbours is given the wider limit.
NOISY, VERY_NOISY, MOSTLY_UNEXPLAINED = 5.0, 8.0, 0.8
HARMLESS = 3e-6  # V. In very clean data, a source close under an electrode is as hard to predict
# How many times harder to predict than any neighbour. Without noise, 1 in 1,000 of the template's dipoles reaches
# 14 to 18 times the distance to the four nearest electrodes in head radii, in caps of 64 to 19. Of the 28 real
# averages at hand, one loses a channel.
ALONE, ALONE_PER_SPACING, POP_SECONDS = 6.5, 18, 0.08
DRIFT = 1.5  # times those limits, with what is under 1 Hz left in. None of the 28 averages reaches it


def _unexplained(data: Array, positions: Array, sfreq: float) -> tuple[Array, Array, Array]:
    """How far each channel is from what the others predict: as a multiple of the median channel's distance,
    in V, and as a share of its own size."""
    precision = scalp_model.precision(scalp_model.directions(positions))
    centred = data - data.mean(axis=0)
    errors = _size(precision @ centred, sfreq, 0.75) / np.diag(precision)
    scaled = errors * np.sqrt(np.diag(precision))
    return scaled / max(np.median(scaled), 1e-30), errors, errors / np.maximum(_size(centred, sfreq, 0.75), 1e-30)


def _size(data: Array, sfreq: float, quantile: float) -> Array:
    """A quantile over the seconds: a channel counts as bad if it is bad for a quarter of the recording."""
    edges = even_edges(data.shape[1], sfreq)
    mean, square = (np.add.reduceat(each, edges[:-1], axis=1) / np.diff(edges) for each in (data, data**2))
    return np.quantile(np.sqrt(np.maximum(square - mean**2, 0)), quantile, axis=1)


def missing_channels(survey: Survey) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(survey.missing > MOST_MISSING).tolist(), "it holds NaN")


def _flat(survey: Survey, averaged: bool) -> list[int]:
    amplitude = survey.data.std(axis=1) if averaged else _size(survey.data, survey.sfreq, 0.25)
    return np.flatnonzero(amplitude < FLAT * np.median(amplitude)).tolist()


def dead_channels(survey: Survey) -> set[int]:
    return {*missing_channels(survey), *_flat(survey, False)}


def popping_channels(survey: Survey, positions: Array, bad: dict[int, str]) -> dict[int, str]:
    found = _alone(survey, survey.data, 1, positions, bad)
    return found | _alone(survey, survey.slow, DRIFT, positions, bad | found)


def _alone(survey: Survey, signals: Array, margin: float, positions: Array, bad: dict[int, str]) -> dict[int, str]:
    """In averages. A focal response is as hard to predict as a noisy channel, but the skull spreads it to the
    neighbours, which stay hard to predict without it. Once an electrode that popped is left out, nothing remains."""
    length = max(2, round(POP_SECONDS * survey.sfreq))
    windows = [
        np.lib.stride_tricks.sliding_window_view(block, min(length, block.shape[1]), 1)[:, :: length // 2]
        for block in survey.split(signals)
    ]
    data, places, found = np.concatenate(windows, axis=1), scalp_model.directions(positions), dict[int, str]()
    limits = np.maximum(ALONE, ALONE_PER_SPACING * np.sort(distances(places, places), axis=1)[:, 1:5].mean(axis=1))
    while len(keep := [i for i in range(len(places)) if i not in bad | found]) > 0.8 * len(places):
        precision = scalp_model.precision(places[keep])
        centred = data[keep] - data[keep].mean(axis=0)
        weighted, own = np.tensordot(precision, centred, 1), np.diag(precision)
        errors = np.sqrt((weighted**2).mean(axis=2) / own[:, None])
        worst, each = errors.argmax(axis=0), np.arange(data.shape[1])
        # The same errors with the worst channel left out, by the Schur complement of Q.
        slopes = precision[:, worst] / own[worst]
        rest = ((weighted - slopes[..., None] * weighted[worst, each]) ** 2).mean(axis=2)
        rest = np.sqrt(rest / np.maximum(own[:, None] - slopes * precision[:, worst], 1e-6))
        neighbours = distances(places[keep], places[keep]).argsort(axis=1)[:, 1:7]
        alone = (
            errors[worst, each] / np.maximum(rest[neighbours[worst].T, each].max(axis=0), 1e-30) / limits[keep][worst]
        )
        volts = errors[worst, each] / np.sqrt(own[worst])
        alone *= volts > np.maximum(centred.std(axis=(0, 2)), np.median(centred.std(axis=(0, 2))))  # else harmless
        if alone.max() < margin:
            break
        at = alone.argmax()
        found[keep[worst[at]]] = (
            f"it pops, drifts or is noisy: it alone is {1e6 * volts[at]:.3g} µV from its neighbours"
        )
    return found


def _copies(survey: Survey, positions: Array, bad: dict[int, str]) -> dict[int, str]:
    """Of the channels that hold the very same signal, all but the one that its neighbours predict best."""
    keep = np.array([i for i in range(len(positions)) if i not in bad], int)
    _, signal, counts = np.unique(survey.data[keep, ::97], axis=0, return_inverse=True, return_counts=True)
    if not 0 < len(keep) - len(counts) <= MOST_COPIES * len(keep):
        return {}
    order = np.argsort(_unexplained(survey.data[keep], positions[keep], survey.sfreq)[0])
    worse = np.delete(order, np.unique(signal[order], return_index=True)[1])
    return dict.fromkeys(keep[worse].tolist(), "it is a copy of another channel")


def _clipped(survey: Survey, bad: dict[int, str]) -> dict[int, str]:
    found = [i for i in np.flatnonzero(survey.clipped > MOST_CLIPPED).tolist() if i not in bad]
    reasons = {i: f"it is clipped in {survey.clipped[i]:.0%} of its samples" for i in found}
    return reasons if len(found) <= FEW * len(survey.data) else {}


def _faint(survey: Survey, positions: Array, keep: list[int]) -> dict[int, str]:
    """Those with too little gain, and those that die for part of the recording. They shrink towards the file's own
    reference, so this alone of the tests depends on it."""
    data, places = survey.data[keep], scalp_model.directions(positions[keep])
    precision, edges = scalp_model.precision(places), even_edges(data.shape[1], FAINT_SECONDS * survey.sfreq)
    errors = precision @ (data - data.mean(axis=0)) / np.diag(precision)[:, None]
    own, predicted, missed = (
        np.sqrt(np.add.reduceat(each**2, edges[:-1], axis=1)) for each in (data, data - errors, errors)
    )
    around = np.sort(own[distances(places, places).argsort(axis=1)[:, 1:5]], axis=1)[:, 1]  # 2nd lowest of 4
    missed *= np.sqrt(np.diag(precision))[:, None]
    typical = np.median(missed, axis=0)
    is_ordinary = (typical > np.median(typical) / DISTURBED) & (typical < np.median(typical) * DISTURBED)
    share = own / np.maximum(np.minimum(predicted, around), 1e-30)
    is_faint = (share < FAINT) & (missed > MISSED * typical) & is_ordinary
    is_dead = is_faint & (share < DEAD)
    found = np.flatnonzero(
        (is_faint.sum(axis=1) > max(1, MOST_FAINT * len(typical)))
        | (is_dead.sum(axis=1) > max(1, MOST_DEAD * len(typical)))
    )
    if not len(found) or len(keep) < FEWEST_CHANNELS or not fit_of(survey.pattern(np.array(keep)), places).is_smooth:
        return {}  # then neighbours predict nothing
    return {
        keep[i]: f"it is faint or dead: it has {np.median(own[i, is_faint[i]] / predicted[i, is_faint[i]]):.0%} of the "
        f"amplitude that its neighbours predict, in {is_faint[i].mean():.0%} of the recording"
        for i in found
    }


def bad_channels(survey: Survey, positions: Array, averaged: bool) -> dict[int, str]:
    """Averages are only checked for flat channels here: in them a focal response looks like a noisy channel."""
    bad = missing_channels(survey)
    data = survey.data
    flat = [i for i in _flat(survey, averaged) if i not in bad]
    reference = flat[0] if len(flat) == 1 and survey.level[flat[0]] < 1e-7 and data[flat[0]].std() < 1e-8 else None
    bad |= {i: "it is flat" for i in flat if i != reference}
    if not averaged:
        bad |= _copies(survey, positions, bad)
        bad |= _clipped(survey, bad)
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
        elif averaged:
            return bad
        else:
            return bad | {i: reason for i, reason in _faint(survey, positions, keep).items() if i != reference}
