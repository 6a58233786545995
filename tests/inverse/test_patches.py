import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm, qmc
from support import planted

from eegloc.base.arrays import distances, unit
from eegloc.config.priors import make_prior
from eegloc.head import population
from eegloc.inverse.sampling import density, posterior
from eegloc.inverse.sampling.draws import Drawn, Sample
from eegloc.inverse.sampling.evidence import RANK, add
from eegloc.inverse.sampling.labels import labelled
from eegloc.inverse.sampling.listing import ranked
from eegloc.inverse.sampling.running import fit_for, warmed
from eegloc.inverse.sampling.summary import place_and_radius
from eegloc.model.head_error import EXACT, head_error
from eegloc.model.problem import Average
from eegloc.simulation.cases import simulate_cases
from eegloc.simulation.scoring import summary
from eegloc.simulation.study import outcomes

CELLS, MODES = 3, 6


def toy_target(seed, columns, log_empty=0.0):
    """Two kinds in each cell, the second a twin, and one electrode. Two slots, and three sources at most."""
    random, states = np.random.default_rng(seed), 2 * CELLS + 1
    factors = random.standard_normal((states, MODES, 16)) * 0.4 ** np.arange(16) / np.sqrt(MODES)
    factors = factors[..., np.minimum(np.arange(RANK), 15)]
    data = random.standard_normal((columns, MODES)) + 3 * random.standard_normal((columns, 2)) @ factors[:2, :, 0]
    prior, proposal = random.dirichlet(np.full(states, 5)), np.arange(1, states + 1) / (states * (states + 1) / 2)
    return density.Target(
        data=data.astype("f4"),
        parts=random.uniform(0.1, 0.6, (columns, 3, MODES)).astype("f4"),
        owner=np.tile([0, 1, 2, 3], (columns, 1)),
        level_modes=np.array([0.2, 0, -1, 0]),
        level_sds=np.array([[0.6, 0.6], [3.0, 1.0], [1.0, 1.0], [1e-6, 1e-6]]),
        factors=np.ascontiguousarray(factors, "f4"),
        turn=np.eye(MODES, dtype="f4"),
        skull=(0.4 * random.standard_normal((MODES, MODES)) / np.sqrt(MODES)).astype("f4"),
        erring=random.random((states, RANK)).astype("f4"),
        misfit=(0.8, 0.5),
        row=np.arange(states),
        prior=prior,
        cumulative=np.cumsum(proposal),
        log_tries=np.log(proposal / prior),
        sources=np.repeat([1, 2, 0], [CELLS, CELLS, 1]),
        neighbours=np.array([[0, 1], [1, 0], [2, 1]], np.int32),
        kinds=2,
        log_odds=np.log([0.5, 1.5]),
        most_sources=3,
        log_empty=log_empty,
        scales=np.array([0.9, 0.4, 0.2])[:columns],
        log_size=1.0,
        size_sd=0.5,
        energy=9.0,
    )


def dense_covariance(target, states, amplitudes, levels, normals):
    """(n, size, size) of stacked columns, for (n, slots, columns) amplitudes, (n, levels) levels and (n, 2) heads."""
    variances = np.einsum("nc,jci->nji", np.exp(levels[:, :3]), target.parts).reshape(len(levels), -1)
    covariance = variances[..., None] * np.eye(variances.shape[1])
    for state, each in zip(states, amplitudes.transpose(1, 0, 2)):
        heads = target.turn + (target.sources[state] > 0) * normals[:, 0, None, None, None] * target.skull
        misfits = 0.8 * np.exp(0.5 * normals[:, 1, None, None, None])
        scales = np.sqrt(1 - target.erring[state] + misfits**2 * target.erring[state])
        stacked = (each[:, :, None, None] * (heads @ target.factors[state]) * scales).reshape(len(each), -1, RANK)
        covariance = covariance + stacked @ stacked.transpose(0, 2, 1)
    return covariance


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_the_likelihood_is_the_dense_gaussian_s(seed, columns):
    target, random = toy_target(seed, columns), np.random.default_rng(seed)
    state = density.empty_draw(target)
    state.states[:], state.amplitudes[:] = random.integers(7, size=2), 5 * random.standard_normal((2, columns))
    state.heads[:] = random.standard_normal(2)
    covariance = dense_covariance(target, state.states, *(each[None] for each in state[1:]))[0]
    expected = multivariate_normal.logpdf(target.data.ravel(), cov=covariance) - target.data.size * norm.logpdf(0)
    fit = fit_for(target)
    assert density.fitted(target, state, 1.0, fit) == pytest.approx(expected, abs=2e-3)
    shapes, in_turn = density.shapes_in(target, state.states, fit), density.weigh(target, state, 1.0, fit)
    in_turn += sum(add(fit, k, shapes[k], state.amplitudes[k]) for k in range(2))
    assert in_turn == pytest.approx(expected, abs=2e-3)
    pulls = state.amplitudes @ np.linalg.solve(covariance, target.data.ravel()).reshape(columns, -1)
    maps = np.einsum("kia,kja,kj->ki", shapes, shapes, pulls)
    assert density.source_maps(target, state, 1.0, fit, False) == pytest.approx(maps, abs=2e-3)


