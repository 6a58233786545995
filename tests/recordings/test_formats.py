import shutil

import mne
import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS, cleaned, place

import eegloc
from eegloc.base.errors import InputError
from eegloc.config.project import load_project
from eegloc.recordings.readers import read_file


@pytest.fixture(scope="module")
def raw():
    """The sample with its events as annotations, cut to whole seconds at a whole rate as EDF wants."""
    raw = mne.io.read_raw_fif(SAMPLE, preload=True)
    raw.set_annotations(mne.annotations_from_events(mne.find_events(raw), raw.info["sfreq"]))
    raw.pick("eeg").resample(150).crop(0, 23, include_tmax=False)
    raw.annotations.onset = (np.round(raw.annotations.onset * 150) + 0.1) / 150  # exporters round differently
    return raw


def top_sources(source, **keys):
    rows = eegloc.localize(source, "eloreta", **SAMPLE_KEYS | keys).tables.sources
    return np.array([place(row) for row in rows if row["rank"] == 1])


@pytest.fixture(scope="module")
def expected(raw):
    return top_sources(raw)


@pytest.mark.parametrize("change", ["reference", "average", "order", "edf", "vhdr", "set", "runs"])
def test_the_same_data_gives_the_same_sources(tmp_path, raw, expected, change):
    montage = tmp_path / "cap-dig.fif"
    raw.get_montage().save(montage)
    other = {
        "reference": lambda: raw.copy().set_eeg_reference(["EEG 030"]),
        "average": lambda: raw.copy().set_eeg_reference("average"),
        "order": lambda: raw.copy().reorder_channels(raw.ch_names[::-1]),
        "runs": lambda: [raw],
    }.get(change)
    if other is None:
        raw.export(tmp_path / f"data.{change}")
    found = top_sources(other()) if other else top_sources(tmp_path / f"data.{change}", electrodes=str(montage))
    assert np.linalg.norm(found - expected, axis=1).max() < 4.5


def test_raw_data_is_filtered_and_averaged_as_by_mne(raw):
    recording = cleaned(raw, clean=False, notch=50, **SAMPLE_KEYS)[0]
    filtered = raw.copy().apply_function(lambda x: x - x.mean()).filter(0.1, 40).notch_filter(50).set_eeg_reference()
    events, codes = mne.events_from_annotations(filtered)
    evoked = mne.Epochs(filtered, events, codes["3"], -0.2, 0.4).average()
    assert np.abs(recording.averages["visual_left"].data - evoked.data).max() < 1e-10
    assert recording.averages["visual_left"].n_trials == evoked.nave


@pytest.mark.parametrize("name", ["a-epo.fif", "a.set"])
def test_epochs_files(tmp_path, raw, name):
    epochs = mne.Epochs(raw, tmin=-0.2, tmax=0.4, preload=True)
    (epochs.save if name.endswith("fif") else epochs.export)(tmp_path / name)
    recording = cleaned(tmp_path / name, clean=False, events={"visual": [3, 4]}, epoch=[-0.2, 0.3], window=[0.1, 0.2])[
        0
    ]
    evoked = epochs[["3", "4"]].crop(None, 0.3).set_eeg_reference().average()
    assert np.abs(recording.averages["visual"].data - evoked.data).max() < 1e-10


def test_events_from_a_table_with_a_shift(tmp_path, raw):
    marks = [(onset - 0.04, label) for onset, label in zip(raw.annotations.onset, raw.annotations.description)]
    lines = [f"{onset:.4f};{label}".replace(".", ",") for onset, label in marks if onset > 0]
    (tmp_path / "events.csv").write_text("\n".join(["Session 1", "Onset (s);Label", *lines]))
    bare = raw.copy().set_annotations(None)
    found = cleaned(bare, events_file=tmp_path / "events.csv", event_shift=0.04, **SAMPLE_KEYS)[0]
    assert np.array_equal(found.averages["auditory"].data, cleaned(raw, **SAMPLE_KEYS)[0].averages["auditory"].data)
    (tmp_path / "events.csv").write_text("onset,label\n1500,1")
    with pytest.raises(InputError, match="line 2.*in seconds"):
        cleaned(bare, events_file=tmp_path / "events.csv")


