"""What a reader returns: MNE's object, and what the file says that MNE's object can't hold."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import mne
import numpy as np

from eegloc.base.errors import InputError
from eegloc.model.checks import Change
from eegloc.recordings.position_files import Positions, from_montage

Data: TypeAlias = mne.io.BaseRaw | mne.BaseEpochs | list[mne.Evoked]
STRETCHES, STRETCH = 16, 128  # how many of a file's stretches make its identity, and the samples in a raw one


@dataclass(frozen=True)
class Mark:
    """An event, a note, a break or a bad span. Times are in s of the clock, from the first sample."""

    onset: float
    duration: float
    label: str
    aliases: tuple[str, ...] = ()  # other names that `events` may call it by


@dataclass(frozen=True)
class Opened:
    data: Data
    marks: list[Mark] = field(default_factory=list)  # the raw file's annotations
    listed: list[Mark] | None = None  # the rows of a BIDS events.tsv
    triggers: list[mne.io.BaseRaw] = field(default_factory=list)  # trigger channels at another rate than the EEG
    resumptions: list[tuple[int, float]] = field(default_factory=list)  # sample and clock time after each pause
    rejected: frozenset[int] = frozenset()  # epochs that the file marks as rejected, from 0
    positions: Positions | None = None  # instead of those in MNE's object
    changes: list[Change] = field(default_factory=list)
    path: Path | None = None

    @property
    def infos(self) -> list[mne.Info]:
        return [part.info for part in (self.data if isinstance(self.data, list) else [self.data])]

    @cached_property
    def identity(self) -> int:
        """A hash of where its samples rise, in stretches all through it. A copy has the same under any name, in
        any unit and at any precision that keeps the samples' order."""
        if isinstance(self.data, mne.io.BaseRaw):
            starts = np.linspace(0, self.data.n_times, STRETCHES, endpoint=False, dtype=int)
            stretches = [self.data.get_data(start=start, stop=start + STRETCH) for start in starts.tolist()]
        else:
            every = [each.data for each in self.data] if isinstance(self.data, list) else self.data.get_data(copy=False)
            stretches = list(every[:: 1 + len(every) // STRETCHES])
        rises = np.packbits(np.concatenate([np.diff(stretch).ravel() > 0 for stretch in stretches]))
        return int.from_bytes(hashlib.sha256(rises.tobytes()).digest()[:7])

    @property
    def own_positions(self) -> Positions | None:
        if self.positions is not None:
            return self.positions
        montage = self.infos[0].get_montage()
        return montage and from_montage(montage, "The recording")


def annotations_of(raw: mne.io.BaseRaw) -> list[Mark]:
    notes = raw.annotations
    spans = zip(notes.onset - raw.first_time, np.nan_to_num(notes.duration), notes.description)
    return [Mark(float(onset), float(duration), str(text)) for onset, duration, text in spans]


def opened(data: Data) -> Opened:
    """Where MNE's object holds all that there is."""
    return Opened(data, annotations_of(data) if isinstance(data, mne.io.BaseRaw) else [])


def cut_short(path: Path, evidence: str) -> InputError:
    return InputError(f"{path} is cut short or incomplete: {evidence}. Copy or export it again.")


def laplacian_error(evidence: str) -> InputError:
    return InputError(
        f"The data is a surface Laplacian (current source density), not voltage: {evidence}. "
        "Give the recording as it was before that transform."
    )
