"""Reading electrode positions, in whatever unit and frame the file has them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import defusedxml.ElementTree  # noqa: F401  MNE's CapTrak reader uses it without importing it
import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, choices, listing, reading
from eegloc.base.tables import Table, read_table, read_text, split_lines, table_text
from eegloc.recordings.names import canonical

LANDMARK_NAMES = (
    r"LPA|FIDT9|LEFT(EAR)?|LHJ|LE|LEFTP(RE|ERI)-?AURICULAR(POINT)?",
    r"NASION|NAS|NZ|FIDNZ|NA",
    r"RPA|FIDT10|RIGHT(EAR)?|RHJ|RE|RIGHTP(RE|ERI)-?AURICULAR(POINT)?",
)
COLUMNS = {
    "name": ("name", "label", "labels", "channel", "electrode", "ch_name", "channel_name", "sensor", "site"),
    **{axis: (axis, f"{axis}_mm", f"{axis}_cm", f"{axis}_m", f"pos_{axis}") for axis in "xyz"},
}
MILLIMETRES = {"": 1, "mm": 1, "cm": 10, "m": 1000, "in": 25.4, "inch": 25.4, "inches": 25.4}
MILLIMETRES |= {
    f"{prefix}{word}": MILLIMETRES[f"{prefix[:1]}m"]
    for prefix in ("milli", "centi", "")
    for word in ("meters", "metres")
}
READERS = {".bvct": "read_dig_captrak", ".fif": "read_dig_fif", ".xml": "read_dig_egi"}
SPHERICAL = (".loc", ".locs", ".eloc", ".bvef")
DIRECTIONS = dict(zip("RASLPI", np.vstack([np.eye(3), -np.eye(3)])))
NUMBER = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?"
POINT = rf"({NUMBER})[ \t]+({NUMBER})[ \t]+({NUMBER})"
Named = tuple[list[str], Array]  # names, and (n, 3) points


@dataclass(frozen=True)
class Positions:
    electrodes: dict[str, Array]  # by canonical name
    landmarks: Array | None  # left ear, nasion, right ear
    head_shape: Array
    axes_stated: bool = False  # the file or its format says where x, y and z point

    def in_axes(self, axes: str) -> "Positions":
        """Turned to RAS from axes such as ALS: x anterior, y left, z superior."""
        turn = np.array([DIRECTIONS[letter] for letter in axes])
        electrodes = {name: point @ turn for name, point in self.electrodes.items()}
        return Positions(
            electrodes, None if self.landmarks is None else self.landmarks @ turn, self.head_shape @ turn, True
        )


def sorted_out(names: list[str], points: Array, source: object) -> Positions:
    """Electrodes, landmarks and head shape, told apart by their names."""
    keys = [canonical(name) for name in names]
    placed = np.isfinite(points).all(axis=1) & points.any(axis=1) & np.array(list(map(bool, keys)), bool)
    shape = np.array([bool(re.fullmatch(r"(HEADSHAPE|HSP|EXTRA)\d*", key)) for key in keys], bool)
    electrodes: dict[str, Array] = {}
    for name, key, point, use in zip(names, keys, points, placed & ~shape):
        if use and not np.array_equal(electrodes.setdefault(key, point), point):
            raise InputError(f"{source} gives two positions for {name}. Remove one.")
    found = [[electrodes.pop(key) for key in list(electrodes) if re.fullmatch(each, key)] for each in LANDMARK_NAMES]
    landmarks = np.array([each[0] for each in found], float) if all(found) else None
    return Positions(electrodes, landmarks, points[placed & shape])


def from_montage(montage: mne.channels.DigMontage, source: object) -> Positions:
    found = montage.get_positions()
    points = np.array(list(found["ch_pos"].values()), float).reshape(-1, 3)
    positions = sorted_out(list(found["ch_pos"]), points, source)
    if found["hsp"] is not None:
        positions = replace(positions, head_shape=np.vstack([found["hsp"], positions.head_shape]))
    if any(found[key] is None for key in ("lpa", "nasion", "rpa")):
        return positions
    marks = np.array([found[key] for key in ("lpa", "nasion", "rpa")], float)
    # Where a file has none, MNE makes up landmarks on the axes, all equally far out.
    made_up = np.allclose(marks, marks[1, 1] * np.array([[-1, 0, 0], [0, 1, 0], [1, 0, 0]]))
    return positions if made_up else replace(positions, landmarks=marks)


def _named(rows: list[tuple[str, ...]]) -> Named:
    return [row[0].strip() for row in rows], np.array([row[1:] for row in rows], float).reshape(-1, 3)


def _asa(text: str) -> Named:
    """ANT's .elc. Labels come before each position, or after all: on one line, or each on its own."""
    sections = re.split(r"(?im)^[ \t]*(positions|labels|positions2d|headshapepoints|number\w+)\b.*$", text)
    blocks = {name.lower(): block for name, block in zip(sections[1::2], sections[2::2])}
    names, points = _named(re.findall(rf"(?m)^(?:([^#\n]*):)?[ \t]*{POINT}", blocks["positions"]))
    if not all(names):
        split = (
            [label.strip() for label in re.split(by, blocks["labels"]) if label.strip()] for by in (r"[\t\n]", r"\s")
        )
        names = next((labels for labels in split if len(labels) == len(points)), [])
    if len(names) != len(points):
        raise ValueError("it has not one label for each position")
    shape = np.array(re.findall(POINT, blocks.get("headshapepoints", "")), float).reshape(-1, 3)
    return names + ["headshape"] * len(shape), np.vstack([points, shape])


