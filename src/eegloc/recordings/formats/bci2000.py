"""BCI2000. MNE reads the stored numbers; the channels' names, gains and offsets are read here."""

import re
from pathlib import Path
from urllib.parse import unquote

import mne

from eegloc.base.errors import InputError

VOLTS = {"": 1e-6, "muV": 1e-6, "uV": 1e-6, "mV": 1e-3, "V": 1.0}


def _listed(header: str, parameter: str) -> list[str]:
    """A list is its length, or its labels in braces, and then its values."""
    match = re.search(rf"\s{parameter}=\s+(?:(\d+)|\{{(.*?)\}})(.*)", header)
    return match[3].split()[: int(match[1] or len(match[2].split()))] if match else []


def read_bci2000(path: Path) -> mne.io.BaseRaw:
    raw = mne.io.read_raw_bci2k(path, preload=True)
    with path.open(encoding="latin-1", newline="") as file:
        first = file.readline()
        header = file.read(int(first.partition("HeaderLen=")[2].split()[0]) - len(first))
    channels = raw.ch_names[: raw.get_channel_types().count("eeg")]
    gains, offsets, names = (_listed(header, key) for key in ("SourceChGain", "SourceChOffset", "ChannelNames"))
    if min(len(gains), len(offsets)) < len(channels):
        raise InputError(f"{path} lacks a gain or an offset for some channels. Export it as EDF.")
    for channel, gain, offset in zip(channels, gains, offsets):
        number = gain.rstrip("muV")
        volts = float(number) * VOLTS[gain.removeprefix(number)]
        raw.apply_function(lambda stored, zero, step: (stored - zero) * step, channel, zero=float(offset), step=volts)
    return raw.rename_channels(dict(zip(channels, map(unquote, names))))
