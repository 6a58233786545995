"""Windows and the baseline, as samples."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.recording import Span
from eegloc.recordings.settings import RecordingSettings, window_name

LONGEST_WINDOW = 5000


def samples_within(times: Array, sfreq: float, interval: tuple[float, float], key: str) -> slice:
    """From the sample nearest to one end to the sample nearest to the other, as MNE crops."""
    first, last = (round((edge - times[0]) * sfreq) for edge in interval)
    if first < -1 or last > len(times) or first >= len(times) or last < 0:
        raise InputError(
            f"{key}: [{interval[0]:g}, {interval[1]:g}] is outside the data, which runs from {times[0]:.3g} to "
            f"{times[-1]:.3g} s. Times are in seconds."
        )
    return slice(max(first, 0), min(last + 1, len(times)))


def find_windows(times: Array, sfreq: float, settings: RecordingSettings) -> dict[str, Span]:
    start = times[0] if times[-1] <= 0 else max(0.0, times[0])
    if isinstance(settings.baseline, tuple):
        start = max(start, settings.baseline[1]) if settings.baseline[1] < times[-1] else start
    default = {window_name(round(start, 3), round(times[-1], 3)): (start, times[-1])}
    windows = {}
    for name, interval in (settings.windows or default).items():
        found = samples_within(times, sfreq, interval, "window")
        if found.stop - found.start > LONGEST_WINDOW and not settings.bands:
            raise InputError(f"window: {name} has over {LONGEST_WINDOW} samples. Shorten it, or use `bands`.")
        windows[name] = found.start, found.stop
    return windows


def find_baseline(times: Array, sfreq: float, windows: dict[str, Span], settings: RecordingSettings) -> Span | None:
    if settings.baseline == "none":
        return None
    earliest = min(start for start, _ in windows.values())
    if settings.baseline == "auto":
        stop = min(int(np.searchsorted(times, 0.5 / sfreq)), earliest)
        return (0, stop) if stop >= 2 else None
    found = samples_within(times, sfreq, settings.baseline, "baseline")
    stop = min(found.stop, earliest) if found.start < earliest else found.stop  # they may share an edge
    if any(found.start < last - 1 and first < stop for first, last in windows.values()):
        raise InputError("baseline: it overlaps the window. Move it, or give a `window` that leaves it out.")
    return found.start, stop
