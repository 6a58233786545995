"""The sampler's proposals, and the step from a source's apparent place to its true one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import lebedev_rule
from scipy.stats import kstest, multivariate_normal, norm
from test_patches import CELLS, toy_target

from eegloc.base.arrays import unit
from eegloc.inverse.sampling import placement
from eegloc.inverse.sampling.density import EMPTY, empty_draw
from eegloc.inverse.sampling.running import guided, warmed
from eegloc.model.space import SourceSpace


def test_where_the_data_says_nothing_the_amplitudes_follow_their_prior():
    """Births are made rare, since they draw from the prior and would hide a wrong step."""
    target, random = toy_target(0, 3), np.random.default_rng(0)
    target = target._replace(
        factors=np.zeros_like(target.factors),
        parts=target.parts * np.float32([[1], [0], [0]]),
        log_odds=np.log([1e4, 1e4]),
    )
    (chain,) = warmed(target, 1, 50, random)
    chain.extend(12000)
    amplitudes = np.concatenate([draw.amplitudes[draw.states != EMPTY] for draw in chain.draws])
    logs = np.log(np.linalg.norm(amplitudes, axis=1))
    expected = unit(target.scales * random.standard_normal((50000, 3)))
    assert kstest(logs, norm(target.log_size, target.size_sd).cdf).statistic < 0.04
    assert (unit(amplitudes) ** 2).mean(axis=0) == pytest.approx((expected**2).mean(axis=0), abs=0.03)


@given(st.lists(st.tuples(*[st.sampled_from([EMPTY, 0, 2, 3, 4, 5, 6])] * 2), min_size=1, max_size=5))
def test_a_guided_proposal_favours_what_was_seen_and_states_its_ratio_to_the_prior(pairs):
    target = toy_target(1, 1)
    prior = target.prior * (np.arange(2 * CELLS + 1) != 1)  # a neighbour of cells 0 and 2 is ruled out
    prior /= prior.sum()
    target = target._replace(prior=prior, cumulative=np.cumsum(prior), log_tries=np.zeros(len(prior)))
    better = guided(target, [empty_draw(target)._replace(states=np.array(pair)) for pair in pairs])
    proposal, seen = np.diff(better.cumulative, prepend=0), [*{*np.ravel(pairs)} - {EMPTY}]
    assert better.cumulative[-1] == pytest.approx(1) and np.array_equal(proposal > 0, prior > 0)
    assert prior * np.exp(better.log_tries) == pytest.approx(proposal)
    assert len(seen) != 1 or better.log_tries[seen[0]] > 0


def direction_density(direction, normals, size):
    """Over a uniform direction's, at a place that is certain. `normals` is (widths, 3)."""
    place, metric = np.zeros((1, 3)), np.array([[0.0, 0, 1, 1, 1]])
    return placement._true_places(place, direction[None], np.array([size]), metric, place, np.ones(1), normals[None])[0]


@given(st.integers(0, 999), st.integers(0, 3))
def test_a_direction_s_density_is_that_of_a_gaussian_current_and_integrates_to_one(seed, size):
    normals = np.random.default_rng(seed).standard_normal((len(placement.WIDTHS), 3))
    directions, weights = lebedev_rule(47)
    densities = [direction_density(each, normals, size) for each in directions.T.copy()]
    assert weights @ densities / (4 * np.pi) == pytest.approx(1, abs=1e-3)
    currents = [multivariate_normal(cov=np.outer(mean, mean) + np.eye(3)) for mean in normals[size : size + 2]]
    radii = np.linspace(0, 40, 400)
    along_ray = [np.trapezoid(radii**2 * each.pdf(np.outer(radii, directions[:, 7])), radii) for each in currents]
    angular = 4 * np.pi * np.mean(along_ray)
    assert densities[7] == pytest.approx(placement.ASTRAY + (1 - placement.ASTRAY) * angular)


def sulcus(depth, length=21):
    """Two banks, 1 mm apart, that face each other and meet at the fundus. The mesh's spacing is 2 mm."""
    across, along = np.mgrid[-depth + 0.5 : depth, :length].reshape(2, -1)
    positions = 0.001 * np.column_stack([np.sign(across) / 2, 2 * along, 2 * np.abs(across)])
    grid, n = np.arange(len(across)).reshape(-1, length), len(across)
    a, b, c, d = (each.ravel() for each in (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]))
    triangles, frames = np.r_[np.c_[a, b, c], np.c_[a, c, d]], -np.sign(across)[:, None, None] * np.eye(3)
    none = np.zeros(n, int)
    return SourceSpace("surface", positions, frames, np.ones(n), triangles, none, np.arange(n), none - 1, [], none == 0)


def test_a_sulcus_s_banks_cancel_only_as_far_from_the_fundus_as_a_patch_is_wide():
    space = sulcus(depth=30)
    agreement = np.einsum("vwx,vx->vw", placement.mean_normals(space), space.frames[:, 0])
    middle = np.isclose(space.positions[:, 1], 0.02)
    # A Gaussian at a distance h from the fundus has the share Φ(-h / width) on the other bank.
    expected = 2 * norm.cdf(space.positions[middle, 2, None] / placement.WIDTHS) - 1
    assert agreement[middle] == pytest.approx(expected, abs=0.1)
