import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from support import planted

from eegloc.base.arrays import distances, unit
from eegloc.config.priors import make_prior
from eegloc.inverse.sampling import chain, posterior, sampler
from eegloc.inverse.sampling.labels import labelled
from eegloc.model.head_error import EXACT, head_error
from eegloc.simulation.cases import simulate_cases
from eegloc.simulation.heads import TrueHeads
from eegloc.simulation.scoring import summary
from eegloc.simulation.study import outcomes


def toy_target(n, terms, components, seed, empty=0.0):
    random, rank = np.random.default_rng(seed), 10
    gains = random.standard_normal((n, terms, components, rank)) * 0.5 ** np.arange(terms)[:, None, None]
    data = random.standard_normal((2, rank)) + np.array([[1.2, 0.5], [0, 0.9]]) @ gains[:2, 0, 0]
    places = random.uniform(0.01, 0.04, (n, 3))
    places[1::2] = places[::2] * [-1, 1, 1]
    apart = np.linalg.norm(places[:, None] - places + 1e-6 * random.random((n, 1, 3)), axis=2)
    apart += apart.T
    neighbours, prior = np.argsort(apart)[:, 1:], random.dirichlet(np.full(n, 5))
    arrays = [each.astype(np.float32) for each in (gains, data, random.uniform(0.5, 1, (2, rank)))]
    reach = np.take_along_axis(apart, neighbours, 1)
    return chain.Target(
        *arrays, np.array([15.0, 8]), prior, np.cumsum(prior), neighbours.copy(), reach, 0.8, empty, places, 2.0
    )


def dense_log_density(target, vertices, directions, skull):
    """Likelihood times prior, from the full covariance of each time course."""
    total, rank, freedom = 0.0, target.data.shape[1], chain.NOISE_FREEDOM
    fields = np.einsum("ktor,t,ko->kr", target.gains[vertices], skull ** np.arange(target.gains.shape[1]), directions)
    for data, weights, amplitude in zip(target.data, target.weights, target.amplitude):
        scaled = unit(fields * np.sqrt(weights))
        covariance = np.eye(rank) + amplitude * scaled.T @ scaled
        residual = data * np.sqrt(weights) @ np.linalg.solve(covariance, data * np.sqrt(weights))
        misfit = (
            residual - rank if residual < rank else (freedom + rank) * np.log((freedom + residual) / (freedom + rank))
        )
        total -= (misfit + np.linalg.slogdet(covariance)[1]) / 2
    pairs = sum(
        np.exp(-0.5 * ((a * [-1, 1, 1] - b) ** 2).sum() / chain.MIRROR_SD**2)
        for a, b in itertools.combinations(target.places[vertices], 2)
        if abs(a[0] - b[0]) > 3 * chain.MIRROR_SD
    )
    total += target.empty * (len(vertices) == 0)
    return total + np.log(target.odds * target.prior[vertices]).sum() + np.log1p(target.mirrored * pairs)


def sampled(target, slots):
    shape, coldness = (slots, target.gains.shape[2]), np.array([1, 0.5, 0.2])
    draws = chain.empty_state(40000, *shape)
    chain.advance(target, chain.empty_state(3, *shape), coldness, np.arange(3), 30, draws, np.random.default_rng(0))
    return draws


@pytest.mark.parametrize("empty", [-3.0, 6.0])
def test_the_sampler_matches_the_enumerated_posterior(empty):
    target, skulls = toy_target(10, 2, 1, 3, empty), np.linspace(-1, 1, 11)[:-1] + 0.1
    sets = [list(each) for count in range(4) for each in itertools.product(range(10), repeat=count)]
    logs = np.array([[dense_log_density(target, each, np.ones((len(each), 1)), s) for s in skulls] for each in sets])
    exact = np.exp(logs - logsumexp(logs))
    counts = np.bincount([len(each) for each in sets], exact.sum(axis=1))
    places = sum(weight * np.bincount(each, minlength=10) for each, weight in zip(sets[1:], exact.sum(axis=1)[1:]))
    draws = sampled(target, 3)
    assert np.sort(counts)[-2] > 0.1
    assert np.allclose(np.bincount(draws.counts) / 40000, counts, atol=0.015)
    assert np.allclose(np.bincount(draws.vertices[np.arange(3) < draws.counts[:, None]]) / 40000, places, atol=0.02)
    assert draws.skull.mean() == pytest.approx(exact.sum(axis=0) @ skulls, abs=0.02)


