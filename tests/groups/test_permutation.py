"""The linear model and the permutation loop, against SciPy, textbook formulas and brute force."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse, stats

from eegloc.groups import permutation
from eegloc.groups.checks import carriers
from eegloc.groups.linear_model import LinearModel
from eegloc.groups.peak_region import bootstrap_peaks, landings
from eegloc.groups.shuffles import all_permutations, sign_flips
from eegloc.groups.skewness import skewness, unskewed
from eegloc.groups.study import effect_of
from eegloc.model.design import Design

SEEDS = st.integers(0, 10_000)


def on_a_line(design, data):
    """The test of (subjects, points, steps), and its p values."""
    line, tester = sparse.eye_array(data.shape[1], k=1), permutation.Tester(design)
    test = tester.clusters(data[..., None], sparse.csr_array(line + line.T), 0.05)
    return test, tester.p_values(test.sizes, test.null)


def masses(t, freedom):
    found = []
    for side in (t, -t):
        labels, n = ndimage.label(side > stats.t.ppf(0.975, freedom))
        found += [side[labels == label].sum() for label in range(1, n + 1)]
    return sorted(found)


@given(SEEDS)
def test_p_values_are_those_of_trying_every_sign(seed):
    data = np.random.default_rng(seed).normal(0.5, 1, (5, 7, 3))
    flipped = np.array(list(product([1, -1], repeat=5)))[..., None, None] * data
    every = stats.ttest_1samp(flipped, 0, axis=1).statistic
    largest = np.array([max(masses(t, 4), default=0) for t in every])
    test, p = on_a_line(Design.one_sample(5), data)
    assert sorted(test.sizes) == pytest.approx(masses(every[0], 4), rel=1e-3)
    assert p == pytest.approx([(largest >= mass * (1 - 1e-3)).mean() for mass in test.sizes], abs=1 / 16)
    tester = permutation.Tester(Design.one_sample(5))
    each = tester.each(data.reshape(5, -1))
    expected = (np.abs(every).max(axis=(1, 2))[:, None] >= np.abs(every[0]).ravel()).mean(axis=0)
    assert tester.p_values(each.sizes, each.null) == pytest.approx(expected)


def test_two_groups_of_four_are_split_in_every_way():
    data = np.random.default_rng(0).normal(size=(8, 9, 2)) + np.repeat([6, 0], 4)[:, None, None]
    splits = [np.isin(np.arange(8), chosen) for chosen in combinations(range(8), 4)]
    largest = [max(masses(stats.ttest_ind(data[s], data[~s], equal_var=False).statistic, 6), default=0) for s in splits]
    test, p = on_a_line(Design.two_groups(4, 4), data)
    assert np.repeat(np.sort(test.null[-35:]), 2) == pytest.approx(sorted(largest), rel=1e-3)
    assert p == pytest.approx([2 / 70])
    assert len(all_permutations(Design.two_groups(3, 5), 1024)) == 56


@pytest.mark.parametrize(
    ("design", "can"),
    [(Design.one_sample(n), n == 6) for n in (1, 5, 6)]
    + [(Design.two_groups(n, m), n == 4) for n, m in ((1, 30), (3, 3), (4, 4))],
)
def test_it_takes_six_subjects_or_four_and_four(design, can):
    assert (permutation.Tester(design).least_p < 0.05) == can


def test_two_groups_get_welchs_t_and_cohens_d():
    random = np.random.default_rng(0)
    first, second = random.normal(1, 2, (5, 6, 2)), random.normal(0, 1, (8, 6, 2))
    design, data = Design.two_groups(5, 8), np.concatenate([first, second])
    assert on_a_line(design, data)[0].t == pytest.approx(stats.ttest_ind(first, second, equal_var=False)[0], rel=1e-4)
    effect = effect_of(design, data[..., None])
    assert effect.size == pytest.approx(first.mean(axis=0) - second.mean(axis=0))
    assert effect.d == pytest.approx(stats.ttest_ind(first, second).statistic * np.sqrt(1 / 5 + 1 / 8))


@given(SEEDS, st.sampled_from([1, 3]))
def test_every_shuffle_gives_the_sandwich_t_of_a_plain_refit(seed, components):
    random = np.random.default_rng(seed)
    matrix = np.column_stack([np.ones(12), random.normal(size=(12, 2))])
    data, flips = 1e-9 * random.normal(3, 1, (12, 4, components)), sign_flips(12, 5, seed)
    model = LinearModel(Design(matrix, np.array([[0, 0, 1.0]])), data)
    found = np.vstack(list(model.statistics(flips)))
    flat, nuisance, solver = data.reshape(12, -1), matrix[:, :2], np.linalg.inv(matrix.T @ matrix) @ matrix.T
    residuals = model.null_residual_maker @ flat
    assert 1e9 * (flat - residuals) == pytest.approx(1e9 * nuisance @ np.linalg.lstsq(nuisance, flat - residuals)[0])
    for signs, t in zip(flips.signs, found):
        slopes = solver @ (y := signs[:, None] * residuals)
        variances = solver[2] ** 2 / (1 - np.diag(matrix @ solver)) @ (y - matrix @ slopes) ** 2
        expected = np.sqrt((slopes[2] ** 2).reshape(4, -1).sum(axis=1) / variances.reshape(4, -1).sum(axis=1))
        assert t == pytest.approx(expected * (np.sign(slopes[2]) if components == 1 else 1), rel=1e-3, abs=1e-4)


def test_three_equal_groups_get_the_f_of_an_analysis_of_variance():
    data = np.random.default_rng(0).normal(size=(15, 6))
    design = Design(np.repeat([[1, 1, 0], [1, 0, 1], [1, -1, -1.0]], 5, axis=0), np.eye(3)[1:])
    t = permutation.Tester(design, 100).each(data).t
    assert t**2 == pytest.approx(stats.f_oneway(*np.split(data, 3)).statistic, rel=1e-4)


@pytest.mark.parametrize("spread", [(1, 1, 1), (1, 0.5, 0.2), (1, 0, 0)])
def test_about_one_in_twenty_noise_vectors_joins_a_cluster(spread):
    model = LinearModel(Design.one_sample(20), np.random.default_rng(0).normal(size=(20, 8000, 3)) * spread)
    (t,) = next(model.statistics(sign_flips(20, 1, 0)))
    assert (t > model.critical_values(0.05)).mean() == pytest.approx(0.05, abs=0.015)


def test_a_correlated_nuisance_and_unequal_noise_give_no_effect():
    random, found = np.random.default_rng(0), []
    for seed in range(300):
        z = random.normal(size=20)
        x = 0.7 * z + 0.7 * random.normal(size=20)
        data = 3 * z[:, None] + np.exp(0.5 * x)[:, None] * random.normal(size=(20, 5))
        tester = permutation.Tester(Design(np.column_stack([np.ones(20), x, z]), np.eye(3)[1:2]), 101, seed)
        test = tester.each(data)
        found.append(tester.p_values(test.sizes, test.null).min() < 0.05)
    assert 0.015 < np.mean(found) < 0.085


def interaction(random, n=24):
    """Its design, and the column that it is a slope on."""
    z, half = random.normal(size=n), np.tile([0.5, -0.5], n // 2)
    x = 0.6 * z + 0.8 * random.normal(size=n)
    return Design(np.column_stack([np.ones(n), x, half, z, x * half]), np.eye(5)[4:]), x


def test_the_nuisance_is_fitted_as_if_each_subject_s_variance_were_known():
    random = np.random.default_rng(0)
    design, x = interaction(random)
    deviations, nuisance = np.exp(0.4 * x)[:, None], design.matrix[:, :4]
    data = deviations * random.normal(size=(24, 4000))
    best = data - nuisance @ np.linalg.lstsq(nuisance / deviations, data / deviations)[0]
    found, plain = (each.null_residual_maker @ data for each in (LinearModel(design, data[..., None]), design))
    assert np.linalg.norm(found - best) < 0.2 * np.linalg.norm(plain - best)


@pytest.mark.parametrize("n_points", [1, 300])
def test_an_interaction_keeps_its_level_where_noise_goes_with_its_column(n_points):
    """An unweighted fit of the nuisance finds a cluster in under 2% of the larger maps."""
    random, found, line = np.random.default_rng(0), [], sparse.eye_array(n_points, k=1)
    for seed in range(500):
        design, x = interaction(random)
        noise = ndimage.gaussian_filter1d(random.normal(size=(24, n_points)), 2)
        data, tester = np.exp(0.5 * x)[:, None] * noise, permutation.Tester(design, 41, seed)
        test = tester.clusters(data[..., None, None], sparse.csr_array(line + line.T), 0.2)
        found.append((tester.p_values(test.sizes, test.null) < 0.05).any())
    assert 0.03 <= np.mean(found) <= 0.07


def test_a_small_variable_group_s_effect_is_not_left_to_its_own_few_flips():
    """Then 2 of its 32 flips would restore the effect, however large."""
    data = np.random.default_rng(0).normal(size=(25, 200))
    data[:5] = 3 * data[:5] + 10
    tester = permutation.Tester(Design.two_groups(5, 20))
    test = tester.each(data)
    assert tester.p_values(test.sizes, test.null).min() < 0.01


def test_the_skewness_is_that_of_a_difference_of_means():
    """An exponential variable's variance is its scale squared, and its third cumulant twice that cubed."""
    scales = np.repeat([2, 1], [120, 200])[:, None]
    data = scales * (np.random.default_rng(0).exponential(size=(320, 500)) - 1)
    expected = (2 * 8 / 120**2 - 2 / 200**2) / (4 / 120 + 1 / 200) ** 1.5
    found = skewness(Design.two_groups(120, 200), data, sign_flips(320, 1, 0))
    assert found == pytest.approx([expected], rel=0.1)
    t = stats.ttest_1samp(np.random.default_rng(0).exponential(size=(100, 20_000)), 1).statistic
    assert stats.skew(t) < -0.3 and abs(stats.skew(unskewed(t, 2 / np.sqrt(100)))) < 0.1


