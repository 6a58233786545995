"""FieldTrip's raw and timelock structures.

MNE's readers need the variable's name and the original file's header, start every average at time zero and
take microvolts for volts, so MNE's objects are built here from the fields.
"""

from pathlib import Path
from typing import Any

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings.opened import Mark, Opened
from eegloc.recordings.position_files import Positions, sorted_out
from eegloc.recordings.sidecars import stated_axes

LARGEST_IN_VOLTS = 5e-3  # FieldTrip keeps the file's unit, V or µV, and EEG's SD is far from this in both


def _positions(structure: dict[str, Any], path: Path) -> Positions | None:
    if not isinstance(cap := structure.get("elec"), dict):
        return None
    positions = sorted_out(list(cap["label"]), np.array(cap.get("chanpos", cap.get("elecpos")), float), path)
    axes = stated_axes(str(cap.get("coordsys", "")), str(cap.get("coordsys", "")).upper())
    return positions.in_axes(axes) if axes else positions


def _volts(data: Array) -> Array:
    return data * (1e-6 if np.nanmedian(data.std(axis=-1)) > LARGEST_IN_VOLTS else 1)


def read_fieldtrip(path: Path) -> Opened:
    from pymatreader import read_mat

    variables = read_mat(path, ignore_fields=["previous"]).values()
    found = [each for each in variables if isinstance(each, dict) and {"label", "time"} <= each.keys()]
    if len(found) != 1 or not found[0].keys() & {"trial", "avg"}:
        raise InputError(f"{path} doesn't hold exactly one FieldTrip raw or timelock structure. Save one alone.")
    structure, positions = found[0], _positions(found[0], path)
    axes = [np.ravel(each) for each in structure["time"]] if np.ndim(structure["time"][0]) else [structure["time"]]
    times = np.array(axes[0])
    sfreq = float(structure.get("fsample", round((len(times) - 1) / np.ptp(times), 6)))
    if any(len(each) != len(times) or abs(each[0] - times[0]) > 0.5 / sfreq for each in axes):
        raise InputError(f"{path}: its trials cover different times. Crop them alike with ft_redefinetrial.")
    info = mne.create_info(list(structure["label"]), sfreq, "eeg")
    if "trial" not in structure:
        n_trials = int(np.median(structure.get("dof", 1)))
        average = mne.EvokedArray(_volts(np.array(structure["avg"], float)), info, times[0], "average", n_trials)
        return Opened([average], positions=positions)
    trials = _volts(np.array(structure["trial"], float)).reshape(-1, len(info.ch_names), len(times))
    if len(trials) == 1:
        return Opened(mne.io.RawArray(trials[0], info), _events(structure, sfreq), positions=positions)
    codes = np.reshape(structure.get("trialinfo", np.ones(len(trials))), (len(trials), -1))[:, 0].astype(int)
    events = np.column_stack([np.arange(len(trials)), 0 * codes, codes])
    return Opened(mne.EpochsArray(trials, info, events, times[0]), positions=positions)


def _events(structure: dict[str, Any], sfreq: float) -> list[Mark]:
    """From `cfg.event`, whose samples count from the start of the original file, at its rate."""
    events = structure["cfg"].get("event") if isinstance(structure.get("cfg"), dict) else None
    if not isinstance(events, dict) or "sampleinfo" not in structure:  # resampling removes the latter
        return []
    first = np.ravel(structure["sampleinfo"])[0]
    columns = (events[key] if isinstance(events[key], list) else [events[key]] for key in ("sample", "type", "value"))
    return [
        Mark((sample - first) / sfreq, 0, str(value if np.size(value) else kind).removesuffix(".0"))
        for sample, kind, value in zip(*columns)
    ]
