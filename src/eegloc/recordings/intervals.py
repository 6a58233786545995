"""Band power on the two sides of each `change`: a window, and an interval of the same trials.

A short stretch blurs the spectrum more than a long one, so a peak near a band's edge would seem to change with no
change at all. Both sides are therefore measured in stretches as long as the shorter of the two.
"""

from dataclasses import replace

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.recording import Rhythm, Span
from eegloc.recordings.contrasts import interval_names, power_changes
from eegloc.recordings.rhythms import BandPower, Bands
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.timing import samples_within


class IntervalPower:
    def __init__(self, settings: RecordingSettings, times: Array, sfreq: float, windows: dict[str, Span]) -> None:
        self.meters: list[tuple[str, str, BandPower]] = []  # the condition, the window, and its two sides by name
        self.baseline_names: set[str] = set()
        bands: Bands = dict(settings.bands.items())
        for name, given in power_changes(settings.contrasts).items():
            if not windows:
                raise InputError(f"contrasts > {name}: `change` needs trials. Give `events` and a `window`.")
            found = samples_within(times, sfreq, given.reference, f"contrasts > {name} > from")
            during, before = interval_names(name, given)
            self.baseline_names.add(before)
            for window, (start, stop) in windows.items():
                if found.start < stop - 1 and start < found.stop - 1:
                    raise InputError(f"contrasts > {name} > from: it overlaps the window {window}. Move one of them.")
                sides: dict[str | None, Span] = {during: (start, stop), before: (found.start, found.stop)}
                length = min(stop - start, found.stop - found.start)
                self.meters.append((given.change, window, BandPower(sfreq, sides, bands, length)))

    def add(self, condition: str, progress: float, data: Array) -> None:
        for wanted, _, meter in self.meters:
            if wanted == condition:
                meter.add(condition, progress, data)

    def rhythms(self) -> list[Rhythm]:
        return [
            replace(side, condition=str(side.window), window=window, parent=condition)
            for condition, window, meter in self.meters
            for side in meter.rhythms()
        ]

    def baselines(self) -> list[Rhythm]:
        return [side for side in self.rhythms() if side.condition in self.baseline_names]