def test_runs_crop_segments_and_single_trials(raw):
    assert cleaned([raw, raw.copy().crop(0, 11)], clean=False, **SAMPLE_KEYS)[0].averages["visual_left"].n_trials == 10
    assert cleaned(raw, clean=False, crop=[2, 14], segment=3)[0].kept == {"all": [1, 2, 3, 4]}
    cropped = cleaned(raw, clean=False, crop=[0, 12], events={"left": 3}, window=[-0.3, 1.2])[0]
    assert (cropped.times[0], cropped.times[-1], cropped.checks[1].verdict) == (-0.5, 1.2, "good")
    each = cleaned(raw, clean=False, trials="each", events={"left": 3})[0].averages
    whole = cleaned(raw, clean=False, events={"left": 3})[0].averages["left"]
    assert list(each) == [f"left/{n}" for n in range(1, whole.n_trials + 1)]
    assert np.allclose(np.mean([trial.data for trial in each.values()], axis=0), whole.data, atol=1e-12)


@pytest.mark.parametrize("name", ["a_raw.fif", "a.edf", "a.vhdr"])
@pytest.mark.parametrize("share", [0.001, 0.5])
def test_a_truncated_file_is_refused(tmp_path, raw, name, share):
    (raw.save if name.endswith("fif") else raw.export)(tmp_path / name)
    largest = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: 240 * round(largest.stat().st_size * share / 240)])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        read_file(tmp_path / name)


@pytest.mark.parametrize(("file", "needed"), [("eeglab/eeglab_data.set", "fdt"), ("n170/binary-avfaces.vhdr", "")])
def test_a_missing_companion_is_named(tmp_path, data, file, needed):
    with pytest.raises(InputError, match=f"missing.*{needed}"):
        read_file(tmp_path / shutil.copy(data / file, tmp_path))


@pytest.mark.parametrize(
    ("file", "keys", "channels", "conditions"),
    [
        ("eeglab/eeglab_data.set", {}, 30, ["rt", "square"]),
        ("formats/ant_cnt/test_CA_208.cnt", {}, 63, ["all"]),
        ("formats/bdf/mne_test.bdf", {}, 66, ["all"]),
        ("formats/bdf/eeglab_test.bdf", {"electrodes": "biosemi128", "bands": {"a": [8, 12]}}, 16, ["all"]),
        ("formats/brainvision/asalab_export_bv.vhdr", {"events": {"a": "S10", "b": 11}}, 32, ["a", "b"]),
        ("formats/edf/MB0400FU.EDF", {}, 21, ["all"]),
        ("formats/egi/egi_dig_test.raw", {"electrodes": "GSN-HydroCel-257", "events": ["DIN1"]}, 256, ["DIN1"]),
    ],
)
def test_vendors_files(data, file, keys, channels, conditions):
    recording = cleaned(data / file, **keys)[0]
    assert (len(recording.cap.names), list(recording.kept)) == (channels, conditions)


def test_neuroscan_without_a_sample_width(data):
    signal = read_file(data / "formats/neuroscan_cnt/scan41_short.cnt").data.get_data("eeg")
    assert 1e-6 < np.median(signal.std(axis=1)) < 1e-4
    with pytest.raises(InputError, match="`electrodes:`"):
        cleaned(data / "formats/neuroscan_cnt/scan41_short.cnt")


def test_a_brainvision_average_keeps_its_time_zero_and_trial_count(data):
    recording = cleaned(data / "n170/binary-avfaces.vhdr")[0]
    assert (recording.times[0], recording.averages["average"].n_trials) == (pytest.approx(-0.2), 40)


def test_bids_gives_bad_channels_electrodes_and_events(data):
    project = load_project({"bids": {"root": data / "tiny_bids", "task": "rest"}})
    recording = cleaned(project.recordings["sub-01_ses-eeg"].path, events=["show_stimulus"], epoch=[-0.1, 0.3])[0]
    assert recording.cap.digitised
    assert "PO10" in set(recording.cap.names) - set(recording.cap.good_names)
    assert recording.kept == {"show_stimulus": [1]}


def test_meg_is_left_out_and_said_to_be(raw):
    meg = mne.io.RawArray(np.zeros((2, raw.n_times)), mne.create_info(2, raw.info["sfreq"], "mag"))
    changes = cleaned(raw.copy().add_channels([meg], force_update_info=True))[0].changes
    assert (changes[0].item, changes[0].action) == ("2 MEG channels", "left out")


def test_an_average_s_own_comment_names_it_whatever_its_file_is_called(tmp_path, raw):
    average = mne.Epochs(raw, mne.make_fixed_length_events(raw, start=1)).average()
    average.comment = "faces-ave"
    average.save(tmp_path / "faces-ave.fif")
    assert list(cleaned(tmp_path / "faces-ave.fif")[0].averages) == ["faces-ave"]