@given(SEEDS)
def test_a_shuffle_s_skewness_is_that_of_the_shuffled_data(seed):
    design, data = Design.two_groups(3, 4), np.random.default_rng(seed).normal(size=(7, 30))
    every, unshuffled = all_permutations(design, 100), sign_flips(7, 1, 0)
    expected = [skewness(design, data[np.argsort(rows)], unshuffled)[0] for rows in every.rows]
    assert skewness(design, data, every) == pytest.approx(expected, abs=1e-6)
    assert not skewness(design, 0 * data, every).any()


@given(SEEDS, st.sampled_from([1, 3]))
def test_an_offset_is_permuted_with_its_subject_and_never_flipped(seed, components):
    design, (data, offset) = Design.two_groups(3, 4), np.random.default_rng(seed).normal(size=(2, 7, 5, components))
    model = LinearModel(design, data, offset)
    data = np.tensordot(model.null_residual_maker, data, 1)  # as the nuisance is taken off before the flips
    for shuffles in sign_flips(7, 6, seed), all_permutations(design, 100):
        found = np.vstack(list(model.statistics(shuffles)))
        for rows, signs, t in zip(shuffles.rows[:6], shuffles.signs, found):
            shuffled = (signs[:, None, None] * data + offset)[np.argsort(rows)]
            assert t == pytest.approx(next(LinearModel(design, shuffled).statistics(sign_flips(7, 1, 0)))[0], abs=2e-3)


