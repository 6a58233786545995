"""Restoring what was sent to a trigger port, where the channel was resampled or a line got stuck."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from eegloc.base.arrays import Array
from eegloc.recordings.peaks import local_maxima

WIDTHS = (0.8, 1.5, 3, 6)  # samples, of Gaussians that remove the ringing of a channel resampled by 1/8 to 4
WHOLE = 0.25  # how far a plateau may lie from its code
RINGS_FOR = 10  # widths
FEWEST_RETURNS = 5  # to the resting value with a bit on, for that bit to count as stuck
PULSE = 1.5  # V from an analogue line's resting level; TTL's low ends at 0.8


def pulsing(line: Array) -> Array:
    """Where an analogue line is away from its rest, be that high or low."""
    return np.abs(line - np.median(line)) > PULSE


def runs_of(port: Array) -> tuple[Array, Array, Array]:
    """The start, value and length of each stretch with one value."""
    starts = np.flatnonzero(np.diff(port, prepend=port[0] - 1))
    return starts, port[starts], np.diff(starts, append=len(port))


def _plateaus(signal: Array, width: float) -> Array | None:
    smooth = gaussian_filter1d(signal, width, mode="nearest", truncate=6)
    edges = 1 + local_maxima(np.abs(np.diff(smooth)), 0.1 / width)  # a step of 1 has a slope of 0.4 / width
    lengths = np.diff(np.r_[0, edges, len(signal)])
    middles = np.r_[0, edges] + lengths // 2
    levels = smooth[middles]
    if not len(edges) or lengths[1:-1].min(initial=len(signal)) < 5 * width:
        return None
    if np.abs(levels - levels.round()).max() > WHOLE:
        return None
    steps = np.abs(np.diff(levels.round()))
    small, large = np.sort([steps[:-1], steps[1:]], axis=0)
    if ((lengths[1:-1] < RINGS_FOR * width) & (small > 0) & (5 * small < large)).any():  # ringing, taken for a code
        return None
    port = np.repeat(levels.round(), lengths)
    # What is left must be the ringing of these edges, and no brief pulse that the Gaussian wiped out.
    jumps = maximum_filter1d(np.abs(np.diff(port, prepend=port[0])), 2 * round(RINGS_FOR * width) + 1)
    allowed = 0.5 + 0.7 * jumps + 0.02 * np.ptp(port)
    return port.astype(np.int64) if (np.abs(signal - port) < allowed).all() else None


def without_ringing(signal: Array) -> Array | None:
    """The codes of a channel that was resampled like EEG, or None if they can't be known.

    Ringing lies at the resampler's cut-off, so a Gaussian removes it and leaves one slope for each edge. Between two
    edges is a plateau, which must lie at a whole number. A pulse of a few samples has none, and has lost its height.
    """
    return next((port for width in WIDTHS if (port := _plateaus(signal, width)) is not None), None)


def _stuck_stretches(values: Array, lengths: Array, bit: int, rest: int) -> list[tuple[slice, int]]:
    """The runs in which the bit stays on while codes come and go, and all bits that are on throughout them."""
    stretches, ends = [], np.flatnonzero(np.diff(np.r_[0, values & bit > 0, 0])).reshape(-1, 2)
    for start, stop in ends[ends[:, 1] - ends[:, 0] >= 2 * FEWEST_RETURNS - 1]:
        idle = int(np.bitwise_and.reduce(values[start:stop]))
        resting = values[start:stop] == idle
        mostly = resting.mean() > 0.3 and np.average(resting, weights=lengths[start:stop]) > 0.5
        if resting.sum() >= FEWEST_RETURNS and mostly and idle & rest == rest:
            stretches.append((slice(start, stop), idle & ~rest))
    return stretches


def without_stuck_bits(port: Array) -> tuple[Array, list[int], int]:
    """The port as it was meant, the bits that were stuck for a part of the run, and how many pulses are left out.

    While bit b is stuck, c and c | b look alike. A pulse is whichever of them the port sends at other times, and is
    left out if it sends both. A bit that is held in several stretches marks blocks, and each onset stays an event.
    """
    (_, values, lengths), stuck, lost = runs_of(port), set[int](), 0
    for bit in (1 << k for k in range(int(values.max()).bit_length())):
        kinds, returns = np.unique(values[values & bit == 0], return_counts=True)
        if returns.max(initial=0) < max(2, 0.45 * returns.sum()):
            continue  # without this bit, the port has no resting value
        rest = int(kinds[returns.argmax()])
        stretches = _stuck_stretches(values, lengths, bit, rest)
        for stretch, bits in stretches:
            shown, others = values[stretch], np.delete(values, np.r_[tuple(each for each, _ in stretches)])
            sent, idle = others[1:][others[:-1] == rest], shown == rest | bits
            alike = {code: np.unique(sent[sent | bits == code]) for code in np.unique(shown[~idle])}
            meant = shown & ~bits
            for code, candidates in alike.items():
                if len(candidates):
                    meant[shown == code] = candidates[0] if len(candidates) == 1 else rest
            lost += int((~idle & (meant == rest)).sum())
            if len(stretches) > 1 and idle[0]:
                meant[0] = shown[0]
            values[stretch] = meant
            stuck.add(bits)
    return np.repeat(values, lengths), sorted(stuck), lost
