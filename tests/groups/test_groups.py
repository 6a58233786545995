"""Group values and tests, against independent answers and known truth."""

import re
from dataclasses import replace

import mne
import numpy as np
import pytest
from scipy import stats
from simulated_studies import Arm, Simulator, findings
from studies import LEFT_AUDITORY, simulated_epochs, source_near
from support import place

import eegloc
from eegloc.base.errors import InputError
from eegloc.base.tables import write_table
from eegloc.config.groups import Statistics
from eegloc.config.priors import make_prior
from eegloc.groups.contribution import Morph, linear_contribution, posterior_contribution, resolution_of
from eegloc.groups.operator import Operator, group_operator
from eegloc.groups.parts import Contribution, Measure, Part
from eegloc.groups.peak_region import landings, peak_region
from eegloc.groups.sensor_noise import levelled, sensor_noise
from eegloc.groups.study import Study
from eegloc.groups.subjects import Sample
from eegloc.groups.tables import TABLES, cluster_rows, source_rows, tables_of
from eegloc.groups.template import morph_sources, template, turn_to_template
from eegloc.groups.timeline import Course, Whole
from eegloc.groups.unbiased import band_power
from eegloc.groups.values import quantity_of
from eegloc.head.building import build_anatomy
from eegloc.model.checks import Check
from eegloc.model.design import Design, Question
from eegloc.model.recording import Rhythm
from eegloc.pipeline.group_closing import result_lines
from eegloc.report.group_methods import merged

A = "a", "80 to 120 ms", None
KEYS = {"window": [0.08, 0.12], "contrasts": {"wave": ["a", "b"], "size": {"magnitude": ["a", "b"]}}, "clean": False}


def contribution(prepared, prior="sloreta"):
    operator = group_operator(prepared.analysis, make_prior(prior))
    morph = Morph(prepared.analysis.lead_field, template())
    return linear_contribution("r", prepared.analysis, prepared.trials, lambda _: operator, morph)


def of_posterior(fit):
    return posterior_contribution("r", fit.analysis, fit.solution, Morph(fit.analysis.lead_field, template()))


def study_of(compare="auto", **groups):
    """From each group's subjects, and each subject's contributions."""
    made, names = {}, {group: {subject: [] for subject in subjects} for group, subjects in groups.items()}
    for group, subjects in groups.items():
        for subject, own in subjects.items():
            for number, each in enumerate(own):
                names[group][subject].append(name := f"{group}-{subject}-{number}")
                made[name] = replace(each, recording=name)
    question = Question.difference_of(names) if len(names) == 2 else Question.mean_of(*names.popitem())
    return Study(Sample(question, made.__getitem__), template(), Statistics(permutations=100, compare=compare))


def result_of(compare="auto", **groups):
    return study_of(compare, **groups).result()


@pytest.fixture(scope="module")
def prepare(small_forward):
    def prepared(strengths=(2, 1), counts=(20, 20), seed=0, noise=1.0, **keys):
        epochs = simulated_epochs(small_forward, strengths, counts, seed, noise)
        return eegloc.prepare(epochs, head=small_forward, **KEYS | keys)

    return prepared


@pytest.fixture(scope="module")
def strong(prepare):
    return {f"s{i}": [contribution(prepare(seed=i))] for i in range(6)}


@pytest.fixture(scope="module")
def weak(prepare):
    return {f"w{i}": [contribution(prepare((1, 1), seed=10 + i))] for i in range(6)}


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


@pytest.mark.parametrize("prior", ["dspm", "minimum_norm"])
def test_a_weighted_map_peaks_at_its_source_whatever_the_prior_prefers(sample, prior):
    simulator = Simulator(sample.analysis, prior)
    operator, places = simulator.operator, simulator.template.space.positions
    plain, weighted = places[landings(operator.kernel, simulator.fields)], resolution_of(operator, simulator.morph)
    assert np.linalg.norm(plain - places, axis=1).mean() > 0.01
    assert np.linalg.norm(weighted.landings - places, axis=1).mean() < 0.002


def test_levelled_power_is_the_log_without_sensor_noise_and_the_same_with_any():
    brain, log = np.array([0.5, 1, 40]), np.log10([0.5, 1, 40])
    assert levelled(log + 0.01, brain, 0 * brain, 0 * brain) == pytest.approx(log + 0.01)
    quiet, noisy = (levelled(np.log10(brain + noise), brain + noise, noise, np.full(3, 2)) for noise in (0.1, 9))
    assert noisy == pytest.approx(quiet) and (np.diff(quiet) > 0).all()


