"""CTF's datasets. MNE lays their trials end to end, also those that were cut around a trigger or averaged."""

import re
import struct
from pathlib import Path

import mne

from eegloc.base.errors import InputError
from eegloc.recordings.opened import Mark, Opened, annotations_of

# In the .res4 file: how many trials were averaged, a trial's samples, and those of them before its trigger.
HEADER = struct.Struct(">776xh510xi24xi")


def read_ctf(path: Path) -> Opened:
    raw = mne.io.read_raw_ctf(path)
    raw.rename_channels(lambda name: re.sub(r"-\d{3,}$", "", name))  # the system's serial number, as in Cz-2908
    averaged, length, before_trigger = HEADER.unpack_from((path / f"{path.stem}.res4").read_bytes())
    if averaged > 1:
        raise InputError(f"{path} is an average of {averaged} trials. Give the dataset that it was made from.")
    starts = range(length, raw.n_times, length) if before_trigger else ()
    return Opened(raw, annotations_of(raw) + [Mark(at / raw.info["sfreq"], 0, "boundary") for at in starts])
