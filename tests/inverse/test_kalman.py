from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_lyapunov, toeplitz
from scipy.stats import multivariate_normal
from support import planted

from eegloc.config.priors import make_prior
from eegloc.inverse.covariance import Family
from eegloc.inverse.priors.kalman import Dynamics, roughness_of
from eegloc.inverse.solvers import state_space
from eegloc.model.head_error import EXACT
from eegloc.model.problem import Observation


def correlation(a, b, n):
    """Of an order-2 autoregression, from its transition matrix."""
    transition = np.array([[a, b], [1, 0]])
    stationary = solve_discrete_lyapunov(transition, np.diag([1.0, 0]))
    return (
        toeplitz([(np.linalg.matrix_power(transition, lag) @ stationary)[0, 0] for lag in range(n)]) / stationary[0, 0]
    )


@given(st.integers(0, 10**6), st.integers(1, 15))
def test_filter_and_smoother_equal_the_dense_gaussian(seed, n):
    random = np.random.default_rng(seed)
    scales = random.uniform(1, 2, n)
    noise = toeplitz(random.uniform(0, 0.7) ** np.arange(n)) * np.outer(scales, scales)
    coefficients = Dynamics(1, random.uniform(0.01, 0.3), random.uniform(1, 30), 1).coefficients(
        np.array([0, 40]), 0.01
    )
    data, variances, weights = (
        random.standard_normal((2, 3, n)),
        random.uniform(0.1, 9, 2),
        state_space.noise_filter(noise),
    )
    white = np.ascontiguousarray(state_space.filtered(data, weights).mT)
    means, left = state_space.smoothed(white, weights, coefficients, variances)
    total = 0
    for channel in range(2):
        signal = variances[channel] * correlation(*coefficients[channel], n)
        gain = signal @ np.linalg.inv(signal + noise)
        assert np.allclose(means[channel], gain @ data[channel].T)
        assert np.allclose(left[channel], np.diag(signal - gain @ signal))
        total += multivariate_normal(cov=signal + noise).logpdf(data[channel])
    assert np.allclose(state_space.log_likelihood(white, weights, coefficients, variances), total)


def test_kalman_equals_the_dense_posterior_and_evidence(small_problem):
    n, rank = 8, 12
    problem = replace(small_problem, head_error=EXACT, whitener=small_problem.whitener[:rank], times=np.arange(n) / 100)
    problem = planted(replace(problem, temporal_noise=toeplitz(0.6 ** np.arange(n))), [40, 200], snr=1)
    prior, observation = (
        make_prior({"kind": "kalman", "orientation": "fixed", "length_mm": 60}),
        problem.observations[0],
    )
    estimate = prior.fit(problem, observation)

    learned, gain = estimate.details, problem.lead_field[..., 0]
    covariance = prior.covariance(problem)
    sources = covariance.times(np.eye(gain.shape[1])[..., None])[..., 0]
    sources *= learned["snr"] ** 2 * observation.variance * rank / np.trace(gain @ sources @ gain.T)
    values, vectors = (each[..., ::-1] for each in np.linalg.eigh(gain @ sources @ gain.T))
    patterns = sources @ gain.T @ vectors / np.sqrt(values)
    family = Family(problem.lead_field, covariance, None)
    dynamics = Dynamics(1, learned["time_constant"], learned["frequency"], learned["diffusion_mm2_per_s"] / 1e6)
    coefficients = dynamics.coefficients(roughness_of(problem, family.decomposition(family.members[0])), 0.01)
    cross = sum(np.kron(np.outer(p, gain @ p), correlation(a, b, n)) for p, (a, b) in zip(patterns.T, coefficients))
    sensors = np.kron(gain, np.eye(n)) @ cross + observation.variance * np.kron(np.eye(rank), problem.temporal_noise)
    kernel = cross @ np.linalg.inv(sensors)
    mean, variance = (
        kernel @ observation.data.ravel(),
        np.diag(sources) - (kernel * cross).sum(1).reshape(-1, n).mean(1),
    )
    volts = n * np.linalg.slogdet(problem.whitener @ problem.whitener.T)[1] / 2
    evidence = multivariate_normal(cov=sensors).logpdf(observation.data.ravel()) + volts

    assert np.abs(estimate.currents(len(problem.space)).ravel() - mean).max() < 1e-5 * np.abs(mean).max()
    assert np.allclose(estimate.sd, np.sqrt(variance), rtol=1e-5, atol=0)
    assert estimate.log_evidence == pytest.approx(evidence, abs=1e-5)
    assert learned["filter_log_evidence"] == pytest.approx(evidence, abs=1e-5)


def test_a_rhythm_is_learned_and_followed_better_than_by_smooth(small_problem):
    times = np.arange(600) / 200
    field, wave = small_problem.lead_field[:, 40, 0], np.sin(2 * np.pi * 17 * times)
    data = np.outer(2 * field / np.linalg.norm(field), wave)
    data += np.random.default_rng(0).standard_normal(data.shape)
    problem = replace(small_problem, times=times, temporal_noise=np.eye(600), observations=[Observation("a", data, 1)])
    kalman, smooth = (make_prior(kind).infer(problem)[0] for kind in ("kalman", "smooth"))
    assert kalman.details["frequency"] == pytest.approx(17, abs=1)
    one, other = (np.corrcoef(each.spatial[40, 0] @ each.temporal, wave)[0, 1] for each in (kalman, smooth))
    assert one > 0.9 > other


def test_a_window_too_short_to_learn_from_is_refused(small_problem):
    assert "5 samples" in make_prior("kalman").obstacle(replace(small_problem, times=small_problem.times[:3]))
