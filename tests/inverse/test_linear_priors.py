from dataclasses import replace

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import Covariance, multivariate_normal
from support import SAMPLE, SAMPLE_KEYS, planted

import eegloc
from eegloc.analysis.maps import amplitudes
from eegloc.config.priors import make_prior
from eegloc.inverse.likelihood.head_noise import error_share
from eegloc.inverse.priors.eloreta import _inverse_root
from eegloc.inverse.solvers.matern import stiffness_and_mass
from eegloc.model.head_error import EXACT
from eegloc.model.problem import Spectrum

METHODS = {"minimum_norm": "MNE", "dspm": "dSPM", "sloreta": "sLORETA", "eloreta": "eLORETA"}


def as_evoked(prepared, condition):
    recording = prepared.analysis.recording
    info = mne.create_info(recording.cap.good_names, recording.sfreq, "eeg")
    average = recording.averages[condition]
    evoked = mne.EvokedArray(average.data, info, recording.times[0], condition, average.n_trials)
    return evoked.add_proj(prepared.noise_cov["projs"])


@pytest.mark.parametrize("orientation", ["fixed", "loose", "free"])
@pytest.mark.parametrize("kind", METHODS)
def test_equal_to_mne(sample, small_forward, kind, orientation):
    evoked, covariance = as_evoked(sample, "visual_left"), sample.noise_cov
    prior = {"kind": kind, "orientation": orientation, "regularization": {"snr": 3}}
    ours = eegloc.localize(evoked, prior, head=small_forward, noise=covariance, window=[0.07, 0.13]).stc()
    loose = {"fixed": 0, "loose": 0.2, "free": 1}[orientation]
    inverse = mne.minimum_norm.make_inverse_operator(evoked.info, small_forward, covariance, loose, depth=0.8)
    theirs = mne.minimum_norm.apply_inverse(evoked.crop(0.07, 0.13), inverse, 1 / 9, METHODS[kind])
    assert np.abs(ours.data - theirs.data).max() < (1e-3 if kind == "eloreta" else 1e-4) * np.abs(theirs.data).max()
    assert np.allclose(ours.times, theirs.times)


@pytest.mark.parametrize("kind", ["sloreta", "eloreta"])
def test_no_error_on_noiseless_point_sources(sample, kind):
    """Without `eye_maps`, with which eLORETA gives up some of this behind the eyes."""
    problem = replace(sample.analysis.problems[0], times=None, eye_maps=())
    sources = np.random.default_rng(0).choice(len(problem.space), 100, replace=False)
    observation = Spectrum("points", 1e-8 * problem.lead_field[:, sources, 0], 1)
    prior = make_prior({"kind": kind, "orientation": "fixed", "regularization": {"snr": 3}})
    estimate = prior.fit(problem, observation)
    scale = 1 if estimate.scale is None else estimate.scale[:, None]
    assert (np.abs(amplitudes(estimate, len(problem.space)) * scale).argmax(axis=0) == sources).all()


@pytest.mark.parametrize("orientation", ["fixed", "loose"])
def test_smooth_equals_the_dense_formulas(small_problem, orientation):
    prior = make_prior({"kind": "smooth", "orientation": orientation, "regularization": {"snr": 2}, "length_mm": 60})
    observation, space = small_problem.observations[0], small_problem.space
    estimate = prior.fit(small_problem, observation)

    stiffness, mass = stiffness_and_mass(space)
    root = np.linalg.inv(8 / 0.06**2 * np.diag(mass) + stiffness.toarray()) * np.sqrt(mass)
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    loadings = prior.loadings(small_problem)
    n = loadings.shape[0] * loadings.shape[1]
    sources = np.einsum("vw,vif,wjf->viwj", root @ root.T, loadings, loadings).reshape(n, n)
    gain = small_problem.lead_field[..., : loadings.shape[1]].reshape(-1, n)
    sources *= 4 * observation.variance * len(gain) / np.trace(gain @ sources @ gain.T)
    sensors = gain @ sources @ gain.T + observation.variance * np.eye(len(gain))
    kernel = np.linalg.solve(sensors, gain @ sources).T
    mean = kernel @ observation.data
    variance = np.diag(sources - kernel @ gain @ sources).reshape(len(space), -1).sum(axis=1)

    axes = np.linalg.svd(small_problem.whitener, full_matrices=False)[2]
    to_volts = axes @ np.linalg.pinv(small_problem.whitener)
    modes = small_problem.temporal_modes[1]
    covariance = np.kron(to_volts @ sensors @ to_volts.T, modes.T @ small_problem.temporal_noise @ modes)
    volts = (to_volts @ observation.data @ modes).ravel()
    evidence = multivariate_normal(cov=Covariance.from_cholesky(np.linalg.cholesky(covariance))).logpdf(volts)
    assert np.abs(estimate.currents(len(space)).reshape(n, -1) - mean).max() < 1e-5 * np.abs(mean).max()
    assert np.allclose(estimate.sd, np.sqrt(variance), rtol=1e-5, atol=0)
    assert estimate.log_evidence == pytest.approx(evidence, abs=1e-3)
    assert (estimate.deviations**2).sum(axis=2).mean() == pytest.approx(1, abs=0.2)


