"""Blinks and saccades: finding them, and the filter that subtracts them.

The data is x = A s + brain, with a column of A for each kind of eye movement. Its course is estimated by the filter
that passes A and the least of everything else, s = W x with W = (A' C⁻¹ A)⁻¹ A' C⁻¹, where C is the covariance of
the stretches without eye movements, and x - A s is kept. This is what removing a component does after ICA, and a
multi-channel Wiener filter of low rank (Somers, Francart and Bertrand 2018). Whatever else is strong, such as a spike,
is in C and so keeps its scalp map. The fit itself is blind to A, and so doesn't depend on W.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from eegloc.base.arrays import Array, unit
from eegloc.recordings.peaks import prominent_maxima, separate_maxima
from eegloc.recordings.survey import Survey, band_passed

FOREHEAD = unit(np.array([0, 1, -0.1]))
EYES = np.array([[-0.34, 0.76, -0.42], [0.34, 0.76, -0.42]])  # in head radii, from the centre of the cap's sphere
SMALLEST_BLINK, SMALLEST_SACCADE = 50e-6, 25e-6  # V: at the forehead; between the two poles of its map
WIDTH = (0.07, 0.5)  # s at half height; an epileptic spike is under 70 ms at its base
FALL_OFF = 0.6  # a blink has at most this share of its height 40° further back; frontal slow waves have more
JITTER, NEAR_EVENT = 0.03, 1.0  # s
FAIR_PART = 0.35
ROUGHLY_THE_EYES, LIKE_THE_EYES = 0.6, 0.8  # correlation with a field of the eyes, of one step's map and of the mean
SAME_MAP = 0.97  # correlation
FEWEST_SACCADES = 4
# SDs. In eegbci and the EEGLAB and MNE samples, blinks and sideways saccades reach 5 to 25 and chance steps about 3.5.
# Vertical saccades of 70 µV reach only 2.4 to 5 beside blinks, but chance steps don't keep time with the events.
STANDS_OUT, STANDS_OUT_IN_TIME = 4, 2
SPREAD, FEWEST_IN_TIME = 0.15, 6  # s, of the delays of saccades that follow an event; and how many must
QUICK, SLOW = 0.04, 0.25  # s. Eyes stand out most in quick changes; a filter must also reject slow drifts
LOADING = 1e-3  # of C's mean variance, added to its diagonal
Moment = tuple[int, int]  # block and sample


@dataclass(frozen=True)
class EyeMovements:
    kind: str
    moments: list[Moment]
    topography: Array  # (channels,) V, of a typical one; the EEG, then the EOG
    doubt: Array | None = None  # the same shape: half the difference between the odd and the even ones
    in_time: bool = False  # they follow events, and so don't average out


def _locked(survey: Survey, signals: list[Array], found: list[Moment], times: Array) -> set[Moment]:
    """The peaks at a delay after some label at which a third of its events show a fair part of their height."""
    events: dict[str, list[Moment]] = {}
    for number, block in enumerate(survey.blocks):
        for at, label in block.events:
            events.setdefault(label, []).append((number, at))
    reach, locked = round(JITTER * survey.sfreq), set()
    for number, peak in found:
        for at, label in survey.blocks[number].events:
            if min(times[0], -NEAR_EVENT) <= (peak - at) / survey.sfreq <= max(times[-1], NEAR_EVENT):
                moments = [(signals[block], other + peak - at) for block, other in events[label]]
                heights = [s[max(0, t - reach) : t + reach + 1].max() for s, t in moments if 0 <= t < len(s)]
                if np.quantile(heights, 2 / 3) > FAIR_PART * signals[number][peak]:
                    locked.add((number, peak))
    return locked


def _typical(maps: Array, n_eeg: int) -> tuple[Array, Array]:
    """The mean of the maps that are like most, and which those are."""
    shapes = unit(maps[:, :n_eeg] - maps[:, :n_eeg].mean(axis=1, keepdims=True))
    likeness = shapes @ unit(np.median(shapes, axis=0))
    alike = likeness >= np.median(likeness) - 0.1
    return maps[alike].mean(axis=0), alike


def find_blinks(survey: Survey, scalp: Array, places: Array, times: Array) -> EyeMovements | None:
    """The survey holds the EEG, which lies at `places`, and then the EOG. `scalp` is the EEG against its median.
    A wave that is locked to an event may be a response or a marked spike. It teaches the map only if it is larger in
    the EOG than on the scalp."""
    n, angle = len(places), np.degrees(np.arccos(np.clip(places @ FOREHEAD, -1, 1)))
    front, behind = angle < angle.min() + 12, np.abs(angle - angle.min() - 40) < 15
    if angle.min() > 45 or not behind.any():
        return None
    blocks = survey.split(scalp)
    signals = [band_passed(block[front].mean(axis=0)[None], survey.sfreq, 0.1, 15)[0] for block in blocks]
    least = max(SMALLEST_BLINK, 5 * np.median(np.abs(np.concatenate(signals))))
    found = [
        (number, peak)
        for number, signal in enumerate(signals)
        for peak in prominent_maxima(signal, least, survey.sfreq * np.array(WIDTH), max(3, survey.sfreq))
        if blocks[number][behind, peak].mean() < FALL_OFF * signal[peak]
    ]
    if not found:
        return None
    reach, locked = max(1, round(0.05 * survey.sfreq)), _locked(survey, signals, found, times)
    maps = np.array([survey.blocks[b].data[:, max(0, at - reach) : at + reach].mean(axis=1) for b, at in found])
    in_eog = np.abs(maps[:, n:]).max(axis=1, initial=0) > np.ptp(maps[:, :n], axis=1)
    certain = np.array([moment not in locked for moment in found]) | in_eog
    if not certain.any():
        return None
    topography = _typical(maps[certain], n)[0]
    shapes = unit(np.vstack([topography, maps])[:, :n] - np.vstack([topography, maps])[:, :n].mean(axis=1)[:, None])
    blinks = certain | (shapes[1:] @ shapes[0] > SAME_MAP)
    return EyeMovements("blinks", [moment for moment, blink in zip(found, blinks) if blink], topography)


def _eye_fields(places: Array) -> Array:
    """(2, channels) unit maps of both eyes turning to the right, and up. Each is a dipole, V ~ p·r / |r|³."""
    offsets = places[:, None] - EYES
    fields = (offsets / np.maximum(np.linalg.norm(offsets, axis=2, keepdims=True), 0.45) ** 3).sum(axis=1)[:, [0, 2]].T
    return unit(fields - fields.mean(axis=1, keepdims=True))


def modelled_map(movements: EyeMovements, places: Array) -> Array:
    """The field of the eyes' dipoles that is nearest to the learned map."""
    fields = _eye_fields(places).T
    return fields @ np.linalg.lstsq(fields, movements.topography[: len(places)], rcond=None)[0]


