"""Lagged sources get signals of their own, and their links go to the regions that hold them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oscillations import SFREQ, background, rhythm
from scipy.linalg import subspace_angles
from scipy.special import softmax

from eegloc.analysis.coupling import BandSpectra, PhaseCoupling
from eegloc.analysis.lagged import LaggedSubspace, SensorSpectrum
from eegloc.analysis.link_ends import FLOOR, INVERSE_TEMPERATURE, _Fits, _scan, link_ends
from eegloc.analysis.link_signals import LinkSignals
from eegloc.analysis.region_maps import RegionMaps
from eegloc.analysis.signals import RegionOperator
from eegloc.base.arrays import complement, unit
from eegloc.head.population import drawn_heads
from eegloc.model.dynamics import Connectivity, Links
from eegloc.model.head_error import HeadError

PIECES, SPECTRAL = 32, (2 * SFREQ, SFREQ, (8, 13))
N = PIECES * 2 * SFREQ


def spectrum_of(data, whitener):
    spectrum = SensorSpectrum(whitener, BandSpectra(*SPECTRAL))
    for number, piece in enumerate(np.split(data, PIECES, axis=1)):
        spectrum.add(number, PIECES, piece)
    return spectrum


def lagged_pair(random, maps):
    shared = rhythm(random, N)
    return maps @ [shared.real + 0.5 * rhythm(random, N).real, shared.imag + 0.5 * rhythm(random, N).real]


@pytest.fixture(scope="module")
def problem(sample):
    whole = sample.analysis.problems[0]
    keep = np.flatnonzero(whole.space.vertex < 2562)
    whitener = 1e6 * complement(np.ones(len(whole.gain)))
    return replace(whole, space=whole.space.subset(keep), gain=whole.gain[:, keep], whitener=whitener)


def test_a_pair_s_maps_span_the_subspace_beside_a_stronger_source_without_lag():
    random = np.random.default_rng(0)
    maps = random.standard_normal((16, 3))
    data = lagged_pair(random, maps[:, :2]) + 3 * np.outer(maps[:, 2], rhythm(random, N).real)
    (found,) = spectrum_of(data + random.standard_normal(data.shape), np.eye(16)).lagged_subspaces(random)
    assert subspace_angles(found.maps, maps[:, :2]).max() < 0.2
    assert np.allclose(found.filters @ found.maps, np.eye(2))


def test_uncoupled_sources_seldom_give_a_subspace():
    random, found = np.random.default_rng(0), 0
    for _ in range(60):
        data = random.standard_normal((8, 2)) @ [rhythm(random, N).real for _ in range(2)]
        found += len(spectrum_of(data + random.standard_normal(data.shape), np.eye(8)).lagged_subspaces(random))
    assert found <= 3  # passed 99 times in 100 at a rate of 0.01


@pytest.mark.parametrize(("n_pairs", "noise", "whole"), [(1, 1, False), (2, 1, False), (1, 1, True), (1, 0, False)])
def test_the_strongest_links_are_the_planted_pairs_and_no_ghosts(problem, n_pairs, noise, whole):
    """Each region's own operator is a minimum norm, which leaks widely."""
    random, space, gain = np.random.default_rng(0), problem.space, problem.gain[..., 0].astype(float)
    pairs = [("precentral-lh", "superiorparietal-rh"), ("lateraloccipital-lh", "rostralmiddlefrontal-rh")][:n_pairs]
    members = space.region == np.arange(len(space.region_names))[:, None]
    sums = gain @ (members * space.areas).T

    def field(name):
        inside = np.flatnonzero(members[number := space.region_names.index(name)])
        middle = inside[np.linalg.norm(space.positions[inside] - space.positions[inside].mean(0), axis=1).argmin()]
        return (chosen := sums[:, number] if whole else gain[:, middle]) * 3e-6 / chosen.std()

    data = noise * background(random, gain, N)
    data += sum(lagged_pair(random, np.transpose([field(name) for name in pair])) for pair in pairs)
    rows = np.linalg.pinv(problem.whitener @ sums, 0.03) @ problem.whitener
    regions = RegionOperator(space.region_names, rows, rows @ sums)
    signals = LinkSignals.of(problem, regions, spectrum_of(data, problem.whitener), 0)
    meter = PhaseCoupling(len(signals.rows), PIECES, *SPECTRAL)
    for number, piece in enumerate(np.split(signals.rows @ data, PIECES, axis=1)):
        meter.add(number, piece)
    links, names = (
        signals.between_regions(meter.links("wpli", random)),
        Connectivity(space.region_names, {}).pairs,
    )
    strongest = np.argsort(-links.value)[:n_pairs]
    assert {frozenset(names[i]) for i in strongest} == set(map(frozenset, pairs))
    assert set(strongest) == set(np.argsort(-links.debiased)[:n_pairs])
    assert links.p[strongest].max() < 0.01 and (links.p < 0.05).sum() < 10


