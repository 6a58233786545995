"""The key `recordings_table`: a row per recording, as a spreadsheet saves it."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from eegloc.base.errors import InputError
from eegloc.base.tables import MISSING, Table, column_of, read_table
from eegloc.config.patterns import Facts
from eegloc.recordings.settings import RecordingSettings

TITLES = {
    "path": ("path", "file", "filename", "file_name", "file_path", "filepath"),
    "recording": ("recording", "recording_id", "recording_name"),
    "subject": ("subject", "subject_id", "participant_id", "participant", "id"),
}
HEAD_COLUMNS = {
    "subjects_dir": "subjects_dir",
    "freesurfer_subject": "subject",
    "trans": "trans",
    "forward": "forward",
}
# These titles may also head a fact, such as `lesional` or a score at time 1. They are heads where they name files.
IMAGE_COLUMNS = {"mri": r"(t1w?|mri|anat(omy)?)(_(file|path|image|scan))?", "tissues": r"tissues?|seg(mentation)?"}
IMAGE_FILE = re.compile(r"(?i)\.(nii|nii\.gz|mg[zh]|img|dcm)$|[a-z].*[/\\].*[/\\]")
FILE_LISTS = ("path", "events_file")
FILES = ("electrodes", "noise", "atlas")
NUMBERS = ("notch", "event_shift", "segment", "skull_ratio")
TIMES = ("event_shift", "segment", "epoch", "window", "baseline", "crop")
# Any other column is a fact about the recording, so one of these, misnamed, would be ignored in silence.
OTHER_NAMES = {
    "bads": r"bad(_?(chan(nel)?|ch|electrode|elec)s?)?|(excluded?|drop(ped)?|noisy|rejected)_chan(nel)?s?",
    "electrodes": r"montage|(electrode|elec)s?_(file|positions?|locations?)|(chan(nel)?)_?loc(ation)?s|positions",
    "events_file": r"(event|marker|trigger)s?_?(file|table|path)",
    "event_shift": r"(trigger|event)_(delay|shift|offset)",
    "notch": r"(line|mains|notch)_?(freq(uency)?|filter)|mains",
    "window": r"(time_)?windows?",
    "noise": r"noise_(file|cov\w*)",
    **dict.fromkeys(("baseline", "filter", "skull_ratio", *HEAD_COLUMNS), ""),
}
UNITS = {"notch": ("hz",), "filter": ("hz",)} | dict.fromkeys(TIMES, ("s", "sec", "secs", "seconds"))


@dataclass(frozen=True)
class TableRow:
    name: str  # of the recording that it would make
    keys: dict[str, Any]  # with a head's own columns under `head_keys`
    facts: Facts  # all its cells
    place: str  # the file and line


def folded(label: str) -> str:
    """A subject or session, however it is spelled: spreadsheets drop leading zeros, and people BIDS's prefixes."""
    return re.sub(r"^(sub|ses)-|(?<![\d.])0+(?=\d)", "", label.casefold())


def read_facts(path: Path) -> Table:
    """With the columns of TITLES under those names, wherever the table has them."""
    table = read_table(path, {"_any": [title for titles in TITLES.values() for title in titles]})
    first = column_of(table.titles["_any"])
    keys = {key: first if key == "_any" else key for key in table.titles if key}
    for name, titles in TITLES.items():
        best = next((title for title in titles if title in keys.values()), None)
        keys = {old: name if new == best else new for old, new in keys.items()}
    rows = [
        {new: "" if row.get(old, "").lower() in MISSING else row[old] for old, new in keys.items()}
        for row in table.rows
    ]
    return Table(path, {new: table.titles[old] for old, new in keys.items()}, rows, table.lines, table.delimiter)


def _files(cell: str) -> list[str]:
    return [part.strip().replace("\\", "/") for part in cell.split(";") if part.strip()]


def _value(key: str, cell: str) -> Any:
    if key in FILE_LISTS:
        return _files(cell)
    if key in FILES:
        return cell.replace("\\", "/")
    if key == "bads":
        return [name.strip().strip("'\"") for name in re.split("[,;]", cell.strip("[]")) if name.strip()]
    cell = cell.replace("−", "-")
    if key in NUMBERS and not cell.startswith("["):
        return cell.replace(",", ".")
    return yaml.load(cell, yaml.BaseLoader) if cell[0] in "[{" else cell  # all as text: 010 stays 010