def _levels(data: Array, sfreq: float, delays: list[float], width: float) -> list[Array]:
    """The running mean at each delay from each sample."""
    mean = uniform_filter1d(data, max(1, round(width * sfreq)), axis=-1)
    samples = np.arange(data.shape[-1])
    return [mean[..., np.clip(samples + round(delay * sfreq), 0, len(samples) - 1)] for delay in delays]


def _steps(survey: Survey, weights: Array, least: float, blinks: list[Moment]) -> tuple[list[Moment], Array, Array]:
    """Where `weights @ data` steps by over `least` and stays, the maps of those steps with one sign, and which way
    each went."""
    moments, maps, signs, edge = [], [], [], round(0.12 * survey.sfreq)
    for number, block in enumerate(survey.split(survey.slow)):
        gaze, peaks = weights @ block, [peak for b, peak in blinks if b == number]
        long_before, before, after, long_after = _levels(gaze, survey.sfreq, [-0.18, -0.07, 0.07, 0.18], 0.1)
        jump = np.abs(after - before)
        stays = np.maximum(np.abs(long_after - after), np.abs(long_before - before)) < 0.4 * jump
        for at in separate_maxima(jump, max(least, 3 * np.quantile(jump, 0.4)), 0.2 * survey.sfreq):
            if stays[at] and edge < at < len(jump) - edge and all(abs(at - p) >= 0.5 * survey.sfreq for p in peaks):
                around, part = block[:, at - edge : at + edge + 1], max(1, round(0.1 * survey.sfreq))
                moments.append((number, int(at)))
                signs.append(np.sign(after[at] - before[at]))
                maps.append(signs[-1] * (around[:, -part:] - around[:, :part]).mean(axis=1))
    return moments, np.reshape(maps, (-1, len(weights))), np.array(signs)