def _isotrak(text: str) -> Named:
    """Polhemus's .elp. Its three landmarks come first, in a fixed order."""
    landmarks = [(name, *point) for name, point in zip(("Nasion", "LPA", "RPA"), re.findall(rf"%F\s+{POINT}", text))]
    return _named(landmarks + re.findall(rf"%N[ \t]+(.+)\n(?://.*\n)*[ \t]*{POINT}", text))


def _hpts(text: str) -> Named:
    rows = re.findall(rf"(?im)^[ \t]*(eeg|cardinal|fiducial|extra)[ \t]+(\S+)[ \t]+{POINT}", text)
    numbered = {"1": "LPA", "2": "Nasion", "3": "RPA"}
    names = [
        {"eeg": name, "extra": "extra"}.get(kind.lower(), numbered.get(name.lstrip("0"), name))
        for kind, name, *_ in rows
    ]
    return _named([(name, *row[2:]) for name, row in zip(names, rows)])


def _neuroscan(text: str) -> Named:
    """A name, in some versions a code for the kind of point, and the point. The head's shape has the code alone."""
    kinds = {"76": "LPA", "78": "Nasion", "82": "RPA", "67": "centroid"}
    rows = re.findall(rf"(?m)^[ \t]*(\S+)(?:[ \t]+(\d\d))?[ \t]+{POINT}[ \t]*$", text)
    if any(kind for _, kind, *_ in rows):
        rows = [row if row[1] else ("headshape", *row[1:]) for row in rows]
    return _named([(kinds.get(kind, name), *point) for name, kind, *point in rows])


def _besa(text: str) -> Named:
    """A type, a name, and degrees from the vertex (negative on the left) and from the right ear towards the nose."""
    rows = re.findall(rf"(?m)^[ \t]*(?:[A-Z]{{3}}[ \t]+)?(\S+)[ \t]+({NUMBER})[ \t]+({NUMBER})", text)
    theta, phi = np.radians(np.array([row[1:] for row in rows], float).reshape(-1, 2).T)
    points = np.column_stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
    return [row[0] for row in rows], points


