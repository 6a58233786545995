"""Formats that MNE reads for eegloc, written here by their layouts."""

import struct

import mne
import numpy as np
import pytest
from support import cleaned
from synthetic_eeg import NAMES, SFREQ, simulated_rest

from eegloc.recordings.files import files_read
from eegloc.recordings.readers import read_file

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


def write_nihon_kohden(folder, counts, onsets):
    """In two blocks, with a pause at 8 s. The makers' own labels are in upper case."""
    version, header = b"EEG-1100C V01.00", bytearray(0x17FF)
    blocks = []
    for part in np.split(np.round(counts * STEP / (6399.902e-6 / 65535)).astype(int), [8 * SFREQ], axis=1):
        block = struct.pack("<26xHI6xB", SFREQ, 10 * part.shape[1] // SFREQ, 64)
        block += b"".join(struct.pack("<B9x", 100 + i) for i in range(64))
        blocks.append(block + (np.vstack([part, part[:1]]) + 0x8000).T.astype("<u2").tobytes())
    header[:16], header[0x81:0x96], header[0x17FE] = version, version + struct.pack("<BI", 1, 0x400), 1
    header[0x411 : 0x411 + 25] = struct.pack("<BI16xI", 2, len(header), len(header) + len(blocks[0]))
    (folder / "a.EEG").write_bytes(header + b"".join(blocks))
    (folder / "a.21E").write_text("[ELECTRODE]\n" + "".join(f"{i}={n.upper()}\n" for i, n in enumerate(NAMES, 100)))
    return folder / "a.EEG"


def write_nedf(folder, counts, onsets):
    montage = "".join(f"<Channel{i}>{name}</Channel{i}>" for i, name in enumerate(NAMES, 1))
    header = (
        "<nedf><NEDFversion>1.4</NEDFversion><NumberOfChannelsOfAccelerometer>3</NumberOfChannelsOfAccelerometer>"
        f"<EEGSettings><TotalNumberOfChannels>64</TotalNumberOfChannels><EEGSamplingRate>{SFREQ}</EEGSamplingRate>"
        f"<NumberOfRecordsOfEEG>{counts.shape[1]}</NumberOfRecordsOfEEG><EEGMontage>{montage}</EEGMontage>"
        "</EEGSettings></nedf>"
    )
    values = np.round(counts.T * STEP / (0.4 / 8388607)).astype(">i4", order="C").view("u1").reshape(-1, 64, 4)
    codes = (7 * np.isin(np.arange(len(values)), onsets)).astype(">i4").view("u1").reshape(-1, 4)
    records = np.hstack([values[..., 1:].reshape(len(values), -1), codes]).reshape(len(values) // 5, -1)
    (folder / "a.nedf").write_bytes(header.encode().ljust(10240, b"\0") + np.pad(records, [(0, 0), (6, 0)]).tobytes())
    return folder / "a.nedf"


def write_gdf(folder, counts, onsets):
    """Version 1, as in the BCI competitions. The third trial is marked as rejected, and a break crosses the fourth."""
    seconds = counts.shape[1] // SFREQ
    header = b"GDF 1.25" + b" " * 176 + struct.pack("<q44xqIII", 256 * 65, seconds, 1, 1, 64)
    header += b"".join(name.encode().ljust(16) for name in NAMES) + b" " * 80 * 64 + b"\xb5V      uV      " * 32
    header += b"".join(struct.pack(f"<{kind}", x) * 64 for kind, x in zip("ddqq", (-3000, 3000, -30000, 30000)))
    header += b" " * 80 * 64 + struct.pack("<i", SFREQ) * 64 + struct.pack("<i", 3) * 64 + bytes(32 * 64)
    events = [*((at, 7, 1) for at in onsets), (onsets[2], 1023, 20), (onsets[3] + 5, 32766, 1)]
    (at, codes, lengths), n = zip(*events), len(events)
    table = struct.pack(f"<BHxI{n}I{n}H{2 * n}x{n}I", 3, SFREQ, n, *np.add(at, 1), *codes, *lengths)
    (folder / "a.gdf").write_bytes(header + counts.reshape(64, seconds, SFREQ).transpose(1, 0, 2).tobytes() + table)
    return folder / "a.gdf"


def write_mef(folder, counts, onsets):
    from pymef.mef_session import MefSession

    session, start = MefSession(str(folder / "a.mefd"), None, read_metadata=False, new_session=True), 946684800_000000
    span = None, None, start, start + 1_000_000 * counts.shape[1] // SFREQ
    about = {"sampling_frequency": SFREQ, "units_conversion_factor": 0.1, "units_description": "uV"}
    for name, channel in zip(NAMES, counts):
        session.write_mef_ts_segment_metadata(name, 0, *span, about | {"start_sample": 0}, {"recording_time_offset": 0})
        session.write_mef_ts_segment_data(name, 0, None, None, 500, channel.astype("i4"))
    return folder / "a.mefd"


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


@pytest.mark.parametrize("write", [write_nihon_kohden, write_nedf, write_gdf, write_mef])
def test_trials_from_the_middle_of_a_file_are_those_in_memory(tmp_path, counts, write):
    onsets = [403, 702, 1001, 1500, 2004, 2600]
    path, keys = write(tmp_path, counts, onsets), {"epoch": [-0.1, 0.2], "crop": [1.02, 18], "filter": "none"}
    (tmp_path / "events.tsv").write_text("onset\tlabel\n" + "".join(f"{at / SFREQ}\t7\n" for at in onsets))
    table = {} if write in (write_nedf, write_gdf) else {"events_file": tmp_path / "events.tsv"}
    recording, trials = cleaned(path, events=[7], baseline="none", **table, **keys)
    assert recording.kept["7"] == ([1, 2, 5, 6] if write is write_gdf else [1, 2, 3, 4, 5, 6])
    rows = [[name.upper() for name in NAMES].index(name.upper()) for name in recording.cap.good_names]
    expected = [STEP * counts[rows, onsets[n - 1] - 16 : onsets[n - 1] + 33] for n in recording.kept["7"]]
    assert len(rows) == 64
    assert np.allclose(trials.by_condition["7"], expected - np.mean(expected, axis=1, keepdims=True), 0, STEP)


def test_eximia_s_microvolts_and_analogue_trigger_lines(tmp_path):
    stored = np.random.default_rng(0).integers(-100, 100, (3000, 64)).astype("<i2")
    stored[500:503, 0] += 3000
    stored[[900, 901, 2000], 2] += 2500
    stored.tofile(tmp_path / "a.nxe")
    file = read_file(tmp_path / "a.nxe")
    assert [(round(1450 * m.onset), m.label) for m in file.marks] == [(500, "GateIn"), (900, "Trig2"), (2000, "Trig2")]
    assert np.allclose(file.data.get_data("eeg"), stored.T[4:] * 5e-3 / 65535, 1e-6, 0)
