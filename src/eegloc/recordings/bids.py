"""Finding the recordings of a BIDS dataset, and their sidecars, from file names alone."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import Field

from eegloc.base.errors import InputError, choices
from eegloc.base.settings import Settings, UserPath

DATA = re.compile(r"(?P<who>sub-[^_]+(_ses-[^_]+)?)_task-(?P<task>[^_]+)(_.+)?_eeg\.(vhdr|edf|bdf|set)")


class Bids(Settings):
    root: UserPath = Field(description="The dataset's folder.")
    task: str | None = Field(None, description="The task. Needed where there are several.")


def bids_root(path: Path) -> Path | None:
    """The dataset that a data file belongs to, if any."""
    folders = path.absolute().parents[2:4] if DATA.fullmatch(path.name) and path.parent.name == "eeg" else ()
    return next((folder for folder in folders if (folder / "dataset_description.json").exists()), None)


@dataclass(frozen=True)
class Sidecars:
    """The files that describe one run."""

    events: Path | None = None
    channels: Path | None = None
    electrodes: Path | None = None
    coordsystem: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [path for path in vars(self).values() if path is not None]


def _entities(path: Path) -> set[str]:
    return set(path.name.split("_")[:-1])


def _inherited(folders: list[Path], ending: str, entities: set[str]) -> Path | None:
    """BIDS's inheritance: the nearest and most specific file that names no entity that the run lacks."""
    for folder in folders:
        files = sorted([*folder.glob(ending), *folder.glob(f"*_{ending}")])
        if applicable := [file for file in files if _entities(file) <= entities]:
            return max(applicable, key=lambda file: len(_entities(file)))
    return None


def sidecars(path: Path) -> Sidecars:
    if (root := bids_root(path)) is None:
        return Sidecars()
    folders, entities = [folder for folder in path.absolute().parents if folder.is_relative_to(root)], _entities(path)
    # One cap may be given in several spaces. CapTrak's is the head's own.
    named = {part for folder in folders for file in folder.glob("*electrodes.tsv") for part in _entities(file)}
    spaces = sorted(part for part in named if part.startswith("space-"))
    tables = (_inherited(folders, "electrodes.tsv", entities | {space}) for space in ["space-CapTrak", *spaces])
    electrodes = next(filter(None, tables), None)
    return Sidecars(
        _inherited(folders, "events.tsv", entities),
        _inherited(folders, "channels.tsv", entities),
        electrodes,
        electrodes and _inherited(folders, "coordsystem.json", entities | _entities(electrodes)),
    )


def bids_recordings(bids: Bids) -> dict[str, dict[str, Any]]:
    if not (bids.root / "dataset_description.json").exists():
        raise InputError(f"bids > root: {bids.root} has no dataset_description.json. Give the dataset's top folder.")
    files = sorted([*bids.root.glob("sub-*/eeg/*_eeg.*"), *bids.root.glob("sub-*/ses-*/eeg/*_eeg.*")])
    tasks = sorted({match["task"] for path in files if (match := DATA.fullmatch(path.name))})
    task = tasks[0] if bids.task is None and len(tasks) == 1 else bids.task
    if task not in tasks:
        raise InputError(f"bids > task: {bids.root} has no EEG of the task '{task}'. {choices(task, tasks)}")
    recordings: dict[str, dict[str, Any]] = {}
    for stem, paths in groupby(files, lambda path: path.with_name(path.name.partition(".")[0])):
        match, data = DATA.fullmatch(f"{stem.name}.vhdr"), [path for path in paths if path.suffix != ".json"]
        if match and match["task"] == task and data:
            # A run in two formats is read once. One in none that BIDS allows is missed by name, not left out.
            readable = [path for path in data if DATA.fullmatch(path.name)] or [stem.with_suffix(".vhdr")]
            recordings.setdefault(match["who"], {"path": []})["path"].append(readable[-1])
    return recordings
