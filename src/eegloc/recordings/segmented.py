"""Files that already hold epochs or averages."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings import labels
from eegloc.recordings.continuous import picks_of, spread
from eegloc.recordings.dataset import Block, Dataset, Piece, common_rate
from eegloc.recordings.filtering import Filter
from eegloc.recordings.opened import Opened
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.timing import samples_within

SURVEY_PIECES = 200


@dataclass(frozen=True)
class _Stored:
    file: int
    info: mne.Info
    place: int  # in its file
    label: labels.Named
    code: str | None  # of an epoch's event in MNE
    data: Array
    n_trials: int
    rejected: bool = False


def _layout(info: mne.Info) -> tuple:
    return info["sfreq"], *(tuple(info[key]) for key in ("ch_names", "bads")), len(info["projs"])


def _epoch_labels(file: Opened, epochs: mne.BaseEpochs) -> list[labels.Named]:
    """A BIDS events.tsv counts time through the epochs, laid end to end. It rules if it has each one's time zero."""
    name_of = {code: name for name, code in epochs.event_id.items()}
    own = [name_of[code] for code in epochs.events[:, 2]]
    sfreq = epochs.info["sfreq"]
    listed = {round(mark.onset * sfreq): mark for mark in reversed(file.listed or [])}
    zeros = len(epochs.times) * np.arange(len(own)) + round(-epochs.times[0] * sfreq)
    if all(zero in listed for zero in zeros):
        return [(listed[zero].label, (*listed[zero].aliases, name)) for zero, name in zip(zeros, own)]
    return [(name, ()) for name in own]


def _contents(number: int, file: Opened) -> list[_Stored]:
    if isinstance(data := file.data, list):
        names = [evoked.comment or f"average{i + 1}" for i, evoked in enumerate(data)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"path: several averages are called '{twice[0]}'. Give each its own comment.")
        return [
            _Stored(number, evoked.info, i, (name, ()), None, evoked.data, evoked.nave)
            for i, (name, evoked) in enumerate(zip(names, data))
        ]
    trials = data.get_data(copy=False)
    return [
        _Stored(number, data.info, i, label, str(data.events[i, 2]), trials[i], 1, i in file.rejected)
        for i, label in enumerate(_epoch_labels(file, data))
    ]


class Segmented(Dataset):
    def __init__(self, files: list[tuple[str | None, Opened]], settings: RecordingSettings) -> None:
        super().__init__([file for _, file in files])
        for key in ("events_file", "crop", "segment"):
            if getattr(settings, key):
                raise InputError(f"{key}: this is for raw data, and the file holds epochs or averages. Remove it.")
        parts = [part for file in self.files for part in (file.data if isinstance(file.data, list) else [file.data])]
        self.kind = "averages" if isinstance(self.files[0].data, list) else "trials"
        self.infos = list({_layout(part.info): part.info for part in parts}.values())
        self.filter = Filter(common_rate(self.infos), *settings.pass_band(raw=False), settings.notch)
        self.named_by_user = True
        times = parts[0].times - settings.event_shift
        if any(len(p.times) != len(times) or abs(p.times[0] - parts[0].times[0]) > 1e-5 for p in parts):
            raise InputError("path: the epochs or averages cover different times. Crop them alike.")
        self.kept = samples_within(times, self.sfreq, settings.epoch or (times[0], times[-1]), "epoch")
        self.times = times[self.kept]
        self.zero = round(-times[0] * self.sfreq)
        stored = [item for number, file in enumerate(self.files) for item in _contents(number, file)]
        self.items = self._conditions(stored, [label for label, _ in files], settings)
        self.counts = dict(Counter(condition for condition, _ in self.items))

    @staticmethod
    def _conditions(
        stored: list[_Stored], files: list[str | None], settings: RecordingSettings
    ) -> list[tuple[str, _Stored]]:
        if settings.events is None:
            return [
                (condition, item)
                for item in stored
                for condition in filter(
                    None, [files[item.file]] if files[item.file] else labels.conditions_of(item.label[0])
                )
            ]
        named, items = {item.label for item in stored}, []
        known = {
            spelling for label, aliases in named for each in (label, *aliases) for spelling in labels.spellings(each)
        }
        codes = {item.code: item.label[0] for item in stored}
        for condition, wanted in settings.events.items():
            # A number is a code only if no label reads so: EEGLAB's labels are numbers, and their codes aren't.
            names = [name if labels.plain(name) in known else codes.get(name, name) for name in wanted]
            hits = labels.matching(condition, names, named)
            for item in stored:
                if item.label in hits:
                    items.append((f"{files[item.file]}/{condition}" if files[item.file] else condition, item))
        return items

    def _picked(self, items: list[tuple[str, _Stored]], channels: list[str]) -> Iterator[tuple[str, _Stored, Array]]:
        infos = {id(item.info): item.info for _, item in items}
        picks = {key: picks_of(channels, info) for key, info in infos.items()}
        for condition, item in items:
            yield condition, item, item.data[picks[id(item.info)]].astype(float, copy=False)

    def survey(self, channels: list[str]) -> Iterator[Block]:
        sample = spread([each for each in self.items if not each[1].rejected] or self.items, SURVEY_PIECES)
        return (Block(data, [(self.zero, condition)]) for condition, _, data in self._picked(sample, channels))

    def pieces(self, channels: list[str]) -> Iterator[Piece]:
        numbers = Counter[str]()
        for condition, item, data in self._picked(self.items, channels):
            numbers[condition] += 1
            if item.rejected:
                yield Piece(condition, numbers[condition], None, "it is marked as rejected in the file")
            elif np.isfinite(data).all():
                identity = self.origins[item.file], item.place
                yield Piece(condition, numbers[condition], self.filter(data)[:, self.kept], "", item.n_trials, identity)
            else:
                yield Piece(condition, numbers[condition], None, "it holds NaN")