def _in_time(survey: Survey, moments: list[Moment], signs: Array, times: Array) -> bool:
    """Whether a third of some label's events are followed within the epoch by a step, one way and at one delay."""
    delays, counts = defaultdict[tuple[str, float], list[float]](list), Counter[str]()
    for block in survey.blocks:
        counts.update(label for at, label in block.events if 0 <= at < block.data.shape[1])
    for (number, step), sign in zip(moments, signs):
        for at, label in survey.blocks[number].events:
            if times[0] <= (delay := (step - at) / survey.sfreq) <= times[-1]:
                delays[label, sign].append(delay)
    for (label, _), each in delays.items():
        ordered = np.sort(each)
        together = np.searchsorted(ordered, ordered + SPREAD) - np.arange(len(ordered))
        if together.max() >= max(FEWEST_IN_TIME, counts[label] / 3):
            return True
    return False


def _mean_map(maps: Array, sizes: Array) -> Array:
    """Large steps are the least likely to be chance, and weigh most; but no few of them rule."""
    return np.average(maps, axis=0, weights=np.minimum(sizes**2, np.quantile(sizes**2, 0.8)))


def find_saccades(
    survey: Survey, places: Array, times: Array, space: Array, blinks: list[EyeMovements]
) -> list[EyeMovements]:
    """Steps with the map of turning eyes. The gaze stays where it lands, whereas a brain's wave comes back, so a step
    is known by its shape even where one follows every stimulus.

    The clearest steps give a first filter. In its output all are found, whatever the brain did at the time, so that
    the brain's part averages out of their map.
    """
    n, kinds, peaks = len(places), [], [moment for each in blinks for moment in each.moments]
    fields = _eye_fields(places)
    for kind, field in zip(("sideways saccades", "vertical saccades"), fields):
        moments, maps, _ = _steps(
            survey, np.pad(np.ptp(field) * field, (0, len(survey.data) - n)), SMALLEST_SACCADE, peaks
        )
        clear = unit(maps[:, :n] - maps[:, :n].mean(axis=1, keepdims=True)) @ field > ROUGHLY_THE_EYES
        if clear.sum() < FEWEST_SACCADES:
            continue
        first = EyeMovements(kind, moments, _mean_map(maps[clear], maps[clear, :n] @ field))
        weights = (
            np.linalg.solve(_quiet_covariance(survey, space, [first, *blinks], QUICK), space @ first.topography) @ space
        )
        moments, maps, signs = _steps(survey, weights / (weights @ first.topography), 0.4, peaks)
        if len(maps) >= FEWEST_SACCADES:
            topography = _mean_map(maps, maps @ weights)
            if (
                np.linalg.norm(fields @ unit(topography[:n] - topography[:n].mean())) > LIKE_THE_EYES
            ):  # in any direction
                odd, even = (_mean_map(maps[i::2], maps[i::2] @ weights) for i in (0, 1))
                in_time = _in_time(survey, moments, signs, times)
                kinds.append(EyeMovements(kind, moments, topography, (odd - even) / 2, in_time))
    return kinds


