"""The maps of `patches` say what its table says."""

from dataclasses import replace

import numpy as np
import pytest
from support import planted

import eegloc
from eegloc.analysis.maps import observation_map
from eegloc.analysis.results import region_probabilities
from eegloc.analysis.significance import magnitude_differs
from eegloc.base.arrays import distances, unit
from eegloc.config.priors import make_prior
from eegloc.inverse.deep import on_cortex, with_deep
from eegloc.model.estimate import LIKELY, Estimate


def power_shown(problem, observation, estimate):
    return observation_map(problem, observation, estimate).summary ** 2


@pytest.mark.parametrize("kind", ["patches", "dipoles"])
def test_on_a_real_recording_the_map_lies_at_the_likely_sources(sample, kind):
    problem = sample.analysis.problems[0]
    problem = replace(problem, observations=[replace(each, imbalance=None) for each in problem.observations])
    for observation, estimate in zip(problem.observations, make_prior(kind).infer(problem)):
        likely = [each for each in estimate.sources if each.probability is None or each.probability >= LIKELY]
        places = np.array([problem.space.positions[each.index] + each.offset for each in likely])
        apart, power = (
            distances(problem.space.positions, places).min(axis=1),
            power_shown(problem, observation, estimate),
        )
        assert apart[power.argmax()] < 0.02
        assert apart[np.linalg.norm(estimate.currents(len(power)), axis=(1, 2)).argmax()] < 0.02
        assert power[apart < 0.035].sum() > 0.75 * power.sum()


def test_the_map_keeps_the_currents_power_and_lies_around_the_source(sample):
    problem = planted(sample.analysis.problems[0], [5000], snr=5)
    estimate = make_prior("patches").infer(problem)[0]
    shown = (observation_map(problem, problem.observations[0], estimate).values.astype(float) ** 2).sum(axis=1)
    assert shown.sum() == pytest.approx((estimate.currents(len(shown)).astype(float) ** 2).sum() * 1e18, rel=0.03)
    near = distances(problem.space.positions, problem.space.positions[[5000]])[:, 0] < 0.03
    assert shown[near].sum() > 0.8 * shown.sum()


def bump(problem, source, when, size):
    course = np.exp(-0.5 * ((np.linspace(0, 1, len(problem.times)) - when) / 0.1) ** 2)
    return size * np.outer(unit(problem.lead_field[:, source, 0]), course)


@pytest.fixture(scope="module")
def one_and_two(sample):
    """A source alone, twice as strong, and then with a later and stronger one far from it."""
    problem = sample.analysis.problems[0]
    first, second = distances(np.array([[-42, -22, 52], [30, -85, 10]]), problem.space.mni).argmin(axis=1)
    alone = bump(problem, first, 0.25, 15)
    signals = alone, 2 * alone, alone + bump(problem, second, 0.75, 45)
    quiet = [planted(problem, [], 0, seed).observations[0] for seed in range(3)]
    problem = replace(problem, observations=[replace(each, data=each.data + y) for each, y in zip(quiet, signals)])
    return problem, make_prior("patches").infer(problem), first, second


def test_near_each_source_the_map_has_its_own_time_course(one_and_two):
    problem, estimates, *sources = one_and_two
    values = observation_map(problem, problem.observations[2], estimates[2]).values
    moments = np.rint(np.array([0.25, 0.75]) * (len(problem.times) - 1)).astype(int)
    near = distances(problem.space.positions[sources], problem.space.positions) < 0.015
    shown = np.sqrt(near @ values[:, moments] ** 2)
    assert shown[0, 1] < 0.15 * shown[0, 0] and shown[1, 0] < 0.15 * shown[1, 1]


def test_a_source_has_one_sign_in_every_condition(one_and_two):
    problem, estimates, first, _ = one_and_two
    apart = distances(problem.space.positions[[first]], problem.space.positions)[0]
    courses = [min(each.sources[:2], key=lambda source: apart[source.index]).course for each in estimates]
    assert np.corrcoef(courses).min() > 0.8


def test_magnitudes_differ_where_a_source_does_and_not_where_only_another_does(one_and_two):
    problem, estimates, first, second = one_and_two
    alone, doubled, joined = zip(problem.observations, estimates)
    assert magnitude_differs(problem, [doubled, alone], first)
    assert magnitude_differs(problem, [joined, alone], second)
    assert magnitude_differs(problem, [joined, alone], first) is False
    everywhere = [replace(joined[1].sources[0], index=index) for index in range(0, len(problem.space), 20)]
    assert magnitude_differs(problem, [(joined[0], replace(joined[1], sources=everywhere)), alone], first) is None


def test_a_deep_source_counts_for_no_region_of_the_cortex(sample):
    space = with_deep(sample.analysis.problems[0]).space
    draws = np.array([[len(space) - 1, 5000], [len(space) - 2, -1]])
    shown = on_cortex(Estimate(np.ones((len(space), 3, 1)), np.ones((1, 1)), configurations=draws), space)
    assert sum(region_probabilities(sample.analysis.problems[0].space, shown)) == 0.5


def test_real_maps_of_the_eyes_give_no_likely_source(data):
    """They are those of EEGLAB's tutorial, in averages that weren't cleaned. Its few saccades give a map that is too
    rough for the model of the eyes, and which is refused."""
    path, keys = data / "eeglab" / "eeglab_data.set", {"events": ["square"], "window": [0.1, 0.3]}
    maps = eegloc.prepare(path, **keys).analysis.problems[0].eye_maps
    problem = eegloc.prepare(path, **keys, clean={"blinks": False}).analysis.problems[0]
    quiet, ramp = planted(problem, [], 0).observations[0], np.linspace(0, 10e-6, len(problem.times))
    averages = [replace(quiet, data=quiet.data + np.outer(problem.whitener @ each / each.std(), ramp)) for each in maps]
    blinks, saccades = make_prior("patches").infer(replace(problem, observations=averages))
    assert [check.name for check in blinks.checks if check.verdict != "good"] == ["Eyes in the response"]
    assert all((source.probability or 0) < LIKELY for source in blinks.sources + saccades.sources)
    motor = distances(np.array([[-42, -22, 52]]), problem.space.mni).argmin()
    both = replace(quiet, data=averages[0].data + bump(problem, motor, 0.3, 15))
    source = make_prior({"kind": "patches", "max_sources": 1}).fit(problem, both).sources[0]
    assert source.probability > LIKELY and np.linalg.norm(problem.space.mni[source.index] - [-42, -22, 52]) < 25


def test_what_is_even_over_cortex_and_depth_gets_no_peak_on_the_cortex(sample):
    cortex = sample.analysis.problems[0].space
    space = with_deep(sample.analysis.problems[0]).space
    ones, spatial = np.ones(len(space), "f4"), np.random.default_rng(0).standard_normal((len(space), 3, 1))
    scale = 1 / np.linalg.norm(spatial, axis=(1, 2))
    shown = on_cortex(Estimate(spatial, np.ones((1, 1)), scale=scale, probability=ones, activity=ones / 2), space)
    power = (shown.currents(len(cortex)) ** 2).sum(axis=(1, 2)) * shown.scale**2
    assert power == pytest.approx(len(space) / len(cortex), rel=1e-4)
    assert shown.probability.sum() == pytest.approx(len(space), rel=1e-4)
    piled = np.bincount(distances(space.positions[len(cortex) :], cortex.positions).argmin(axis=1)).max()
    assert shown.probability.max() - 1 < piled / 4
    assert shown.activity.max() == pytest.approx(0.5)
