"""One timeline for a run: its events, breaks and bad spans, in samples from the start of the file.

Events come from one source: `events_file`, else a BIDS events.tsv, else the file itself. Breaks and bad spans come
from all of them.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.base.tables import MISSING, read_table
from eegloc.model.checks import Change
from eegloc.recordings import labels, triggers
from eegloc.recordings.opened import Mark, Opened

SECONDS = {"": 1, **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1)}
SECONDS_PER_UNIT = SECONDS | dict.fromkeys(["ms", "msec", "msecs", "millisecond", "milliseconds"], 1e-3)
ONSETS = ("onset", "time", "onset_s", "time_s", "seconds", "start", "onset_ms", "time_ms", "onset_sec", "time_sec")
COLUMNS = {
    "onset": ONSETS,
    "label": ("label", "trial_type", "event", "type", "description", "condition", "value", "code", "name"),
}
DURATION = {"duration": ("duration", "duration_s", "duration_ms", "duration_sec", "length")}
BOUNCE = 0.02  # s


@dataclass(frozen=True)
class Clock:
    """Time goes on during a pause in recording, and samples don't."""

    sfreq: float
    n_times: int
    samples: Array  # (stretches,) the first sample of each stretch without a pause
    times: Array  # (stretches,) s, when it was taken

    @property
    def end(self) -> float:
        return float(self.times[-1] + (self.n_times - self.samples[-1]) / self.sfreq)

    def _unbounded(self, time: float) -> tuple[float, int]:
        stretch = max(0, int(np.searchsorted(self.times, time + 0.5 / self.sfreq)) - 1)
        stop = self.samples[stretch + 1] if stretch + 1 < len(self.samples) else self.n_times
        return float(self.samples[stretch] + (time - self.times[stretch]) * self.sfreq), int(stop)

    def sample(self, time: float) -> int | None:
        """The nearest, or None if nothing was recorded then."""
        at, stop = self._unbounded(time)
        return round(at) if 0 <= round(at) < stop else None

    def edge(self, time: float) -> int:
        """The first sample after an edge. EEGLAB puts its boundaries halfway between two samples."""
        at, stop = self._unbounded(time)
        return min(max(math.floor(at + 0.55), 0), stop)

    def time(self, sample: float) -> float:
        stretch = int(np.searchsorted(self.samples, sample, "right")) - 1
        return float(self.times[stretch] + (sample - self.samples[stretch]) / self.sfreq)


@dataclass(frozen=True)
class Timeline:
    clock: Clock
    events: list[tuple[int, labels.Named]]
    tabled: bool  # the events come from a table
    breaks: Array  # (n,) the first sample after each
    bad: Array  # (n, 2) first sample, and one past the last
    changes: list[Change]


def _trigger_marks(file: Opened, clock: Clock, changes: list[Change]) -> list[Mark]:
    """Those of the channel that sums the others, if it has any. Else the first with events gives plain codes, and
    any other's are labelled `channel/code`."""
    annotated, marks = {mark.label for mark in file.marks}, list[Mark]()
    raws: list[mne.io.BaseRaw] = [file.data, *file.triggers]
    for raw, name in [(each, port) for each in raws for port in triggers.trigger_channels(each)]:
        if name in annotated:  # EGI has a channel for each label
            return []
        found = triggers.read_triggers(raw.get_data([raw.ch_names.index(name)])[0], name, raw.info["sfreq"], changes)
        if not found:
            continue
        ratio, prefix = clock.sfreq / raw.info["sfreq"], f"{name}/" if marks else ""
        marks += [Mark(clock.time(at * ratio), 0, prefix + code, (*aliases, name)) for at, code, aliases in found]
        if name in triggers.MAIN_CHANNELS:
            break
    return marks


def _own_events(file: Opened, clock: Clock, changes: list[Change]) -> list[Mark]:
    """A code that is both annotated and on the trigger channel counts once, where it is annotated."""
    annotated = {spelling for label in {mark.label for mark in file.marks} for spelling in labels.spellings(label)}
    return file.marks + [mark for mark in _trigger_marks(file, clock, changes) if mark.label not in annotated]


