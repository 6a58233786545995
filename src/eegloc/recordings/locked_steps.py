"""Steps that follow events: a gaze that shifts after the stimulus, or a response that stays.

They are sought in the mean over each label's events, so a saccade needn't be seen in any single trial. What is in the
mean enough to become a source is there enough to be found.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from eegloc.base.arrays import Array
from eegloc.noise import spatial
from eegloc.recordings.eye_sources import typical_eye_fields, whitener_within
from eegloc.recordings.peaks import separate_maxima
from eegloc.recordings.survey import Moment, Survey

TICK = 0.05  # s
REACH = 2  # ticks. The change at a moment is from the level this long before to that as long after
LATEST = 1.0  # s after an event, or the end of the epoch if that is later
FEWEST_EVENTS, MOST_LABELS, MOST_STEPS, FOLDS = 4, 20, 4, 4
FAINTEST = 4  # SDs, in six dimensions
COMES_BACK = 0.4  # of a step, by which the level may change just before and just after it
IN_THE_EOG = 4  # SDs


@dataclass(frozen=True)
class LockedStep:
    moments: list[Moment]
    mean: Array  # (channels,) V, the EEG and then the EOG
    noise: Array  # (EEG channels, EEG channels) V², of the mean
    size: float  # SDs, along the eyes' fields
    is_largest_in_eog: bool


@dataclass(frozen=True)
class _Candidate:
    size: float  # SDs
    ticks: Array  # (events, delays) into the changes
    delay: int


def _changes(survey: Survey, times: Array) -> tuple[Array, list[Moment], list[Array]]:
    """(channels, ticks) of all blocks; each tick's moment; and for each label and for all together (events, delays)
    ticks from before each event to after its epoch, which are -1 outside its block."""
    pieces, moments, by_label = [], list[Moment](), defaultdict[str, list[Array]](list)
    delays = np.arange(round(times[0] / TICK) - 2 * REACH, round(max(times[-1], LATEST) / TICK) + 2 * REACH + 1)
    for number, (block, events) in enumerate(zip(survey.split(survey.slow), survey.events)):
        level, per_tick = uniform_filter1d(block, max(1, round(2 * TICK * survey.sfreq))), TICK * survey.sfreq
        n = math.ceil(block.shape[1] / per_tick)
        samples = np.clip(np.arange(-REACH, n + REACH) * per_tick, 0, block.shape[1] - 1).round().astype(int)
        pieces.append(level[:, samples[2 * REACH :]] - level[:, samples[: -2 * REACH]])
        for at, label in events:
            ticks = round(at / per_tick) + delays
            if (inside := (ticks >= 0) & (ticks < n)).any():
                by_label[label].append(np.where(inside, len(moments) + ticks, -1))
        moments += [(number, round(tick * per_tick)) for tick in range(n)]
    labels = sorted(by_label.values(), key=len, reverse=True)
    together = [[ticks for each in labels for ticks in each]] if len(labels) > 1 else []
    return (
        np.hstack(pieces),
        moments,
        [np.array(each) for each in together + labels[:MOST_LABELS] if len(each) >= FEWEST_EVENTS],
    )


def _mean(changes: Array, ticks: Array) -> Array:
    """(channels, delays)."""
    return np.column_stack([changes[:, at[at >= 0]].sum(axis=1) / max(1, (at >= 0).sum()) for at in ticks.T])


def _noise(changes: Array, labels: list[Array], means: list[Array], places: Array, basis: Array) -> Array:
    """The covariance of a single trial's change, without what follows the events."""
    locked, cover = np.zeros_like(changes.T), np.zeros(changes.shape[1])
    for ticks, mean in zip(labels, means):
        for at, column in zip(ticks.T, mean.T):
            locked[at[at >= 0]] += column
            cover[at[at >= 0]] += 1
    residuals = basis @ (changes - locked.T / np.maximum(cover, 1))
    folds = np.array([fold @ fold.T / fold.shape[1] for fold in np.array_split(residuals, FOLDS, axis=1)])
    guess = basis @ spatial.smooth_guess(places) @ basis.T
    covariance = spatial.cross_validated(folds, folds, guess, changes.shape[1] / REACH)
    return basis.T @ covariance @ basis + 1e-18 * np.eye(len(places))


def _staying(ticks: Array, course: Array) -> Iterator[_Candidate]:
    """`course` is (6, delays): the mean change along the eyes' fields, in SDs of a single trial's."""
    counts = (ticks >= 0).sum(axis=0)
    sizes = np.linalg.norm(course, axis=0) * np.sqrt(counts) * (counts >= FEWEST_EVENTS)
    for delay in separate_maxima(sizes, FAINTEST, 2 * REACH):
        if 2 * REACH <= delay < len(sizes) - 2 * REACH:
            step, beside = course[:, delay], [delay - 2 * REACH, delay + 2 * REACH]
            moved = np.abs(step @ course[:, beside]).max() / (step @ step)
            if moved < COMES_BACK + 1 / sizes[delay] and counts[beside].min() >= FEWEST_EVENTS:
                yield _Candidate(sizes[delay], ticks, delay)


def locked_steps(survey: Survey, places: Array, times: Array, basis: Array) -> list[LockedStep]:
    """The strongest along the eyes' fields. The survey holds the EEG, which lies at `places`, and then the EOG."""
    if not any(survey.events):
        return []
    n, (changes, moments, labels) = len(places), _changes(survey, times)
    if not labels:
        return []
    means = [_mean(changes[:n], ticks) for ticks in labels]
    noise = _noise(changes[:n], labels, means, places, basis)
    whitener = whitener_within(basis, noise)
    fields = typical_eye_fields(places)
    # The best filter for each field, and the field itself as a filter, which a map that is a little off passes too.
    along_eyes = np.linalg.qr(whitener @ np.hstack([fields, noise @ fields]))[0].T @ whitener
    candidates = [each for ticks, mean in zip(labels, means) for each in _staying(ticks, along_eyes @ mean)]
    steps = []
    for each in sorted(candidates, key=lambda each: -each.size)[:MOST_STEPS]:
        at = each.ticks[:, each.delay]
        trials = changes[:, at[at >= 0]]
        mean, count = trials.mean(axis=1), trials.shape[1]
        scalp, eog = basis.T @ basis @ mean[:n], mean[n:]
        least = np.maximum(np.ptp(scalp), IN_THE_EOG * trials[n:].std(axis=1) / np.sqrt(count))
        when = [moments[i] for i in at[at >= 0]]
        steps.append(LockedStep(when, np.r_[scalp, eog], noise / count, each.size, bool((np.abs(eog) > least).any())))
    return steps
