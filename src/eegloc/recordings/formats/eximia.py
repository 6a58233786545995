"""Nexstim's eXimia. MNE gives its microvolts as volts, and its trigger lines as the analogue voltages that they are."""

from pathlib import Path

import mne
import numpy as np

from eegloc.recordings.opened import Mark, Opened
from eegloc.recordings.ports import pulsing

LINES = ("GateIn", "Trig1", "Trig2")


def read_eximia(path: Path) -> Opened:
    raw = mne.io.read_raw_eximia(path, preload=True)
    marks = []
    for name, line in zip(LINES, raw.get_data(LINES)):
        on = pulsing(line)
        marks += [Mark(at / raw.info["sfreq"], 0, name) for at in 1 + np.flatnonzero(on[1:] & ~on[:-1])]
    return Opened(raw.drop_channels(LINES).rescale({"eeg": 1e-6, "eog": 1e-6}), marks)