def test_orientations_match_quadrature():
    target, k = toy_target(6, 1, 3, seed=1), np.arange(600) + 0.5
    ring, angle = np.sqrt(1 - (k / 600) ** 2), np.pi * (3 - 5**0.5) * k
    half_sphere = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), k / 600])
    logs = np.array([[dense_log_density(target, [v], each[None], 0.0) for each in half_sphere] for v in range(6)])
    exact, draws = np.exp(logs - logsumexp(logs)), sampled(target, 1)
    directions = draws.directions[draws.counts == 1, 0]
    assert np.allclose(
        np.bincount(draws.vertices[draws.counts == 1, 0]) / len(directions), exact.sum(axis=1), atol=0.015
    )
    expected = half_sphere.T * exact.sum(axis=0) @ half_sphere
    assert np.allclose(directions.T @ directions / len(directions), expected, atol=0.015)


def test_labels_undo_any_order_of_the_slots():
    random, centres = np.random.default_rng(0), 0.05 * np.eye(3)
    counts = random.choice([2, 3], 200, p=[0.7, 0.3])
    order = np.array([[*random.permutation(count), 2][:3] for count in counts])
    slots = labelled(centres[order] + 0.004 * random.standard_normal((200, 3, 3)), counts)
    for source in slots.T:
        assert len(set(order[source >= 0, source[source >= 0]])) == 1
    assert (slots >= 0).sum(axis=0).tolist() == [200, 200, (counts == 3).sum()]


def test_time_courses_come_with_bands_that_cover_the_truth(small_problem):
    problem = planted(replace(small_problem, head_error=EXACT), [30, 250], snr=1)
    estimate, n = make_prior("dipoles").fit_all(problem)[0], len(problem.times)
    assert estimate.count_probability[2] > 0.8
    assert estimate.probability.sum() == pytest.approx(estimate.count_probability @ np.arange(6), abs=0.05)
    for k, index in enumerate([30, 250]):
        source = next(each for each in estimate.sources if each.index == index)
        wave = np.sin(np.linspace(0, np.pi * (k + 1), n))
        truth = wave / np.sqrt(30 * (np.outer(problem.lead_field[:, index, 0], wave) ** 2).mean())
        assert (np.abs(source.course - truth) < 1.645 * source.course_sd).mean() >= 0.7
        assert source.course_sd.mean() < np.abs(truth).max() / 3


def test_a_worse_known_head_widens_the_radius(sample):
    problem, radii = planted(replace(sample.analysis.problems[0], skulls=None), [5000], snr=3), []
    for error in (head_error(True, True, True), head_error(True, False, False), head_error(False, False, False)):
        radii.append(make_prior("dipoles").fit_all(replace(problem, head_error=error))[0].sources[0].radius90)
    assert radii == sorted(radii)


def test_chains_that_disagree_run_longer_and_then_say_so(sample, monkeypatch):
    problem = planted(replace(sample.analysis.problems[0], skulls=None), [5000, 9000, 15000], snr=2)
    settled = make_prior("dipoles").fit_all(problem)[0]
    monkeypatch.setattr(sampler, "ROUNDS", 8)
    monkeypatch.setattr(sampler, "MOVES", 4)
    hasty = make_prior("dipoles").fit_all(problem)[0]
    assert (settled.details["converged"], hasty.details["converged"]) == ("true", "false")
    assert hasty.details["moves"] > 2 ** (posterior.MOST_RUNS - 1) * 8 * 4 * len(sampler.COLDNESS) * sampler.LADDERS
    assert hasty.checks[0].verdict == "caution"
    assert hasty.sources[0].radius90 > settled.sources[0].radius90


