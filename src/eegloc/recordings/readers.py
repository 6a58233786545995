"""Opening a file of any format as MNE's Raw, Epochs or Evoked, without loading continuous data."""

import json
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import mne
import numpy as np

from eegloc.base.errors import InputError, listing, reading
from eegloc.base.tables import read_text
from eegloc.recordings.bids import bids_root
from eegloc.recordings.names import canonical
from eegloc.recordings.position_files import read_positions

Data: TypeAlias = mne.io.BaseRaw | mne.BaseEpochs | list[mne.Evoked]
RAW_SUFFIXES = (".edf", ".bdf", ".gdf", ".mff", ".eeg")
COMPANIONS = {".eeg": ".vhdr", ".dat": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}
FORMATS = (".fif", ".edf", ".bdf", ".vhdr", ".set", ".cnt", ".raw", ".mff", ".gdf")
# MNE reads what is left of these files, and only warns.
DAMAGE = re.compile(r"Invalid tag|annotation\(s\) that were outside (the )?data range|MarkerFile .* not found")


def _cut_short(path: Path, evidence: str) -> InputError:
    return InputError(f"{path} is cut short or incomplete: {evidence}. Copy or export it again.")


def _read_fif(path: Path) -> Data:
    with suppress(ValueError):  # mne.what would import most of MNE
        return mne.io.read_raw_fif(path)
    match mne.what(path):
        case "epochs":
            return mne.read_epochs(path, proj=False)
        case "evoked":
            return [evoked for evoked in mne.read_evokeds(path, proj=False) if evoked.kind == "average"]
    raise _cut_short(path, "it holds no raw data, epochs or averages that can be read")


def _read_eeglab(path: Path) -> Data:
    try:
        return mne.io.read_raw_eeglab(path)
    except TypeError as error:
        if "trials" not in str(error):
            raise
    from pymatreader import read_mat

    # MNE names an epoch after all the events in it. Its condition is the one at time zero.
    stored = read_mat(path, ["epoch", "EEG"])
    within = stored.get("EEG", stored)["epoch"]
    labels = [
        re.sub(r"\.0$", "", str(np.ravel(kinds)[np.abs(np.ravel(latencies).astype(float)).argmin()]))
        for kinds, latencies in zip(within["eventtype"], within["eventlatency"])
    ]
    names, codes = np.unique(labels, return_inverse=True)
    events = np.column_stack([np.arange(len(codes)), 0 * codes, codes + 1])
    return mne.read_epochs_eeglab(path, events, {str(name): code for code, name in enumerate(names, 1)})


def _read_cnt(path: Path) -> Data:
    """Two makers use this suffix, and ANT's library crashes on Neuroscan's files."""
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            return mne.io.read_raw_ant(path)
    try:
        return mne.io.read_raw_cnt(path).set_montage(None)
    except RuntimeError as error:
        if "bytes per sample" not in str(error):
            raise
    # The header doesn't give the width. Read as 16-bit, a 32-bit file alternates between two halves of
    # its channels, so that a sample is more like the next but one than like the next.
    raw = mne.io.read_raw_cnt(path, data_format="int16")
    data = raw.get_data(stop=min(raw.n_times, 2000))
    if np.abs(np.diff(data)).mean() > np.abs(data[:, 2:] - data[:, :-2]).mean():
        raw = mne.io.read_raw_cnt(path, data_format="int32")
    return raw.set_montage(None)  # its positions are a flat layout for the screen


