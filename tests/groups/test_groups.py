"""Group values and tests, against independent answers and known truth."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse, stats
from studies import LEFT_AUDITORY, null_studies, simulated_epochs, source_near
from support import place

import eegloc
from eegloc.base.errors import InputError
from eegloc.config.groups import Statistics
from eegloc.config.priors import make_prior
from eegloc.groups import permutation
from eegloc.groups.contribution import linear_contribution, posterior_contribution
from eegloc.groups.operator import Operator, group_operator
from eegloc.groups.parts import Contribution, Part
from eegloc.groups.sensor_noise import sensor_noise
from eegloc.groups.study import Study
from eegloc.groups.subjects import Cohort, common_maps
from eegloc.groups.tables import cluster_rows, region_rows, source_rows
from eegloc.groups.template import carried, template, turn_to_template
from eegloc.groups.unbiased import band_power
from eegloc.head.building import build_anatomy
from eegloc.model.recording import Rhythm

KEYS = {"window": [0.08, 0.12], "contrasts": {"wave": ["a", "b"], "size": {"magnitude": ["a", "b"]}}, "clean": False}


def on_a_line(n):
    return permutation.Tester(sparse.csr_array(sparse.eye(n, k=1)), Statistics(), 0)


def contribution(prepared, prior="sloreta", name="r"):
    operator = group_operator(prepared.analysis, make_prior(prior))
    return linear_contribution(name, prepared.analysis, prepared.trials, operator, template())


def cohort(name, subjects):
    return Cohort(name, {subject: [lambda each=each: each for each in made] for subject, made in subjects.items()})


def result_of(*cohorts, compare="auto"):
    tester = permutation.Tester(template().adjacency, Statistics(permutations=100, compare=compare), 0)
    return Study(list(cohorts), template(), tester).result()


@pytest.fixture(scope="module")
def prepare(small_forward):
    def prepared(strengths=(2, 1), counts=(20, 20), seed=0, noise=1.0, **keys):
        epochs = simulated_epochs(small_forward, strengths, counts, seed, noise)
        return eegloc.prepare(epochs, head=small_forward, **KEYS | keys)

    return prepared


@pytest.fixture(scope="module")
def strong(prepare):
    return {f"s{i}": [contribution(prepare(seed=i), name=f"r{i}")] for i in range(6)}


@pytest.fixture(scope="module")
def weak(prepare):
    return {f"w{i}": [contribution(prepare((1, 1), seed=10 + i))] for i in range(6)}


@given(st.integers(0, 10_000))
def test_p_values_are_those_of_trying_every_sign(seed):
    data = np.random.default_rng(seed).normal(0.5, 1, (5, 7, 3))

    def masses(signs):
        t, found = stats.ttest_1samp(data * np.array(signs)[:, None, None], 0).statistic, []
        for side in (t, -t):
            labels, n = ndimage.label(side > stats.t.ppf(0.975, 4))
            found += [side[labels == label].sum() for label in range(1, n + 1)]
        return sorted(found)

    largest = np.array([max(masses(signs), default=0) for signs in product([1, -1], repeat=5)])
    test = on_a_line(7).against_zero(data)
    assert sorted(test.masses) == pytest.approx(masses([1] * 5), rel=1e-3)
    expected = [(largest >= mass * (1 - 1e-4)).mean() for mass in test.masses]
    assert permutation.p_values(test.masses, test.nulls) == pytest.approx(expected)


def test_two_groups_get_welchs_t_and_cohens_d():
    random = np.random.default_rng(0)
    first, second = random.normal(1, 2, (5, 6, 2)), random.normal(0, 1, (8, 6, 2))
    test = replace(on_a_line(6), options=Statistics(permutations=100)).between(first, second)
    assert test.t == pytest.approx(stats.ttest_ind(first, second, equal_var=False).statistic)
    assert test.d == pytest.approx(stats.ttest_ind(first, second).statistic * np.sqrt(1 / 5 + 1 / 8))


def test_the_log_of_a_few_segments_power_is_not_too_low():
    segments = np.random.default_rng(0).chisquare(4, (4000, 4)) / 4
    operator = Operator(np.ones((1, 1, 1), np.float32), "nAm")
    logs = [band_power(Rhythm("a", None, "b", s[:, None, None], np.ones(4, int), 4), operator)[1] for s in segments]
    assert np.log10(segments.mean(axis=1)).mean() < -0.02
    assert abs(np.mean(logs)) < 0.008


@pytest.mark.parametrize("prior", ["eloreta", "dspm", "smooth", "truncated_svd"])
def test_the_operator_depends_on_neither_noise_nor_trials(prepare, prior):
    few, many = prepare(counts=(6, 6), noise=3), prepare(counts=(40, 40), seed=1)
    first, second = (group_operator(each.analysis, make_prior(prior)).kernel for each in (few, many))
    assert np.abs(first - second).max() < 1e-3 * np.abs(first).max()


def test_values_are_the_noiseless_ones_whatever_the_trial_count(prepare):
    def power(**keys):
        return contribution(prepare(**keys), "dspm").region_values

    key, truth = ("b", "80 to 120 ms", None), power(noise=1e-3)
    for count, seeds in ((6, 16), (60, 3)):
        mean = np.mean([power(counts=(4, count), seed=seed, noise=1.5)[key].mean() for seed in range(seeds)])
        assert mean == pytest.approx(truth[key].mean(), rel=0.2)


def test_contrasts_find_the_planted_source(strong, small_forward):
    result, truth = result_of(cohort("all", strong)), source_near(small_forward, LEFT_AUDITORY)[1]
    best = {row["condition"]: row for row in cluster_rows(result, template()) if row["cluster"] == 1}
    assert {name: (row["p"], row["larger"]) for name, row in best.items()} == {
        "wave": (1 / 32, None),
        "size": (1 / 32, "a"),
    }
    peaks = [row for row in source_rows(result, template()) if row["rank"] == 1]
    assert len(peaks) == 4 and all(row["above_noise"] for row in peaks)
    for row in [*best.values(), *peaks]:
        assert np.linalg.norm(place(row) - truth) < 20 and abs(row["time"] - 0.1) < 0.011


@pytest.mark.parametrize(("compare", "quantity"), [("auto", "power"), ("currents", "currents")])
def test_two_groups_differ_where_they_were_made_to(strong, weak, compare, quantity):
    result = result_of(cohort("weak", weak), cohort("strong", strong), compare=compare)
    assert result.maps[0].tested.quantity == quantity
    found = {(row["condition"], row["larger"]) for row in cluster_rows(result, template()) if row["significant"]}
    assert found == {("a", "strong"), ("wave", "strong"), ("size", "strong")}


def test_averages_are_never_compared_by_power(strong, weak):
    averages = cohort("x", {name: [replace(made[0], has_trials=False)] for name, made in list(weak.items())[:2]})
    others = cohort("y", dict(list(strong.items())[:2]))
    assert result_of(averages, others).maps[0].tested.quantity == "currents"
    with pytest.raises(InputError, match="needs three single trials"):
        result_of(averages, others, compare="power")


def test_groups_of_the_same_subjects_are_paired_by_name(strong):
    def scaled(each, gain):
        parts = {key: replace(part, tested=part.tested + gain) for key, part in each.parts.items() if key[0] == "a"}
        return [replace(each, parts=parts)]

    own = {subject: 1000 * i for i, subject in enumerate(strong)}  # far more than the change, which is 10
    before = {subject: scaled(made[0], own[subject]) for subject, made in reversed(strong.items())}
    after = {subject: scaled(made[0], own[subject] + 10 + own[subject] / 1e4) for subject, made in strong.items()}
    result = result_of(cohort("after", after), cohort("before", before), compare="power")
    assert result.n_subjects == 6 and result.maps[0].tested.p.min() == 1 / 32


def test_a_paired_test_of_power_is_symmetric_when_one_side_is_noisier():
    """A plain difference of the two powers has a mean of zero here, but is skewed."""
    random, key, seen = np.random.default_rng(0), ("a", "w", None), []

    def session(noise):
        odd, even = 1 + noise * random.standard_normal((2, 20_000, 1, 3))
        power, currents = (odd * even).sum(axis=-1), (odd + even) / 2
        part = Part("response", "nAm", 10, np.zeros(1), power, power, currents, half_gap=(odd - even) / 2)
        return [Contribution("r", {key: part}, [], {}, {}, {}, 60, True)]

    class Watched(permutation.Tester):
        def against_zero(self, data):
            seen.append(data)
            return on_a_line(2).against_zero(data[:, :2])

    cohorts = [cohort(name, {s: session(noise) for s in "xyz"}) for name, noise in (("pre", 2), ("post", 0.2))]
    Study(cohorts, template(), Watched(None, Statistics(compare="power"), 0)).tests(common_maps(cohorts))
    assert (seen[0] > 0).mean() == pytest.approx(0.5, abs=0.01) and abs(stats.skew(seen[0], axis=None)) < 0.1


def test_a_copied_recording_is_not_counted_as_a_subject_in_silence(strong):
    copy = [replace(strong["s0"][0], recording="copy")]
    checks = result_of(cohort("g", {"x": strong["s0"], "y": strong["s1"], "z": copy})).checks
    assert [(check.verdict, "copy as r0." in check.detail) for check in checks if check.name == "Copies"] == [
        ("bad", True)
    ]
    assert "Copies" not in [each.name for each in result_of(cohort("g", {"x": strong["s0"] + copy})).checks]


def test_band_power_has_no_effect_where_the_prior_allows_no_source(sample):
    simulator = null_studies.Simulator(sample.analysis, {"kind": "sloreta", "within": ["superiortemporal-lh"]})
    outside = ~simulator.operator.kernel.any(axis=(1, 2))
    few, many = null_studies.DESIGNS["10 and 50 trials"]
    cohorts = [simulator.cohort(name, 4, "bands", {"a": a, "b": many}) for name, a in (("x", few), ("y", many))]
    assert outside.mean() > 0.9
    for study in (simulator.study(cohorts[:1]), simulator.study(cohorts)):
        models = common_maps(study.cohorts)
        for key, tested in study.tests(models).items():
            assert not tested.test.t[outside].any() and not study.mean_map(key, models[key]).values[outside].any()


def test_the_sensors_noise_is_taken_off_band_power_exactly(prepare):
    analysis = prepare().analysis
    operator, basis = group_operator(analysis, make_prior("eloreta")), analysis.recording.basis
    variances = np.random.default_rng(0).lognormal(size=basis.shape[1])
    noise, fields = (
        (basis.T @ basis * variances) @ basis.T @ basis,
        np.tensordot(basis.T @ basis, analysis.lead_field.gain, 1),
    )
    brain = np.einsum("cvo,dvo->cd", fields, fields) / (fields**2).sum() * len(basis)
    assert sensor_noise(analysis, operator).power(brain + noise) == pytest.approx(operator.power(noise), rel=1e-3)


@pytest.mark.parametrize("design", ["sensor noise 4 to 1", "opposite signs, 10 and 50"])
def test_noise_that_looks_like_a_difference_in_power_gives_no_cluster(sample, design):
    """Band power, and strengths from averages. Taken at face value, every such study has a cluster."""
    simulator = null_studies.Simulator(sample.analysis)
    assert max(null_studies.counts(simulator, design, 8).values()) <= 2
    assert simulator.within(
        "bands" if "sensor" in design else "averages", *null_studies.DESIGNS["true effect, 2 to 1"]
    ).popitem()[1]


def test_two_tests_agree_only_where_their_signs_do():
    data = np.random.default_rng(0).normal(5, 1, (7, 9, 1))
    test, tester = on_a_line(9).against_zero(data), on_a_line(9)
    both = permutation.in_both(test, tester.against_zero(data * np.repeat([1, -1, 1], 3)[:, None]))
    assert both.label[:, 0].tolist() == [0, 0, 0, -1, -1, -1, 1, 1, 1]
    assert both.masses == pytest.approx([test.t[:3].sum(), test.t[6:].sum()])
    assert not len(permutation.in_both(test, tester.against_zero(-data)).masses)


def test_band_power_in_other_windows_is_refused(prepare):
    def made(start):
        return [contribution(prepare(bands={"b": [15, 40]}, window={"w": [start, start + 0.15]}, contrasts={}))]

    with pytest.raises(InputError, match="not the same map"):
        common_maps([cohort("g", {"x": made(-0.15), "y": made(0)})])


def test_resting_recordings_do_not_change_how_responses_are_compared(strong, weak, prepare):
    rest = contribution(prepare(bands={"b": [15, 40]}, window=[0, 0.15], contrasts={}))
    cohorts = [cohort(name, {name: [*made, rest]}) for name, made in (("x", strong["s0"]), ("y", weak["w0"]))]
    assert Study(cohorts, template(), on_a_line(1)).by_power


@pytest.mark.parametrize("condition", ["a", "wave"])
def test_a_map_that_its_prior_declined_is_refused(prepare, condition):
    fit = prepare().localize("sloreta")
    own = fit.solution.estimates[0]
    declined = replace(own[condition], temporal=np.nan * own[condition].temporal, declined="the data is unfamiliar")
    solution = replace(fit.solution, estimates=[own | {condition: declined}])
    with pytest.raises(InputError, match=f"needs the map '{condition}, 80 to 120 ms'.*unfamiliar.*`exclude`"):
        posterior_contribution("r", fit.analysis, solution, template())


def test_a_poor_fit_s_caveat_reaches_its_contrasts_and_its_group(prepare):
    fit = prepare().localize("sloreta")
    own = fit.solution.estimates[0]
    doubted = replace(fit, solution=replace(fit.solution, estimates=[own | {"a": replace(own["a"], caveat="poor")}]))
    assert {row["condition"] for row in doubted.tables.sources if row.get("caveat") == "poor"} == {"a", "size"}
    for result, expected in (fit, False), (doubted, True):
        made = posterior_contribution("r", fit.analysis, result.solution, template())
        assert any(check.name == "Fit" for check in result_of(cohort("g", {"x": [made]})).checks) == expected


def test_a_subject_counts_once_however_many_recordings(strong, weak):
    once = result_of(cohort("g", {"x": strong["s0"], "y": weak["w0"]}))
    thrice = cohort("g", {"x": 3 * strong["s0"], "y": weak["w0"]})
    assert result_of(thrice).maps[0].values == pytest.approx(once.maps[0].values, rel=1e-4, abs=1e-3)
    assert len(list(region_rows(thrice))) == 4 * 4 * 68
    assert once.checks[0].verdict == "caution" and once.maps[0].above_noise is None


def test_maps_that_differ_or_are_missing_are_refused(strong, prepare):
    with pytest.raises(InputError, match="has the map 'wave, 80 to 120 ms', and y in g not"):
        result_of(cohort("g", {"x": strong["s0"], "y": [contribution(prepare(contrasts={}))]}))
    late = contribution(prepare(window={"80 to 120 ms": [0.11, 0.15]}))
    with pytest.raises(InputError, match="not the same map"):
        result_of(cohort("g", {"x": strong["s0"], "y": [late]}))


def test_a_non_linear_prior_gets_a_mean_map_and_no_test(prepare, small_forward):
    fits = [prepare(seed=seed, contrasts={"wave": ["a", "b"]}).localize("dipole_fit") for seed in range(2)]
    made = {f"s{i}": [posterior_contribution("r", f.analysis, f.solution, template())] for i, f in enumerate(fits)}
    result = result_of(cohort("all", made))
    peak, own = source_rows(result, template())[0], fits[0].tables.sources[0]
    assert np.linalg.norm(place(peak) - source_near(small_forward, LEFT_AUDITORY)[1]) < 12
    assert peak["strength"] == pytest.approx(own["strength"], rel=0.4)
    assert not cluster_rows(result, template()) and "Not tested" in result.checks[-1].detail


def test_an_own_head_is_carried_through_its_sphere(data, sample):
    anatomy = build_anatomy(data / "subjects" / "sample_ecog")
    source = carried(replace(sample.analysis.lead_field, space=anatomy.space, cortex=anatomy.cortex))
    assert np.median(np.linalg.norm(anatomy.space.mni[source] - template().space.mni, axis=1)) < 8
    normals = anatomy.space.frames[source, 0] @ turn_to_template(anatomy.space)
    assert (normals * template().space.frames[:, 0]).sum(axis=1).mean() > 0.6


def test_a_forward_of_an_unknown_head_is_refused(prepare):
    lead_field = prepare().analysis.lead_field
    with pytest.raises(InputError, match="only if it covers the cortex of fsaverage"):
        carried(replace(lead_field, space=replace(lead_field.space, subject="p02")))


def test_null_studies_with_unequal_trials_rarely_have_a_cluster(sample):
    """benchmarks/null_studies.py runs 200 of each. Without the corrections, nearly all would have one."""
    found = null_studies.counts(null_studies.Simulator(sample.analysis), "10 and 50 trials", 12)
    assert len(found) == 9 and max(found.values()) <= 3 and sum(found.values()) <= 10


def test_closing_the_eyes_raises_alpha_at_the_back_of_the_head(data):
    subjects = {}
    for folder in sorted((data / "eegbci").iterdir()):
        paths = {"open": folder / f"{folder.name}R01.edf", "closed": folder / f"{folder.name}R02.edf"}
        prepared = eegloc.prepare(paths, bands={"alpha": [8, 13]}, contrasts={"berger": ["closed", "open"]})
        subjects[folder.name] = [contribution(prepared, "eloreta")]
    best = cluster_rows(result_of(cohort("all", subjects)), template())[0]
    assert best["significant"] and best["larger"] == "closed" and best["y"] < -50 and best["n_subjects"] == 6
