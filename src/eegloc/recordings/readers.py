"""Opening a file of any format, without loading continuous data where the format allows."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np

from eegloc.base.errors import InputError, listing, reading
from eegloc.recordings import names
from eegloc.recordings.bids import sidecars
from eegloc.recordings.files import format_of, main_file
from eegloc.recordings.formats import fif_tags
from eegloc.recordings.formats.bci2000 import read_bci2000
from eegloc.recordings.formats.brainvision import read_brainvision
from eegloc.recordings.formats.ctf import read_ctf
from eegloc.recordings.formats.edf import read_edf
from eegloc.recordings.formats.eeglab import read_eeglab
from eegloc.recordings.formats.eximia import read_eximia
from eegloc.recordings.formats.fieldtrip import read_fieldtrip
from eegloc.recordings.formats.gdf import read_gdf
from eegloc.recordings.formats.kit import read_kit
from eegloc.recordings.opened import Data, Opened, cut_short, opened
from eegloc.recordings.sidecars import with_sidecars


def _read_fif(path: Path) -> Data:
    parts = fif_tags.parts(path)
    if not parts[-1].exists():
        raise FileNotFoundError(parts[-1].name)
    outlines = [fif_tags.outline(part) for part in parts]
    if not all(outline.whole for outline in outlines):
        raise cut_short(path, "it ends within a block")
    match outlines[0].contents:
        case "raw":  # active shielding disturbs the MEG alone
            return mne.io.read_raw_fif(path, allow_maxshield="yes")
        case "epochs":
            return mne.read_epochs(path, proj=False)
        case "averages":
            found = mne.read_evokeds(path, proj=False, allow_maxshield="yes")
            return [evoked for evoked in found if evoked.kind == "average"]
    raise cut_short(path, "it holds no raw data, epochs or averages that can be read")


def _read_cnt(path: Path) -> Data:
    """Two makers use this suffix, and ANT's library crashes on Neuroscan's files."""
    with path.open("rb") as file:
        if file.read(4) in (b"RIFF", b"RF64"):
            return mne.io.read_raw_ant(path)
    with suppress(RuntimeError):
        return mne.io.read_raw_cnt(path).set_montage(None)  # its positions are a flat layout for the screen
    # The header doesn't give the width. Read as 16-bit, a 32-bit file alternates between two halves of
    # its channels, so that a sample is more like the next but one than like the next.
    raw = mne.io.read_raw_cnt(path, data_format="int16")
    data = raw.get_data(stop=min(raw.n_times, 2000))
    if np.abs(np.diff(data)).mean() > np.abs(data[:, 2:] - data[:, :-2]).mean():
        raw = mne.io.read_raw_cnt(path, data_format="int32")
    return raw.set_montage(None)


def _read_mff(path: Path) -> Data:
    import mffpy

    reader = mffpy.Reader(str(path))
    categories = reader.categories.categories.values() if reader.mff_flavor != "continuous" else []
    if any("#seg" in (segment.get("keys") or {}) for segments in categories for segment in segments):  # trials averaged
        return mne.read_evokeds_mff(path)
    raw = mne.io.read_raw_egi(path)
    if "BAD_ACQ_SKIP" in raw.annotations.description:  # MNE fills a pause with zeros, and marks only some of them
        empty = ~raw.get_data(raw.ch_names[:4]).any(axis=0)
        starts, stops = np.flatnonzero(np.diff(empty, prepend=False, append=False)).reshape(-1, 2).T
        raw.annotations.append(starts / raw.info["sfreq"], (stops - starts) / raw.info["sfreq"], "BAD_ACQ_SKIP")
    return raw


def _read_dat(path: Path) -> Data:
    """Curry's has a header beside it, and BCI2000's holds its own."""
    return mne.io.read_raw_curry(path) if path.with_suffix(".dap").exists() else read_bci2000(path)


def _scalp_as_eeg(raw: mne.io.BaseRaw) -> Data:
    """Channels with 10-05 names are on the scalp. MNE takes all of Blackrock's and MEF3's for depth electrodes, and
    Nihon Kohden's FZ, CZ and PZ for no EEG."""
    scalp = [name for name in raw.ch_names if names.canonical(name) in names.montage_positions("fsaverage_1005")]
    return raw.set_channel_types(dict.fromkeys(scalp, "eeg"))


OWN_READERS: dict[str, Callable[[Path], Opened]] = {
    ".edf": read_edf,
    ".bdf": read_edf,
    ".vhdr": read_brainvision,
    ".ahdr": read_brainvision,
    ".set": read_eeglab,
    ".mat": read_fieldtrip,
    ".gdf": read_gdf,
    ".nxe": read_eximia,
    ".ds": read_ctf,
    ".sqd": read_kit,
    ".con": read_kit,
}
MNE_READERS: dict[str, Callable[[Path], Data]] = {
    ".fif": _read_fif,
    ".cnt": _read_cnt,
    ".mff": _read_mff,
    ".dat": _read_dat,
    ".raw": lambda path: mne.io.read_raw_egi(path),
    # MNE misreads a part of these two that starts within one of their blocks.
    ".eeg": lambda path: _scalp_as_eeg(mne.io.read_raw_nihon(path, preload=True)),
    ".nedf": lambda path: mne.io.read_raw_nedf(path, preload=True),
    ".data": lambda path: mne.io.read_raw_nicolet(path, "eeg"),
    ".avr": lambda path: [mne.read_evoked_besa(path)],
    ".mul": lambda path: [mne.read_evoked_besa(path)],
    **dict.fromkeys(
        (".ns1", ".ns2", ".ns3", ".ns4", ".ns5", ".ns6"), lambda path: _scalp_as_eeg(mne.io.read_raw_nsx(path))
    ),
    ".mefd": lambda path: _scalp_as_eeg(mne.io.read_raw_mef(path)),
    **dict.fromkeys((".cdt", ".lay"), lambda path: mne.io.read_raw(path)),
}


def _read(path: Path) -> Opened:
    suffix = format_of(path)
    if suffix not in OWN_READERS | MNE_READERS:
        raise InputError(f"{path} is not of a format that eegloc reads: {listing(OWN_READERS | MNE_READERS, 40)}.")
    file = OWN_READERS[suffix](path) if suffix in OWN_READERS else opened(MNE_READERS[suffix](path))
    if isinstance(raw := file.data, mne.io.BaseRaw):
        raw.get_data(picks=[0], start=raw.n_times - 1)  # raises now if the data ends early
    return replace(with_sidecars(file, sidecars(path)), path=path.resolve())


def read_file(path: Path) -> Opened:
    # The warnings are kept out of the log: some quote the patient fields of a header.
    with reading(path), warnings.catch_warnings(action="ignore"), mne.use_log_level("ERROR"):
        return _read(main_file(path))
