"""What public recordings are known to show."""

import mne
import numpy as np
import pytest
from scipy.signal import welch
from support import place

import eegloc
from eegloc.analysis.signals import write_signals
from eegloc.base.tables import read_results
from eegloc.config.priors import make_prior
from eegloc.recordings.opening import open_dataset
from eegloc.recordings.settings import RecordingSettings


def top(result, condition):
    return next(row for row in result.tables.sources if row["condition"] == condition)


@pytest.mark.parametrize("subject", ["S001", "S002", "S003", "S004", "S038", "S040"])
def test_closing_the_eyes_raises_occipital_alpha(data, subject):
    files = {
        name: data / "eegbci" / subject / f"{subject}R0{run}.edf" for run, name in enumerate(["open", "closed"], 1)
    }
    found = top(eegloc.localize(files, bands={"alpha": [8, 13]}, contrasts={"berger": ["closed", "open"]}), "berger")
    assert found["y"] < -50
    assert found["above_noise"]
    assert 4 < 10 ** found["strength"] < 100


def test_a_fist_lowers_the_rhythm_of_the_opposite_hand_area(data):
    result = eegloc.localize(
        [data / "eegbci" / "S001" / f"S001R{run:02d}.edf" for run in (3, 7, 11)],
        events={"rest": "T0", "left": "T1", "right": "T2"},
        epoch=[-0.5, 4],
        window=[0.5, 3.5],
        bands={"motor": [8, 30]},
        contrasts={"left_fist": ["rest", "left"], "right_fist": ["rest", "right"]},
    )
    assert np.linalg.norm(place(top(result, "left_fist")) - [50, -17, 55]) < 30
    assert np.linalg.norm(place(top(result, "right_fist")) - [-46, -10, 50]) < 30


@pytest.mark.parametrize("prior", ["eloreta", "patches", "dipoles"])
def test_the_n170_is_right_posterior(data, prior):
    found = eegloc.prepare(data / "n170" / "binary-avfaces.vhdr", window=[0.15, 0.18]).localize(prior).tables.sources[0]
    assert np.linalg.norm(place(found) - [34, -77, 18]) < 30 and found["above_noise"]


def test_a_p300_gets_an_answer_in_every_window_and_no_narrow_radius(data):
    windows = {str(start): [start, start + 0.2] for start in (0.28, 0.3, 0.32)}
    result = eegloc.localize(data / "eeglab" / "eeglab_data.set", "patches", events=["square"], window=windows)
    firsts = [row for row in result.tables.sources if row["rank"] == 1]
    assert len(firsts) == 3 and all(row["above_noise"] and row["radius90_mm"] > 25 for row in firsts)


@pytest.fixture(scope="module")
def median_nerve(data):
    """Each source of both priors in three windows, and how far it is from the hand area."""
    windows = {"early": [0.022, 0.032], "middle": [0.024, 0.034], "late": [0.026, 0.036]}
    prepared = eegloc.prepare(data / "median_nerve" / "nerve-ave.fif", baseline=[-0.05, -0.005], window=windows)
    rows = [row for prior in ("patches", "dipoles") for row in prepared.localize(prior).tables.sources]
    return [(row, np.linalg.norm(place(row) - [-40, -25, 55])) for row in rows]


def test_the_median_nerve_s_first_source_is_in_the_hand_area(median_nerve):
    assert [away < min(20, row["radius90_mm"]) for row, away in median_nerve if row["rank"] == 1] == [True] * 6


def test_the_median_nerve_has_no_likely_source_elsewhere(median_nerve):
    assert all(away < 40 for row, away in median_nerve if row["above_noise"])


def signals_of(folder, path, **keys):
    keys |= {"region_signals": True}
    prepared, dataset = eegloc.prepare(path, **keys), open_dataset(RecordingSettings(path=path, **keys))
    write_signals(folder, prepared.analysis, make_prior("eloreta"), dataset)
    return prepared


def test_the_occipital_signal_is_signed_so_that_it_peaks_at_alpha(tmp_path, data):
    prepared = signals_of(tmp_path / "signals", data / "eegbci" / "S004" / "S004R02.edf")
    raw = mne.io.read_raw_fif(tmp_path / "signals" / "all-raw.fif")
    frequencies, power = welch(raw.get_data("lateraloccipital-lh")[0], raw.info["sfreq"], nperseg=320)
    assert 8 <= frequencies[frequencies > 4][power[frequencies > 4].argmax()] <= 13
    assert (len(raw.ch_names), raw.n_times) == (68, 9760)
    dropped = sum(change.step == "trials" for change in prepared.analysis.changes)
    assert list(raw.annotations.description) == ["BAD_segment"] * dropped != []
    rows = read_results(tmp_path / "signals" / "leakage.tsv")
    leakage = {row["region"]: abs(float(row["leakage"])) for row in rows if row["source_region"] == "cuneus-lh"}
    assert leakage["cuneus-lh"] == 1
    assert leakage["pericalcarine-lh"] > 3 * leakage["rostralmiddlefrontal-rh"]


def test_single_trial_signals_average_to_the_map(tmp_path, data):
    keys = {"events": ["square"], "epoch": [-0.2, 0.5]}
    prepared = signals_of(tmp_path / "signals", data / "eeglab" / "eeglab_data.set", **keys)
    signal = mne.read_epochs(tmp_path / "signals" / "square-epo.fif").crop(0).get_data("cuneus-rh").mean(axis=0)[0]
    space = prepared.analysis.lead_field.space
    inside = space.region == space.region_names.index("cuneus-rh")
    normal = prepared.localize().map().estimate.currents(len(space))[inside, 0]
    label = mne.Label(space.vertex[inside], hemi="rh")
    flips = mne.label_sign_flip(label, prepared.forward["src"])
    expected = np.average(flips[:, None] * normal, 0, space.areas[inside])
    assert np.abs(np.abs(signal) - np.abs(expected)).max() < 1e-3 * np.abs(expected).max()