def test_discrepancy_fits_no_better_than_the_noise(small_problem):
    problem = planted(small_problem, [40], snr=2)
    estimate = make_prior({"kind": "minimum_norm", "regularization": "discrepancy"}).fit_all(problem)[0]
    residual = problem.observations[0].data - estimate.predicted(problem.lead_field)
    assert (residual**2).mean() / problem.observations[0].variance == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rule", ["evidence", "cross_validation"])
@pytest.mark.parametrize("snr", [1, 10])
def test_the_snr_of_data_drawn_from_the_prior_is_recovered(small_problem, rule, snr):
    prior, random = make_prior({"kind": "minimum_norm", "regularization": rule}), np.random.default_rng(1)
    gain = (small_problem.lead_field * np.sqrt(prior.variances(small_problem))).reshape(len(small_problem.whitener), -1)
    signal = gain @ random.standard_normal((gain.shape[1], 400)) / np.sqrt((gain**2).sum(axis=1).mean())
    observation = Spectrum("drawn", snr * signal + random.standard_normal(signal.shape), 1)
    assert prior.fit(replace(small_problem, times=None, head_error=EXACT), observation).details["snr"] == pytest.approx(
        snr, rel=0.15
    )


def test_head_error_is_noise_in_proportion_to_the_signal(small_problem):
    problem, prior = planted(small_problem, [40], snr=20), make_prior("smooth")
    wrong, exact = (prior.infer(each)[0] for each in (problem, replace(problem, head_error=EXACT)))
    assert wrong.details["lambda2"] == pytest.approx(exact.details["lambda2"] + error_share(problem))
    assert (wrong.sd > exact.sd).all() and wrong.log_evidence == exact.log_evidence


def test_truncated_svd_is_the_pseudoinverse_of_the_leading_vectors(small_problem):
    prior = make_prior({"kind": "truncated_svd", "orientation": "fixed", "depth": 0, "regularization": {"snr": 3}})
    gain, observation = small_problem.lead_field[..., 0], small_problem.observations[0]
    sizes = np.linalg.svd(gain, compute_uv=False)
    expected = np.linalg.pinv(gain, rcond=np.sqrt((sizes**2).mean()) / 3 / sizes[0]) @ observation.data
    found = prior.fit(small_problem, observation).currents(len(gain.T))[:, 0]
    assert np.abs(found - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize("kind", ["minimum_norm", "eloreta", "smooth"])
def test_the_same_data_with_more_trials_gives_the_same_currents(small_problem, kind):
    first = small_problem.observations[0]
    pair = [first, replace(first, name="cleaner", variance=first.variance / 10)]
    one, other = make_prior(kind).fit_all(replace(small_problem, observations=pair))
    assert np.array_equal(one.currents(len(small_problem.space)), other.currents(len(small_problem.space)))


def test_a_contrast_is_the_difference_of_its_conditions(small_forward):
    contrasts = {"wave": ["visual_left", "visual_right"], "size": {"magnitude": ["visual_left", "visual_right"]}}
    result = eegloc.localize(SAMPLE, "eloreta", head=small_forward, contrasts=contrasts, **SAMPLE_KEYS)
    left, right, wave = (result.stc(name, vector=True).data for name in ("visual_left", "visual_right", "wave"))
    assert np.abs(left - right - wave).max() < 1e-4 * np.abs(wave).max()
    size = result.map("size")
    assert (
        size.problem.space.positions[size.summary.argmax(), 0]
        > 0
        > size.problem.space.positions[size.summary.argmin(), 0]
    )


@given(st.integers(0, 10**6), st.floats(0, 4))
def test_inverse_root_of_blocks(seed, decades):
    axes = np.linalg.qr(np.random.default_rng(seed).standard_normal((3, 3)))[0]
    values = np.array([1, 10 ** (-decades / 3), 10**-decades])
    found = _inverse_root((axes * values @ axes.T)[..., None])[..., 0]
    assert np.abs(found - axes * values**-0.5 @ axes.T).max() < 2e-3 * values[-1] ** -0.5
