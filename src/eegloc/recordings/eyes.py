"""Blinks and saccades: finding them, and the filter that subtracts them.

The data is x = A s + brain, with a column of A for each kind of eye movement. Its course is estimated by the filter
that passes A and the least of everything else, s = W x with W = (A' C⁻¹ A)⁻¹ A' C⁻¹, where C is the covariance of
the stretches without eye movements, and x - A s is kept. This is what removing a component does after ICA, and a
multi-channel Wiener filter of low rank (Somers, Francart and Bertrand 2018). Whatever else is strong, such as a spike,
is in C and so keeps its scalp map. The fit itself is blind to A, and so doesn't depend on W.
"""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import uniform_filter1d

from eegloc.base.arrays import Array, unit
from eegloc.recordings.eye_sources import Shares
from eegloc.recordings.locked_steps import FAINTEST, LockedStep, locked_steps
from eegloc.recordings.peaks import prominent_maxima, separate_maxima
from eegloc.recordings.survey import Moment, Survey, band_passed

FOREHEAD = unit(np.array([0, 1, -0.1]))
EYES = np.array([[-0.34, 0.76, -0.42], [0.34, 0.76, -0.42]])  # in head radii, from the centre of the cap's sphere
SMALLEST_BLINK, SMALLEST_SACCADE = 50e-6, 25e-6  # V: at the forehead; between the two poles of its map
WIDTH = (0.07, 0.5)  # s at half height; an epileptic spike is under 70 ms at its base
FALL_OFF = 0.6  # a blink has at most this share of its height 40° further back; frontal slow waves have more
JITTER, NEAR_EVENT = 0.03, 1.0  # s
FAIR_PART = 0.35
ROUGHLY_THE_EYES, LIKE_THE_EYES = 0.6, 0.8  # correlation with a field of the eyes, of one step's map and of the mean
SAME_MAP = 0.97  # correlation
SACCADES, FEWEST_SACCADES = ("sideways saccades", "vertical saccades"), 4
# SDs. In eegbci and the EEGLAB and MNE samples, blinks and sideways saccades reach 5 to 25 and chance steps about 3.5.
STANDS_OUT = 4
ONE_LINE = 0.8  # cosine between two saccades' directions
QUICK, SLOW = 0.04, 0.25  # s. Eyes stand out most in quick changes; a filter must also reject slow drifts
NEAR = 0.13  # s, within which a step that follows events rises
# The sharpness of a steady rise over 63 ms; a saccade of 15° takes 60. Planted in eegbci, saccades have about 0.6,
# and responses that rise in 0.1 s have 0.4.
ABRUPT = 0.5
LOADING = 1e-3  # of C's mean variance, added to its diagonal


@dataclass(frozen=True)
class EyeMovements:
    kind: str
    moments: list[Moment]  # none where they were seen only in the mean over events
    topography: Array  # (channels,) V, of a typical one; the EEG, then the EOG
    doubt: Array | None = None  # the same shape: half the difference between the odd and the even ones


@dataclass(frozen=True)
class Eyes:
    movements: list[EyeMovements]  # one of each kind that is subtracted
    estimate: Array  # (channels, channels): A W, from the data to their part of it
    further_maps: list[Array]  # (EEG channels,) of saccades that follow events; they aren't subtracted


@dataclass(frozen=True)
class _MeanSaccade:
    measured: EyeMovements
    modelled: Array  # (EEG channels,)
    whitener: Array  # as in LockedStep

    def shows_beside(self, others: list[EyeMovements]) -> bool:
        """Whether a fit that is blind to those could still take it for a source."""
        maps = [each.topography[: len(self.modelled)] for each in (*others, self.measured)]
        return bool(abs(np.linalg.qr(self.whitener @ np.transpose(maps)).R[-1, -1]) > FAINTEST)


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


def _levels(data: Array, sfreq: float, delays: list[float], width: float) -> list[Array]:
    """The running mean at each delay from each sample."""
    mean = uniform_filter1d(data, max(1, round(width * sfreq)), axis=-1)
    samples = np.arange(data.shape[-1])
    return [mean[..., np.clip(samples + round(delay * sfreq), 0, len(samples) - 1)] for delay in delays]