def test_values_are_the_noiseless_ones_whatever_the_trial_count(prepare):
    def power(**keys):
        return contribution(prepare(**keys), "dspm").parts["b", *A[1:]].measures["power"].regions

    truth = power(noise=1e-3)
    for count, seeds in ((6, 16), (60, 3)):
        mean = np.mean([power(counts=(4, count), seed=seed, noise=1.5).mean() for seed in range(seeds)])
        assert mean == pytest.approx(truth.mean(), rel=0.2)


@pytest.fixture(scope="module")
def tables(strong, prepare):
    analysis = prepare().analysis
    operator, morph = group_operator(analysis, make_prior("sloreta")), Morph(analysis.lead_field, template())
    study = study_of(all=strong | {"s0": [replace(strong["s0"][0], resolution=resolution_of(operator, morph))]})
    return tables_of(study, study.result(), {})


def test_contrasts_find_the_planted_source(tables, small_forward):
    truth = source_near(small_forward, LEFT_AUDITORY)[1]
    best = {row["condition"]: row for row in tables["clusters"] if row["cluster"] == 1}
    assert {name: (row["p"], row["larger"]) for name, row in best.items()} == {
        "wave": (1 / 32, None),
        "size": (1 / 32, "a"),
    }
    peaks = [row for row in tables["sources"] if row["rank"] == 1]
    assert len(peaks) == 4 and all(row["above_noise"] for row in peaks)
    for row in [*best.values(), *peaks]:
        assert np.linalg.norm(place(row) - truth) < 20 and abs(row["time"] - 0.1) < 0.011
    assert all(np.linalg.norm(place(row) - truth) < row["radius90_mm"] < 40 for row in peaks)


def test_the_tables_tell_one_story(tables):
    clusters = {(row["condition"], row["cluster"]): row for row in tables["clusters"] + tables["responses"]}
    for row in (row for row in tables["sources"] if row["above_noise"]):
        cluster = clusters[row["condition"], row["cluster"]]
        assert cluster["significant"] and (row["quantity"], row["unit"]) == (cluster["quantity"], cluster["unit"])
        if row["rank"] == 1:
            assert [*place(row), row["strength"]] == [*place(cluster), cluster["effect"]]


def planted(simulator, places, quantity):
    """A study of 16 subjects with synchronous sources near these MNI places, and its result. Power is tested
    against as many subjects with none."""
    random, mni, operator = np.random.default_rng(0), simulator.template.space.mni, simulator.operator
    fields = simulator.fields[:, np.linalg.norm(mni - np.array(places)[:, None], axis=2).argmin(axis=1)]
    signal = (fields / fields.std(axis=0)).sum(axis=1, keepdims=True)
    resolution, blank = resolution_of(operator, simulator.morph), simulator.contribution("trials", {"a": Arm()})

    def subject(strength):
        noise = simulator.mixing @ random.normal(size=(2, simulator.mixing.shape[1], 1))
        odd, even = 1e-6 * (strength * signal + 0.3 * noise)
        measure = simulator.morph.vector(operator(odd), "nAm")
        if quantity == "power":
            measure = simulator.morph.scalar(operator.product(odd, even), "nAm²")
        part = Part(20, Course(np.zeros(1)), {quantity: measure})
        return replace(blank, parts={("a", "w", None): part}, resolution=resolution)

    active, silent = ([subject(strength) for _ in range(16)] for strength in (1, 0))
    study = simulator.two_groups(active, silent) if quantity == "power" else simulator.one_group(active)
    return study, study.result()


@pytest.mark.parametrize("quantity", ["current", "power"])
@pytest.mark.parametrize("places", [[(-50, -25, 8)], [(-40, -25, 55), (25, -85, 10)]])
def test_a_region_is_named_only_where_one_source_makes_the_map(simulator, places, quantity, tmp_path):
    study, result = planted(simulator, places, quantity)
    tables, is_single = tables_of(study, result, {}), len(places) == 1
    for name, rows in tables.items():
        write_table(tmp_path / f"{name}.tsv", TABLES[name], rows)
    highest, *lower = tables["sources"]
    said = "".join(result_lines(tmp_path))
    assert highest["above_noise"] and highest["radius90_mm"] is not None
    assert bool(highest["likely_regions"]) == bool(re.search("-[lr]h", said)) == is_single
    assert ("not located" in said) == ("Location" in [check.name for check in result.checks]) == (not is_single)
    assert (
        ("caveat" not in highest)
        == highest["located"]
        == (tables["clusters"] or tables["responses"])[0]["located"]
        == is_single
    )
    assert all(row["caveat"] for row in lower if row["strength"] > 0)


