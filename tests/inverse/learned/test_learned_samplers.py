"""NUTS and Langevin, against closed forms and quadrature, and as the option `sampler`."""

import numpy as np
import pytest
from support import planted

from eegloc.config.priors import make_prior
from eegloc.inverse.learned.mcmc.convex import Convex, reduced
from eegloc.inverse.likelihood.condensed import condensed
from eegloc.inverse.likelihood.head_noise import HeadNoise

pytest.importorskip("blackjax", reason="needs the extra `learned`")
from eegloc.inverse.learned.mcmc.chains import diagnosis, run_chains  # noqa: E402
from eegloc.inverse.learned.mcmc.posterior import draw  # noqa: E402


def _gaussian(given, position):
    gain, data = given
    return -((data - gain @ position) ** 2).sum() / 2 - (position**2).sum() / 2


@pytest.mark.parametrize("sampler", ["nuts", "langevin"])
def test_a_gaussian_prior_gives_the_closed_form(sampler):
    random = np.random.default_rng(0)
    gain, data = random.standard_normal((3, 5)), 3 * random.standard_normal(3)
    runs = [run_chains(sampler, _gaussian, (gain, data), 5, seed) for seed in range(10)]
    draws, covariance = np.concatenate([run[0] for run in runs]), np.linalg.inv(gain.T @ gain + np.eye(5))
    np.testing.assert_allclose(draws.mean(axis=(0, 1)), covariance @ gain.T @ data, atol=0.04)
    np.testing.assert_allclose(np.cov(draws.reshape(-1, 5).T), covariance, atol=0.05)
    apart = draws + (np.arange(len(draws)) % 2)[:, None, None]
    assert diagnosis(draws)[0] < 1.02 and diagnosis(draws)[1] > 2000 and diagnosis(apart)[0] > 1.2


@pytest.mark.parametrize("positive", [False, True])
def test_a_convex_posterior_matches_quadrature(positive):
    fields, data, weights = np.array([[1.0, 0.6], [0.2, 0.9]]), np.array([[2.0], [-1]]), np.array([1.0, 0.5])
    two = Convex(
        fields[..., None], weights, np.eye(2, 3), np.arange(2), np.ones((2, 1)), np.array([[0], [1]]), np.ones(1)
    )
    draws = np.concatenate([draw(two, data, positive, "langevin", seed)[0] for seed in range(6)]).reshape(-1, 2)
    axis = np.arange(0 if positive else -8, 8, 0.02) + 0.01
    grid = np.reshape(np.meshgrid(axis, axis), (2, -1))
    density = np.exp(
        -((data - fields @ grid) ** 2).sum(axis=0) / 2 - weights @ np.abs(grid) - np.abs(grid[0] - grid[1])
    )
    np.testing.assert_allclose(draws.mean(axis=0), np.average(grid, 1, density), atol=0.03)
    np.testing.assert_allclose(np.cov(draws.T), np.cov(grid, aweights=density), atol=0.04)


def _objective(convex, data, values):
    total = ((data - np.tensordot(convex.fields, values)) ** 2).sum() / 2
    total += convex.weights @ np.linalg.norm(values, axis=(1, 2))
    if convex.ends is not None:
        total += convex.edge_weights @ np.linalg.norm(values[convex.ends[0]] - values[convex.ends[1]], axis=(1, 2))
    return total


def test_merging_parcels_keeps_the_penalty(sample):
    problem, random = sample.analysis.problems[0], np.random.default_rng(0)
    data = condensed(problem, problem.observations[0], HeadNoise(problem))
    whole = make_prior("total_variation").convex(problem, data, np.ones(len(problem.space)))
    few = reduced(whole, random.random(len(problem.space)) > 0.999)
    values = random.standard_normal((len(few.weights), 1, data.data.shape[1])) / np.median(few.weights)
    spread = values[few.labels[np.unique(whole.labels, return_index=True)[1]]]
    assert len(few.weights) < len(whole.weights) / 5
    assert _objective(few, data.data, values) == pytest.approx(_objective(whole, data.data, spread))


def test_the_sampled_density_peaks_where_the_solver_ends(small_problem):
    from eegloc.inverse.solvers.mixed_norm import Penalty, minimise

    problem, prior = planted(small_problem, [40, 200], snr=3), make_prior({"kind": "sparse", "sampler": "nuts"})
    data = condensed(problem, problem.observations[0], HeadNoise(problem))
    convex = prior.convex(problem, data, np.ones(len(problem.space)))
    optimum = minimise(convex.fields.transpose(1, 2, 0).copy(), data.data, Penalty(convex.weights), 1e-5)
    assert optimum.objective == pytest.approx(
        prior.model_copy(update={"sampler": None}).infer(problem)[0].details["objective"], rel=1e-3
    )


@pytest.mark.parametrize("options", [{"kind": "sparse"}, {"kind": "total_variation", "positive": True}], ids=str)
def test_intervals_stand_beside_the_map_estimate(small_problem, options):
    source = int(np.linalg.norm(small_problem.lead_field[..., 0], axis=0).argmax())  # the best seen, given the noise
    problem, space = planted(small_problem, [source], snr=5), small_problem.space
    near = {"within": [space.region_names[space.region[source]], "temporal-lh"]}
    estimate = make_prior(options | near | {"sampler": "nuts"}).infer(problem)[0]
    assert np.array_equal(
        estimate.temporal, make_prior(options | near | {"reweightings": 0}).infer(problem)[0].temporal
    )
    mean, lower, upper = (estimate.sampled[name] for name in ("posterior_mean", "lower90", "upper90"))
    moment = np.abs(problem.times - estimate.details["sampled_time"]).argmin()
    assert mean.argmax() == source and 0 < lower[source] < mean[source] < upper[source]
    assert 0.4 < mean[source] / np.linalg.norm(estimate.currents(len(space))[source, :, moment]) < 1.1
    assert (lower.min() >= 0) == ("positive" in options)
    assert estimate.details["r_hat"] < 1.05 and estimate.details["ess"] > 100


@pytest.mark.parametrize("option", [{"reweightings": 3}, {"basis": "wavelet"}])
def test_what_has_no_convex_posterior_is_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        make_prior({"kind": "sparse", "sampler": "nuts", **option})
