from itertools import groupby

import mne
import numpy as np
import pytest
from support import cleaned, place, resting
from synthetic_eeg import RADIUS, bumps, cortex, electrodes, eye_field, fields, placed_info, plus, simulated_rest

import eegloc
from eegloc.base.arrays import unit
from eegloc.recordings.dataset import Block
from eegloc.recordings.eye_sources import sphere_fields
from eegloc.recordings.rise import log_odds_of_saccades
from eegloc.recordings.survey import take_survey

ONSETS = np.arange(2, 58, 1.4)
KEYS = {"events": ["x"], "epoch": [-0.2, 0.6]}
BLINK = eye_field(np.array([0, 0.6, 0.8]))


def stimulated(raw, onsets=ONSETS):
    return raw.set_annotations(mne.Annotations(onsets, 0, "x"))


def gaze(raw, seed):
    """Away after four stimuli in five, and back before the next."""
    random = np.random.default_rng(seed)
    starts = (ONSETS + random.normal(0.22, 0.03, len(ONSETS)))[random.random(len(ONSETS)) < 0.8]
    edges = [np.tanh((raw.times[:, None] - at) / 0.012) for at in (starts, starts + 0.65)]
    return ((edges[0] - edges[1]) / 2).sum(axis=1)


def left_over(dirty, clean, **keys):
    """The share of the artefact in the average that cleaning leaves."""
    keys = KEYS | keys
    truth, untreated = (cleaned(raw, clean=False, **keys)[0].averages["x"].data for raw in (clean, dirty))
    recording = cleaned(dirty, clean={"trials": False}, **keys)[0]
    error = recording.basis @ (recording.averages["x"].data - truth)
    return np.linalg.norm(error) / np.linalg.norm(untreated - truth)


@pytest.mark.parametrize("direction", [[1, 0, 0], [0, 0, 1], [0.7, 0, 0.7]])
def test_saccades_after_most_stimuli_are_subtracted(direction):
    raw = stimulated(simulated_rest())
    assert left_over(plus(raw, 70e-6 * eye_field(np.array(direction)), gaze(raw, 0)), raw) < 0.1


@pytest.mark.parametrize("subject", ["S001", "S040"])
def test_sideways_saccades_are_found_beneath_strong_alpha_and_noise(data, subject):
    """These recordings have eye movements of their own, so the planted ones are followed through the filter."""
    raw, field = stimulated(resting(data, subject, 2)), eye_field(np.array([1, 0, 0]))
    recording = cleaned(plus(raw, 70e-6 * field, gaze(raw, 0)), **KEYS)[0]
    assert np.linalg.norm(recording.readout.matrix @ field[recording.cap.good]) < 0.2 * np.linalg.norm(field)


@pytest.mark.parametrize("subject", ["S002", "S038"])
def test_vertical_saccades_that_follow_stimuli_are_found_beside_blinks(data, subject):
    raw, field = stimulated(resting(data, subject, 2)), eye_field(np.array([0, 0, 1]))
    recording = cleaned(plus(raw, 70e-6 * field, gaze(raw, 0)), **KEYS)[0]
    assert {"blinks", "vertical saccades"} <= recording.readout.removed.keys()
    assert np.linalg.norm(recording.basis @ field[recording.cap.good]) < 0.2 * np.linalg.norm(field)


def test_the_fit_is_blind_to_most_of_what_a_noisy_map_leaves_of_saccades(data):
    raw, field = stimulated(resting(data, "S038", 1)), eye_field(np.array([0, 0, 1]))
    recording = cleaned(plus(raw, 70e-6 * field, gaze(raw, 0)), **KEYS)[0]
    learned, field = unit(recording.readout.removed["vertical saccades"]), field[recording.cap.good]
    left = field - field.mean() - learned * (learned @ field)
    assert np.linalg.norm(recording.basis @ field) ** 2 < 2 / 3 * np.linalg.norm(left) ** 2
    assert len(recording.basis) + len(recording.readout.nuisance_maps) == len(field) - 1


def strongest_dipole(recording, trials):
    """In the mean from 0.3 to 0.5 s, in SDs of the trials' noise, as the fit sees both."""
    data = recording.basis @ trials.by_condition["x"][..., (recording.times >= 0.3) & (recording.times <= 0.5)]
    noise = np.hstack(list(data - data.mean(axis=0)))
    whitener = np.linalg.inv(np.linalg.cholesky(np.cov(noise)))
    filters = unit((whitener @ recording.basis @ cortex()[1][recording.cap.good]).T) @ whitener
    return np.abs(filters @ data.mean(axis=(0, 2))).max() / (filters @ noise).std() * np.sqrt(len(data))


