"""Formats that MNE reads for eegloc, written here by their layouts."""

import struct

import mne
import numpy as np
import pytest
from support import cleaned
from synthetic_eeg import NAMES, SFREQ, simulated_rest

from eegloc.recordings.files import files_read

STEP = 1e-7  # V


def write_nicolet(folder, counts):
    counts.T.tofile(folder / "a.data")
    (folder / "a.head").write_text(
        f"start_ts=2020-01-01 10:00:00.000\nnum_samples={counts.shape[1]}\nsample_freq={SFREQ}\nconversion_factor=0.1\n"
        f"num_channels=64\nelec_names=[{','.join(NAMES)}]\npat_id=1\nadm_id=1\nrec_id=1\nduration_in_sec=10\n"
    )
    return folder / "a.data"


def write_bci2000(folder, counts):
    header = (
        "BCI2000V= 1.1 HeaderLen= 00000 SourceCh= 64 StatevectorLen= 1 DataFormat= int16\r\n"
        "[ State Vector Definition ]\r\nRunning 1 0 0 0\r\n[ Parameter Definition ]\r\n"
        f"Source int SamplingRate= {SFREQ}Hz 256Hz 1 % // rate\r\n"
        f"Source floatlist SourceChGain= 64 {'0.1 0.00005mV ' * 32}0.003 % % // gains\r\n"
        f"Source floatlist SourceChOffset= 64 {'0 100 ' * 32}0 % % // counts\r\n"
        f"Source list ChannelNames= 64 {' '.join(NAMES)} // names\r\n\r\n"
    )
    stored = (counts.T * np.tile([1, 2], 32) + np.tile([0, 100], 32)).astype("<i2")
    samples = b"".join(sample.tobytes() + b"\1" for sample in stored)
    (folder / "a.dat").write_bytes(header.replace("00000", f"{len(header):5}").encode() + samples)
    return folder / "a.dat"


def write_blackrock(folder, counts):
    start = 2020, 1, 3, 1, 10, 0, 0, 0
    header = struct.pack("<8sBBI16s256sII8HI", b"NEURALCD", 2, 3, 314 + 66 * 64, b"", b"", 200, 200 * SFREQ, *start, 64)
    for number, name in enumerate(NAMES, 1):
        ranges, filters = (-30000, 30000, -3000, 3000), (100, 1, 1, 80000, 1, 1)
        header += struct.pack("<2sH16sBB4h16sIIHIIH", b"CC", number, name.encode(), 1, number, *ranges, b"uV", *filters)
    (folder / "a.ns2").write_bytes(header + struct.pack("<BII", 1, 0, counts.shape[1]) + counts.T.tobytes())
    return folder / "a.ns2"


@pytest.fixture
def counts():
    return np.round(simulated_rest(seconds=20).get_data() / STEP).astype("<i2")


@pytest.mark.parametrize("write", [write_nicolet, write_bci2000, write_blackrock])
def test_raw_data_gives_what_it_gives_from_memory(tmp_path, counts, write):
    path = write(tmp_path, counts)
    expected = cleaned(mne.io.RawArray(STEP * counts, mne.create_info(NAMES, SFREQ, "eeg")))[0]
    assert np.allclose(cleaned(path)[0].rhythms[0].covariance, expected.rhythms[0].covariance, 1e-3, 1e-16)
    assert set(files_read(path)) == set(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".avr", ".mul"])
def test_besa_s_averages_keep_their_times_and_microvolts(tmp_path, counts, suffix):
    data, path = STEP * counts[:, :96], (tmp_path / "a").with_suffix(suffix)
    header = {
        ".avr": "Npts= 96   TSB= -200.000  DI= 6.250000  SB= 1.000  SC= 200.0  Nchan= 64",
        ".mul": "TimePoints= 96 Channels= 64 BeginSweep[ms]= -200.00 SamplingInterval[ms]= 6.250 Bins/uV= 1.000",
    }[suffix]
    np.savetxt(path, 1e6 * (data if suffix == ".avr" else data.T), header=f"{header}\n{' '.join(NAMES)}", comments="")
    expected = cleaned(mne.EvokedArray(data, mne.create_info(NAMES, SFREQ, "eeg"), -0.2))[0]
    found = cleaned(path)[0]
    assert np.allclose(found.times, expected.times)
    assert np.allclose(*(next(iter(each.averages.values())).data for each in (found, expected)), 0, 1e-10)