@pytest.mark.parametrize("size", [3, 10, 100])
def test_a_large_response_that_dipoles_can_t_fit_is_neither_missed_nor_trusted(sample, size):
    problem = planted(replace(sample.analysis.problems[0], skulls=None), [], snr=0)
    noise, pattern = problem.observations[0], np.random.default_rng(size).standard_normal((len(problem.whitener), 1))
    loud = replace(noise, name="loud", data=noise.data + size * pattern * np.sqrt(noise.variance))
    silent, unfitted = make_prior("dipoles").fit_all(replace(problem, observations=[noise, loud]))
    assert silent.count_probability[0] > 0.9 and silent.caveat is None
    assert "poor fit" in unfitted.caveat and unfitted.checks[0].verdict == "bad"
    assert unfitted.count_probability is None and unfitted.sources
    assert all(source.probability is None and source.radius90 is None for source in unfitted.sources)


def test_of_certain_sources_the_one_that_explains_most_is_first(sample):
    problem = replace(sample.analysis.problems[0], skulls=None, head_error=EXACT)
    for strong, weak in (5000, 15000), (15000, 5000):
        both = planted(problem, [strong, weak], snr=1).observations[0]
        more = planted(problem, [strong], snr=4).observations[0].data - planted(problem, [], 0).observations[0].data
        sources = make_prior("dipoles").fit(problem, replace(both, data=both.data + more)).sources
        assert [source.probability > 0.975 for source in sources[:2]] == [True, True]
        assert np.linalg.norm(problem.space.positions[sources[0].index] - problem.space.positions[strong]) < 0.01


def test_radii_cover_simulated_sources(sample):
    lead_field = sample.analysis.lead_field
    heads = TrueHeads(lead_field, None, (35, 35), lead_field.error)
    problem, cases = simulate_cases(sample.analysis, sample.trials, heads, 24, (1, 4), np.random.default_rng(0))
    found = summary(outcomes(sample.analysis, problem, cases, make_prior("dipoles")))
    assert found["coverage90"] >= 0.8
    assert found["mean_mm"] < 20 < found["mean_radius_mm"] < 30
    assert found["right_count"] >= 0.75


def test_the_sample_s_auditory_cortices(sample):
    """With 15 trials the left one has two modes, and the occasional seed reports the upper."""
    problem, misses = sample.analysis.problems[0], []
    for seed in range(5):
        sources = make_prior("dipoles").fit(replace(problem, seed=seed), problem.observations[0]).sources
        likely = problem.space.mni[[source.index for source in sources if source.probability > 0.5]]
        misses.append(distances(np.array([[-45, -23, 5], [45, -23, 5]]), likely).min(axis=1))
    assert (np.median(misses, axis=0) < 30).all()


def test_the_sample_s_visual_fields(sample):
    rows = sample.localize("dipoles").tables.sources
    for condition, side in {"visual_left": 1, "visual_right": -1}.items():
        seen = next(row for row in rows if row["condition"] == condition)
        assert side * seen["x"] > 0 and seen["y"] < -55


def test_dipole_fit_is_the_brute_force_maximum(small_problem):
    problem = planted(small_problem, [30, 250], snr=1)
    estimate = make_prior({"kind": "dipole_fit", "n_sources": 2, "orientation": "fixed"}).fit_all(problem)[0]
    fields = unit(problem.lead_field[..., 0].T)
    seen, cosine = fields @ problem.independent(problem.observations[0]), fields @ fields.T * (1 - 1e-9)
    energy = (seen**2).sum(axis=1)
    explained = (energy[:, None] + energy - 2 * cosine * (seen @ seen.T)) / (1 - cosine**2)
    best = np.unravel_index(explained.argmax(), explained.shape)
    assert {source.index for source in estimate.sources} == set(best)
    profile = (np.maximum(explained[best[0]], explained[best[1]]) - explained.max()) / 2
    assert np.allclose(estimate.log_likelihood, profile, atol=0.05)


def test_dipole_fit_recovers_a_tilted_dipole(small_problem):
    moment, wave = 2e-8 * unit(np.array([1, 2, -1])), np.hanning(len(small_problem.times))
    observation = replace(small_problem.observations[0], data=np.outer(small_problem.lead_field[:, 77] @ moment, wave))
    currents = make_prior("dipole_fit").fit(small_problem, observation).currents(len(small_problem.space))
    assert np.allclose(currents[77], np.outer(moment, wave), atol=1e-12)