def _names_images(table: Table, column: str) -> bool:
    return any(IMAGE_FILE.search(cell) for cell in table.texts(column))


def _keys(table: Table, row: Facts, line: int) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for column, cell in row.items():
        if cell and (column in HEAD_COLUMNS or (column in IMAGE_COLUMNS and _names_images(table, column))):
            keys.setdefault("head_keys", {})[HEAD_COLUMNS.get(column, column)] = cell.replace("\\", "/")
        elif cell and column.startswith("path."):
            if row.get("path"):
                raise InputError(f"{table.path}, line {line} has both a path and {table.titles[column]}. Empty one.")
            keys.setdefault("path", {})[table.titles[column].partition(".")[2].strip()] = _files(cell)
        elif cell and column in (*RecordingSettings.model_fields, "priors"):
            try:
                keys[column] = _value(column, cell)
            except yaml.YAMLError:
                raise InputError(
                    f"{table.path}, line {line}: '{cell}' under {column} can't be read. Write it as in the config."
                ) from None
    return keys


def _names(table: Table) -> list[str]:
    """A column `name` may hold people's names, so it is used only where it can't: where one subject has several,
    or where each has a digit or is part of its path."""
    subjects, names = table.texts("subject"), table.texts("name")
    if "recording" in table.titles:
        return table.texts("recording")
    if all(subjects) and len(set(subjects)) == len(subjects):
        return subjects
    coded = all(
        re.search(r"\d", name) or name.lower() in path.lower() for name, path in zip(names, table.texts("path"))
    )
    if (coded or any(subjects)) and len(set(names)) == len(names) and all(re.fullmatch(r"\S+", name) for name in names):
        return names
    stems = [PurePosixPath(next(iter(_files(cell)), "")).stem for cell in table.texts("path")]
    if "subject" not in table.titles:
        return stems
    parts = table.texts("session") if "session" in table.titles else stems
    return [subject and "_".join(filter(None, [subject, part])) for subject, part in zip(subjects, parts)]


def _check_spelling(table: Table) -> None:
    spellings: dict[str, str] = {}
    for subject, line in zip(table.texts("subject"), table.lines):
        if (earlier := spellings.setdefault(folded(subject), subject)) != subject:
            raise InputError(
                f"{table.path}, line {line}: the subjects '{earlier}' and '{subject}' look like one. "
                "Spell them alike, or more differently."
            )


def _check_titles(table: Table) -> None:
    for column, title in table.titles.items():
        if not any(table.texts(column)):
            continue
        key = re.sub(r"_(ms|msec|s|sec|hz)$", "", column)
        if key in UNITS and table.unit(column) not in ("", *UNITS[key]):
            unit = "seconds" if key in TIMES else "Hz"
            raise InputError(f"{table.path}: give '{title}' in {unit}, and take the unit off its title.")
        if column in (*RecordingSettings.model_fields, *HEAD_COLUMNS, *IMAGE_COLUMNS) or column.startswith("n_"):
            continue
        others = OTHER_NAMES | (IMAGE_COLUMNS if _names_images(table, column) else {})
        meant = [name for name, pattern in others.items() if re.fullmatch(pattern, key)]
        if meant := meant or [key] * (key in UNITS) or difflib.get_close_matches(key, OTHER_NAMES, 1, 0.85):
            raise InputError(
                f"{table.path}: the column '{title}' would set nothing. Did you mean '{meant[0]}'? "
                "Rename it so, or to something that is unlike a key."
            )


def table_rows(path: Path) -> list[TableRow]:
    if not path.is_file():
        raise InputError(f"recordings_table: {path} doesn't exist. Paths start from {Path.cwd()}.")
    table = read_facts(path)
    _check_titles(table)
    names = _names(table)
    counts = Counter(names)
    for name, row, line in zip(names, table.rows, table.lines):
        if not name or not row.get("subject", name):
            raise InputError(f"{path}, line {line} names no subject or recording. Fill it in, or remove the line.")
        if counts[name] > 1:
            raise InputError(
                f"{path}, line {line}: more than one row makes the recording '{name}'. "
                "Give each its own name in a column `recording`."
            )
    _check_spelling(table)
    rows = zip(names, table.rows, table.lines)
    return [TableRow(name, _keys(table, row, line), row, f"{path}, line {line}") for name, row, line in rows]
