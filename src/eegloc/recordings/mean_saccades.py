"""Which of the steps that follow events are saccades, and their maps."""

from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.recordings.eye_movements import BLINK_REACH, QUICK, SACCADES, EyeMovements, quiet_covariance
from eegloc.recordings.eye_sources import Verdict, gaze_maps, share_out, whitener_within
from eegloc.recordings.locked_steps import FAINTEST, LockedStep
from eegloc.recordings.rise import log_odds_of_saccades
from eegloc.recordings.survey import Survey

ONE_LINE = 0.8  # cosine between two saccades' directions


@dataclass(frozen=True)
class MeanSaccade:
    measured: EyeMovements
    modelled: Array  # (EEG channels,)
    whitener: Array  # (rank, EEG channels) 1/V, of the mean's noise
    is_confirmed: bool  # as in Shares


def shows_beside(scalp_map: Array, whitener: Array, others: list[Array]) -> bool:
    """Whether a fit that is blind to the other maps could still take it for a source. Their EOG is ignored."""
    maps = [each[: whitener.shape[1]] for each in (*others, scalp_map)]
    return bool(abs(np.linalg.qr(whitener @ np.transpose(maps)).R[-1, -1]) > FAINTEST)


def leaves_doubt(steps: list[LockedStep], verdicts: list[Verdict], basis: Array, removed: list[Array]) -> bool:
    """Whether the fit sees a step that may well be a saccade."""
    return any(
        shows_beside(verdict.undecided, whitener_within(basis, step.noise), removed)
        for step, verdict in zip(steps, verdicts)
        if verdict.undecided is not None
    )


def _by_trials(
    survey: Survey, space: Array, quick: Array, blinking: list[Array], step: LockedStep, part: Array, won: list[Array]
) -> float:
    """The log Bayes factor that `part` of the step's scalp map is the eyes'. It is read through a filter for quick
    changes, as one for slow changes passes alpha, and that filter stops the parts that the cortex has `won`."""
    n = len(part)
    in_eog = step.mean[n:] * (part @ step.mean[:n]) / (step.mean[:n] @ step.mean[:n])
    stopped = np.reshape(won, (-1, n)) @ space[:, :n].T * np.sqrt(len(step.moments))
    weights = np.linalg.solve(quick + stopped.T @ stopped, space @ np.r_[part, in_eog]) @ space
    moments = [(number, at) for number, at in step.moments if not blinking[number][at]]
    return log_odds_of_saccades(survey, weights @ survey.slow / (weights @ step.mean), moments)


def judge_steps(
    survey: Survey, places: Array, basis: Array, space: Array, steps: list[LockedStep], blinks: list[EyeMovements]
) -> list[Verdict]:
    if not steps:
        return []
    rises = [EyeMovements("steps", step.moments, step.mean) for step in steps]
    blinking = survey.split(survey.near([peak for each in blinks for peak in each.moments], BLINK_REACH))
    by_trials = partial(_by_trials, survey, space, quiet_covariance(survey, space, [*rises, *blinks], QUICK), blinking)
    return [
        share_out(step.mean[: len(places)], step.noise, places, basis, partial(by_trials, step), step.is_largest_in_eog)
        for step in steps
    ]


def mean_saccades(steps: list[LockedStep], verdicts: list[Verdict], places: Array, basis: Array) -> list[MeanSaccade]:
    """The saccades that follow events. Those along one line, to or fro, are averaged."""
    fields, n = gaze_maps(places), len(places)
    ocular, found = [(step, each.shares) for step, each in zip(steps, verdicts) if each.shares], []
    while ocular:
        way = fields @ ocular[0][1].measured
        cosines = np.array([unit(fields @ shares.measured) @ unit(way) for _, shares in ocular])
        in_line = np.abs(cosines) > ONE_LINE
        maps = np.array([np.r_[shares.modelled, shares.measured, step.mean[n:]] for step, shares in ocular])
        mean = np.average(np.sign(cosines)[:, None] * maps, 0, in_line * [step.size**2 for step, _ in ocular])
        measured = EyeMovements(SACCADES[np.abs(way).argmax()], [], mean[n:])
        whitener = whitener_within(basis, ocular[0][0].noise / in_line.sum())
        is_confirmed = any(shares.is_confirmed for _, shares in compress(ocular, in_line))
        found.append(MeanSaccade(measured, mean[:n], whitener, is_confirmed))
        ocular = list(compress(ocular, ~in_line))
    return found
