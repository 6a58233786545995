"""GDF. MNE reads the samples; the units of version 1, and the codes that are no events, are read here."""

from dataclasses import replace
from pathlib import Path

import mne
import numpy as np

from eegloc.recordings.opened import Opened, annotations_of

FLAWS = {"32766": "New Segment", "1023": "BAD_trial"}  # 0x7FFE and 0x03FF in BioSig's table of event codes
UNKNOWN_TO_MNE = {b"\xb5V": 1e-6, "µV".encode(): 1e-6, b"mV": 1e-3}


def _scales(path: Path, n_channels: int) -> list[float]:
    with path.open("rb") as file:
        header = file.read(256 + 104 * n_channels)
    if float(header[4:8]) >= 1.9:
        return [1] * n_channels
    units = [header[at : at + 8].strip(b" \0") for at in range(256 + 96 * n_channels, len(header), 8)]
    return [UNKNOWN_TO_MNE.get(unit, 1) for unit in units]


def read_gdf(path: Path) -> Opened:
    raw = mne.io.read_raw_gdf(path, preload=True)  # or channels of a lower rate are misread
    scales = np.array(_scales(path, len(raw.ch_names)))[:, None]
    raw.apply_function(lambda data: scales * data, picks="all", channel_wise=False)
    return Opened(raw, [replace(mark, label=FLAWS.get(mark.label, mark.label)) for mark in annotations_of(raw)])