def _near(survey: Survey, moments: list[Moment], seconds: float) -> Array:
    """(samples,) bool."""
    near, reach = np.zeros(survey.slow.shape[1], bool), round(seconds * survey.sfreq)
    blocks = survey.split(near)
    for number, at in moments:
        blocks[number][max(0, at - reach) : at + reach + 1] = True
    return near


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
    n, kinds, fields = len(places), [], _eye_fields(places)
    taken = _near(survey, [peak for each in blinks for peak in each.moments], 0.5) | _near(survey, responses, 0.15)
    for kind, field in zip(SACCADES, fields):
        moments, maps = _steps(
            survey, np.pad(np.ptp(field) * field, (0, len(survey.data) - n)), SMALLEST_SACCADE, taken
        )
        clear = unit(maps[:, :n] - maps[:, :n].mean(axis=1, keepdims=True)) @ field > ROUGHLY_THE_EYES
        if clear.sum() < FEWEST_SACCADES:
            continue
        first = EyeMovements(kind, moments, _mean_map(maps[clear], maps[clear, :n] @ field))
        weights = (
            np.linalg.solve(_quiet_covariance(survey, space, [first, *blinks], QUICK), space @ first.topography) @ space
        )
        moments, maps = _steps(survey, weights / (weights @ first.topography), 0.4, taken)
        if len(maps) >= FEWEST_SACCADES:
            topography = _mean_map(maps, maps @ weights)
            if (
                np.linalg.norm(fields @ unit(topography[:n] - topography[:n].mean())) > LIKE_THE_EYES
            ):  # in any direction
                odd, even = (_mean_map(maps[i::2], maps[i::2] @ weights) for i in (0, 1))
                kinds.append(EyeMovements(kind, moments, topography, (odd - even) / 2))
    return kinds


def _quiet_covariance(survey: Survey, space: Array, movements: list[EyeMovements], lag: float) -> Array:
    """C within `space`. It is that of the changes over `lag` s, in which a gaze that is held leaves nothing."""
    step, moving = max(1, round(lag * survey.sfreq)), np.zeros(survey.slow.shape[1], bool)
    for each in movements:
        moving |= _near(survey, each.moments, 0.3 if each.kind == "blinks" else 0.07)
    total, count = np.zeros((len(survey.slow),) * 2), 0
    for data, block in zip(survey.split(survey.slow), survey.split(moving)):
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


def _sharpness(survey: Survey, course: Array, moments: list[Moment]) -> Array:
    """(moments,) of a step of 1 in `course`: ∫ (its change over QUICK)² dt / QUICK, less the noise's, which is taken
    from just before and after. It is 1 for a jump and falls as the rise takes longer, whenever that begins."""
    lag, reach = max(1, round(QUICK * survey.sfreq)), round(NEAR * survey.sfreq)
    blocks, offsets = survey.split(course), np.arange(-2 * reach, 2 * reach + 1)
    levels = np.array([blocks[number].take(at + offsets, mode="clip") for number, at in moments])
    squares = (levels[:, lag:] - levels[:, :-lag]) ** 2
    near = np.abs(offsets[lag:] - lag / 2) <= reach
    return (squares[:, near] - squares[:, ~near].mean(axis=1, keepdims=True)).sum(axis=1) / lag


def _trimmed_mean(values: Array) -> float:
    """Without the highest and the lowest fifth, which blinks and other artefacts make."""
    cut = len(values) // 5
    return float(np.sort(values)[cut : len(values) - cut].mean())


