"""Raw files, cut at events or into segments."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.model.checks import Change
from eegloc.recordings import labels
from eegloc.recordings.dataset import Block, Dataset, Piece, common_rate
from eegloc.recordings.filtering import Filter, Run, chunk_length, stretches
from eegloc.recordings.names import indices
from eegloc.recordings.opened import Opened
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.timeline import person_of, timeline_of
from eegloc.recordings.triggers import SMEARED

SURVEY_BLOCKS, SURVEY_SECONDS = 24, 10


@dataclass(frozen=True, order=True)
class Cut:
    run: int
    start: int
    condition: str


def picks_of(channels: list[str], info: mne.Info) -> list[int]:
    picks = indices(channels, info.ch_names)
    if None in picks:
        raise InputError(f"A file lacks the channel {channels[picks.index(None)]}. List it under `bads`.")
    return [pick for pick in picks if pick is not None]


def spread(items: list, most: int) -> list:
    return items if len(items) <= most else [items[i] for i in np.linspace(0, len(items) - 1, most).astype(int)]


class Continuous(Dataset):
    def __init__(self, files: list[tuple[str | None, Opened]], settings: RecordingSettings) -> None:
        super().__init__([file for _, file in files])
        self.infos = [file.infos[0] for file in self.files]
        wanted = [name for names in (settings.events or {}).values() for name in names]
        tables = [settings.events_file[i] if settings.events_file else None for i in range(len(files))]
        self.timelines = [timeline_of(file, table, wanted) for file, table in zip(self.files, tables)]
        self.changes += [change for timeline in self.timelines for change in timeline.changes]
        self.runs = [Run(file.data, timeline, settings.crop) for file, timeline in zip(self.files, self.timelines)]
        self.labels = [label for label, _ in files]
        rate = common_rate(self.infos)
        low, high = settings.pass_band(raw=True)
        self.filter = Filter(rate, low, None if settings.filter == "auto" and rate <= 100 else high, settings.notch)
        self.named_by_user = settings.events is not None or None not in self.labels
        self.marks: list[tuple[int, int, str]] = []  # run, sample and label of every event, used or not
        events = self._events(settings)
        if events is None:
            lowest = min((band[0] for band in settings.bands.values()), default=1)
            self.kind = "continuous"
            usual = min(round(max(2, 2 / lowest) * rate), max(run.stop - run.start for run in self.runs))
            self.times = np.arange(max(2, round(settings.segment * rate) if settings.segment else usual)) / rate
            self.cuts = self.segments(len(self.times))
            names = [label or "all" for label in self.labels]
        else:
            first, last = (round(edge * rate) for edge in settings.raw_epoch)
            self.kind, self.times = "trials", np.arange(first, last + 1) / rate
            shift = first + round(settings.event_shift * rate)
            inside = [cut for cut in events if self.runs[cut.run].start <= cut.start < self.runs[cut.run].stop]
            self.cuts = sorted({Cut(cut.run, cut.start + shift, cut.condition) for cut in inside})
            names = [cut.condition for cut in events]
        found = Counter(cut.condition for cut in self.cuts)
        self.counts = {name: found[name] for name in names}

    def _events(self, settings: RecordingSettings) -> list[Cut] | None:
        """The events in the order of their conditions; None for data that is analysed as continuous."""
        asked = bool(settings.events or settings.events_file or settings.epoch or settings.window)
        if not asked and (settings.bands or settings.region_signals or settings.segment or any(self.labels)):
            return None
        found = [(run, *event) for run, timeline in enumerate(self.timelines) for event in timeline.events]
        self._check_ports()
        named = {event for _, _, event in found}
        if settings.events:
            chosen = {name: labels.matching(name, wanted, named) for name, wanted in settings.events.items()}
        else:
            conditions = self._default_conditions([label for _, _, (label, _) in found], asked)
            chosen = {name: {each for each in named if name in labels.conditions_of(each[0])} for name in conditions}
        cuts = [
            Cut(run, sample, f"{self.labels[run]}/{condition}" if self.labels[run] else condition)
            for condition, hits in chosen.items()
            for run, sample, event in found
            if event in hits
        ]
        shift = round(settings.event_shift * self.sfreq)
        self.marks = [(run, sample + shift, label) for run, sample, (label, _) in found] if cuts else []
        return cuts or None

    def _check_ports(self) -> None:
        for timeline in (each for each in self.timelines if not each.events):
            for change in (each for each in timeline.changes if each.reason == SMEARED):
                raise InputError(
                    f"The events of the trigger channel {change.item} can't be read: {SMEARED}. Use the file from "
                    "before that step, or give `events_file`. For continuous data, give `bands`."
                )

    def _default_conditions(self, found: list[str], asked: bool) -> list[str]:
        tabled = all(timeline.tabled for timeline in self.timelines)
        conditions = labels.default_conditions(found, asked, tabled, set().union(*map(person_of, self.files)))
        if asked and not conditions:
            notes = f" but notes and housekeeping marks: {listing(sorted(set(found)), 10)}. Name one under `events`"
            raise InputError(
                f"`epoch` and `window` are times around events, and the recording has none{notes if found else ''}. "
                "Or give `events_file`, or use `crop` for a part of continuous data."
            )
        if unused := [label for label in found if labels.conditions_of(label)[0] not in conditions]:
            reason = "they are rare, notes or housekeeping; `events` can name them"
            self.changes.append(Change("events", f"{len(unused)} marks", "not taken as conditions", reason))
        return conditions

    def segments(self, length: int) -> list[Cut]:
        return [
            Cut(number, start, self.labels[number] or "all")
            for number, run in enumerate(self.runs)
            for start in range(run.start, run.stop - length + 1, length)
        ]

    def survey(self, channels: list[str]) -> Iterator[Block]:
        length = round(SURVEY_SECONDS * self.sfreq)
        spans = [
            (number, start, min(start + length, run.stop))
            for number, run in enumerate(self.runs)
            for start in range(run.start, run.stop, length)
        ]
        margin = len(self.times) + round(self.sfreq)
        for number, start, stop in spread(spans, SURVEY_BLOCKS):
            run = self.runs[number]
            data = run.raw.get_data(picks_of(channels, run.raw.info), start, stop)
            events = [
                (at - start, label)
                for i, at, label in self.marks
                if i == number and -margin < at - start < length + margin
            ]
            for first, last in stretches(run.unmarked(start, stop), run.breaks - start):
                yield Block(data[:, first:last], [(at - first, name) for at, name in events])

    def _obstacle(self, cut: Cut) -> str:
        run, stop = self.runs[cut.run], cut.start + len(self.times)
        if cut.start < run.start or stop > run.stop:
            return "it reaches outside the data"
        if not run.unmarked(cut.start, stop).all():
            return "it overlaps a span marked bad"
        return "it crosses a break in the recording" if run.has_break(cut.start, stop) else ""

    def cut_out(self, cuts: list[Cut], channels: list[str]) -> Iterator[Piece]:
        length, numbers = len(self.times), Counter[str]()
        most = max(length, chunk_length(len(channels), self.filter))
        chunk, at, number = np.empty((0, 0)), 0, -1
        for i, cut in enumerate(cuts):
            numbers[cut.condition] += 1
            data, reason = None, self._obstacle(cut)
            if not reason:
                if cut.run != number or cut.start + length > at + chunk.shape[1]:
                    at, number, run = cut.start, cut.run, self.runs[cut.run]
                    limit = Cut(number, min(at + most, run.stop) - length + 1, "")
                    stop = cuts[bisect_left(cuts, limit, i) - 1].start + length
                    chunk = run.filtered(picks_of(channels, run.raw.info), at, stop, self.filter)
                data = chunk[:, cut.start - at : cut.start - at + length].copy()
                if np.isnan(data).any():
                    data, reason = None, "it holds NaN"
            yield Piece(cut.condition, numbers[cut.condition], data, reason, 1, (self.origins[cut.run], cut.start))

    def pieces(self, channels: list[str]) -> Iterator[Piece]:
        return self.cut_out(self.cuts, channels)

    def background(self, channels: list[str], most: int) -> list[Array]:
        length = len(self.times)

        def slot(cut: Cut) -> tuple[int, int]:
            return cut.run, (cut.start - self.runs[cut.run].start) // length

        taken = {(run, at + i) for run, at in map(slot, self.cuts if self.kind == "trials" else []) for i in (0, 1)}
        free = [cut for cut in self.segments(length) if slot(cut) not in taken]
        return [piece.data for piece in self.cut_out(spread(free, most), channels) if piece.data is not None]

    def _runs_of(self, condition: str) -> list[tuple[int, Run]]:
        return [(i, run) for i, run in enumerate(self.runs) if (self.labels[i] or "all") == condition]

    def chunks(self, condition: str, channels: list[str]) -> Iterator[Array]:
        """All of a condition's continuous data, NaN where it is marked bad."""
        length = chunk_length(len(channels), self.filter)
        for _, run in self._runs_of(condition):
            picks = picks_of(channels, run.raw.info)
            for start in range(run.start, run.stop, length):
                yield run.filtered(picks, start, min(start + length, run.stop), self.filter)

    def flaws(self, condition: str, kept: list[int]) -> list[tuple[int, int, str]]:
        """Start, length and annotation of the breaks and dropped segments among the samples of `chunks`."""
        cuts, used = [cut for cut in self.cuts if cut.condition == condition], set(kept)
        dropped = [cut for number, cut in enumerate(cuts, 1) if number not in used]
        flaws, before = [], 0
        for number, run in self._runs_of(condition):
            breaks = [before + at - run.start for at in [run.start, *run.breaks] if run.start <= at < run.stop]
            flaws += [(at, 0, f"{word} boundary") for at in set(breaks) - {0} for word in ("BAD", "EDGE")]
            starts = [before + cut.start - run.start for cut in dropped if cut.run == number]
            flaws += [(at, len(self.times), "BAD_segment") for at in starts]
            before += run.stop - run.start
        return flaws