@pytest.mark.parametrize("direction", [[1, 0, 0], [0, 0, 1], [-0.7, 0, 0.7]])
@pytest.mark.parametrize("kind", ["raw", "epochs"])
def test_saccades_too_small_to_see_in_single_trials_are_found_in_their_mean(direction, kind):
    raw, field = stimulated(simulated_rest()), 20e-6 * eye_field(np.array(direction))
    source = plus(raw, field, gaze(raw, 0))
    if kind == "epochs":
        source = mne.Epochs(source, tmin=-0.2, tmax=0.6, baseline=None, preload=True)
    before, after = (strongest_dipole(*cleaned(source, clean={"blinks": on}, **KEYS)) for on in (False, True))
    assert before > 4 and after < 3.5


@pytest.mark.parametrize(
    ("position", "orientation"),
    [([20, 55, 0], [0, 1, 1]), ([0, 55, 25], [0, 1, 0.5]), ([0, 45, 10], [1, 0, 0]), ([-22, 60, 10], [-0.3, 1, 0])],
)
@pytest.mark.parametrize("stays_for", [0.65, 1.6])
def test_a_large_frontal_response_that_stays_is_no_saccade(position, orientation, stays_for):
    onsets, field = np.arange(2, 57, 2.3), 50e-6 * fields([np.divide(position, 1000)], [orientation])[:, 0]
    raw = stimulated(simulated_rest(), onsets)
    edges = [np.tanh((raw.times[:, None] - onsets - delay) / 0.03) for delay in (0.2, 0.2 + stays_for)]
    assert not cleaned(plus(raw, field, (edges[0] - edges[1]).sum(axis=1) / 2), **KEYS)[0].readout.removed


@pytest.mark.parametrize(("size", "spread"), [(10e-6, 0), (30e-6, 0), (30e-6, 0.5), (60e-6, 0.5)])
@pytest.mark.parametrize("place", ["floor", "pole", "orbits"])
def test_a_response_is_told_from_saccades_by_its_rise_even_where_it_has_their_map(size, spread, place):
    dipoles = {"floor": ([[0, 0.05, -0.02]], [[0, 1, 1]]), "pole": ([[-0.022, 0.064, 0.005]], [[-0.3, 1, 0]])}
    field = eye_field(np.array([1, 0, 0])) if place == "orbits" else fields(*dipoles[place])[:, 0]
    raw, sizes = stimulated(simulated_rest(1)), np.random.default_rng(0).normal(1, spread, len(ONSETS))
    edges = [np.tanh((raw.times[:, None] - ONSETS - delay) / 0.035) for delay in (0.2, 0.85)]
    recording = cleaned(plus(raw, size * field, (edges[0] - edges[1]) @ sizes / 2), **KEYS)[0]
    assert not recording.readout.removed


@pytest.mark.parametrize(
    ("position", "orientation"), [([-55, -20, 10], [0, 0, 1]), ([0, -10, 45], [1, 0, 0]), ([-30, 25, 50], [0, 1, 0])]
)
def test_an_abrupt_response_is_kept_where_its_map_is_unlike_the_eyes(position, orientation):
    raw, field = stimulated(simulated_rest()), 25e-6 * fields([np.divide(position, 1000)], [orientation])[:, 0]
    course = ((raw.times[:, None] > ONSETS + 0.2) & (raw.times[:, None] < ONSETS + 0.8)).sum(axis=1)
    assert not cleaned(plus(raw, field, course), **KEYS)[0].readout.removed


@pytest.mark.parametrize("low_pass", [None, 20])
def test_single_trials_tell_saccades_from_a_response_with_the_same_mean(low_pass):
    raw = stimulated(simulated_rest())
    latencies = np.random.default_rng(0).normal(0.25, 0.035, len(ONSETS))

    def log_odds(courses):
        planted = plus(raw, 25e-6 * np.eye(64)[0], courses.sum(axis=1)).filter(None, low_pass)
        survey = take_survey([Block(planted.get_data([0]) - planted.get_data([1]), [])], 160)
        return log_odds_of_saccades(survey, survey.slow[0] / 25e-6, [(0, round(160 * at)) for at in ONSETS + 0.25])

    def held(starts):
        return (np.tanh((raw.times[:, None] - starts) / 0.01) - np.tanh((raw.times[:, None] - starts - 0.7) / 0.01)) / 2

    assert log_odds(held(ONSETS + latencies)) > 3
    assert log_odds(np.mean([held(ONSETS + latency) for latency in latencies], axis=0)) < -3


