"""Reading electrode positions, in whatever unit and frame the file has them."""

import re
from dataclasses import dataclass
from pathlib import Path

import defusedxml.ElementTree  # noqa: F401  MNE's CapTrak reader uses it without importing it
import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, choices, listing, reading
from eegloc.base.tables import Table, read_table, read_text, split_lines
from eegloc.recordings.names import canonical

LANDMARK_NAMES = (
    ("LPA", "FIDT9", "LEFT", "LEFTEAR", "LHJ", "LE"),
    ("NASION", "NAS", "NZ", "FIDNZ", "NA"),
    ("RPA", "FIDT10", "RIGHT", "RIGHTEAR", "RHJ", "RE"),
)
COLUMNS = {
    "name": ("name", "label", "labels", "channel", "electrode", "ch_name", "channel_name", "sensor", "site"),
    **{axis: (axis, f"{axis}_mm", f"{axis}_cm", f"{axis}_m", f"pos_{axis}") for axis in "xyz"},
}
READERS = {
    ".bvct": "read_dig_captrak",
    ".fif": "read_dig_fif",
    ".xml": "read_dig_egi",
    ".hpts": "read_dig_hpts",
    ".dat": "read_dig_dat",
}
SPHERICAL = (".loc", ".locs", ".eloc", ".elp", ".bvef")


@dataclass(frozen=True)
class Positions:
    electrodes: dict[str, Array]
    landmarks: Array | None  # left ear, nasion, right ear
    head_shape: Array


def _sorted_out(names: list[str], points: Array, landmarks: list, head_shape: Array, source: object) -> Positions:
    keys = [canonical(name) for name in names]
    placed = np.isfinite(points).all(axis=1) & points.any(axis=1)
    shape = np.array([bool(re.fullmatch(r"(HEADSHAPE|HSP|EXTRA)\d*", key)) for key in keys], bool)
    electrodes: dict[str, Array] = {}
    for name, key, point, use in zip(names, keys, points, placed & ~shape):
        if use and not np.array_equal(electrodes.setdefault(key, point), point):
            raise InputError(f"{source} gives two positions for {name}. Remove one.")
    for i, spellings in enumerate(LANDMARK_NAMES):
        found = [electrodes.pop(spelling) for spelling in spellings if spelling in electrodes]
        landmarks[i] = found[0] if landmarks[i] is None and found else landmarks[i]
    marks = None if any(mark is None for mark in landmarks) else np.array(landmarks, float)
    # Where a file has none, MNE makes up landmarks on the axes, all equally far out.
    if marks is not None and np.allclose(marks, marks[1, 1] * np.array([[-1, 0, 0], [0, 1, 0], [1, 0, 0]])):
        marks = None
    return Positions(electrodes, marks, np.vstack([head_shape, points[placed & shape]]))


def from_montage(montage: mne.channels.DigMontage, source: object) -> Positions:
    found = montage.get_positions()
    points = np.array(list(found["ch_pos"].values()), float).reshape(-1, 3)
    head_shape = np.empty((0, 3)) if found["hsp"] is None else found["hsp"]
    landmarks = [found[key] for key in ("lpa", "nasion", "rpa")]
    return _sorted_out(list(found["ch_pos"]), points, landmarks, head_shape, source)


def _headerless(path: Path) -> Table | None:
    """A table whose every line is a name and three numbers, as in .sfp; .xyz has a count before them."""
    for delimiter in "\t;, ":
        lines = split_lines(read_text(path), delimiter)
        rows = [[cell for cell in cells if cell] for _, cells in lines]
        keys = {4: ["name", "x", "y", "z"], 5: ["number", "x", "y", "z", "name"]}.get(len(rows[0]) if rows else 0)
        if keys and all(len(row) == len(keys) and re.search(r"\d", row[1]) for row in rows):
            named = [dict(zip(keys, row)) for row in rows]
            return Table(path, dict(zip(keys, keys)), named, [number for number, _ in lines])
    return None


def _from_table(path: Path) -> Positions:
    table = _headerless(path) or read_table(path, COLUMNS)
    points = np.column_stack([table.numbers(axis) for axis in "xyz"])
    if path.suffix.lower() == ".ced":  # EEGLAB has x to the nose and y to the left ear
        points = points[:, [1, 0, 2]] * [-1, 1, 1]
    return _sorted_out(table.texts("name"), points, [None] * 3, np.empty((0, 3)), path)


def read_positions(electrodes: str) -> Positions:
    """From a file or the name of one of MNE's montages."""
    path, montages = Path(electrodes).expanduser(), mne.channels.get_builtin_montages()
    if not path.exists():
        known = {name.lower(): name for name in montages}
        name = known.get(electrodes.lower().replace("standard_", "colin27_"))
        if name is None:
            raise InputError(f"electrodes: '{electrodes}' is no file or montage. {choices(electrodes, montages)}")
        return from_montage(mne.channels.make_standard_montage(name), name)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsx", ".ods"):
        raise InputError(f"electrodes: save {path} as CSV UTF-8.")
    with reading(path):
        if suffix in READERS:
            positions = from_montage(getattr(mne.channels, READERS[suffix])(path), path)
        elif suffix in (".elc", ".csd"):
            positions = from_montage(mne.channels.read_custom_montage(path, head_size=None), path)
        elif suffix in SPHERICAL or (suffix == ".txt" and re.search(r"(?i)theta\s+phi", read_text(path))):
            positions = from_montage(mne.channels.read_custom_montage(path), path)
        else:
            positions = _from_table(path)
    if not positions.electrodes:
        raise InputError(f"electrodes: {path} holds no position. It needs the columns {listing(COLUMNS)}.")
    return positions
