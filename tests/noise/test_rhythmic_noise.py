"""Band power: what it must not depend on, and data rebuilt from components."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oscillations import as_raw, fields_of
from support import SAMPLE, cleaned, resting

import eegloc
from eegloc.analysis.peaks import peaks_of
from eegloc.recordings.rhythms import band_weights

ALPHA = {"alpha": [8, 13]}


@pytest.mark.parametrize(
    "more",
    [
        {"bands": {"broad": [1, 40], **ALPHA}},
        {"bands": {**ALPHA, "gamma": [30, 45]}, "region_signals": True},
        {"window": {"other": [-0.2, 0.2], "late": [0, 0.5]}},
    ],
)
def test_a_band_does_not_depend_on_what_else_is_listed(small_forward, more):
    keys = {"head": small_forward, "events": [1, 2], "epoch": [-0.2, 0.5], "window": {"late": [0, 0.5]}, "bands": ALPHA}
    alone, beside = (eegloc.localize(SAMPLE, **each).map("1", "late", "alpha").values for each in (keys, keys | more))
    assert np.allclose(alone, beside, rtol=1e-5)


@given(st.integers(200, 2000), st.floats(1, 20), st.floats(1, 20), st.floats(1, 20))
def test_neighbouring_bands_add_up_and_keep_their_width(n_samples, low, first, second):
    middle, high = low + first, low + first + second
    lower, upper, both = (band_weights(n_samples, 160, "", b) for b in ((low, middle), (middle, high), (low, high)))
    assert np.allclose(lower + upper, both)
    assert both.sum() * 160 / n_samples == pytest.approx(high - low)


def test_noisy_electrodes_add_no_power_to_the_map(small_forward):
    random, fields = np.random.default_rng(0), fields_of(small_forward)
    brain = fields @ random.standard_normal((fields.shape[1], 7680))
    brain *= 5e-6 / brain.std()
    prior = {"kind": "eloreta", "regularization": {"snr": 1}}
    noise = 5e-6 * random.standard_normal(brain.shape)
    noisy, alone = (
        eegloc.localize(as_raw(values, small_forward), prior, head=small_forward, clean=False).map()
        for values in (brain + noise, noise)
    )
    assert alone.values.mean() < 0.01 * noisy.values.mean()


@pytest.mark.parametrize("run", [1, 2])
@pytest.mark.parametrize("subject", ["S038", "S040"])
def test_resting_power_does_not_peak_at_the_base_of_the_brain(data, subject, run):
    assert eegloc.localize(data / "eegbci" / subject / f"{subject}R0{run}.edf").tables.sources[0]["z"] > 0


@pytest.mark.parametrize("n_components", [1, 3, 5, 12])
@pytest.mark.parametrize("keys", [{"bands": {"theta": [3, 8]}}, {"window": [0.1, 0.3]}], ids=["band", "average"])
def test_data_rebuilt_from_components_gives_their_source(small_forward, n_components, keys):
    random, fields = np.random.default_rng(n_components), fields_of(small_forward)
    sources = random.choice(np.flatnonzero(fields.std(axis=0) > np.median(fields.std(axis=0))), n_components)
    maps = fields[:, sources] / fields[:, sources].std(axis=0)
    maps *= 1 + 0.1 * random.standard_normal(maps.shape)
    onsets, courses = np.arange(1, 38, 1.5), 0.2 * random.standard_normal((n_components, 5120))
    lags = np.arange(5120)[:, None] / 128 - onsets - 0.2
    courses[0] += 3 * (np.exp(-0.5 * (lags / 0.08) ** 2) * np.cos(2 * np.pi * 5 * lags)).sum(axis=1)
    raw = as_raw(1e-5 * maps @ courses, small_forward).set_annotations(mne.Annotations(onsets, 0, "spike"))
    result = eegloc.localize(raw, "sloreta", head=small_forward, **keys)
    recording, found = result.analysis.recording, peaks_of(result.map())[0]
    assert len(recording.components) == n_components
    assert len(recording.basis) >= len(fields) - 3  # a channel on a map's zero line may look flat
    assert found.above_noise
    assert np.linalg.norm(found.position - result.analysis.lead_field.space.positions[sources[0]]) < 0.02


@pytest.mark.parametrize("stored", ["a_raw.fif", "a.edf"])
def test_a_few_components_are_recognised_however_they_were_stored(tmp_path, data, stored):
    raw = resting(data).filter(1, 40).set_eeg_reference()
    axes = np.linalg.svd(raw.get_data(), full_matrices=False)[0][:, :4]
    assert cleaned(raw)[0].components is None
    raw.apply_function(lambda values: axes @ axes.T @ values, channel_wise=False)
    (raw.save if stored.endswith("fif") else raw.export)(tmp_path / stored)
    assert len(cleaned(tmp_path / stored)[0].components) == 4


def test_data_that_ica_only_cleaned_keeps_its_own_noise(data):
    recording = cleaned(data / "n400" / "p01-ave.fif")[0]
    assert recording.components is None and 20 < len(recording.basis) < 40