def _quiet_covariance(survey: Survey, space: Array, movements: list[EyeMovements], lag: float) -> Array:
    """C within `space`. It is that of the changes over `lag` s, in which a gaze that is held leaves nothing."""
    step, moving = max(1, round(lag * survey.sfreq)), np.zeros(survey.slow.shape[1], bool)
    blocks = survey.split(moving)
    for each in movements:
        reach = round((0.3 if each.kind == "blinks" else 0.07) * survey.sfreq)
        for number, at in each.moments:
            blocks[number][max(0, at - reach) : at + reach + 1] = True
    total, count = np.zeros((len(survey.slow),) * 2), 0
    for data, block in zip(survey.split(survey.slow), blocks):
        passed = np.cumsum(block)
        quiet = (passed[step:] == passed[:-step]) & ~block[:-step]
        changes = (data[:, step:] - data[:, :-step]) * quiet
        total, count = total + changes @ changes.T, count + int(quiet.sum())
    covariance = space @ total @ space.T / max(count, 1)
    return covariance + (LOADING * np.trace(covariance) / len(space) or 1e-12) * np.eye(len(space))


def _marked_covariance(survey: Survey, space: Array, topographies: Array) -> Array:
    """Of each label's mean wave within 0.1 s of its marks, but for the moments at which that has the eyes' map.
    In C, it spares a spike however seldom that occurs."""
    waves, reach = dict[str, list[Array]](), round(0.1 * survey.sfreq)
    for block in survey.blocks:
        for at, label in block.events:
            if reach <= at < block.data.shape[1] - reach:
                waves.setdefault(label, []).append(block.data[:, at - reach : at + reach + 1])
    means = np.hstack([np.zeros((len(space), 1)), *(space @ np.mean(each, axis=0) for each in waves.values())])
    ocular = np.linalg.norm(unit(means.T) @ np.linalg.qr(topographies)[0], axis=1) > SAME_MAP
    return means[:, ~ocular] @ means[:, ~ocular].T / means.shape[1]


def eye_filter(
    survey: Survey, scalp: Array, places: Array, times: Array, space: Array
) -> tuple[list[EyeMovements], Array, Array]:
    """The kinds of eye movement, A and W. `space` has orthonormal rows: the directions that hold data.

    A kind counts only if the filters tell it from the brain and from the other kinds: the rise of a blink is a
    step too, and each kind hides one dimension of the brain's signal.
    """
    blinks = list(filter(None, [find_blinks(survey, scalp, places, times)]))
    found = blinks + find_saccades(survey, places, times, space, blinks)
    quick = _quiet_covariance(survey, space, found, QUICK)

    def maps(movements: list[EyeMovements]) -> Array:
        return space @ np.reshape([each.topography for each in movements], (-1, len(survey.data))).T

    def sizes(movements: list[EyeMovements]) -> Array:
        """Of a typical movement of each kind, in SDs of its filter's output, less what chance adds to its map."""
        squares = 1 / np.diag(np.linalg.pinv(maps(movements).T @ np.linalg.solve(quick, maps(movements))))
        doubts = [np.zeros(len(space)) if each.doubt is None else space @ each.doubt for each in movements]
        return np.sqrt(np.maximum(squares - [doubt @ np.linalg.solve(quick, doubt) for doubt in doubts], 0))

    kinds: list[EyeMovements] = []
    for each in sorted(found, key=lambda each: -len(each.moments) * sizes([each])[0] ** 2):  # the strongest first
        least = [STANDS_OUT_IN_TIME if kind.in_time or each.in_time else STANDS_OUT for kind in (*kinds, each)]
        if (sizes([*kinds, each]) > least).all():
            kinds.append(each)
    spared = quick + _quiet_covariance(survey, space, found, SLOW) + _marked_covariance(survey, space, maps(kinds))
    weighted = np.linalg.solve(spared, maps(kinds))
    return kinds, space.T @ maps(kinds), np.linalg.solve(maps(kinds).T @ weighted, weighted.T) @ space