def test_a_mirrored_pair_is_located_at_one_of_its_sources_or_not_at_all(simulator):
    for x, y, z in (50, -25, 8), (35, -20, 60), (30, -85, 10), (40, 30, 25), (30, -30, -18):
        pair = np.array([[x, y, z], [-x, y, z]])
        highest = source_rows(planted(simulator, pair, "current")[1], simulator.template)[0]
        assert "caveat" in highest or np.linalg.norm(pair - place(highest), axis=1).min() < 20


def test_a_peak_that_moves_between_samples_is_not_located(simulator):
    """Ratios of power have no breadth to go by."""
    places = simulator.template.space.positions
    bumps = [np.exp(-((places - places[end]) ** 2).sum(axis=1) / 0.02**2) for end in places[:, 1].argsort()[[0, -1]]]
    sizes = np.random.default_rng(0).normal(size=(20, 2))
    for second, is_located in (0, True), (1, False):
        data = (0.3 * (sizes - sizes.mean(axis=0)) + np.array([1, second])) @ bumps
        found = peak_region(places[0], Design.one_sample(20), data[..., None, None], False, None, simulator.template, 0)
        assert (found.doubt is None) == is_located and found.explained is None


def test_a_region_s_test_is_the_t_test_of_its_values(tables):
    rows = [row for row in tables["region_tests"] if row["condition"] == "wave"]
    for row in rows:
        own = (each for each in tables["regions"] if (each["condition"], each["region"]) == ("wave", row["region"]))
        values = [each["value"] for each in own]
        assert row["effect"] == pytest.approx(np.mean(values))
        assert row["t"] == pytest.approx(stats.ttest_1samp(values, 0).statistic, rel=1e-2, abs=0.01)
    assert len(rows) == 68 and all(row["value"] != 0 for row in tables["regions"])
    assert next(row for row in rows if row["region"] == "superiortemporal-lh")["significant"]


@pytest.mark.parametrize(("compare", "quantity"), [("auto", "power"), ("currents", "current")])
def test_two_groups_differ_where_they_were_made_to(strong, weak, compare, quantity):
    result = result_of(compare, weak=weak, strong=strong)
    assert result.maps[0].quantity == quantity
    found = {(row["condition"], row["larger"]) for row in cluster_rows(result, template()) if row["significant"]}
    assert found == {("a", "strong"), ("wave", "strong"), ("size", "strong")}


def test_averages_are_never_compared_by_power(strong, weak):
    sample = study_of(x={name: [replace(made[0], has_trials=False)] for name, made in weak.items()}, y=strong).sample
    assert quantity_of(sample, A, "auto") == "current"
    with pytest.raises(InputError, match="needs three single trials"):
        quantity_of(sample, A, "power")


def test_groups_of_the_same_subjects_are_paired_by_name(strong):
    def raised(each, gain):
        power = each.parts[A].measures["power"]
        return [replace(each, parts={A: Part(1, Whole(), {"log power": replace(power, points=power.points + gain)})})]

    own = {subject: 1000 * i for i, subject in enumerate(strong)}  # far more than the change, which is 10
    before = {subject: raised(made[0], own[subject]) for subject, made in reversed(strong.items())}
    after = {subject: raised(made[0], own[subject] + 10 + own[subject] / 1e4) for subject, made in strong.items()}
    result = result_of(after=after, before=before)
    assert result.n_subjects == 6 and result.maps[0].tested.p.min() == 1 / 32


def test_a_paired_test_of_power_is_symmetric_when_one_side_is_noisier():
    """A plain difference of the two powers has a mean of zero here, but is skewed."""
    random, nowhere = np.random.default_rng(0), np.zeros((1, 3))

    def session(noise):
        odd, even = 1 + noise * random.standard_normal((2, 20_000, 1, 3))
        measures = {
            "current": Measure((odd + even) / 2, nowhere, "nAm"),
            "power": Measure((odd * even).sum(axis=-1, keepdims=True), nowhere[:, :1], "nAm²"),
        }
        parts = {A: Part(10, Course(np.zeros(1)), measures, half_gap=(odd - even) / 2)}
        return [Contribution("r", parts, ["all"], np.zeros(20_000), nowhere, {}, 60, has_trials=True)]

    study = study_of("power", pre={s: session(2) for s in "xyz"}, post={s: session(0.2) for s in "xyz"})
    tested = study.values(A).tested.data
    assert (tested.points > 0).mean() == pytest.approx(0.5, abs=0.01) and abs(stats.skew(tested.points, None)) < 0.1