def test_between_a_saccade_s_rise_and_a_response_s_the_report_says_that_it_can_t_tell():
    raw, outcomes = stimulated(simulated_rest(2)), []
    starts = ONSETS + np.random.default_rng(0).normal(0.22, 0.02, len(ONSETS))
    for rise in 0.01, 0.016, 0.02, 0.024, 0.028, 0.05:
        edges = [np.tanh((raw.times[:, None] - at) / rise) for at in (starts, starts + 0.65)]
        dirty = plus(raw, 15e-6 * eye_field(np.array([1, 0, 0])), (edges[0] - edges[1]).sum(axis=1) / 2)
        recording = cleaned(dirty, **KEYS)[0]
        doubts = [check.detail for check in recording.checks if check.name == "Eyes or brain"]
        assert all(("It was removed" in doubt) == bool(recording.readout.removed) for doubt in doubts)
        outcomes.append("doubt" if doubts else "removed" if recording.readout.removed else "kept")
    assert [outcome for outcome, _ in groupby(outcomes)] == ["removed", "doubt", "kept"]


def test_an_abrupt_step_in_every_trial_is_a_saccade_even_if_its_map_is_a_little_off():
    raw, field = stimulated(simulated_rest()), np.exp(-np.linalg.norm(electrodes() - [0, RADIUS, 0], axis=1) / 0.05)
    course = ((raw.times[:, None] > ONSETS + 0.2) & (raw.times[:, None] < ONSETS + 0.8)).sum(axis=1)
    assert strongest_dipole(*cleaned(plus(raw, 60e-6 * field, course), **KEYS)) < 3.5


@pytest.mark.parametrize("subject", ["S002", "S003"])
def test_strong_alpha_does_not_hide_how_abrupt_a_saccade_is(data, subject):
    raw = stimulated(resting(data, subject, 2))
    field = np.exp(-0.5 * (np.linalg.norm(electrodes() - [0, RADIUS, -0.02], axis=1) / 0.045) ** 2)
    starts = ONSETS + np.random.default_rng(0).normal(0.2, 0.02, len(ONSETS))
    edges = [np.tanh((raw.times[:, None] - at) / 0.012) for at in (starts, starts + 0.6)]
    dirty = plus(raw, 60e-6 * field / field.max(), (edges[0] - edges[1]).sum(axis=1) / 2)
    recording = cleaned(dirty, clean={"channels": False}, **KEYS)[0]
    assert np.linalg.norm(recording.basis @ field) < 0.3 * np.linalg.norm(field - field.mean())


@pytest.mark.parametrize("run", [3, 7, 11])
def test_a_few_trials_of_a_real_task_do_not_make_its_eye_movements_a_response(data, run):
    """The subject looks at a target on either side, seven or eight times each."""
    recording = cleaned(data / f"eegbci/S001/S001R{run:02d}.edf", events=["T0", "T1", "T2"], epoch=[-0.2, 0.8])[0]
    assert {"blinks", "sideways saccades"} <= set(recording.readout.removed)


def test_blinks_are_subtracted_beside_a_frontal_response_that_stays():
    onsets, field = np.arange(2, 57, 2.3), 80e-6 * fields([[0, 0.068, 0.005]], [[0, 1, 0]])[:, 0]
    raw = stimulated(simulated_rest(), onsets)
    edges = [np.tanh((raw.times[:, None] - onsets - delay) / 0.03) for delay in (0.2, 0.85)]
    peaks = onsets[::2] + np.random.default_rng(0).uniform(1.3, 1.9, 12)
    blinks = np.exp(-0.5 * ((raw.times[:, None] - peaks) / 0.07) ** 2).sum(axis=1)
    raw = plus(plus(raw, field, (edges[0] - edges[1]).sum(axis=1) / 2), 1.5 * field, blinks)
    assert "blinks" in cleaned(raw, **KEYS)[0].readout.removed


def test_the_fields_that_compete_are_those_of_a_uniform_sphere():
    positions = np.array([[0.03, 0.05, -0.03], [0, -0.02, 0.06]]).repeat(3, axis=0)
    dipoles = mne.Dipole(np.arange(6), positions, np.ones(6), np.tile(np.eye(3), (2, 1)), np.ones(6))
    sphere = mne.make_sphere_model((0, 0, 0), RADIUS, sigmas=(0.33, 0.331, 0.329, 0.33))
    expected = mne.make_forward_dipole(dipoles, sphere, placed_info())[0]["sol"]["data"]
    found = np.hstack(list(sphere_fields(electrodes() / RADIUS, positions[::3] / RADIUS)))
    assert np.allclose(unit(found.T), unit((expected - expected.mean(axis=0)).T), atol=2e-3)


