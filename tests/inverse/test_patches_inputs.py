"""`patches` on unusual heads, caps, windows and data."""

from dataclasses import replace

import mne
import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS, planted, problem_on

import eegloc
from eegloc.base.arrays import complement, unit
from eegloc.config.priors import make_prior
from eegloc.head.scalp_grid import CENTRE, grid_directions
from eegloc.inverse.knowledge import restricted
from eegloc.inverse.sampling.shapes import EXTENTS, shapes_of
from eegloc.model.head_error import BARE_FORWARD
from eegloc.simulation.cases import simulate_cases

SOURCE = 30


def fitted(problem, **options):
    return make_prior({"kind": "patches", **options}).infer(problem)[0]


def explained(problem, estimate):
    data = problem.observations[0].data
    return 1 - ((data - estimate.predicted(problem.lead_field)) ** 2).sum() / (data**2).sum()


def is_found(problem, estimate, place):
    first = estimate.sources[0]
    error = np.linalg.norm(problem.space.positions[first.index] + first.offset - place)
    return first.probability > 0.9 and error <= first.radius90


@pytest.mark.parametrize(
    "options",
    [{}, {"orientation": "fixed"}, {"max_sources": 1}, {"max_sources": 10}, {"context": {"regions": ["cuneus"]}}],
    ids=str,
)
def test_the_currents_explain_the_data_on_a_coarse_cortex(small_problem, options):
    problem = planted(small_problem, [SOURCE], snr=5)
    estimate = fitted(problem, **options)
    assert is_found(problem, estimate, problem.space.positions[SOURCE])
    assert explained(problem, estimate) > 0.9


@pytest.mark.parametrize("places", [[SOURCE], [SOURCE, 31, 250]], ids=str)
def test_the_currents_explain_the_data_at_a_few_given_places(small_problem, places):
    problem = restricted(small_problem, np.array(places))
    problem = planted(replace(problem, space=replace(problem.space, kind="discrete", triangles=None)), [0], snr=5)
    estimate = fitted(problem)
    assert estimate.sources[0].index == 0 and explained(problem, estimate) > 0.9


def test_a_fixed_forward_gives_the_planted_moment(sample):
    whole = sample.analysis.problems[0]
    problem = replace(whole, gain=whole.gain[..., :1], deep=None, head_error=BARE_FORWARD)
    wave, ratios = np.sin(np.linspace(0, np.pi, len(problem.times))), []
    for index in (30, 500, 5000, 12000, 16000):
        moment = 5 / np.sqrt(30 * (np.outer(problem.lead_field[:, index, 0], wave) ** 2).mean())
        ratios.append(np.abs(fitted(planted(problem, [index], snr=5)).sources[0].course).max() / moment)
    assert ratios == pytest.approx(np.ones(5), abs=0.3)


def test_a_twin_lies_opposite_where_only_some_places_have_one(small_problem):
    """Some cubes then hold cells with a twin and cells without."""
    problem = problem_on(small_problem, 2562)
    x, y, z = problem.space.positions.T
    shapes = shapes_of(restricted(problem, np.flatnonzero((y > 0.01) & ((x < 0) | (z > 0.02)))), "loose")
    paired = np.flatnonzero(shapes.mirror >= 0)
    twins = shapes.to_volts @ shapes.factors[shapes.row[len(EXTENTS), paired]]
    sides = shapes.to_volts @ shapes.factors[shapes.row[0, [paired, shapes.mirror[paired]]]]
    expected, found = (sides @ sides.mT).sum(axis=0), twins @ twins.mT
    assert (unit(expected.reshape(len(paired), -1)) * unit(found.reshape(len(paired), -1))).sum(axis=1).min() > 0.9


def test_radii_cover_sources_between_a_volume_s_points():
    spacing, info = 20, mne.io.read_raw_fif(SAMPLE).pick("eeg").info
    sphere = mne.make_sphere_model("auto", "auto", info)
    grid = mne.setup_volume_source_space(pos=spacing, sphere=sphere, exclude=10)
    prepared = eegloc.prepare(SAMPLE, head=mne.make_forward_solution(info, None, grid, sphere), **SAMPLE_KEYS)
    problem = prepared.analysis.problems[0]
    highest = np.argsort(problem.space.positions[:, 2])[[-20, -40]]
    for index in highest:
        one = planted(problem, [index], snr=10)
        estimate = fitted(one)
        between = problem.space.positions[index] + spacing / 1000 * np.array([0.4, 0.3, 0.3])
        assert is_found(one, estimate, between) and explained(one, estimate) > 0.9
    cases = simulate_cases(prepared.analysis, prepared.trials, 9, (2, 4), np.random.default_rng(0))[1]
    assert all(np.isfinite(case.observation.data).all() and np.isfinite(case.places).all() for case in cases)


@pytest.mark.parametrize("count, lowest", [(8, 160), (256, 255)])
def test_the_fewest_and_many_electrodes(small_problem, count, lowest):
    electrodes = CENTRE + 0.095 * grid_directions()[np.linspace(0, lowest, count).astype(int)]
    problem = replace(small_problem, electrodes=electrodes, whitener=1e5 * complement(np.ones(count)), mode_excess=None)
    problem = planted(problem_on(problem, 162), [SOURCE], snr=5)
    assert is_found(problem, fitted(problem), problem.space.positions[SOURCE])


@pytest.mark.parametrize("span", [slice(4, 5), slice(4, 6)], ids=["one", "two"])
def test_a_window_of_a_sample_or_two(small_problem, span):
    problem = planted(small_problem, [SOURCE], snr=3)
    short = [replace(each, data=each.data[:, span]) for each in problem.observations]
    noise = problem.temporal_noise[span, span]
    problem = replace(problem, times=problem.times[span], temporal_noise=noise, observations=short)
    assert is_found(problem, fitted(problem), problem.space.positions[SOURCE])


def test_data_of_zeros_has_no_source_and_no_current(small_problem):
    silent = replace(small_problem.observations[0], data=0 * small_problem.observations[0].data, imbalance=None)
    estimate = fitted(replace(small_problem, observations=[silent]))
    assert estimate.sources == [] and not estimate.currents(len(small_problem.space)).any()


def test_a_difference_wave_has_the_same_source_either_way_round(small_problem):
    problem = planted(small_problem, [SOURCE], snr=3)
    turned = replace(problem.observations[0], data=-problem.observations[0].data, is_contrast=True)
    one, other = (fitted(each).sources[0] for each in (problem, replace(problem, observations=[turned])))
    assert one.index == other.index
    assert other.course == pytest.approx(-one.course, abs=0.05 * np.abs(one.course).max())
