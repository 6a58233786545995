"""What a BIDS dataset's sidecars say of a run: its channels, electrodes and events."""

import json
import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing, reading
from eegloc.base.tables import MISSING, read_table, read_text
from eegloc.recordings import names
from eegloc.recordings.bids import Sidecars
from eegloc.recordings.opened import Mark, Opened, laplacian_error
from eegloc.recordings.position_files import Positions, sorted_out, table_points

CHANNEL_TYPES = {"EEG": "eeg", "TRIG": "stim", "EOG": "eog", "HEOG": "eog", "VEOG": "eog"}
# Where x, y and z point in the named systems (BIDS, appendix "Coordinate systems"), and in FieldTrip's.
SYSTEMS = {"ALS": "ctf|4d|bti|eeglab|kityokogawa", "RAS": "captrak|elektaneuromag|neuromag|chieti|itab|acpc|mni|fsav"}
DIRECTIONS = {
    "A": r"anterior|front|nose|nasion|forward",
    "P": r"posterior|back|inion",
    "L": r"left|lpa",
    "R": r"right|rpa",
    "S": r"superior|up|vertex|top",
    "I": r"inferior|down",
}


def stated_axes(system: str, description: str) -> str | None:
    """Like `ALS`, from a system's name, from such a code, or from words like "x points to the nose"."""
    for axes, systems in SYSTEMS.items():
        if re.match(systems, system.lower()):
            return axes
    words = "|".join(f"(?P<{letter}>{pattern})" for letter, pattern in DIRECTIONS.items())
    phrases = [re.search(rf"\b{axis}\b(?:(?!\b[xyz]\b|from).)*?\b(?:{words})", description.lower()) for axis in "xyz"]
    worded = "".join(str(phrase.lastgroup) for phrase in phrases if phrase)
    codes = [*re.findall(r"\b[RLAPSI]{3}\b", f"{system} {description}"), worded]
    return next((code for code in codes if all(set(code) & set(pair) for pair in ("RL", "AP", "SI"))), None)


def _landmarks(system: dict[str, Any]) -> Array | None:
    for field in ("AnatomicalLandmark", "Fiducials"):
        given, frame = system.get(f"{field}Coordinates"), system.get(f"{field}CoordinateSystem", "n/a")
        if isinstance(given, dict) and frame in ("n/a", system.get("EEGCoordinateSystem", frame)):
            points = {name: point for name, point in given.items() if np.shape(point) == (3,)}
            found = sorted_out(list(points), np.array(list(points.values()), float).reshape(-1, 3), field).landmarks
            if found is not None:
                return found
    return None


def _positions(electrodes: Path, coordsystem: Path | None) -> Positions:
    """Declared units are often wrong, so electrodes and landmarks each get the unit that makes them a head's."""
    positions, system = sorted_out(*table_points(electrodes), electrodes), {}
    if coordsystem:
        with reading(coordsystem):
            system = json.loads(read_text(coordsystem))
    if positions.electrodes and (landmarks := _landmarks(system)) is not None:
        widths = [np.ptp(points, axis=0).max() for points in (list(positions.electrodes.values()), landmarks)]
        positions = replace(positions, landmarks=landmarks * 10 ** np.round(np.log10(widths[0] / widths[1])))
    axes = stated_axes(str(system.get("EEGCoordinateSystem")), str(system.get("EEGCoordinateSystemDescription")))
    return positions.in_axes(axes) if axes else positions


def _apply_channels(data: mne.io.BaseRaw | mne.BaseEpochs | mne.Evoked, path: Path, left_out: list[str]) -> None:
    """By name. Names that the file lacks go by their place, if the rest are in the file's order."""
    table = read_table(path, {"name": ["name"]})
    rows = [row for row in table.rows if row["name"] not in left_out]
    where = names.indices([row["name"] for row in rows], data.ch_names)
    if None in where and len(rows) == len(data.ch_names) and all(i in (None, at) for at, i in enumerate(where)):
        data.rename_channels({data.ch_names[at]: rows[at]["name"] for at, i in enumerate(where) if i is None})
        where = list(range(len(rows)))
    unknown = [row["name"] for row, i in zip(rows, where) if i is None and row.get("status", "").lower() == "bad"]
    if unknown and len(set(where) - {None}) < len(data.ch_names):
        raise InputError(f"{path} calls {listing(unknown, 6)} bad, and the data has no such channel. Name them alike.")
    described = {data.ch_names[i]: row for row, i in zip(rows, where) if i is not None}
    kinds = {name: row.get("type", "").upper() for name, row in described.items()}
    if any(kinds[name] == "EEG" and re.search(r"V/c?m", row.get("units", "")) for name, row in described.items()):
        raise laplacian_error(f"{path.name} gives its unit as volts per area")
    kinds = {name: CHANNEL_TYPES.get(kind, "misc") for name, kind in kinds.items() if kind.lower() not in MISSING}
    data.set_channel_types(kinds, on_unit_change="ignore")
    bad = [name for name, row in described.items() if row.get("status", "").lower() == "bad"]
    data.info["bads"] = list(dict.fromkeys(data.info["bads"] + bad))


def _events(path: Path) -> list[Mark]:
    """Labelled by `trial_type`, else by `value`; as `trial_type/value` where a type has several values."""
    optional = {"type": ["trial_type", "stim_type", "event_type"], "value": ["value"], "duration": ["duration"]}
    table = read_table(path, {"onset": ["onset"]}, optional)
    cells = [["" if cell.lower() in MISSING else cell for cell in table.texts(key)] for key in ("type", "value")]
    values = defaultdict(set)
    for kind, value in zip(*cells):
        values[kind].add(value)
    labelled, marks = table.titles.keys() & {"type", "value"}, []
    for onset, duration, kind, value in zip(table.numbers("onset"), np.nan_to_num(table.numbers("duration")), *cells):
        label = f"{kind}/{value}" if kind and value and len(values[kind]) > 1 else kind or value
        if math.isfinite(onset) and (label or not labelled):
            marks.append(Mark(onset, duration, label or "event", (value,) if value else ()))
    return marks


def with_sidecars(file: Opened, sidecars: Sidecars) -> Opened:
    if sidecars.channels:
        left_out = [change.item for change in file.changes] + [raw.ch_names[0] for raw in file.triggers]
        for part in file.data if isinstance(file.data, list) else [file.data]:
            _apply_channels(part, sidecars.channels, left_out)
    if sidecars.electrodes and (positions := _positions(sidecars.electrodes, sidecars.coordsystem)).electrodes:
        file = replace(file, positions=positions)
    return replace(file, listed=_events(sidecars.events) or None) if sidecars.events else file