def test_blinks_after_every_stimulus_are_subtracted_where_the_eog_shows_them():
    raw = stimulated(simulated_rest())
    eog = mne.io.RawArray(raw.get_data(["Fp1."]), mne.create_info(["VEOG"], raw.info["sfreq"], "eeg"))
    raw.add_channels([eog])
    assert left_over(plus(raw, 150e-6 * np.append(BLINK, 2), bumps(raw, ONSETS + 0.3, 0.06)), raw) < 0.1


@pytest.mark.parametrize("x", [-0.022, 0])
@pytest.mark.parametrize("width", [0.015, 0.06])
def test_a_frontopolar_spike_keeps_its_map_among_blinks(x, width):
    onsets, spike = 5 + 4.3 * np.arange(12), 200e-6 * fields([[x, 0.068, 0.005]], [[x / 0.07, 1, 0]])[:, 0]
    raw = stimulated(simulated_rest(), onsets)
    raw = plus(plus(raw, spike, bumps(raw, onsets, width)), 150e-6 * BLINK, bumps(raw, onsets + 2, 0.06))
    recording = cleaned(raw, epoch=[-0.6, 0.2], baseline=[-0.6, -0.3], window=[-0.02, 0.02])[0]
    assert list(recording.readout.removed) == ["blinks"]
    found, true = recording.averages["x"].data[:, np.abs(recording.times).argmin()], spike - spike.mean()
    assert np.linalg.norm(found - true) < 0.15 * np.linalg.norm(true)
    assert np.linalg.norm(found) > 0.8 * np.linalg.norm(true)


@pytest.mark.parametrize("with_eog", [False, True])
def test_the_fit_sees_a_brain_source_as_its_lead_field_has_it_and_nothing_of_the_eyes(with_eog):
    raw = stimulated(simulated_rest(seconds=30), ONSETS[:18])
    raw = plus(raw, 150e-6 * BLINK, bumps(raw, np.arange(1, 29, 3.1), 0.06))
    raw = plus(raw, 70e-6 * eye_field(np.array([1, 0, 0])), gaze(raw, 0))
    if with_eog:
        raw.add_channels([mne.io.RawArray(2 * raw.get_data(["Fp1."]), mne.create_info(["VEOG"], 160, "eeg"))])
    recording = cleaned(raw, **KEYS)[0]
    basis, readout = recording.basis, recording.readout
    assert len(readout.removed) == 2
    assert np.allclose(basis @ readout.matrix, np.pad(basis, [(0, 0), (0, with_eog + 0)]), 0, 1e-9)
    assert np.allclose(basis @ np.transpose(list(readout.removed.values())), 0, 0, 1e-15)


def test_eeg_without_eye_movements_is_left_alone():
    assert not any(cleaned(simulated_rest(seed))[0].changes for seed in range(3))


@pytest.mark.parametrize(
    ("event", "window", "expected"), [("square", [0.3, 0.5], [11, -61, 24]), ("rt", [0, 0.1], [0, -10, 65])]
)
def test_removing_blinks_puts_no_peak_at_the_frontal_poles(data, event, window, expected):
    result = eegloc.localize(data / "eeglab/eeglab_data.set", "eloreta", events=[event], window=window)
    assert "blinks" in result.analysis.recording.readout.removed
    assert all(place(row)[1] < 50 for row in result.tables.sources)
    assert np.linalg.norm(place(result.tables.sources[0]) - expected) < 25


@pytest.mark.parametrize("hum", [49.95, 60.03])
@pytest.mark.parametrize("kind", ["raw", "epochs"])
def test_mains_within_a_band_is_removed_unasked(hum, kind):
    def power(raw, **keys):
        source = raw if kind == "raw" else mne.make_fixed_length_epochs(raw, 1, preload=True)
        recording = cleaned(source, bands={"gamma": [35, 70]}, **keys)[0]
        return np.trace(recording.rhythms[0].covariance), [c.item for c in recording.changes if c.step == "mains"]

    raw = simulated_rest(seconds=20)
    humming = plus(raw, 2e-5 * np.random.default_rng(0).standard_normal(64), np.sin(2 * np.pi * hum * raw.times))
    quiet, nothing = power(raw)
    assert not nothing
    assert power(humming) == (pytest.approx(quiet, rel=0.15, abs=0), [f"{hum:.0f} Hz"])
    assert power(humming, clean={"mains": False})[0] > 5 * quiet
