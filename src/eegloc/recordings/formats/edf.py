"""EDF and BDF, with their pauses (EDF+D) and mixed sampling rates. MNE reads the samples."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from eegloc.base.errors import InputError
from eegloc.model.checks import Change
from eegloc.recordings import names
from eegloc.recordings.files import format_of
from eegloc.recordings.opened import Mark, Opened, cut_short

ANNOTATIONS = ("EDF Annotations", "BDF Annotations")
TRIGGERS = ("status", "trigger")  # as MNE knows them
# A time-stamped annotation list. Nihon Kohden leaves out the zero that should end one before the next.
TAL = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14(.*?\x14|)(?=\x00|(?<=\x14\x14)[+-]\d+\.\d+\x14|\Z)", re.S)


@dataclass(frozen=True)
class Header:
    labels: list[str]
    samples: list[int]  # of each signal in a record
    n_records: int  # negative while a recording is unfinished
    duration: float  # s, of a record


def _header(path: Path) -> Header:
    with path.open("rb") as file:
        fixed = file.read(256).replace(b"\0", b" ")
        n = int(fixed[252:256])
        signals = file.read(256 * n)
    labels = [signals[16 * i : 16 * (i + 1)].strip().decode("latin-1") for i in range(n)]
    samples = [int(signals[216 * n + 8 * i :][:8].replace(b"\0", b" ")) for i in range(n)]
    return Header(labels, samples, int(fixed[236:244]), float(fixed[244:252]) or 1)


def _annotations(path: Path, header: Header, n_records: int) -> tuple[list[float], list[Mark]]:
    """When each record starts, and the annotations, in s from the first sample. MNE drops the former, and those of
    the latter that a pause pushes past the number of samples."""
    edges = np.cumsum([0, *header.samples]) * (3 if format_of(path) == ".bdf" else 2)
    signals = [i for i, label in enumerate(header.labels) if label in ANNOTATIONS]
    records = np.memmap(path, np.uint8, "r", 256 * (len(header.labels) + 1), (n_records, int(edges[-1])))
    starts, found = list[float](), []
    for record in records if signals else []:
        lists = TAL.findall(b"\0".join(record[edges[i] : edges[i + 1]].tobytes() for i in signals))
        if lists and not lists[0][2].partition(b"\x14")[0]:
            starts.append(float(lists[0][0]))
        for onset, duration, texts in lists:
            labels = [text.decode("utf-8", "replace").partition("@@")[0] for text in texts.split(b"\x14")]
            found += [(float(onset), float(duration or 0), label) for label in labels if label]
    first = starts[0] if starts else 0
    marks = [Mark(onset - first, duration, label) for onset, duration, label in found]
    return [start - first for start in starts] if len(starts) == n_records else [], marks


def _resumptions(path: Path, starts: list[float], duration: float, sfreq: float) -> list[tuple[int, float]]:
    """Writers round the records' times, and some write zero for all, so a pause is over a sample and a millisecond."""
    pauses, least = np.diff(starts) - duration, max(1 / sfreq, 0.001) * 1.01
    if any(starts) and (pauses < -max(least, 0.1 * duration)).any():
        raise InputError(f"{path}: its records overlap in time, so its events can't be placed. Export it again.")
    return [(round(record * duration * sfreq), starts[record]) for record in np.flatnonzero(pauses > least) + 1]


def read_edf(path: Path) -> Opened:
    header = _header(path)
    read = mne.io.read_raw_bdf if format_of(path) == ".bdf" else mne.io.read_raw_edf
    signals = [(label, n) for label, n in zip(header.labels, header.samples) if label not in ANNOTATIONS]
    scalp = {label for label, _ in signals if names.canonical(label) in names.montage_positions("fsaverage_1005")}
    usual = Counter(n for label, n in signals if names.is_eeg(label)).most_common(1)
    others = [label for label, n in signals if usual and n != usual[0][0]]
    # MNE resamples a slower channel correctly only if it reads all of it at once.
    apart = [label for label in others if label not in scalp]
    raw = read(path, exclude=apart, preload=len(apart) < len(others), encoding="latin-1")
    sfreq = raw.info["sfreq"]
    n_records = round(raw.n_times / sfreq / header.duration)
    if header.n_records > n_records:
        promised = header.n_records * header.duration
        raise cut_short(path, f"its header promises {promised:g} s and there are {raw.times[-1]:.0f}")
    starts, marks = _annotations(path, header, n_records)
    triggers = [label for label in apart if label.lower() in TRIGGERS]
    reason = "it is sampled at another rate than the EEG"
    return Opened(
        raw.set_annotations(None),
        marks,
        triggers=[read(path, include=[label], encoding="latin-1") for label in triggers],
        resumptions=_resumptions(path, starts, header.duration, sfreq),
        changes=[Change("channels", label, "left out", reason) for label in apart if label not in triggers],
    )