def _read_brainvision(path: Path) -> Data:
    raw = mne.io.read_raw_brainvision(path)
    header = dict(re.findall(r"(?m)^(\w+)=(.*?)\s*$", path.read_text(encoding="latin-1")))
    if int(header.get("DataPoints", 0)) > raw.n_times:
        raise _cut_short(path, f"its header counts {header['DataPoints']} samples and there are {raw.n_times}")
    frame = int(header["NumberOfChannels"]) * (2 if header.get("BinaryFormat") == "INT_16" else 4)
    if header.get("DataFormat") == "BINARY" and Path(raw.filenames[0]).stat().st_size % frame:
        raise _cut_short(path, "its data ends in the middle of a sample")
    if header.get("Averaged", "").upper() != "YES":
        return raw
    zero = [mark["onset"] for mark in raw.annotations if mark["description"].startswith("Time 0")]
    if len(zero) != 1 or "AveragedSegments" not in header:
        raise InputError(f"{path} is an average without one `Time 0` marker and a trial count. Export it again.")
    trials = int(header["AveragedSegments"])
    return [mne.EvokedArray(raw.get_data(), raw.info, tmin=-zero[0], nave=trials, comment=path.stem)]


def _check_edf_length(path: Path, raw: mne.io.BaseRaw) -> None:
    with path.open("rb") as file:
        header = file.read(256).replace(b"\0", b" ")
    promised = int(header[236:244]) * float(header[244:252])  # negative while a recording is unfinished
    if promised > 1.001 * raw.n_times / raw.info["sfreq"]:
        raise _cut_short(path, f"its header promises {promised:g} s and there are {raw.times[-1]:.0f}")


def _read_bids(path: Path, root: Path) -> Data:
    import mne_bids

    raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path.absolute()).update(root=root))
    entities = set(path.name.split("_"))
    tables = [
        table
        for table in sorted(
            path.parent.glob("*_electrodes.tsv"), key=lambda table: ("CapTrak" not in table.name, table)
        )
        if all(part in entities or part.startswith("space-") for part in table.name.split("_")[:-1])
    ]
    if len(tables) > 1:  # the same cap in several spaces; mne-bids then reads none
        system = json.loads(
            read_text(tables[0].with_name(tables[0].name.replace("electrodes.tsv", "coordsystem.json")))
        )
        marks = system.get("AnatomicalLandmarkCoordinates", {})
        known = read_positions(str(tables[0])).electrodes
        places = {name: known[canonical(name)] for name in raw.ch_names if canonical(name) in known}
        landmarks = {key: marks.get(name) for key, name in {"nasion": "NAS", "lpa": "LPA", "rpa": "RPA"}.items()}
        raw.set_montage(mne.channels.make_dig_montage(places, **landmarks, coord_frame="head"), on_missing="ignore")
    return raw


def _read(path: Path) -> Data:
    suffix = Path(path.name.removesuffix(".gz")).suffix.lower()
    if suffix in COMPANIONS and path.with_suffix(COMPANIONS[suffix]).exists():
        path, suffix = path.with_suffix(COMPANIONS[suffix]), COMPANIONS[suffix]
    readers = {".fif": _read_fif, ".set": _read_eeglab, ".cnt": _read_cnt, ".vhdr": _read_brainvision}
    readers |= {".raw": mne.io.read_raw_egi, **dict.fromkeys(RAW_SUFFIXES, mne.io.read_raw)}
    if suffix not in readers:
        raise InputError(f"{path} is not of a format that eegloc reads: {listing(FORMATS)}.")
    data = readers[suffix](path)
    if isinstance(data, mne.io.BaseRaw):
        if suffix in (".edf", ".bdf"):
            _check_edf_length(path, data)
        data.get_data(picks=[0], start=data.n_times - 1)  # raises now if the data ends early
        if root := bids_root(path):
            return _read_bids(path, root)
    return data


def read_data(path: Path) -> Data:
    # The warnings are kept out of the log too: some quote the patient fields of a header.
    with reading(path), warnings.catch_warnings(record=True) as caught, mne.use_log_level("WARNING"):
        warnings.simplefilter("always")
        data = _read(path)
    for warning in caught:
        if DAMAGE.search(str(warning.message)) and path.suffix.lower() not in (".set", ".cnt"):
            raise _cut_short(path, str(warning.message).rstrip("."))
    return data