def _polhemus(text: str) -> Named:
    """A count; then a number, a name and a point, with no number for landmarks and no name for the head's shape.
    Landmarks are often digitised more than once."""
    repeats: dict[str, list[list[str]]] = {}
    for line, (label, *point) in enumerate(re.findall(rf"(?m)^(.*?)[ \t]+{POINT}[ \t]*$", text)):
        name = re.sub(r"^\d+(\s+|$)", "", label.strip()) or f"headshape{line}"
        repeats.setdefault(name, []).append(point)
    return list(repeats), np.array([np.array(points, float).mean(axis=0) for points in repeats.values()])


def _cartool(text: str) -> Named:
    """A count and a radius; then a point and its name."""
    return _named([(name, *point) for *point, name in re.findall(rf"(?m)^[ \t]*{POINT}[ \t]+(\S.*)$", text)])


def _headerless(path: Path) -> Table | None:
    """A table whose every line is a name and three numbers, as in .sfp; .xyz has a count before them."""
    text = table_text(path)
    for delimiter in "\t;, ":
        lines = split_lines(text, delimiter)
        rows = [[cell for cell in cells if cell] for _, cells in lines]
        keys = {4: ["name", "x", "y", "z"], 5: ["number", "x", "y", "z", "name"]}.get(len(rows[0]) if rows else 0)
        if keys and all(len(row) == len(keys) and re.search(r"\d", row[1]) for row in rows):
            named = [dict(zip(keys, row)) for row in rows]
            return Table(path, dict(zip(keys, keys)), named, [number for number, _ in lines], delimiter)
    return None


def table_points(path: Path) -> Named:
    table = _headerless(path) or read_table(path, COLUMNS)
    scales = np.array([table.scale(axis, MILLIMETRES) for axis in "xyz"])
    points = np.column_stack([table.numbers(axis) for axis in "xyz"])
    # One metric unit for all is left to the head's size, which also corrects a title that is wrong.
    return table.texts("name"), points if len(set(scales)) == 1 and scales[0] in (1, 10, 1000) else points * scales


def _from_file(path: Path) -> Positions:
    suffix = path.suffix.lower()
    if suffix in READERS:
        return from_montage(getattr(mne.channels, READERS[suffix])(path), path)
    text = read_text(path)
    counted = re.match(r"\s*\d+([ \t]+[\d.]+)?[ \t]*\n", text)
    if suffix == ".elp" and "%F" in text:
        return sorted_out(*_isotrak(text), path).in_axes("ALS")
    if suffix == ".elp":
        return sorted_out(*_besa(text), path).in_axes("RAS")
    if suffix == ".pos" and counted:
        return sorted_out(*_polhemus(text), path)
    if suffix == ".xyz" and counted:
        return sorted_out(*_cartool(text), path)
    if parse := {".elc": _asa, ".hpts": _hpts, ".dat": _neuroscan}.get(suffix):
        return sorted_out(*parse(text), path)
    if suffix == ".csd":
        return replace(from_montage(mne.channels.read_custom_montage(path, head_size=None), path), axes_stated=True)
    if suffix in SPHERICAL or (suffix == ".txt" and re.search(r"(?i)theta\s+phi", text)):
        return replace(from_montage(mne.channels.read_custom_montage(path), path), axes_stated=True)
    positions = sorted_out(*table_points(path), path)
    return positions.in_axes("ALS") if suffix == ".ced" else positions


def read_positions(electrodes: str) -> Positions:
    """From a file or the name of one of MNE's montages."""
    path, montages = Path(electrodes).expanduser(), mne.channels.get_builtin_montages()
    if not path.exists():
        known = {name.lower(): name for name in montages}
        name = known.get(electrodes.lower().replace("standard_", "colin27_"))
        if name is None:
            raise InputError(f"electrodes: '{electrodes}' is no file or montage. {choices(electrodes, montages)}")
        return replace(from_montage(mne.channels.make_standard_montage(name), name), axes_stated=True)
    with reading(path):
        positions = _from_file(path)
    if not positions.electrodes:
        raise InputError(f"electrodes: {path} holds no position. It needs the columns {listing(COLUMNS)}.")
    return positions