@given(st.integers(0, 999), st.integers(1, 4))
def test_a_scan_equals_the_density_of_the_map_that_projection_leaves(seed, k):
    random, d = np.random.default_rng(seed), 9
    factors, maps, mixtures = (random.standard_normal(shape) for shape in ((6, d, 2), (d, k), (k, k)))
    *covariances, diffuse = factors @ factors.mT
    candidates = RegionMaps(np.eye(d), np.array(covariances), np.arange(5), np.zeros(5), 5, diffuse, np.zeros((d, d)))
    fits = _Fits(candidates, LaggedSubspace(maps, np.linalg.pinv(maps), np.eye(d)), 0)
    found = _scan(candidates, [fits], mixtures[0], [*mixtures[1:]])
    rows, power, logs = complement(mixtures[1:] @ maps.T) if k > 1 else np.eye(d), (maps**2).sum() / k, []
    for each in covariances:
        whole = rows @ (power * each / each.trace() + (1 + FLOOR * power) * np.eye(d)) @ rows.T
        left = rows @ maps @ mixtures[0]
        logs.append(-np.linalg.slogdet(whole)[1] / 2 - len(rows) / 2 * np.log(left @ np.linalg.solve(whole, left)))
    assert found.probabilities == pytest.approx(softmax(INVERSE_TEMPERATURE * np.array(logs)), abs=1e-5)


def test_clean_maps_from_a_misplaced_cap_do_not_make_a_wrong_region_certain(problem):
    """A cap that is only turned and slipped leaves the fit perfect."""
    random, space, slipped = np.random.default_rng(0), problem.space, HeadError(0, 4, 0.004, 0, 0, 0)
    candidates, stated, right = RegionMaps.of(problem, np.ones(len(space), bool)), [], []
    for head in drawn_heads(problem.electrodes, space, slipped, 30, random):
        sources = random.choice(len(space), 2)
        maps = unit((problem.whitener @ head @ problem.gain[:, sources, 0]).T).T
        ends = link_ends(candidates, LaggedSubspace(maps, np.linalg.pinv(maps), 1e-8 * np.eye(len(maps))))
        stated += [*ends.probabilities.max(axis=1)]
        right += [*np.isin(ends.probabilities.argmax(axis=1), space.region[sources])]
    assert len(right) > 50 and np.mean(right) > 0.6 and np.mean(stated) < np.mean(right) + 0.1


@given(st.integers(0, 999), st.integers(0, 3))
def test_links_between_regions_equal_a_search_through_every_two_signals(seed, n_ends):
    random, size = np.random.default_rng(seed), 4 + n_ends
    chances, pairs = random.dirichlet(np.ones(4), n_ends), list(zip(*np.triu_indices(size, 1)))
    links = Links(*random.uniform(-1, 1, (3, len(pairs))))
    signals = LinkSignals(np.zeros((size, 1)), chances)
    found, shares = signals.between_regions(links), np.vstack([np.eye(4), signals.shares])
    assert ((chances * (signals.shares > 0)).sum(axis=1) >= 0.9).all() and (shares.max(axis=1) == 1).all()
    assert signals.between_regions(replace(links, debiased=np.ones(len(pairs)))).debiased == pytest.approx(1)
    for k, (a, b) in enumerate(zip(*np.triu_indices(4, 1))):
        weights = np.array([[shares[i, a] * shares[j, b], shares[i, b] * shares[j, a]] for i, j in pairs])
        best = np.abs(weights.max(axis=1) * links.value).argmax()
        assert (found.value[k], found.p[k]) == pytest.approx((weights[best].max() * links.value[best], links.p[best]))
        assert np.abs(found.debiased[k]) <= np.abs(links.debiased[weights.any(axis=1)]).max() + 1e-12
        assert np.isnan(found.probability[k]) == (pairs[best][0] < 4)
