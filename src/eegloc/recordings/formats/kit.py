"""KIT's, Yokogawa's and Ricoh's files. MNE takes every trigger line to rest high, and leaves the electrodes in the
digitiser's frame while it moves the landmarks to the head's."""

from pathlib import Path

import mne
import numpy as np
from mne.io.constants import FIFF

from eegloc.recordings.opened import Opened
from eegloc.recordings.ports import pulsing

BITS = 8  # the first auxiliary channels are the lines of a trigger port, the lowest bit first


def read_kit(path: Path) -> Opened:
    raw = mne.io.read_raw_kit(path, stim=None)
    volts = [channel for channel in raw.info["chs"] if channel["unit"] == FIFF.FIFF_UNIT_V]
    placed = [channel for channel in volts if channel["loc"].any()]
    points = [point for point in raw.info["dig"] or [] if point["kind"] == FIFF.FIFFV_POINT_EEG]
    for channel, point in zip(placed, points, strict=True):
        channel["loc"][:3], channel["coord_frame"] = point["r"], FIFF.FIFFV_COORD_HEAD
    port = np.zeros((1, raw.n_times))
    if len(lines := mne.pick_types(raw.info, misc=True, exclude=[])[:BITS]):
        port[0] = 2 ** np.arange(len(lines)) @ np.array([pulsing(line) for line in raw.get_data(lines)])
    return Opened(raw, triggers=[mne.io.RawArray(port, mne.create_info(["STI 014"], raw.info["sfreq"], "stim"))])