@pytest.mark.parametrize("log_empty", [-2.0, 5.0])
def test_the_sampler_matches_the_enumerated_posterior(log_empty):
    target, random, logs = toy_target(3, 2, log_empty), np.random.default_rng(0), {}
    normals, y = qmc.MultivariateNormalQMC(np.zeros(12), seed=0).random(2**14), target.data.ravel()
    heads, (noise, diffuse, side, rough) = normals[:, :2], normals.T[2:6]
    noise, diffuse, rough = 0.2 + 0.6 * noise, diffuse - 1, np.where(side < norm.ppf(0.75), -3, 1) * np.abs(rough)
    amplitudes = unit(normals[:, 6:10].reshape(-1, 2, 2) * target.scales) * np.exp(1 + 0.5 * normals[:, 10:, None])
    for pair in itertools.combinations_with_replacement(range(-1, 7), 2):
        used = [state for state in pair if state >= 0]
        if (count := target.sources[used].sum()) <= target.most_sources:
            power = (amplitudes[:, : len(used)] ** 2).sum(axis=2) @ (target.sources[used] > 0) / 9 + density.LEAST_POWER
            covariance = dense_covariance(
                target,
                used,
                amplitudes,
                np.column_stack([noise, rough + np.log(power), diffuse + np.log(power)]),
                heads,
            )
            likelihood = -(np.linalg.slogdet(covariance)[1] + np.linalg.solve(covariance, y) @ y) / 2
            prior = np.log(target.prior[used]).sum() + target.log_odds[: len(used)].sum() + log_empty * (count == 0)
            logs[pair] = likelihood + prior + np.log(len(set(pair)))
    weights = np.exp(np.array([*logs.values()]) - logsumexp([*logs.values()]))
    chains = warmed(target, 2, 50, random)
    for chain in chains:
        chain.extend(15000)
    draws = Sample.of(target, chains).draws
    exact = np.bincount(np.ravel([*logs]) + 1, np.repeat(weights.sum(axis=1), 2)) / 2
    assert 0.1 < exact[0] < 0.9
    assert np.bincount(draws.states.ravel() + 1) / draws.states.size == pytest.approx(exact, abs=0.015)
    assert draws.levels[:, 0].mean() == pytest.approx(weights.sum(axis=0) @ noise, abs=0.03)
    assert draws.heads.mean(axis=0) == pytest.approx(weights.sum(axis=0) @ heads, abs=0.08)
    assert (draws.heads**2).mean(axis=0) == pytest.approx(weights.sum(axis=0) @ heads**2, abs=0.12)


def test_a_gaussian_s_radius_is_its_chi_quantile():
    points = 0.01 * np.random.default_rng(0).standard_normal((40000, 3)) + [0.02, 0, 0]
    centre, radius = place_and_radius(points, np.ones(len(points)))
    assert centre == pytest.approx([0.02, 0, 0], abs=3e-4) and radius == pytest.approx(0.025, rel=0.02)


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


def test_a_brainstem_field_beside_a_source_is_named_and_not_mapped(sample):
    problem = planted(sample.analysis.problems[0], [5000], snr=10)
    places, gain = population.hindbrain(problem.electrodes, problem.space)
    field, own = gain[:, distances(places, np.array([[0, -0.035, -0.05]])).argmin(), 2], problem.observations[0]
    below = np.outer(problem.whitener @ field, np.sin(np.linspace(0, 2 * np.pi, len(problem.times))))
    data = own.data + 0.4 * below * np.linalg.norm(own.data) / np.linalg.norm(below)
    estimate = make_prior("patches").fit(problem, replace(own, data=data))
    assert [source.probability > 0.5 for source in estimate.sources].count(True) == 1
    assert "Below the cortex" in [check.name for check in estimate.checks]


def test_a_repeat_of_a_better_source_ranks_after_a_less_likely_new_one():
    places, cell = np.array([[0.03, 0, 0], [0.04, 0, 0], [0.03, 0.08, 0]]), np.tile(np.arange(3), (100, 1))
    labels, ones = np.where(np.arange(100)[:, None] < [100, 85, 70], cell, -1), np.ones((100, 3))
    assert ranked(places[cell], Drawn(labels >= 0, cell, 0 * cell, None, ones), labels, ones) == [0, 2, 1]