def _abrupt(survey: Survey, space: Array, steps: list[LockedStep], blinks: list[EyeMovements]) -> Array:
    """(steps,) which rise as fast as a saccade. Each is read through a filter for quick changes, as one for slow
    changes passes alpha. Those with one map, such as a shift of gaze and its return, are judged together."""
    if not steps:
        return np.zeros(0, bool)
    rises = [EyeMovements("steps", step.moments, step.mean) for step in steps]
    maps = np.array([step.mean for step in steps])
    weights = np.linalg.solve(_quiet_covariance(survey, space, [*rises, *blinks], QUICK), space @ maps.T).T @ space
    products = weights @ maps.T
    heights = np.diag(products)  # squared, in SDs
    courses = weights @ survey.slow / heights[:, None]
    by_trial = [_sharpness(survey, course, step.moments) for step, course in zip(steps, courses)]
    alike = products**2 > ONE_LINE**2 * np.outer(heights, heights)
    return np.array([_trimmed_mean(np.concatenate(list(compress(by_trial, each)))) > ABRUPT for each in alike])


def _as_saccade(step: LockedStep, places: Array) -> LockedStep:
    """An abrupt step that is large and like the eyes is theirs, even if dipoles in the cortex fit it better."""
    scalp = step.mean[: len(places)] - step.mean[: len(places)].mean()
    is_like = np.linalg.norm(_eye_fields(places) @ unit(scalp)) > LIKE_THE_EYES
    if step.eyes_first or not is_like or np.ptp(scalp) < SMALLEST_SACCADE:
        return step
    return replace(step, shares=Shares(scalp, scalp, eyes_first=True))


def _in_the_mean(steps: list[LockedStep], places: Array) -> list[_MeanSaccade]:
    """The saccades that follow events. Those along one line, to or fro, are averaged."""
    fields, n = _eye_fields(places), len(places)
    ocular, found = [(step, step.shares) for step in steps if step.shares], []
    while ocular:
        way = fields @ ocular[0][1].measured
        cosines = np.array([unit(fields @ shares.measured) @ unit(way) for _, shares in ocular])
        in_line = np.abs(cosines) > ONE_LINE
        maps = np.array([np.r_[shares.modelled, shares.measured, step.mean[n:]] for step, shares in ocular])
        mean = np.average(np.sign(cosines)[:, None] * maps, 0, in_line * [step.size**2 for step, _ in ocular])
        measured = EyeMovements(SACCADES[np.abs(way).argmax()], [], mean[n:])
        found.append(_MeanSaccade(measured, mean[:n], np.sqrt(in_line.sum()) * ocular[0][0].whitener))
        ocular = list(compress(ocular, ~in_line))
    return found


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
    abrupt = _abrupt(survey, space, steps, blinks)
    responses = [step for step in compress(steps, ~abrupt) if step.is_steady and not step.eyes_first]
    steps = [_as_saccade(step, places) if is_abrupt else step for step, is_abrupt in zip(steps, abrupt)]
    found = blinks + find_saccades(survey, places, space, blinks, [at for step in responses for at in step.moments])
    quick = _quiet_covariance(survey, space, found, QUICK)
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

    kinds, locked = list[EyeMovements](), _in_the_mean(steps, places)
    further, in_the_mean = [], {each.measured.kind for each in locked}  # those have a map anyway, and come last
    for each in sorted(found, key=lambda each: (each.kind in in_the_mean, -len(each.moments) * sizes([each])[0] ** 2)):
        if (sizes([*kinds, each]) > STANDS_OUT).all():
            kinds.append(each)
        elif each.kind in in_the_mean:
            further.append(each.topography[:n])
    for saccade in (each for each in locked if each.shows_beside(kinds)):
        each, modelled = saccade.measured, saccade.modelled
        if not np.allclose(modelled, each.topography[:n], atol=0):
            further.append(modelled)
        if any(kind.kind == each.kind for kind in kinds):
            further.append(each.topography[:n])
        else:
            kinds.append(each)
    spared = quick + _quiet_covariance(survey, space, found, SLOW) + _marked_covariance(survey, space, maps(kinds))
    weighted = np.linalg.solve(spared, maps(kinds))
    filters = np.linalg.solve(maps(kinds).T @ weighted, weighted.T) @ space
    return Eyes(kinds, space.T @ maps(kinds) @ filters, further)
