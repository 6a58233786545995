"""BIDS, EEGLAB and the other formats that say more than MNE's objects hold."""

import json
import sys

import mne
import numpy as np
import pytest
from scipy.io import loadmat, savemat
from support import SAMPLE, cleaned
from synthetic_eeg import CHANNELS, SFREQ, simulated_rest

from eegloc.base.errors import InputError
from eegloc.recordings.files import files_read
from eegloc.recordings.readers import read_file
from eegloc.recordings.sidecars import stated_axes

KEYS = {"epoch": [-0.2, 0.5], "clean": False}
ALS = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])


@pytest.fixture(scope="module")
def sample():
    raw = mne.io.read_raw_fif(SAMPLE).pick("eeg").crop(0, 6).load_data()
    found = raw.get_montage().get_positions()
    return raw, np.array(list(found["ch_pos"].values())), np.array([found[key] for key in ("lpa", "nasion", "rpa")])


def tsv(path, *rows):
    path.write_text("\n".join("\t".join(map(str, row)) for row in rows), encoding="utf-8")


def dataset(root, data, suffix="vhdr"):
    (folder := root / "sub-01" / "eeg").mkdir(parents=True)
    (root / "dataset_description.json").write_text("{}")
    data.export(path := folder / f"sub-01_task-a_eeg.{suffix}")
    return path


def test_events_tsv_rules_and_the_file_s_flaws_survive_it(tmp_path):
    own = mne.Annotations([3, 5.9, 8.2], [0, 0.3, 0], ["left", "BAD_x", "boundary"])
    path = dataset(tmp_path, simulated_rest(seconds=20).set_annotations(own), "edf")
    rows = [(at, "n/a", "left", 3) for at in (-4, 2, 6, 8, 10, 99, "n/a")] + [(12, 0, "n/a", 4), (14, 0, "n/a", "n/a")]
    tsv(tmp_path / "task-a_events.tsv", ("onset", "duration", "trial_type", "value"), *rows)
    assert cleaned(path, **KEYS)[0].kept == {"4": [1], "left": [1, 4]}
    assert cleaned(path, events={"by value": 3}, **KEYS)[0].kept == {"by value": [1, 4]}


@pytest.mark.parametrize("kind", ["raw", "epochs"])
def test_channels_tsv_goes_by_name_in_any_order(tmp_path, kind):
    raw = simulated_rest(seconds=20)
    path = dataset(tmp_path, raw if kind == "raw" else mne.make_fixed_length_epochs(raw, 1, preload=True), "set")
    rows = [(name, "EMG" if name == "T9.." else "EEG", "bad" if name == "C3.." else "good") for name in CHANNELS]
    tsv(path.with_name("sub-01_task-a_channels.tsv"), ("name", "type", "status"), *rows[::-1])
    assert set(CHANNELS) - set(cleaned(path, clean=False)[0].cap.good_names) == {"C3..", "T9.."}


@pytest.mark.parametrize("landmarks", [True, False])
@pytest.mark.parametrize(
    ("system", "turn", "scale"),
    [
        ({"EEGCoordinateSystem": "CapTrak", "EEGCoordinateUnits": "mm"}, np.eye(3), 1),
        ({"EEGCoordinateSystem": "CTF", "EEGCoordinateUnits": "m"}, ALS, 100),
        ({"EEGCoordinateSystem": "Other", "EEGCoordinateSystemDescription": "ALS"}, ALS, 1000),
        ({"EEGCoordinateSystem": "Other", "EEGCoordinateSystemDescription": "LPS"}, np.diag([-1, -1, 1]), 1e-3),
    ],
)
def test_bids_electrodes_in_any_stated_frame(tmp_path, sample, system, turn, scale, landmarks):
    raw, points, marks = sample
    path = dataset(tmp_path, raw)
    rows = [(name, *point) for name, point in zip(raw.ch_names, scale * points @ turn.T)]
    tsv(path.with_name("sub-01_electrodes.tsv"), ("name", *"xyz"), *rows)
    given = {"AnatomicalLandmarkCoordinates": dict(zip(["LPA", "NAS", "RPA"], (marks @ turn.T).tolist()))}
    path.with_name("sub-01_coordsystem.json").write_text(json.dumps(system | (given if landmarks else {})))
    cap = cleaned(path, clean=False)[0].cap
    assert np.allclose(cap.positions, points, atol=1e-5)
    assert (cap.landmarks is not None, cap.sides_assumed) == (landmarks, False)


