import mne
import numpy as np
import pytest
from support import cleaned, resting

from eegloc.base.errors import InputError
from eegloc.noise import temporal
from eegloc.noise.estimation import estimate_noise

KEYS = {"epoch": [-0.2, 0.3], "window": [0.1, 0.3]}


def with_events(raw, counts, seed=0):
    onsets = np.random.default_rng(seed).permutation(np.arange(1, 59, 0.55))[: sum(counts.values())]
    return raw.set_annotations(mne.Annotations(onsets, 0, [name for name, n in counts.items() for _ in range(n)]))


def whitened_variances(recording, noise):
    (window, span), data = *recording.windows.items(), {n: a.data for n, a in recording.averages.items()}
    data |= {name: each.of(data) for name, each in recording.contrasts.items()}
    return {
        name: ((noise.whitener @ values[:, slice(*span)]) ** 2).mean() / noise.levels[name, window, None].variance
        for name, values in data.items()
    }


def test_averages_and_contrasts_of_real_noise_whiten_to_one(data):
    events = {"few": "a", "many": "b", "both": ["a", "b"]}
    contrasts = {"apart": ["few", "many"], "overlapping": ["both", "many"]}
    found = []
    for subject in ("S001", "S002", "S003", "S038", "S040"):
        raw = with_events(resting(data, subject), {"a": 12, "b": 60})
        recording, trials = cleaned(raw, events=events, contrasts=contrasts, **KEYS)
        found.append(list(whitened_variances(recording, estimate_noise(recording, trials)).values()))
    assert np.allclose(np.median(found, axis=0), 1, atol=0.2)


def test_an_average_alone_is_whitened_as_in_its_window_not_its_baseline(data):
    found = []
    for seed, subject in enumerate(["S001", "S002", "S003", "S004", "S038", "S040"] * 2):
        raw = with_events(resting(data, subject, 1 + seed // 6), {"a": 40}, seed).filter(0.1, 40)
        recording, trials = cleaned(mne.Epochs(raw, tmin=-0.2, tmax=0.3).average(), **KEYS)
        found += whitened_variances(recording, estimate_noise(recording, trials)).values()
    assert 0.7 < np.median(found) < 1.5


def test_a_single_event_takes_its_noise_from_the_rest_of_the_recording(data):
    found = []
    for seed in range(6):
        recording, trials = cleaned(with_events(resting(data), {"a": 1}, seed), **KEYS)
        found += whitened_variances(recording, estimate_noise(recording, trials)).values()
    assert 0.7 < np.median(found) < 1.3


def test_a_noise_recording_replaces_the_trials(tmp_path, data):
    resting(data).apply_function(lambda x: 2 * x).save(tmp_path / "noise_raw.fif")
    raw = with_events(resting(data), {"a": 80})
    own, given = (estimate_noise(*cleaned(raw, **KEYS, **keys)) for keys in ({}, {"noise": tmp_path / "noise_raw.fif"}))
    assert np.diag(given.whitener @ own.covariance @ given.whitener.T).mean() == pytest.approx(1 / 4, rel=0.2)


def test_a_noisier_condition_gets_its_own_level():
    random = np.random.default_rng(0)
    info = mne.create_info(mne.channels.make_standard_montage("fsaverage_1020").ch_names, 100, "eeg")
    signal = 1e-5 * random.standard_normal((80, info["nchan"], 51)) * np.repeat([1, 2], 40)[:, None, None]
    events = np.column_stack([np.arange(80), np.zeros(80, int), np.repeat([1, 2], 40)])
    recording, trials = cleaned(mne.EpochsArray(signal, info, events, -0.2), **KEYS)
    assert np.allclose(list(whitened_variances(recording, estimate_noise(recording, trials)).values()), 1, atol=0.15)


def test_an_average_with_no_baseline_needs_a_covariance():
    info = mne.create_info(mne.channels.make_standard_montage("fsaverage_1020").ch_names, 100, "eeg")
    evoked = mne.EvokedArray(1e-6 * np.random.default_rng(0).standard_normal((info["nchan"], 30)), info)
    with pytest.raises(InputError, match="Give a -cov.fif"):
        estimate_noise(*cleaned(evoked))
    with pytest.raises(InputError, match="the covariance lacks"):
        estimate_noise(*cleaned(evoked), mne.make_ad_hoc_cov(mne.pick_info(info, range(10))))


def test_the_window_s_covariance_follows_from_the_variogram():
    covariance = 0.9 ** np.abs(np.arange(40)[:, None] - np.arange(40))
    subtract = np.eye(40)[20:35] - (np.arange(40) < 10) / 10
    assert np.allclose(
        temporal.window_covariance(1 - covariance[0], (20, 35), (0, 10)), subtract @ covariance @ subtract.T
    )


def test_a_noise_recording_s_bad_channels_and_lost_rank_count_for_the_data(tmp_path, data):
    raw = resting(data, "S038").rename_channels(lambda name: name.strip("."))
    noise = raw.set_montage("fsaverage_1005", match_case=False).copy()
    noise.info["bads"] = ["C3", "Pz", "F4"]
    noise.interpolate_bads(origin=(0, 0, 0.04)).info["bads"] = ["O1"]
    noise.save(tmp_path / "noise_raw.fif")
    recording, trials = cleaned(with_events(raw, {"a": 40}), noise=tmp_path / "noise_raw.fif", clean=False, **KEYS)
    assert "O1" not in recording.cap.good_names
    assert len(recording.basis) < 62
    assert whitened_variances(recording, estimate_noise(recording, trials))["a"] < 3
