"""EEGLAB and ERPLAB datasets. MNE reads the samples; landmarks, axes and marked rejections are read here."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegloc.recordings.opened import Opened, opened
from eegloc.recordings.position_files import Positions, sorted_out

FIELDS = ["EEG", "trials", "epoch", "reject", "chanlocs", "chaninfo"]
FIRST_CODE = 10**9  # MNE wants a code for each label. No user asks for these, so none passes for a trigger code
AXES = {"+X": "ALS", "+Y": "RAS", "-X": "PRS", "-Y": "LPS"}  # by `nosedir`


def _column(records: dict[str, Any], field: str) -> list[Any]:
    """One field of a MATLAB array of structures, which comes as a single value if there is one structure."""
    values = records.get(field, [])
    return values if isinstance(values, list) else [values]


def _located(records: Any) -> tuple[list[str], list[list[float]]]:
    if not isinstance(records, dict) or not {"labels", "X", "Y", "Z"} <= records.keys():
        return [], []
    names = [str(label) for label in _column(records, "labels")]
    for i, description in enumerate(_column(records, "description")):
        if re.fullmatch(r"(?i)nasion|(left|right) p\w+auricular point", str(description)):
            names[i] = description
    axes = [[float(value) if np.size(value) else np.nan for value in _column(records, axis)] for axis in "XYZ"]
    return names, np.transpose(axes).tolist()


def _positions(stored: dict[str, Any], path: Path) -> Positions:
    about = stored["chaninfo"] if isinstance(stored.get("chaninfo"), dict) else {}
    names, points = _located(stored.get("chanlocs"))
    more_names, more_points = _located(about.get("nodatchans"))
    more = [(name, point) for name, point in zip(more_names, more_points) if name not in names]
    names, points = names + [name for name, _ in more], points + [point for _, point in more]
    axes = AXES.get(str(about.get("nosedir")).upper(), "ALS")
    return sorted_out(names, np.reshape(points, (-1, 3)), path).in_axes(axes)


def _label(kinds: Any, latencies: Any) -> str:
    """MNE names an epoch after all the events in it. Its condition is the one at time zero."""
    if not np.size(kinds):
        return "unknown"
    return re.sub(r"\.0$", "", str(np.ravel(kinds)[np.abs(np.ravel(latencies).astype(float)).argmin()]))


def _rejected(reject: Any, n_trials: int) -> frozenset[int]:
    """Marked by hand, by ERPLAB or by one of EEGLAB's detectors, and not yet removed."""
    kinds = r"(ica)?rej(manual|thresh|const|jp|kurt|freq|global)"
    flags = [reject[key] for key in reject if re.fullmatch(kinds, key)] if isinstance(reject, dict) else []
    return frozenset(int(i) for each in flags if np.size(each) == n_trials for i in np.flatnonzero(each))


def read_eeglab(path: Path) -> Opened:
    from pymatreader import read_mat

    stored = read_mat(path, FIELDS)
    stored = stored.get("EEG", stored)
    positions, n_trials = _positions(stored, path), int(stored.get("trials", 1))
    if n_trials == 1:
        return replace(opened(mne.io.read_raw_eeglab(path)), positions=positions)
    labels = ["unknown"] * n_trials
    if isinstance(within := stored.get("epoch"), dict) and "eventtype" in within:
        labels = list(map(_label, within["eventtype"], within["eventlatency"]))
    names, codes = np.unique(labels, return_inverse=True)
    events = np.column_stack([np.arange(len(codes)), 0 * codes, codes + FIRST_CODE])
    epochs = mne.read_epochs_eeglab(path, events, {str(name): code for code, name in enumerate(names, FIRST_CODE)})
    return Opened(epochs, rejected=_rejected(stored.get("reject"), n_trials), positions=positions)
