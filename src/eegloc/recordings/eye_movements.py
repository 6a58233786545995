"""A kind of eye movement, and the covariance of what happens between them."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.recordings.survey import Moment, Survey

SACCADES = ("sideways saccades", "vertical saccades")
BLINK_REACH = 0.3  # s from its peak
QUICK, SLOW = 0.04, 0.25  # s. Eyes stand out most in quick changes; a filter must also reject slow drifts
LOADING = 1e-3  # of C's mean variance, added to its diagonal


@dataclass(frozen=True)
class EyeMovements:
    kind: str
    moments: list[Moment]  # none where they were seen only in the mean over events
    topography: Array  # (channels,) V, of a typical one; the EEG, then the EOG
    doubt: Array | None = None  # the same shape: half the difference between the odd and the even ones


def quiet_covariance(survey: Survey, space: Array, movements: list[EyeMovements], lag: float) -> Array:
    """C within `space`. It is that of the changes over `lag` s, in which a gaze that is held leaves nothing."""
    step, moving = max(1, round(lag * survey.sfreq)), np.zeros(survey.slow.shape[1], bool)
    for each in movements:
        moving |= survey.near(each.moments, BLINK_REACH if each.kind == "blinks" else 0.07)
    total, count = np.zeros((len(survey.slow),) * 2), 0
    for data, block in zip(survey.split(survey.slow), survey.split(moving)):
        passed = np.cumsum(block)
        quiet = (passed[step:] == passed[:-step]) & ~block[:-step]
        changes = (data[:, step:] - data[:, :-step]) * quiet
        total, count = total + changes @ changes.T, count + int(quiet.sum())
    covariance = space @ total @ space.T / max(count, 1)
    return covariance + (LOADING * np.trace(covariance) / len(space) or 1e-12) * np.eye(len(space))