def test_axes_in_words():
    assert stated_axes("Other", "The x-axis points to the nose, y to the left ear, and z up") == "ALS"
    assert stated_axes("Other", "X: right, Y: anterior, Z: superior") == "RAS"
    assert stated_axes("Other", "Measured between LPA and RPA") is None


def edited(path, **fields):
    stored = {key: value for key, value in loadmat(path).items() if not key.startswith("__")}
    savemat(path, stored | fields)
    return path


def records(names, *columns):
    return np.rec.fromarrays([np.array(column, object) for column in columns], names=names)


@pytest.mark.parametrize(("nose", "turn"), [("+X", ALS), ("+Y", np.eye(3)), ("-X", ALS.T), ("-Y", ALS @ ALS)])
def test_eeglab_s_nosedir_and_landmarks(tmp_path, sample, nose, turn):
    raw, points, marks = sample
    raw.export(tmp_path / "a.set")
    located = {"chanlocs": records("labels,X,Y,Z", raw.ch_names, *(100 * turn @ points.T))}
    assert np.allclose(
        cleaned(edited(tmp_path / "a.set", **located, chaninfo={"nosedir": nose}), clean=False)[0].cap.positions,
        points,
        atol=1e-5,
    )
    others = records("labels,X,Y,Z", ["LPA", "Nz", "RPA"], *(100 * turn @ marks.T))
    cap = cleaned(edited(tmp_path / "a.set", chaninfo={"nosedir": nose, "nodatchans": others}), clean=False)[0].cap
    assert np.allclose(cap.landmarks, marks, atol=1e-5)


@pytest.mark.parametrize("boundary", ["boundary", -99.0])
@pytest.mark.parametrize("at", [800, 801])
def test_eeglab_s_boundary_lies_between_two_samples(tmp_path, boundary, at):
    """`at` is the first sample after it. The epochs that just end before it, and just begin after it, are whole."""
    simulated_rest(seconds=20).export(tmp_path / "a.set")
    samples = np.array([at - 81, at - 80, at + 31, at + 32]) + 1.0
    events = records("type,latency,duration", [*["x/a", "x/b"] * 2, boundary], [*samples, at + 0.5], [0] * 4 + [np.nan])
    assert cleaned(edited(tmp_path / "a.set", event=events), **KEYS | {"events": ["x"]})[0].kept == {"x": [1, 4]}


def test_erplab_s_bins_and_marked_rejections(tmp_path):
    labels = {"B1,3(3)": 1, "B2,3(4)": 2}
    events = np.column_stack([SFREQ * np.arange(1, 9), np.zeros(8, int), [1, 2] * 4])
    mne.Epochs(simulated_rest(seconds=20), events, labels, preload=True).export(tmp_path / "a.set")
    path = edited(tmp_path / "a.set", reject={"rejmanual": np.arange(8) == 2})
    assert cleaned(path, clean=False)[0].kept == {"B1": [1, 3, 4], "B3": [1, 2, 4, 5, 6, 7, 8], "B2": [1, 2, 3, 4]}
    assert cleaned(path, events={"code": 4, "bin": "B1"}, clean=False)[0].kept == {
        "code": [1, 2, 3, 4],
        "bin": [1, 3, 4],
    }
    with pytest.raises(InputError, match="no event '1'"):
        cleaned(path, events=[1])