def test_an_effect_counts_only_as_far_as_its_bound_and_its_map_agree():
    data, tester = np.random.default_rng(0).normal(5, 1, (7, 3)), permutation.Tester(Design.one_sample(7))
    other = data + np.array([4, -4, -10])
    t, bound = (stats.ttest_1samp(each, 0).statistic for each in (data, other))
    assert tester.each(data, permutation.Allowances(bound=other)).t == pytest.approx([t[0], bound[1], 0], rel=1e-3)
    assert tester.each(data, permutation.Allowances(shown=other)).t == pytest.approx([t[0], t[1], 0], rel=1e-3)


@pytest.mark.parametrize("kind", ["bound", "shown"])
@pytest.mark.parametrize("is_biased", [True, False])
def test_a_second_estimate_leaves_the_level_as_it_is(kind, is_biased):
    """Each of a group of flips is as likely to be the data, so an exact test finds 6 of the 128 at p < 0.05."""
    tester, (noise, more) = permutation.Tester(Design.one_sample(8)), np.random.default_rng(0).normal(size=(2, 8, 20))
    found = []
    for signs in tester.schemes[0].signs[..., None]:
        other = signs * noise + (5 if is_biased else 2 * signs * more)
        test = tester.each(signs * noise, permutation.Allowances(is_biased=is_biased, **{kind: other}))
        found.append(tester.p_values(test.sizes, test.null).min() < 0.05)
    assert sum(found) == 6


def test_the_bootstrap_s_peak_moves_as_often_as_a_new_sample_s_would():
    data = np.random.default_rng(0).normal(size=(200, 2, 1, 1))
    data += np.array([10, 10.1])[:, None, None] - data.mean(axis=0)  # one standard error apart
    assert bootstrap_peaks(Design.one_sample(200), data, True, 0).mean() == pytest.approx(stats.norm.cdf(1), abs=0.08)


def test_a_matched_filter_s_map_peaks_at_its_source():
    fields = np.random.default_rng(0).normal(size=(20, 300))
    assert landings((fields / np.linalg.norm(fields, axis=0)).T[:, None], fields).tolist() == list(range(300))


@given(SEEDS)
def test_those_at_the_ends_of_a_column_are_named_only_if_the_slope_needs_them(seed):
    random, names = np.random.default_rng(seed), [f"s{i}" for i in range(24)]
    x = np.append(random.normal(size=23), 12)
    design, noise = Design(np.column_stack([np.ones(24), x - x.mean()]), np.eye(2)[1:]), random.normal(0, 0.1, 24)
    assert carriers(design, (x + noise)[:, None, None], True, names) == ()
    assert carriers(design, (x * (x == 12) + noise)[:, None, None], True, names) == ("s23",)


def test_the_few_who_carry_an_effect_are_named():
    names, design = [f"s{i}" for i in range(24)], Design.one_sample(24)
    data = np.random.default_rng(0).normal(1, 1, (24, 5, 3))
    assert carriers(design, data, False, names) == ()
    data[[3, 7]] += 20
    assert sorted(carriers(design, data, False, names)) == ["s3", "s7"]
