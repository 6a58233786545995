"""The shipped template and the heads drawn around it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eegloc.base.arrays import unit
from eegloc.head.model import BemHead
from eegloc.head.population import WILD, WILD_ERROR, drawn_heads, population
from eegloc.head.scalp_grid import CENTRE, grid_directions, interpolation
from eegloc.model.head_error import EXACT, GAIN_ERRORS, head_error

RATIO = 34.6


def maps(gain):
    """(sources x 3, electrodes), against the average."""
    return (gain - gain.mean(axis=0)).reshape(len(gain), -1).T


def shape_errors(one, other):
    return np.linalg.norm(unit(one) - unit(other), axis=-1)


def drawn(problem, error, count):
    return drawn_heads(problem.electrodes, problem.space, error, count, np.random.default_rng(0))


@pytest.fixture(scope="module")
def template(small_problem):
    return lambda ratio: maps(population().gain(small_problem.electrodes, small_problem.space.positions, ratio))


def test_the_template_is_near_the_bem_of_its_layers(sample):
    """They differ by CSF and a real skull, so only roughly. A wrong axis, side or unit would be far off."""
    field, anatomy = sample.analysis.lead_field, sample.head.anatomy
    space = field.space.subset(np.arange(0, len(field.space), 60))
    bem, shipped = (maps(head.gain(field.on_scalp, space)) for head in (BemHead.solved(anatomy, RATIO), sample.head))
    assert np.median(shape_errors(bem, shipped)) < 0.25
    assert 0.5 < np.median(np.linalg.norm(shipped, axis=1) / np.linalg.norm(bem, axis=1)) < 1.1  # CSF shunts


def test_a_skull_that_conducts_less_weakens_and_blurs_the_maps(template):
    sizes = np.array([np.linalg.norm(template(ratio), axis=1) for ratio in (15, RATIO, 80)])
    peaks = np.array([np.abs(template(ratio)).max(axis=1) for ratio in (15, RATIO, 80)])
    assert (np.diff(sizes, axis=0) < 0).mean() > 0.99
    assert (np.diff((peaks / sizes).mean(axis=1)) < 0).all()


@pytest.mark.parametrize("count", [8, 64, 512])
def test_an_exact_head_only_takes_the_average_off(small_problem, count):
    electrodes = CENTRE + 0.095 * unit(np.random.default_rng(0).normal([0, 0, 1], [1, 1, 0.4], (count, 3)))
    heads = drawn(replace(small_problem, electrodes=electrodes), EXACT, 2)
    assert np.abs(heads - (np.eye(count) - 1 / count)).max() < 1e-6


def test_gains_have_the_stated_spread(small_problem):
    heads = drawn(small_problem, replace(EXACT, gain=0.04), 1000)
    gains = np.einsum("hcc->hc", heads) / (1 - 1 / heads.shape[1])
    low, high = GAIN_ERRORS
    variance = (1 - WILD) * (high**2 - low**2) / (2 * np.log(high / low)) + WILD * WILD_ERROR**2
    assert gains.mean() == pytest.approx(1, abs=0.002) and gains.var() == pytest.approx(variance, rel=0.12)


def test_drawn_skulls_span_the_template_s_at_those_ratios(small_problem, template):
    usual = template(RATIO)
    heads = drawn(small_problem, EXACT.within((RATIO / 2, RATIO * 2)), 300)
    sizes = np.linalg.norm(usual @ heads.mT, axis=(1, 2))
    for head, ratio in (heads[sizes.argmax()], RATIO / 2), (heads[sizes.argmin()], RATIO * 2):
        assert np.linalg.norm(usual @ head.T - template(ratio)) < 0.2 * np.linalg.norm(usual - template(ratio))


def test_a_slipped_cap_changes_the_maps_as_moving_the_electrodes_does(small_problem, template):
    usual, places = template(RATIO), small_problem.space.positions
    slips = 0.004 * np.random.default_rng(1).standard_normal((10, *small_problem.electrodes.shape))
    moved = np.array([maps(population().gain(small_problem.electrodes + slip, places, RATIO)) for slip in slips])
    heads = drawn(small_problem, replace(EXACT, electrode=0.004), 30)
    assert np.median(shape_errors(usual @ heads.mT, usual)) == pytest.approx(
        np.median(shape_errors(moved, usual)), rel=0.25
    )


def test_the_more_is_known_the_less_the_heads_differ(small_problem, template):
    known = head_error(True, True, True, "tissues"), head_error(False, True, True), head_error(False, False, False)
    usual = template(RATIO)
    errors = [np.median(shape_errors(usual @ drawn(small_problem, each, 100).mT, usual)) for each in known]
    assert 0.03 < errors[0] < errors[1] < errors[2] < 0.3


@given(st.integers(0, 10**6))
def test_interpolation_reproduces_a_dipole_s_map(seed):
    random = np.random.default_rng(seed)
    place, moment = 0.6 * unit(random.standard_normal(3)), random.standard_normal(3)
    wanted = unit(random.standard_normal((200, 3)))
    wanted = wanted[wanted[:, 2] > -0.6]

    def potential(points):
        return (points - place) @ moment / np.linalg.norm(points - place, axis=1) ** 3

    found = interpolation(wanted) @ potential(grid_directions())
    assert shape_errors(found, potential(wanted)) < 0.03  # what the conductor itself may err by
