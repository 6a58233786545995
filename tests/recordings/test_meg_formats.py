"""EEG in the files of CTF's and KIT's MEG systems, written here by their layouts."""

import struct

import numpy as np
import pytest
from support import cleaned
from synthetic_eeg import NAMES, RADIUS, SFREQ, electrodes, simulated_rest

from eegloc.base.errors import InputError
from eegloc.recordings.files import files_read

STEP = 1e-7  # V
EVENTS = {403: 1, 702: 6, 1001: 1, 1500: 6, 2004: 1, 2600: 6}
KEYS = {"events": [1, 6], "epoch": [-0.1, 0.2], "filter": "none", "baseline": "none", "clean": False}
LANDMARKS = RADIUS * np.array([[0, 1, 0], [-1, 0, 0], [1, 0, 0]])  # nasion, left and right
TO_ALS = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])  # x to the nose, and y to the left


def port():
    codes = np.zeros(20 * SFREQ, int)
    for at, code in EVENTS.items():
        codes[at : at + 8] = code
    return codes


def write_ctf(folder, counts, names, placed, before_trigger=0, averaged=0):
    """In trials of 5 s. The system adds its serial number to the channels' names."""
    (path := folder / "a.ds").mkdir()
    labels, rows = [f"{name}-2908" for name in names] + ["UPPT001"], np.vstack([counts, port()])
    header = bytearray(1846)
    struct.pack_into(">8s768xh255s255s", header, 0, b"MEG42RS", averaged, b"10:00", b"01-Jan-2020")
    struct.pack_into(">ih2xddh2xi", header, 1288, 5 * SFREQ, len(labels), SFREQ, 20, 4, before_trigger)
    header += b"".join(struct.pack("32s", label.encode()) for label in labels)
    places = 100 * electrodes() @ TO_ALS * placed
    for kind, gain, place in [*((9, 1 / STEP, place) for place in places), (11, 1, (0, 0, 0))]:
        header += struct.pack(">h6x2d24x3d1256x", kind, gain, 1, *place)
    (path / "a.res4").write_bytes(header + b"\0\0")
    (path / "a.meg4").write_bytes(b"MEG41CP\0" + np.array(np.split(rows, 4, axis=1), ">i4").tobytes())
    coils = [
        f"measured {name} coil position relative to {frame} (cm):\n\tx = {x}\n\ty = {y}\n\tz = {z}\n"
        for frame in ("dewar", "head")
        for name, (x, y, z) in zip(["nasion", "left ear", "right ear"], 100 * LANDMARKS @ TO_ALS)
    ]
    (path / "a.hc").write_text("".join(coils))
    return path


def write_kit(folder, counts, names, placed, resting_volts=0):
    """Each bit of a code has an analogue line. Positions are in the digitiser's frame."""
    bits = port() >> np.arange(8)[:, None] & 1
    rows = np.vstack([counts, np.abs(resting_volts - 5 * bits) * 2**14 // 20])
    channels = [struct.pack("<ii4x8s6xd30x", -2, i, name.encode(), STEP) for i, name in enumerate(names)]
    channels += [struct.pack("<ii56x", -1, i) for i in range(8)]
    coils = np.array([[0.05, 0.07, 0.04], [-0.05, 0.07, 0.04], [0, 0.09, 0.03]])
    points = zip(["fidnz", "fidt9", "fidt10", "hpi_1", "hpi_2", "hpi_3", *names], [*LANDMARKS, *coils, *electrodes()])
    digitised = [struct.pack("<8s3d", name.encode(), *(point @ TO_ALS.T + 0.1)) for name, point in points]
    markers = b"".join(struct.pack("<4i24x3d", 0, 0, 0, 1, *coil @ TO_ALS) for coil in coils)
    blocks = {
        1: [struct.pack("<3i256xi256x188xd3i", 2, 4, 1, len(rows), 20, 0, 16, 14)],
        4: channels,
        5: [bytes(16 * len(rows))],
        7: [struct.pack("<i", 0x400)],
        8: [struct.pack("<id4xi", 1, SFREQ, rows.shape[1])],
        12: [struct.pack("<i256xi", 1, 3) + markers + bytes(256)] if placed else [],
        26: digitised if placed else [],
        9: [rows.T.astype("<i2").tobytes()],
    }
    content = bytearray(struct.pack("<I3i", 0, 16, 32, 32) + bytes(16 * 31))
    for index, items in blocks.items():
        struct.pack_into("<I3i", content, 16 * index, len(content), len(items and items[0]), len(items), len(items))
        content += b"".join(items)
    (folder / "a.con").write_bytes(content)
    return folder / "a.con"


@pytest.fixture
def counts():
    return np.round(simulated_rest(seconds=20).get_data() / STEP).astype(int)


@pytest.mark.parametrize("placed", [False, True])
@pytest.mark.parametrize(("write", "how"), [(write_ctf, {}), (write_kit, {}), (write_kit, {"resting_volts": 5})])
def test_trials_codes_and_electrodes_are_those_written(tmp_path, counts, write, how, placed):
    path = write(tmp_path, counts, [f"EEG{i:03d}" for i in range(1, 65)] if placed else NAMES, placed, **how)
    recording, trials = cleaned(path, **KEYS | {"events": None})
    for code in (1, 6):
        expected = np.array([STEP * counts[:, at - 16 : at + 33] for at in EVENTS if EVENTS[at] == code])
        assert np.allclose(trials.by_condition[str(code)], expected - expected.mean(axis=1, keepdims=True), 0, STEP)
    assert not placed or np.allclose(recording.cap.positions, electrodes(), 0, 1e-4)
    assert set(files_read(path)) == {file for file in tmp_path.rglob("*") if file.is_file()}


def test_no_epoch_crosses_from_one_of_ctf_s_triggered_trials_to_the_next(tmp_path, counts):
    keys = KEYS | {"epoch": [-0.1, 0.7]}  # those at 702 and 1500 reach past a trial's end
    assert cleaned(write_ctf(tmp_path, counts, NAMES, False, before_trigger=80), **keys)[0].kept["6"] == [3]


def test_ctf_s_average_is_not_taken_for_raw_data(tmp_path, counts):
    with pytest.raises(InputError, match="average"):
        cleaned(write_ctf(tmp_path, counts, NAMES, False, averaged=40))
