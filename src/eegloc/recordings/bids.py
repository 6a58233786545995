"""Finding the recordings of a BIDS dataset from file names alone."""

import re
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
