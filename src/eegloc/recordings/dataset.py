"""The one view that cleaning and averaging have of raw data, epochs and averages."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import mne

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.checks import Change
from eegloc.model.recording import Identity
from eegloc.recordings.filtering import Filter
from eegloc.recordings.opened import Opened
from eegloc.recordings.position_files import Positions


@dataclass(frozen=True)
class Piece:
    """A trial, an average, or a segment of continuous data."""

    condition: str
    number: int  # from 1 within its condition, dropped pieces included
    data: Array | None  # (channels, times) V, filtered; None where it can't be used
    reason: str = ""  # why not
    n_trials: int = 1
    identity: Identity = (0, 0)


@dataclass(frozen=True)
class Block:
    """An unfiltered stretch, from a sample of the recording that its channels are judged on."""

    data: Array  # (channels, times) V
    events: list[tuple[int, str]]  # sample within the block, which may lie outside it, and label


class Dataset(ABC):
    kind: Literal["continuous", "trials", "averages"]
    infos: list[mne.Info]  # one per file
    filter: Filter
    times: Array  # (times,) s, of each piece
    counts: dict[str, int]  # pieces per condition
    named_by_user: bool  # then a condition with no trials is an error

    def __init__(self, files: list[Opened]) -> None:
        self.files = files
        self.changes: list[Change] = list(dict.fromkeys(change for file in files for change in file.changes))
        sources = [file.path or id(file.data) for file in files]
        self.origins = [sources.index(source) for source in sources]  # a file that is given twice is one origin

    def own_positions(self) -> list[Positions | None]:
        return [file.own_positions for file in self.files]

    @property
    def sfreq(self) -> float:
        return self.filter.sfreq

    @abstractmethod
    def survey(self, channels: list[str]) -> Iterator[Block]:
        """A few minutes at most, spread over the recording."""

    @abstractmethod
    def pieces(self, channels: list[str]) -> Iterator[Piece]: ...

    def background(self, channels: list[str], most: int) -> list[Array]:
        """Pieces of the same length from where there is no event."""
        return []


def common_rate(infos: list[mne.Info]) -> float:
    rates = sorted({float(info["sfreq"]) for info in infos})
    if rates[-1] > 1.0001 * rates[0]:
        raise InputError(
            f"path: the files are sampled at {rates[0]:g} and {rates[-1]:g} Hz. "
            "Resample them to one rate, or make each a recording of its own."
        )
    return rates[0]
