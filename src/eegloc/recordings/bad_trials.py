"""Finding trials with artefacts. A trial is judged on what it doesn't share with its condition, so
activity that is locked to the events can't count against it."""

import numpy as np

from eegloc.base.arrays import Array

FEWEST_TO_COMPARE = 4
# Both must be passed. Alpha bursts and ordinary drifts in the test recordings pass one, not both.
TIMES_USUAL, SMALLEST_SWING = 4.0, 100e-6
SILENT = 0.01  # of the changes from sample to sample in the livelier trials


def silent(trials: list[Array]) -> list[int]:
    """Those in which nothing was recorded: a file that is padded with zeros, or an amplifier that holds its value."""
    changes = np.array([np.abs(np.diff(trial[:: 1 + len(trial) // 8])).sum() for trial in trials])
    return np.flatnonzero(changes < SILENT * np.quantile(changes, 0.9)).tolist() if trials else []


def artefacts(trials: list[Array], locked: bool) -> dict[int, tuple[int, float]]:
    """For each bad trial among one condition's: the worst channel, and its swing in V."""
    if len(trials) < FEWEST_TO_COMPARE:
        return {}

    def centred(trial: Array) -> Array:
        return trial - trial.mean(axis=1, keepdims=True)

    shared = np.zeros_like(trials[0])
    if locked:
        shared = np.median([centred(trial) for trial in trials[:: 1 + len(trials) // 100]], axis=0)
    swings = []
    for trial in trials:
        size = max(0.0, (trial * shared).sum()) / max((shared**2).sum(), 1e-40)  # responses vary in size
        swings.append(np.ptp(trial - size * shared, axis=1))
    limit = np.maximum(TIMES_USUAL * np.median(swings, axis=0), SMALLEST_SWING)
    excess = np.array(swings) / limit
    worst = excess.argmax(axis=1)
    return {i: (int(worst[i]), float(swings[i][worst[i]])) for i in np.flatnonzero(excess.max(axis=1) > 1).tolist()}