def test_a_worse_known_head_widens_the_radius(sample):
    problem, radii = planted(sample.analysis.problems[0], [5000], snr=3), []
    for error in (head_error(True, True, True), head_error(True, False, False), head_error(False, True, False)):
        radii.append(make_prior("dipoles").fit_all(replace(problem, head_error=error))[0].sources[0].radius90)
    assert radii == sorted(radii)


def test_chains_that_disagree_run_longer_and_then_say_so(sample, monkeypatch):
    problem = planted(sample.analysis.problems[0], [5000, 9000, 15000], snr=2)
    monkeypatch.setattr(posterior, "SWEEPS", 4)
    monkeypatch.setattr(posterior, "CHAINS", 2)
    monkeypatch.setattr(posterior, "USUAL_COURSES", 6)
    fits = (make_prior("patches").fit_all(replace(problem, seed=seed))[0] for seed in range(10))
    hasty = next(each for each in fits if each.details["converged"] == "false")
    assert hasty.details["draws"] == 4 * posterior.CHAINS * posterior.MOST_RUNS
    assert [check.verdict for check in hasty.checks if check.name == "Convergence"] == ["caution"]


@pytest.mark.parametrize("snr", [3, 10, 100])
def test_scrambled_electrodes_get_no_probability(sample, snr):
    problem = sample.analysis.problems[0]
    scrambled = replace(problem, gain=np.random.default_rng(snr).permutation(problem.gain))
    observations = [planted(problem, [], 0).observations[0], planted(scrambled, [5000], snr).observations[0]]
    silent, unfitted = make_prior("patches").fit_all(replace(problem, observations=observations))
    assert silent.count_probability[0] > 0.8 and silent.caveat is None
    assert "poor fit" in unfitted.caveat and unfitted.checks[0].verdict == "bad"
    assert unfitted.count_probability is None and unfitted.activity is None
    assert all(source.probability is None and source.radius90 is None for source in unfitted.sources)


def test_halves_tell_a_source_of_all_trials_from_one_of_some(sample):
    problem = sample.analysis.problems[0]
    noise, data = (planted(problem, sources, 3).observations[0].data for sources in ([], [5000]))
    other = planted(problem, [], 0, seed=1).observations[0].data
    for imbalance, expected in (other, 2), (other + data - noise, 1):
        estimate = make_prior("patches").fit(problem, Average("planted", data, 1 / 30, 30, imbalance=imbalance))
        assert estimate.sources[0].found_in_halves == expected


def test_of_certain_sources_the_one_that_explains_most_is_first(sample):
    problem = replace(sample.analysis.problems[0], head_error=EXACT)
    for strong, weak in (5000, 15000), (15000, 5000):
        both = planted(problem, [strong, weak], snr=2).observations[0]
        more = planted(problem, [strong], snr=4).observations[0].data - planted(problem, [], 0).observations[0].data
        sources = make_prior("dipoles").fit(problem, replace(both, data=both.data + more)).sources
        assert [source.probability > 0.975 for source in sources[:2]] == [True, True]
        assert np.linalg.norm(problem.space.positions[sources[0].index] - problem.space.positions[strong]) < 0.01


def test_radii_cover_simulated_sources(sample):
    problem, cases = simulate_cases(sample.analysis, sample.trials, 24, (1, 4), np.random.default_rng(0), ["small"])
    found = summary(outcomes(sample.analysis, problem, cases, make_prior("dipoles")))
    assert found["coverage90"] >= 0.8
    assert found["mean_mm"] < 20 < found["mean_radius_mm"] < 30
    assert found["right_count"] >= 0.75


@pytest.fixture(scope="module")
def auditory(sample):
    """(seeds, 2) mm, twice: from each auditory cortex to the nearest likely source, and that one's radius."""
    problem, found = sample.analysis.problems[0], []
    for seed in range(5):
        sources = make_prior("patches").fit(replace(problem, seed=seed), problem.observations[0]).sources
        likely = [source for source in sources if source.probability > 0.5]
        apart = distances(np.array([[-45, -23, 5], [45, -23, 5]]), problem.space.mni[[each.index for each in likely]])
        found.append([apart.min(axis=1), [1000 * likely[k].radius90 for k in apart.argmin(axis=1)]])
    return np.transpose(found, (1, 0, 2))


def test_the_sample_s_auditory_cortices_lie_within_their_radii(auditory):
    misses, radii = auditory
    assert (np.median(misses / radii, axis=0) < 1).all()


@pytest.mark.xfail(strict=True, reason="with 15 trials the right one is about 36 mm off, too high")
def test_the_sample_s_auditory_cortices(auditory):
    assert (np.median(auditory[0], axis=0) < 30).all()


def test_the_sample_s_visual_fields(sample):
    rows = sample.localize("patches").tables.sources
    for condition, side in {"visual_left": 1, "visual_right": -1}.items():
        seen = next(row for row in rows if row["condition"] == condition)
        assert side * seen["x"] > 0 and seen["y"] < -55