def test_a_copied_recording_is_not_counted_as_a_subject_in_silence(strong):
    checks = result_of(g={"x": strong["s0"], "y": strong["s1"], "z": strong["s0"]}).checks
    assert [(each.verdict, "g-z-0 as g-x-0." in each.detail) for each in checks if each.name == "Copies"] == [
        ("bad", True)
    ]
    assert "Copies" not in [each.name for each in result_of(g={"x": 2 * strong["s0"]}).checks]


@pytest.mark.parametrize("kind", ["raw", "epochs", "averages"])
def test_a_copy_is_known_in_another_unit_and_however_it_is_cleaned(small_forward, kind):
    def identities(seed, gain=1.0, **keys):
        data = simulated_epochs(small_forward, (2, 1), (20, 20), seed, 1.0).apply_function(lambda x: gain * x)
        if kind == "raw":
            data, keys = mne.io.RawArray(np.hstack(data.get_data()), data.info), keys | {"bands": {"b": [15, 40]}}
        data = data.average(by_event_type=True) if kind == "averages" else data
        recording = eegloc.prepare(data, head=small_forward, clean=False, **keys).analysis.recording
        return set(map(tuple, recording.identities.tolist()))

    original = identities(0)
    assert original == identities(0, 0.1, bads=small_forward.ch_names[:2]) and original.isdisjoint(identities(1))
    assert len(original) == 40 if kind == "epochs" else len(original) >= 2


def test_band_power_has_no_effect_where_the_prior_allows_no_source(sample):
    simulator = Simulator(sample.analysis, {"kind": "sloreta", "within": ["superiortemporal-lh"]})
    outside = ~simulator.operator.kernel.any(axis=(1, 2))
    x, y = ([simulator.contribution("bands", {"a": Arm(n), "b": Arm(50)}) for _ in range(4)] for n in (10, 50))
    assert outside.mean() > 0.9
    for study in (simulator.one_group(x), simulator.two_groups(x, y)):
        for each in (each for each in study.result().maps if each.tested):
            assert not each.tested.test.t[outside].any() and not each.effect.size[outside].any()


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


@pytest.fixture(scope="module")
def simulator(sample):
    return Simulator(sample.analysis)


@pytest.mark.parametrize(
    ("data", "contrast", "first", "second"),
    [
        ("bands", "ratio", Arm(sensors=4), Arm()),
        ("averages", "strength", Arm(trials=10, strength=-1), Arm(trials=50)),
        ("trials", "strength", Arm(trials=10), Arm(trials=50)),
    ],
)
def test_noise_that_looks_like_a_difference_in_power_gives_no_cluster(simulator, data, contrast, first, second):
    """Taken at face value, every such study has one. benchmarks/null_studies.py runs 500 of each design."""

    def found(a, b):
        subjects = [simulator.contribution(data, {"a": a, "b": b}) for _ in range(10)]
        return findings(simulator.one_group(subjects), contrast)[0]

    assert sum(found(first, second) for _ in range(8)) <= 2
    assert found(Arm(strength=2), Arm())


def test_a_model_tells_its_term_from_a_correlated_one(simulator):
    x = np.linspace(-1, 1, 24)
    z = x + np.tile([-0.5, 0.5], 12)
    made = [simulator.contribution("trials", {"a": Arm(strength=np.sqrt(5 + 3 * each))}) for each in z]
    rows = [({"x": str(a), "z": str(b)}, each) for a, b, each in zip(x, z, made)]
    study = simulator.model(rows, "x + z", "z")
    result = study.result()
    best = cluster_rows(result, simulator.template)[0]
    assert (best["significant"], best["larger"], best["unit"].endswith(" per z")) == (True, "higher z", True)
    at = result.maps[0].peak
    alone, adjusted = (simulator.model(rows, f, "x").result().maps[0].summary[at] for f in ("x", "x + z"))
    power = [each.parts["a", "w", None].measures["power"].points[at].mean() for each in made]
    assert alone == pytest.approx(stats.linregress(x, power).slope, rel=1e-3)
    assert adjusted == pytest.approx(np.linalg.lstsq(np.column_stack([x, z, np.ones(24)]), power)[0][0], rel=1e-3)


