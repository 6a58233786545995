"""Events from a trigger channel, as ports really behave."""

import mne
import numpy as np
from scipy.ndimage import maximum_filter1d

from eegloc.base.arrays import Array
from eegloc.model.checks import Change
from eegloc.recordings.ports import runs_of, without_ringing, without_stuck_bits

MAIN_CHANNELS = ("STI101", "STI 014", "Status")
MOST_PER_MINUTE, FEWEST_TO_DOUBT = 2000, 100
SETTLING_SAMPLES, SETTLING_SECONDS = 4, 0.004  # a port's bits may take the longer of these to agree
FRACTION = 0.1  # by which a port's value may miss a whole number
MOST_BY_CHANCE = 0.03  # of the events, that last one sample and touch another
SMEARED = "it was resampled or filtered like EEG, and its codes are lost"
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
    pulsed = values.count(rest) > max(1, len(values) / 5)  # a port that holds its codes rests only now and then
    own = {value for before, value in zip(values, values[1:]) if before == rest}
    codes: list[int | None] = [None, *(None if value in (rest, 0) else value for value in values[1:])]
    for i in range(2, len(values) - 1) if pulsed else []:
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


def _brief(sfreq: float) -> int:
    return max(SETTLING_SAMPLES, round(SETTLING_SECONDS * sfreq))


def decode(port: Array, sfreq: float) -> list[Trigger] | None:
    """None if the channel changes too often to be a trigger."""
    starts, values, lengths = runs_of(port)
    most = max(MOST_PER_MINUTE * len(port) / sfreq / 60, FEWEST_TO_DOUBT)
    if len(starts) > 2 * most:
        return None
    rest = _resting_value(values, lengths)
    starts = starts[_settled(values, lengths, rest, _brief(sfreq))]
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


def _rings(signal: Array, found: list[Trigger], sfreq: float) -> bool:
    """In whole numbers, ringing shows as dips below zero beside the pulses, or as codes in bursts that swing to both
    sides of the usual value, or back and forth."""
    if signal.min() < 0:
        beside = maximum_filter1d(signal, 2 * _brief(sfreq) + 1)
        if ((signal < 0) & (beside >= -2 * signal)).sum() > max(1, MOST_BY_CHANCE * len(found)):
            return True
    crowded = np.diff([at for at, _, _ in found]) <= _brief(sfreq)
    if crowded.sum() <= len(found) / 10:
        return False
    labels = np.array([label for _, label, _ in found])
    swings = crowded[1:] & crowded[:-1] & (labels[2:] == labels[:-2])
    return bool(signal.min() < np.median(signal) < signal.max() or swings.any())


def _is_smeared(port: Array, found: list[Trigger]) -> bool:
    """A brief pulse that was resampled and rounded is a hump, such as 1 2 1, whose top passes for a code. A digital
    port holds a code for longer than it takes to rise and to fall, and passes only through mixtures of its bits."""
    at = np.array([at for at, _, _ in found], int)
    around = port[np.clip(at + np.arange(-2, 3)[:, None], 0, len(port) - 1)] ^ int(np.median(port))
    code, beside, beyond = around[2], around[[1, 3]], around[[0, 4]]
    unrelated = (beside & ~code > 0) & (code & ~beside > 0)
    flanks = (beside > 0) & (beside != beyond)
    humps = (code != beside[1]) & (unrelated.any(axis=0) | flanks.all(axis=0))
    return bool(humps.sum() > max(1, MOST_BY_CHANCE * len(found)))


def _is_one_line(signal: Array, found: list[Trigger]) -> bool:
    """An analogue input with pulses of one height, and no lower ones that rounding hid."""
    height = np.abs(signal - np.median(signal))
    starts = np.flatnonzero(np.diff((height > height.max() / 4).astype(int), prepend=0) > 0)
    one_code = len({label for _, label, _ in found}) == 1 and int(found[0][1]) <= np.abs(signal).max() + 1
    return one_code and len(starts) == len(found) and np.maximum.reduceat(height, starts).min() > 0.7 * height.max()


def read_triggers(signal: Array, name: str, sfreq: float, changes: list[Change]) -> list[Trigger] | None:
    """None if the channel is no trigger, or its codes can't be known."""
    signal = np.nan_to_num(signal)
    analogue = np.abs(signal - signal.round()).max() > FRACTION
    # BioSemi keeps its own state in the high bits, and Neuromag stores 16 bits with a sign.
    mask = 0xFFFF if name.lower() == "status" or signal.min() <= -0.5 else -1
    port = signal.round().astype(np.int64) & mask
    if not analogue and port.max() < 2**17:  # an undershoot wraps around: MNE keeps 17 bits of an EDF's trigger
        signal = (port + 2**15) % 2**16 - 2.0**15
    found = decode(port, sfreq)
    if found is None or analogue or _rings(signal, found, sfreq) or _is_smeared(port, found):
        if (restored := without_ringing(signal)) is not None:
            port = restored & 0xFFFF if restored.min() < 0 else restored & mask
            changes.append(Change("events", name, "corrected", "it isn't digital, so its plateaus are the codes"))
        elif found is None or (found and not _is_one_line(signal, found)):
            reason = SMEARED if found else "it changes too often to be a trigger channel"
            changes.append(Change("events", name, "ignored", reason))
            return None
    port, stuck, lost = without_stuck_bits(port)
    if stuck:
        reason = f"the line of code {' and '.join(map(str, stuck))} stays on for a part of the run"
        unknown = f"; {lost} events that it makes ambiguous are left out" if lost else ""
        changes.append(Change("events", name, "corrected", reason + unknown))
    return decode(port, sfreq)
