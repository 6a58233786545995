"""BrainVision: raw data, segments and averages."""

from pathlib import Path

import mne
import numpy as np

from eegloc.base.errors import InputError
from eegloc.recordings.files import format_of, header_fields, pointed_to
from eegloc.recordings.opened import Opened, cut_short, laplacian_error, opened


def read_brainvision(path: Path) -> Opened:
    header = header_fields(path)
    samples = pointed_to(path, header["datafile"]).absolute()
    markers = pointed_to(path, header["markerfile"]).absolute() if header.get("markerfile") else None
    for file in (samples, markers):
        if file and not file.is_file():
            raise FileNotFoundError(file.name)
    if any(key.startswith("ch") and value.endswith(("/m²", "/m^2", "/m2", "/cm²")) for key, value in header.items()):
        raise laplacian_error("its unit is volts per area")
    raw = mne.io.read_raw_brainvision(path, overrides={"data_fname": samples, "marker_fname": markers or False})
    sfreq = raw.info["sfreq"]
    if int(header.get("datapoints", 0)) > raw.n_times:
        raise cut_short(path, f"its header counts {header['datapoints']} samples and there are {raw.n_times}")
    n_channels = int(header["numberofchannels"]) + (format_of(path) == ".ahdr")  # which stores one more
    frame = n_channels * (2 if header.get("binaryformat") == "INT_16" else 4)
    if header.get("dataformat") == "BINARY" and samples.stat().st_size % frame:
        raise cut_short(path, "its data ends in the middle of a sample")
    if markers and np.any(mne.read_annotations(markers, sfreq).onset * sfreq > raw.n_times + 1):
        raise cut_short(path, "it has markers after the end of its data")
    if header.get("averaged", "").upper() != "YES":
        return opened(raw)
    zero = [mark["onset"] for mark in raw.annotations if mark["description"].startswith("Time 0")]
    if len(zero) != 1 or "averagedsegments" not in header:
        raise InputError(f"{path} is an average without one `Time 0` marker and a trial count. Export it again.")
    trials = int(header["averagedsegments"])
    return opened([mne.EvokedArray(raw.get_data(), raw.info, tmin=-zero[0], nave=trials, comment=path.stem)])