def test_band_power_in_other_windows_is_refused(prepare):
    def made(start):
        return [contribution(prepare(bands={"b": [15, 40]}, window={"w": [start, start + 0.15]}, contrasts={}))]

    with pytest.raises(InputError, match="not the same map"):
        result_of(g={"x": made(-0.15), "y": made(0)})


def test_resting_recordings_do_not_change_how_responses_are_compared(strong, weak, prepare):
    rest = contribution(prepare(bands={"b": [15, 40]}, window=[0, 0.15], contrasts={}))
    sample = study_of(x={"x": [*strong["s0"], rest]}, y={"y": [*weak["w0"], rest]}).sample
    assert quantity_of(sample, A, "auto") == "power"


@pytest.mark.parametrize("condition", ["a", "wave"])
def test_a_map_that_its_prior_declined_is_refused(prepare, condition):
    fit = prepare().localize("sloreta")
    own = fit.solution.estimates[0]
    declined = replace(own[condition], temporal=np.nan * own[condition].temporal, declined="the data is unfamiliar")
    solution = replace(fit.solution, estimates=[own | {condition: declined}])
    with pytest.raises(InputError, match=f"needs the map '{condition}, 80 to 120 ms'.*unfamiliar.*`exclude`"):
        of_posterior(replace(fit, solution=solution))


def test_a_poor_fit_s_caveat_reaches_its_contrasts_and_its_group(prepare):
    fit = prepare().localize("sloreta")
    own = fit.solution.estimates[0]
    doubted = replace(fit, solution=replace(fit.solution, estimates=[own | {"a": replace(own["a"], caveat="poor")}]))
    assert {row["condition"] for row in doubted.tables.sources if row.get("caveat") == "poor"} == {"a", "size"}
    for result, expected in (fit, False), (doubted, True):
        made = of_posterior(result)
        assert any(check.name == "Fit" for check in result_of(g={"x": [made]}).checks) == expected


@pytest.mark.parametrize("is_linear", [True, False])
def test_a_recording_s_problem_reaches_its_group_s_tables_and_closing_lines(prepare, is_linear, tmp_path):
    prepared = prepare()
    checks = [Check("Amplitude", "bad", "It is huge."), Check("Trials", "caution", "Some were lost.")]
    analysis = replace(prepared.analysis, recording=replace(prepared.analysis.recording, checks=checks))
    operator, morph = group_operator(analysis, make_prior("sloreta")), Morph(analysis.lead_field, template())
    if is_linear:
        made = linear_contribution("r", analysis, prepared.trials, lambda _: operator, morph)
    else:
        made = posterior_contribution("r", analysis, prepared.localize("sloreta").solution, morph)
    study = study_of(g={"x": [made], "y": [replace(made, checks=())], "z": [made]})
    tables = tables_of(study, study.result(), {})
    told = "Amplitude of a recording: In g-x-0: It is huge. It is a Problem in g-z-0 too."
    assert tables["sources"] and all(told in row["problems"] for row in tables["sources"] + tables["clusters"])
    for name, rows in tables.items():
        write_table(tmp_path / f"{name}.tsv", TABLES[name], rows)
    assert f"    PROBLEM. {told}" in result_lines(tmp_path)
    assert told in (text := (tmp_path / "sources.tsv").read_text(encoding="utf-8")) and "were lost" not in text


def test_a_small_noisy_group_does_not_seem_to_have_less_power(simulator):
    """With no correction for skewness, one such study in six has a cluster. Small pools would differ by chance."""
    pools = [
        [simulator.contribution("trials", {"a": arm}) for _ in range(600)] for arm in (Arm(12, 1.5), Arm(trials=40))
    ]

    def found():
        chosen = ([pool[i] for i in simulator.random.choice(600, n, replace=False)] for pool, n in zip(pools, (6, 20)))
        return findings(simulator.two_groups(*chosen))[0]

    assert np.mean([found() for _ in range(400)]) < 0.09


def test_a_course_is_read_at_another_sampling_rate_s_times():
    own, shared = Course.of_samples(np.arange(52) / 256), Course.of_samples(np.arange(1, 50) / 250)
    ramp = own.times[None, :, None].astype(np.float32)
    assert own.resampled(ramp, shared)[0, 1:-1, 0] == pytest.approx(shared.times[1:-1], rel=1e-5)