def _table_marks(path: Path, clock: Clock) -> list[Mark]:
    table = read_table(path, COLUMNS, DURATION)
    onsets = np.multiply(table.numbers("onset"), table.scale("onset", SECONDS_PER_UNIT))
    durations = np.nan_to_num(table.numbers("duration"))
    if durations.any():  # in the onsets' unit, unless it has its own
        durations *= table.scale("duration" if table.unit("duration") else "onset", SECONDS_PER_UNIT)
    marks, spellings = [], dict[str, str]()
    for line, onset, duration, label in zip(
        table.lines, onsets, durations, [normalize("NFC", text) for text in table.texts("label")]
    ):
        if label.lower() in MISSING[1:]:
            continue
        if not label or not 0 <= onset <= clock.end:
            raise InputError(
                f"events_file: {path}, line {line} needs a label and an onset within the recording, which is 0 to "
                f"{clock.end:.1f} s. Onsets are in seconds, unless the column is called `onset (ms)`."
            )
        if (usual := spellings.setdefault(labels.plain(label).rstrip("."), label)) != label:
            raise InputError(
                f"events_file: {path}, line {line} has '{label}', and an earlier one '{usual}'. Spell them alike."
            )
        marks.append(Mark(onset, duration, label))
    return marks


def _whole_spans(marks: list[Mark], clock: Clock) -> Array:
    spans = [(clock.edge(mark.onset), clock.edge(mark.onset + mark.duration)) for mark in marks]
    return np.array([(start, max(stop, start + 1)) for start, stop in spans], int).reshape(-1, 2)


def _debounced(events: list[tuple[int, labels.Named]], sfreq: float) -> list[tuple[int, labels.Named]]:
    """A contact that bounces, or a mark that is logged twice, would count its trial twice and hide its noise."""
    kept, latest = [], dict[labels.Named, int]()
    for sample, named in sorted(events):
        if sample - latest.get(named, -math.inf) > BOUNCE * sfreq:
            kept.append((sample, named))
            latest[named] = sample
    return kept


def timeline_of(file: Opened, table: Path | None, wanted: Collection[str]) -> Timeline:
    """`wanted` are the names under `events`."""
    raw, changes = file.data, list[Change]()
    assert not isinstance(raw, list)
    samples, times = zip((0, 0.0), *file.resumptions)
    clock = Clock(raw.info["sfreq"], raw.n_times, np.array(samples), np.array(times))
    tabled = _table_marks(table, clock) if table else file.listed
    source = _own_events(file, clock, changes) if tabled is None else tabled
    everything = list(dict.fromkeys([*file.marks, *(file.listed or []), *source]))
    texts = {text for mark in everything for text in (mark.label, *mark.aliases)}
    breaking = set(filter(labels.is_break, texts))
    spoiling = labels.bad_labels({mark.label for mark in everything}, wanted) - breaking
    breaks = [mark for mark in everything if breaking & {mark.label, *mark.aliases}]
    bad = [mark for mark in everything if mark.label in spoiling and mark.onset + mark.duration >= 0]
    flaws = {*breaks, *bad}
    placed = [(clock.sample(mark.onset), (mark.label, mark.aliases)) for mark in source if mark not in flaws]
    events = [(sample, named) for sample, named in placed if sample is not None]
    if outside := len(placed) - len(events):
        changes.append(Change("events", f"{outside} marks", "ignored", "nothing was recorded at their time"))
    if bounced := len(events) - len(events := _debounced(events, clock.sfreq)):
        changes.append(Change("events", f"{bounced} marks", "ignored", f"they repeat one within {1000 * BOUNCE:g} ms"))
    if file.resumptions:
        changes.append(Change("events", f"{len(file.resumptions)} pauses", "taken as breaks", "the file has gaps"))
    edges = [*samples[1:], *(clock.edge(mark.onset) for mark in breaks)]
    return Timeline(clock, events, tabled is not None, np.array(edges, int), _whole_spans(bad, clock), changes)


def person_of(file: Opened) -> set[str]:
    """The words of the participant's name, where the header has it."""
    about = file.infos[0]["subject_info"] or {}
    name = " ".join(str(about.get(key, "")) for key in ("first_name", "middle_name", "last_name", "his_id"))
    return set(re.findall(r"[^\W\d_]{3,}", name.lower()))
