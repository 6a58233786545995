"""Events from a trigger channel, as ports really behave."""

import mne
import numpy as np

from eegloc.base.arrays import Array

MAIN_CHANNELS = ("STI101", "STI 014", "Status")
MOST_PER_MINUTE, FEWEST_TO_DOUBT = 2000, 100
SETTLING_SAMPLES, SETTLING_SECONDS = 4, 0.004  # a port's bits may take the longer of these to agree
Trigger = tuple[int, str, tuple[str, ...]]  # sample, code, and other ways to write the code


def _resting_value(values: Array, lengths: Array) -> int:
    """What the port returns to between codes. It is 0 for a port that holds each code until the next."""
    kinds, index, returns = np.unique(values, return_inverse=True, return_counts=True)
    time = np.bincount(index, lengths) / lengths.sum()
    frequent = returns >= 0.25 * len(values)
    if frequent[kinds == 0].any() and (returns[kinds == 0] > 1).all():
        return 0
    resting = frequent & ((time > 0.75) | (kinds == values[0]) & (returns >= 0.45 * len(values)) & (len(kinds) > 2))
    return int(kinds[np.where(resting, time, 0).argmax()]) if resting.any() else 0


def _settled(values: Array, lengths: Array, rest: int, brief: int) -> Array:
    """False for the values that the port only passes through: brief ones that are a mixture of the bits on
    either side, or lie between those values, beside a code that lasts longer."""
    keep = np.ones(len(values), bool)
    passing = np.flatnonzero((lengths <= brief) & (values != rest))
    for group in np.split(passing, np.flatnonzero(np.diff(passing) > 1) + 1) if len(passing) else []:
        before, after = max(group[0] - 1, 0), min(group[-1] + 1, len(values) - 1)
        anchors = [before, after]
        if values[before] == values[after] == rest:  # a brief pulse: its code is what lasts longest, or is fullest
            anchors.append(max(group, key=lambda i: (lengths[i], int(values[i] ^ rest).bit_count())))
        ends = values[anchors]
        mixed = values[group] & ~np.bitwise_or.reduce(ends) == 0
        between = (ends.min() < values[group]) & (values[group] < ends.max())
        longest = max(lengths[i] if values[i] != rest else 0 for i in anchors)
        outlasted = (2 * lengths[group] <= longest) | (lengths[group] == 1)
        keep[group] = ~((mixed | between) & outlasted) | np.isin(group, anchors)
    # From one held code to the next, a port may pass through rest.
    outlasted = np.minimum(lengths[:-2], lengths[2:]) > brief
    keep[1:-1] &= ~((values[1:-1] == rest) & (lengths[1:-1] <= brief) & outlasted & (values[:-2] != values[2:]))
    return keep


def _codes(values: list[int], rest: int) -> list[int | None]:
    """The code that begins at each step, if any. Two pulses that overlap, such as a stimulus during a button
    press, show as A, A|B and then A or B; A|B is no code if it never comes straight from rest."""
    own = {value for before, value in zip(values, values[1:]) if before == rest}
    codes: list[int | None] = [None, *(None if value in (rest, 0) else value for value in values[1:])]
    for i in range(2, len(values) - 1) if values.count(rest) > 1 else []:
        first, both = values[i - 1], values[i]
        second = both & ~first | rest
        if (
            codes[i]
            and first != rest
            and both & first == first
            and both not in own
            and values[i + 1] in (first, second)
        ):
            codes[i], codes[i + 1] = second, None
    return codes


def decode(port: Array, sfreq: float) -> list[Trigger] | None:
    """None if the channel changes too often to be a trigger."""
    starts = np.flatnonzero(np.diff(port, prepend=port[0] - 1))
    most = max(MOST_PER_MINUTE * len(port) / sfreq / 60, FEWEST_TO_DOUBT)
    if len(starts) > 2 * most:
        return None
    values, lengths = port[starts], np.diff(starts, append=len(port))
    rest = _resting_value(values, lengths)
    starts = starts[_settled(values, lengths, rest, max(SETTLING_SAMPLES, round(SETTLING_SECONDS * sfreq)))]
    starts = starts[np.diff(port[starts], prepend=port[starts[0]] - 1) != 0]
    events = [(int(at), code) for at, code in zip(starts, _codes(port[starts].tolist(), rest)) if code]
    if len(events) > most:
        return None
    stuck = rest if all(code & rest == rest for _, code in events) else 0  # bits that are always on
    return [(at, str(code - stuck), (str(code), str(abs(code - rest))) if rest else ()) for at, code in events]


def trigger_channels(raw: mne.io.BaseRaw) -> list[str]:
    """The one that sums the others first."""
    kinds = zip(raw.ch_names, raw.get_channel_types())
    found = [name for name, kind in kinds if kind == "stim" or (kind == "misc" and name.lower() == "trigger")]
    return [name for name in MAIN_CHANNELS if name in found] + [name for name in found if name not in MAIN_CHANNELS]


def read_port(raw: mne.io.BaseRaw, name: str) -> Array:
    port = np.nan_to_num(raw.get_data([raw.ch_names.index(name)])[0]).round().astype(np.int64)
    # BioSemi keeps its own state in the high bits, and Neuromag stores 16 bits with a sign.
    return port & 0xFFFF if name.lower() == "status" or port.min() < 0 else port