def test_a_subject_counts_once_however_many_recordings(strong, weak):
    once, thrice = (
        result_of(g={"x": strong["s0"], "y": weak["w0"]}),
        study_of(g={"x": 3 * strong["s0"], "y": weak["w0"]}),
    )
    rows = tables_of(thrice, result := thrice.result(), {})
    assert result.maps[0].effect.size == pytest.approx(once.maps[0].effect.size, rel=1e-4, abs=1e-3)
    assert len(rows["regions"]) == 4 * 4 * 68
    assert once.checks[0].verdict == "caution" and rows["sources"][0]["above_noise"] is None


def test_maps_that_differ_or_are_missing_are_refused(strong, prepare):
    with pytest.raises(InputError, match="has the map 'wave, 80 to 120 ms', and g-y-0 not"):
        result_of(g={"x": strong["s0"], "y": [contribution(prepare(contrasts={}))]})
    other_weights = KEYS["contrasts"] | {"wave": {"weights": {"a": 2, "b": -1}}}
    for keys in ({"window": {"80 to 120 ms": [0.11, 0.15]}}, {"contrasts": other_weights}):
        with pytest.raises(InputError, match="not the same map"):
            result_of(g={"x": strong["s0"], "y": [contribution(prepare(**keys))]})


def test_the_probability_of_activity_is_averaged(prepare):
    fit = prepare(contrasts={}).localize("sloreta")

    def active(share):
        activity = np.full(len(fit.analysis.lead_field.space), share)
        estimates = {name: replace(each, activity=activity) for name, each in fit.solution.estimates[0].items()}
        return [of_posterior(replace(fit, solution=replace(fit.solution, estimates=[estimates])))]

    each = result_of(g={"x": active(0.2), "y": active(0.6)}).maps[0]
    assert each.name == "probability of being active" and each.summary == pytest.approx(0.4) and each.tested is None
    assert each.label.endswith("at most 40%")


def test_the_methods_say_each_thing_once_with_its_range():
    first, second = ["Of 64 on 1,024 a1, 9 were used.", "Blinks went."], ["Of 64 on 1,024 a1, 12 were used."]
    assert merged([first, second]) == ["Of 64 on 1,024 a1, 9–12 were used.", "Blinks went (1 of 2 recordings)."]


def test_a_non_linear_prior_gets_a_mean_map_and_no_test(prepare, small_forward):
    fits = [prepare(seed=seed, contrasts={"wave": ["a", "b"]}).localize("dipole_fit") for seed in range(2)]
    made = {f"s{i}": [of_posterior(f)] for i, f in enumerate(fits)}
    result = result_of(all=made)
    peak, own = source_rows(result, template())[0], fits[0].tables.sources[0]
    assert np.linalg.norm(place(peak) - source_near(small_forward, LEFT_AUDITORY)[1]) < 12
    assert peak["strength"] == pytest.approx(own["strength"], rel=0.4)
    assert not cluster_rows(result, template()) and "Not tested" in result.checks[-1].detail


def test_an_own_head_is_morphed_through_its_sphere(data, sample):
    anatomy = build_anatomy(data / "subjects" / "sample_ecog")
    source = morph_sources(replace(sample.analysis.lead_field, space=anatomy.space, cortex=anatomy.cortex))
    assert np.median(np.linalg.norm(anatomy.space.mni[source] - template().space.mni, axis=1)) < 8
    normals = anatomy.space.frames[source, 0] @ turn_to_template(anatomy.space)
    assert (normals * template().space.frames[:, 0]).sum(axis=1).mean() > 0.6


def test_a_forward_of_an_unknown_head_is_refused(prepare):
    lead_field = prepare().analysis.lead_field
    with pytest.raises(InputError, match="only if it covers the cortex of fsaverage"):
        morph_sources(replace(lead_field, space=replace(lead_field.space, subject="p02")))


def test_closing_the_eyes_raises_alpha_at_the_back_of_the_head(data):
    subjects = {}
    for folder in sorted((data / "eegbci").iterdir()):
        paths = {"open": folder / f"{folder.name}R01.edf", "closed": folder / f"{folder.name}R02.edf"}
        prepared = eegloc.prepare(paths, bands={"alpha": [8, 13]}, contrasts={"berger": ["closed", "open"]})
        subjects[folder.name] = [contribution(prepared, "eloreta")]
    result = result_of(all=subjects)
    best = cluster_rows(result, template())[0]
    peak = next(row for row in source_rows(result, template()) if row["condition"] == "berger")
    assert peak["above_noise"] and peak["y"] < -50
    assert best["significant"] and best["larger"] == "closed" and best["y"] < -50 and best["n_subjects"] == 6
