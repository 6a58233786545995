"""Files that already hold epochs or averages."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings.continuous import picks_of, spread
from eegloc.recordings.dataset import Block, Dataset, Piece, common_rate
from eegloc.recordings.events import matching
from eegloc.recordings.filtering import Filter
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.timing import samples_within

SURVEY_PIECES = 200


@dataclass(frozen=True)
class _Stored:
    file: int
    info: mne.Info
    labels: list[str]  # its name, then its trigger code
    data: Array
    n_trials: int


def _layout(info: mne.Info) -> tuple:
    return info["sfreq"], *(tuple(info[key]) for key in ("ch_names", "bads")), len(info["projs"])


def _contents(file: int, data: mne.BaseEpochs | list[mne.Evoked]) -> list[_Stored]:
    if isinstance(data, list):
        names = [evoked.comment or f"average{i + 1}" for i, evoked in enumerate(data)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"path: several averages are called '{twice[0]}'. Give each its own comment.")
        return [_Stored(file, evoked.info, [name], evoked.data, evoked.nave) for name, evoked in zip(names, data)]
    name_of = {code: name for name, code in data.event_id.items()}
    trials = data.get_data(copy=False)
    return [
        _Stored(file, data.info, [name_of[code], str(code)], trial, 1) for code, trial in zip(data.events[:, 2], trials)
    ]


class Segmented(Dataset):
    def __init__(self, files: list[tuple[str | None, mne.BaseEpochs | list]], settings: RecordingSettings) -> None:
        for key in ("events_file", "crop", "segment"):
            if getattr(settings, key):
                raise InputError(f"{key}: this is for raw data, and the file holds epochs or averages. Remove it.")
        parts = [part for _, data in files for part in (data if isinstance(data, list) else [data])]
        self.kind = "averages" if isinstance(files[0][1], list) else "trials"
        self.infos = list({_layout(part.info): part.info for part in parts}.values())
        self.filter = Filter(common_rate(self.infos), *settings.pass_band(raw=False), settings.notch)
        self.named_by_user = True
        times = parts[0].times - settings.event_shift
        if any(len(p.times) != len(times) or abs(p.times[0] - parts[0].times[0]) > 1e-5 for p in parts):
            raise InputError("path: the epochs or averages cover different times. Crop them alike.")
        self.kept = samples_within(times, self.sfreq, settings.epoch or (times[0], times[-1]), "epoch")
        self.times = times[self.kept]
        self.zero = round(-times[0] * self.sfreq)
        stored = [item for number, (_, data) in enumerate(files) for item in _contents(number, data)]
        self.items = self._conditions(stored, [label for label, _ in files], settings)
        self.counts = dict(Counter(condition for condition, _ in self.items))

    @staticmethod
    def _conditions(
        stored: list[_Stored], files: list[str | None], settings: RecordingSettings
    ) -> list[tuple[str, _Stored]]:
        if settings.events is None:
            return [(files[item.file] or item.labels[0], item) for item in stored]
        names, items = [item.labels[0] for item in stored], []
        codes = {item.labels[-1]: item.labels[0] for item in stored}
        for condition, wanted in settings.events.items():
            # A number is a code only if no label reads so: EEGLAB's labels are numbers, and their codes aren't.
            known = {part for name in names for part in name.split("/")}
            hits = matching(condition, [name if name in known else codes.get(name, name) for name in wanted], names)
            for item in stored:
                if item.labels[0] in hits:
                    items.append((f"{files[item.file]}/{condition}" if files[item.file] else condition, item))
        return items

    def survey(self, channels: list[str]) -> list[Block]:
        sample = spread(self.items, SURVEY_PIECES)
        return [Block(item.data[picks_of(channels, item.info)], [(self.zero, condition)]) for condition, item in sample]

    def pieces(self, channels: list[str]) -> Iterator[Piece]:
        numbers = Counter[str]()
        for condition, item in self.items:
            numbers[condition] += 1
            data = item.data[picks_of(channels, item.info)].astype(float)
            if np.isfinite(data).all():
                yield Piece(condition, numbers[condition], self.filter(data)[:, self.kept], "", item.n_trials)
            else:
                yield Piece(condition, numbers[condition], None, "it holds NaN")
