"""The topography of blinks, learned only from those that aren't locked to an event."""

import numpy as np
from scipy.signal import find_peaks

from eegloc.base.arrays import Array, fit_sphere, unit
from eegloc.recordings.survey import Survey, band_passed

FOREHEAD = unit(np.array([0, 1, -0.1]))
SMALLEST = 50e-6
WIDTH = (0.07, 0.5)  # s at half height; an epileptic spike is under 70 ms at its base
FALL_OFF = 0.6  # a blink has at most this share of its height 40° further back; frontal slow waves have more
JITTER, NEAR_EVENT = 0.03, 1.0  # s
FAIR_PART = 0.35


def _peaks(signal: Array, sfreq: float, threshold: float) -> list[int]:
    """Those as wide as a blink, that stand out by the threshold within half a second on each side."""
    width = [edge * sfreq for edge in WIDTH]
    return find_peaks(signal, threshold, prominence=threshold, width=width, wlen=max(3, sfreq))[0].tolist()


def _locked(survey: Survey, signals: list[Array], found: list[tuple[int, int]], times: Array) -> set[tuple[int, int]]:
    """The peaks at a delay after some label at which a third of its events show a fair part of their height."""
    events: dict[str, list[tuple[int, int]]] = {}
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


def blink_topography(survey: Survey, keep: Array, positions: Array, times: Array) -> tuple[Array | None, int]:
    """A unit vector over the kept channels, and the number of blinks that it came from."""
    angle = np.degrees(np.arccos(unit(positions - fit_sphere(positions)[0]) @ FOREHEAD))
    if angle.min() > 45:
        return None, 0
    front, behind = angle < angle.min() + 12, np.abs(angle - angle.min() - 40) < 15
    blocks = [block.data[keep] - np.median(block.data[keep], axis=0) for block in survey.blocks]
    signals = [band_passed(block[front].mean(axis=0)[None], survey.sfreq, 0.1, 15)[0] for block in blocks]
    threshold = max(SMALLEST, 5 * np.median(np.abs(np.concatenate(signals))))
    found = [
        (number, peak)
        for number, signal in enumerate(signals)
        for peak in _peaks(signal, survey.sfreq, threshold)
        if blocks[number][behind, peak].sum() < FALL_OFF * signal[peak] * behind.sum()
    ]
    locked, reach = _locked(survey, signals, found, times), max(1, round(0.05 * survey.sfreq))
    shapes = [
        blocks[number][:, max(0, peak - reach) : peak + reach].mean(axis=1)
        for number, peak in found
        if (number, peak) not in locked
    ]
    if not shapes:
        return None, 0
    centred = np.array(shapes) - np.mean(shapes, axis=1, keepdims=True)
    typical = unit(np.median(unit(centred), axis=0))
    alike = centred[unit(centred) @ typical >= np.median(unit(centred) @ typical) - 0.1]
    return unit(alike.sum(axis=0)), len(alike)
