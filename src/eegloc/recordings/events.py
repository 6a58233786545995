"""Events from triggers, annotations or a table, and matching them to what the user typed."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import mne
import numpy as np

from eegloc.base.errors import InputError, choices
from eegloc.base.tables import read_table

Event = tuple[int, str]  # sample from the start of the file, label
BAD = re.compile(r"(?i)bad|comment/bad")
BREAK = re.compile(r"(?i)edge|boundary|bad boundary|new segment|dc correction")
COLUMNS = {
    "onset": ("onset", "time", "onset_s", "time_s", "seconds", "start"),
    "label": ("label", "trial_type", "event", "type", "description", "condition", "value", "code", "name"),
}
FEWEST_UNASKED = 5


def annotation_samples(raw: mne.io.BaseRaw) -> list[tuple[int, int, str]]:
    """Start, end and text of each annotation."""
    notes, rate = raw.annotations, raw.info["sfreq"]
    starts = notes.onset - raw.first_time
    spans = zip(starts, notes.duration, notes.description)
    return [(round(start * rate), round((start + length) * rate), str(text)) for start, length, text in spans]


def own_events(raw: mne.io.BaseRaw) -> list[Event]:
    events = [(at, text) for at, _, text in annotation_samples(raw) if not (BAD.match(text) or BREAK.match(text))]
    triggers = [raw.ch_names[i] for i in mne.pick_types(raw.info, stim=True, exclude=[])]
    main = next((name for name in ("STI101", "STI 014", "Status", *triggers) if name in triggers), None)
    if main and not (len(triggers) > 1 and main in {text for _, text in events}):  # EGI has both
        mask = 0xFFFF if main.lower() == "status" else None  # BioSemi keeps its own state in the high bits
        found = mne.find_events(raw, main, shortest_event=1, mask=mask, uint_cast=True)
        events += [(int(sample) - raw.first_samp, str(code)) for sample, _, code in found]
    return events


def table_events(path: Path, raw: mne.io.BaseRaw) -> list[Event]:
    table = read_table(path, COLUMNS)
    if re.search(r"(?i)\b(ms|msec|samples?)\b", table.titles["onset"]):
        raise InputError(f"events_file: {path} has the column '{table.titles['onset']}'. Give onsets in seconds.")
    length = raw.n_times / raw.info["sfreq"]
    events, spellings = [], dict[str, str]()
    for line, onset, label in zip(table.lines, table.numbers("onset"), table.texts("label")):
        if math.isnan(onset) or not label or not 0 <= onset <= length:
            raise InputError(
                f"events_file: {path}, line {line} needs a label and an onset within the recording, "
                f"which is 0 to {length:.1f} s. Onsets are in seconds."
            )
        if (usual := spellings.setdefault(_plain(label).rstrip("."), label)) != label:
            raise InputError(
                f"events_file: {path}, line {line} has '{label}', and an earlier one '{usual}'. Spell them alike."
            )
        events.append((round(onset * raw.info["sfreq"]), label))
    return events


def _plain(label: str) -> str:
    return re.sub(r"^(\d+)\.0*$", r"\1", re.sub(r"\s", "", label).lower())


def _spellings(label: str) -> set[str]:
    """`Stimulus/S  3` is also S3 and 3, and `auditory/left` also auditory."""
    parts = {_plain(part) for part in [label, *label.split("/")]}
    return parts | {match[1] for part in parts if (match := re.fullmatch(r"s(\d+)", part))}


def matching(condition: str, wanted: list[str], labels: Iterable[str]) -> set[str]:
    counts, found = Counter(labels), set()
    for name in wanted:
        hits = {name} if name in counts else {label for label in counts if _plain(name) in _spellings(label)}
        if not hits:
            raise InputError(f"events > {condition}: there is no event '{name}'. {choices(name, sorted(counts))}")
        found |= hits
    return found


def frequent(labels: Iterable[str]) -> list[str]:
    names, counts = np.unique(list(labels), return_counts=True)
    return names[counts >= FEWEST_UNASKED].tolist()