@pytest.mark.parametrize("kind", ["raw", "trials", "average"])
def test_fieldtrip_keeps_its_times_and_microvolts(tmp_path, kind):
    data, times = simulated_rest(seconds=20).get_data()[:, :960], np.arange(960) / SFREQ
    structure = {"label": np.array(CHANNELS, object), "fsample": SFREQ}

    def cells(items):
        made = np.empty(len(items), object)
        made[:] = items
        return made

    if kind == "average":
        structure |= {"avg": 1e6 * data, "time": times - 0.2, "dof": np.full(data.shape, 30)}
    else:
        n = 1 if kind == "raw" else 4
        structure |= {"trial": cells(np.split(1e6 * data, n, 1)), "time": cells([times[: 960 // n] - 0.2] * n)}
    savemat(tmp_path / "a.mat", {"anything": structure})
    found = read_file(tmp_path / "a.mat").data
    found = found[0] if kind == "average" else found
    assert np.allclose(np.hstack(list(found.get_data())) if kind == "trials" else found.get_data(), data, atol=1e-12)
    assert found.times[0] == pytest.approx(0 if kind == "raw" else -0.2)


def write_persyst(folder, raw):
    (np.round(raw.get_data().T * 1e7).astype("<i2")).tofile(folder / "samples.dat")
    channels = "\n".join(f"{name}={number}" for number, name in enumerate(raw.ch_names, 1))
    (folder / "a.lay").write_text(
        f"[FileInfo]\nFile=samples.dat\nFileType=Interleaved\nSamplingRate={SFREQ}\nHeaderLength=0\nCalibration=0.1\n"
        f"WaveformCount=64\nDataType=0\n[ChannelMap]\n{channels}\n[Patient]\nFirst=A\nLast=B\nMI=\nSex=m\nHand=r\nID=1\n"
        "BirthDate=01/01/90\nTestDate=01/01/2020\nTestTime=10:00:00\n[Comments]\n"
    )
    return folder / "a.lay"


def written(kind, folder, raw):
    if kind == "split":
        raw.save(folder / "a_raw.fif", split_size=1_300_000)
        return folder / "a_raw.fif"
    if kind == "split epochs":
        mne.make_fixed_length_epochs(raw, 1, preload=True).save(folder / "a-epo.fif", split_size=1_600_000)
        return folder / "a-epo.fif"
    if kind == "shielded":
        with raw.info._unlock():
            raw.info["maxshield"] = True
        raw.save(folder / "a_raw.fif")
        return folder / "a_raw.fif"
    if kind == "persyst":
        return write_persyst(folder, raw)
    if kind == "bids":
        tsv(folder / "task-a_events.tsv", ("onset", "trial_type"), (1, "a"))
        return dataset(folder, raw)
    raw.export(folder / "a.vhdr")
    for file in list(folder.glob("a.vhdr" if kind == "renamed header" else "a.*")):
        file.rename(file.with_stem("b"))
    return folder / "b.vhdr"


OPENED = []
sys.addaudithook(lambda event, args: OPENED and event == "open" and OPENED.append(str(args[0])))


@pytest.mark.parametrize("kind", ["split", "split epochs", "shielded", "persyst", "bids", "renamed header", "renamed"])
def test_files_are_read_whole_and_every_one_that_is_opened_is_named(tmp_path, kind):
    raw = simulated_rest(seconds=20)
    path = written(kind, tmp_path, raw)
    OPENED[:] = ["listening"]
    try:
        found = read_file(path).data.get_data()
        opened = {name for name in OPENED if name.startswith(str(tmp_path))}
    finally:
        OPENED.clear()
    assert np.allclose(np.hstack(list(found)) if found.ndim == 3 else found, raw.get_data(), atol=1e-7)
    assert opened == set(map(str, files_read(path)))
    assert len(opened) > 1 or kind == "shielded"


def test_mff_and_curry(data):
    paused = data / "formats/mff/test_egi_multiepoch_paused.mff"
    assert "Amplitude" not in [check.name for check in cleaned(paused, clean=False)[0].checks]
    assert paused / "signal1.bin" in files_read(paused)
    assert [each.nave for each in read_file(data / "formats/mff/test_egi_evoked.mff").data] == [3, 3]
    assert read_file(data / "formats/curry/Ref_channel_omitted Curry7.dap").data.n_times == 5000
