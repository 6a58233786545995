"""The maps of `patches` say what its table says."""

from dataclasses import replace

import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS, planted

import eegloc
from eegloc.analysis.maps import observation_map
from eegloc.base.arrays import distances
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


def test_a_contrast_of_magnitudes_is_the_difference_of_the_two_maps():
    keys = SAMPLE_KEYS | {"events": {"left": 3, "right": 4}, "contrasts": {"size": {"magnitude": ["left", "right"]}}}
    result = eegloc.prepare(SAMPLE, **keys).localize("patches")
    left, right, size = (result.map(name) for name in ("left", "right", "size"))
    assert np.allclose(size.values, left.values - right.values, atol=1e-6 * left.values.max())
    assert size.problem.space.mni[size.summary.argmax(), 0] > 0 > size.problem.space.mni[size.summary.argmin(), 0]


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
