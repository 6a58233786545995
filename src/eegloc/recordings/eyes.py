"""Blinks and saccades: finding them, and the filter that subtracts them.

The data is x = A s + brain, with a column of A for each kind of eye movement. Its course is estimated by the filter
that passes A and the least of everything else, s = W x with W = (A' C⁻¹ A)⁻¹ A' C⁻¹, where C is the covariance of
the stretches without eye movements, and x - A s is kept. This is what removing a component does after ICA, and a
multi-channel Wiener filter of low rank (Somers, Francart and Bertrand 2018). Whatever else is strong, such as a spike,
is in C and so keeps its scalp map. The fit itself is blind to A, and so doesn't depend on W.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import uniform_filter1d

from eegloc.base.arrays import Array, unit
from eegloc.recordings.eye_movements import QUICK, SACCADES, SLOW, EyeMovements, quiet_covariance
from eegloc.recordings.eye_sources import gaze_maps, likeness_to_eyes
from eegloc.recordings.locked_steps import locked_steps
from eegloc.recordings.mean_saccades import judge_steps, leaves_doubt, mean_saccades, shows_beside
from eegloc.recordings.peaks import prominent_maxima, separate_maxima
from eegloc.recordings.survey import Moment, Survey, band_passed

FOREHEAD = unit(np.array([0, 1, -0.1]))
SMALLEST_BLINK, SMALLEST_SACCADE = 50e-6, 25e-6  # V: at the forehead; between the two poles of its map
WIDTH = (0.07, 0.5)  # s at half height; an epileptic spike is under 70 ms at its base
FALL_OFF = 0.6  # a blink has at most this share of its height 40° further back; frontal slow waves have more
JITTER, NEAR_EVENT = 0.03, 1.0  # s
FAIR_PART = 0.35
ROUGHLY_THE_EYES, MOSTLY_THE_EYES = 0.6, 0.8  # correlation with a field of the eyes: of one step's map, of their mean
SAME_MAP = 0.97  # correlation
FEWEST_SACCADES = 4
# SDs. In eegbci and the EEGLAB and MNE samples, blinks and sideways saccades reach 5 to 25 and chance steps about 3.5.
STANDS_OUT = 4


@dataclass(frozen=True)
class Eyes:
    movements: list[EyeMovements]  # one of each kind that is subtracted
    estimate: Array  # (channels, channels): A W, from the data to their part of it
    further_maps: list[Array]  # (EEG channels,) of saccades that follow events; they aren't subtracted
    removed_in_doubt: bool  # saccades were found in the mean over events on the strength of their map
    kept_in_doubt: bool  # a step there is more likely a saccade than a response, but not clearly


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


def _levels(data: Array, sfreq: float, delays: list[float], width: float) -> list[Array]:
    """The running mean at each delay from each sample."""
    mean = uniform_filter1d(data, max(1, round(width * sfreq)), axis=-1)
    samples = np.arange(data.shape[-1])
    return [mean[..., np.clip(samples + round(delay * sfreq), 0, len(samples) - 1)] for delay in delays]


def _steps(survey: Survey, weights: Array, least: float, taken: Array) -> tuple[list[Moment], Array]:
    """Where `weights @ data` steps by over `least` and stays, and the maps of those steps with one sign."""
    moments, maps, edge = [], [], round(0.12 * survey.sfreq)
    for number, block in enumerate(survey.split(survey.slow)):
        gaze = weights @ block
        long_before, before, after, long_after = _levels(gaze, survey.sfreq, [-0.18, -0.07, 0.07, 0.18], 0.1)
        jump = np.abs(after - before)
        stays = np.maximum(np.abs(long_after - after), np.abs(long_before - before)) < 0.4 * jump
        for at in separate_maxima(jump, max(least, 3 * np.quantile(jump, 0.4)), 0.2 * survey.sfreq):
            if stays[at] and edge < at < len(jump) - edge and not taken[survey.starts[number] + at]:
                around, part = block[:, at - edge : at + edge + 1], max(1, round(0.1 * survey.sfreq))
                moments.append((number, int(at)))
                maps.append(np.sign(after[at] - before[at]) * (around[:, -part:] - around[:, :part]).mean(axis=1))
    return moments, np.reshape(maps, (-1, len(weights)))


def _mean_map(maps: Array, sizes: Array) -> Array:
    """Large steps are the least likely to be chance, and weigh most; but no few of them rule."""
    return np.average(maps, axis=0, weights=np.minimum(sizes**2, np.quantile(sizes**2, 0.8)))


def find_saccades(
    survey: Survey, places: Array, space: Array, blinks: list[EyeMovements], responses: list[Moment]
) -> list[EyeMovements]:
    """Steps with the map of turning eyes. The gaze stays where it lands, whereas a brain's wave comes back, so a step
    is known by its shape even where one follows every stimulus.

    The clearest steps give a first filter. In its output all are found, whatever the brain did at the time, so that
    the brain's part averages out of their map.
    """
    n, kinds, fields = len(places), [], gaze_maps(places)
    taken = survey.near([peak for each in blinks for peak in each.moments], 0.5) | survey.near(responses, 0.15)
    for kind, field in zip(SACCADES, fields):
        moments, maps = _steps(
            survey, np.pad(np.ptp(field) * field, (0, len(survey.data) - n)), SMALLEST_SACCADE, taken
        )
        clear = unit(maps[:, :n] - maps[:, :n].mean(axis=1, keepdims=True)) @ field > ROUGHLY_THE_EYES
        if clear.sum() < FEWEST_SACCADES:
            continue
        first = EyeMovements(kind, moments, _mean_map(maps[clear], maps[clear, :n] @ field))
        weights = (
            np.linalg.solve(quiet_covariance(survey, space, [first, *blinks], QUICK), space @ first.topography) @ space
        )
        moments, maps = _steps(survey, weights / (weights @ first.topography), 0.4, taken)
        if len(maps) >= FEWEST_SACCADES:
            topography = _mean_map(maps, maps @ weights)
            if likeness_to_eyes(topography[:n], places) > MOSTLY_THE_EYES:
                odd, even = (_mean_map(maps[i::2], maps[i::2] @ weights) for i in (0, 1))
                kinds.append(EyeMovements(kind, moments, topography, (odd - even) / 2))
    return kinds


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


def eye_filter(survey: Survey, scalp: Array, places: Array, times: Array, basis: Array) -> Eyes:
    """`basis` has orthonormal rows: the directions of the EEG that hold data.

    A kind that is seen in single trials counts only if the filters tell it from the brain and from the other kinds:
    the rise of a blink is a step too, as is a response that stays, and each kind hides one dimension of the brain's
    signal. A learned map holds some EEG too, so a little of each saccade is left. Where they follow the events, that
    doesn't average out. Their measured and their modelled map err in other ways, and all together span more of the
    true one.
    """
    n, n_eog = len(places), len(survey.data) - len(places)
    # The EOG may share the EEG's reference, which the EEG's mean then cancels.
    space = block_diag(np.vstack([basis, np.full(n, n**-0.5)]), np.eye(n_eog)) if n_eog else basis
    blinks = list(filter(None, [find_blinks(survey, scalp, places, times)]))
    steps = locked_steps(survey, places, times, basis)
    verdicts = judge_steps(survey, places, basis, space, steps, blinks)
    responses = [step for step, verdict in zip(steps, verdicts) if verdict.is_response]
    # Only a response that could pass for a saccade rules out the steps beside it. Others would cost true saccades.
    mistakable = [step for step in responses if likeness_to_eyes(step.mean[:n], places) > ROUGHLY_THE_EYES]
    found = blinks + find_saccades(survey, places, space, blinks, [at for step in mistakable for at in step.moments])
    quick = quiet_covariance(survey, space, found, QUICK)
    rivals = quick + sum(np.outer(space @ step.mean, space @ step.mean) for step in responses)

    def maps(movements: list[EyeMovements]) -> Array:
        return space @ np.reshape([each.topography for each in movements], (-1, len(survey.data))).T

    def sizes(movements: list[EyeMovements]) -> Array:
        """Of a typical movement of each kind, in SDs of its filter's output, less what chance adds to its map."""
        each_map, is_blink = maps(movements), [each.kind == "blinks" for each in movements]
        alone, beside_responses = (
            1 / np.diag(np.linalg.pinv(each_map.T @ np.linalg.solve(noise, each_map))) for noise in (quick, rivals)
        )
        squares = np.where(is_blink, alone, beside_responses)  # a blink is no step, so no response accounts for it
        doubts = [np.zeros(len(space)) if each.doubt is None else space @ each.doubt for each in movements]
        return np.sqrt(np.maximum(squares - [doubt @ np.linalg.solve(quick, doubt) for doubt in doubts], 0))

    kinds, locked = list[EyeMovements](), mean_saccades(steps, verdicts, places, basis)
    further, in_the_mean = [], {each.measured.kind for each in locked}  # those have a map anyway, and come last
    for each in sorted(found, key=lambda each: (each.kind in in_the_mean, -len(each.moments) * sizes([each])[0] ** 2)):
        if (sizes([*kinds, each]) > STANDS_OUT).all():
            kinds.append(each)
        elif each.kind in in_the_mean:
            further.append(each.topography[:n])
    removed_in_doubt = False
    for saccade in locked:
        if not shows_beside(saccade.measured.topography, saccade.whitener, [each.topography for each in kinds]):
            continue
        removed_in_doubt |= not saccade.is_confirmed
        each, modelled = saccade.measured, saccade.modelled
        if not np.allclose(modelled, each.topography[:n], atol=0):
            further.append(modelled)
        if any(kind.kind == each.kind for kind in kinds):
            further.append(each.topography[:n])
        else:
            kinds.append(each)
    spared = quick + quiet_covariance(survey, space, found, SLOW) + _marked_covariance(survey, space, maps(kinds))
    weighted = np.linalg.solve(spared, maps(kinds))
    filters = np.linalg.solve(maps(kinds).T @ weighted, weighted.T) @ space
    kept_in_doubt = leaves_doubt(steps, verdicts, basis, [*(each.topography for each in kinds), *further])
    return Eyes(kinds, space.T @ maps(kinds) @ filters, further, removed_in_doubt, kept_in_doubt)
