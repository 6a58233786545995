from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group
from support import planted

from eegloc.base.arrays import leading_eigen
from eegloc.config.priors import make_prior
from eegloc.inverse.learned.amortized.grid import Grid
from eegloc.inverse.learned.amortized.simulator import Simulator
from eegloc.model.problem import Spectrum


def test_a_seed_gives_the_same_draws_whichever_whitener_lapack_returns(small_problem):
    rotation = ortho_group.rvs(len(small_problem.whitener), random_state=0)
    problems = [small_problem, replace(small_problem, whitener=rotation @ small_problem.whitener)]
    one, other = (planted(problem, [40], snr=1) for problem in problems)
    assert np.allclose(rotation @ one.observations[0].data, other.observations[0].data, atol=1e-5)
    deviations = [make_prior("smooth").infer(problem)[0].deviations for problem in (one, other)]
    assert np.allclose(*deviations, atol=1e-2)


@pytest.mark.parametrize("has_excess", [False, True])
def test_training_examples_do_not_depend_on_the_whitener_s_rotation(small_problem, has_excess):
    rotation = ortho_group.rvs(len(small_problem.whitener), random_state=0)
    bursts = small_problem.unwhitener @ small_problem.white_noise(np.random.default_rng(0), 3)
    problem = replace(small_problem, mode_excess=(bursts @ bursts.T)[None] if has_excess else None)
    examples = []
    for each in (problem, replace(problem, whitener=rotation @ problem.whitener)):
        random = np.random.default_rng(0)
        simulator = Simulator(each, Grid(problem), 5, random)
        examples.append(np.array([simulator.draw(random)[0].data for _ in range(5)]))
    assert np.allclose(rotation @ examples[0], examples[1], atol=1e-3)


def test_white_noise_is_white(small_problem):
    noise = small_problem.white_noise(np.random.default_rng(0), 20_000)
    assert np.allclose(np.cov(noise), np.eye(len(noise)), atol=0.05)


@given(st.integers(2, 40), st.floats(0.1, 0.9))
def test_eigenvectors_keep_their_signs_when_the_order_of_work_changes(n, correlation):
    """Half of a stationary covariance's eigenvectors are odd, so neither a sum nor a largest entry fixes a sign."""
    matrix = correlation ** np.abs(np.arange(n)[:, None] - np.arange(n))
    noise = 1e-13 * np.random.default_rng(n).standard_normal((n, n))
    assert np.allclose(leading_eigen(matrix, 0)[1], leading_eigen(matrix + noise + noise.T, 0)[1], atol=1e-6)


@given(st.integers(0, 10**6))
def test_a_projected_spectrum_is_the_spectrum_of_projected_data(seed):
    random = np.random.default_rng(seed)
    fourier, rows = random.standard_normal((5, 9)) + 1j * random.standard_normal((5, 9)), random.random((3, 5))
    projected = Spectrum.of("a", fourier @ fourier.conj().T, 1).projected(rows)
    assert np.allclose(projected.cross_spectrum, rows @ fourier @ (rows @ fourier).conj().T)
