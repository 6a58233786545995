import re

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SAMPLE, SAMPLE_KEYS, Workspace, planted

import eegloc
from eegloc.analysis.comparison import COLUMNS, model_probabilities, temperature
from eegloc.config.priors import make_prior
from eegloc.config.project import load_project
from eegloc.inverse.likelihood.held_out import held_out_electrodes, held_out_errors, split
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.wiring.priors import earlier

RECORDING = {"path": str(SAMPLE), **SAMPLE_KEYS}


@pytest.fixture(scope="module")
def sides(sample):
    priors = {side: {"kind": "minimum_norm", "within": f"occipital-{side}"} for side in ("lh", "rh")}
    return sample.compare(priors | {"learned": {"kind": "hierarchical", "within": "occipital"}})


def test_the_left_visual_field_is_in_the_right_occipital_lobe(sides):
    rows = {(row["condition"], row["prior"]): row for row in sides.rows}
    for condition, true, false in [("visual_left", "rh", "lh"), ("visual_right", "lh", "rh")]:
        assert rows[condition, true]["model_probability"] > 0.95
        assert rows[condition, true]["model_probability"] + rows[condition, false][
            "model_probability"
        ] == pytest.approx(1)
    assert rows["visual_left", "learned"]["log_evidence"] > rows["visual_left", "lh"]["log_evidence"]
    assert rows["visual_left", "learned"]["model_probability"] is None


def test_the_average_weights_each_map_by_its_probability(sides):
    weights = {row["prior"]: row["model_probability"] for row in sides.rows if row["condition"] == "auditory"}
    expected = sum(weights[side] * sides.results[side].stc("auditory", vector=True).data for side in ("lh", "rh"))
    assert min(weights["lh"], weights["rh"]) > 0.01
    assert np.abs(sides.average.stc("auditory", vector=True).data - expected).max() < 1e-5 * np.abs(expected).max()


@given(st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=6, unique=True), st.floats(1, 100))
def test_probabilities_sum_to_one_and_follow_the_evidence(logs, divisor):
    found = model_probabilities(dict(enumerate([*logs, None])), divisor)
    assert len(found) == len(logs) and sum(found.values()) == pytest.approx(1)
    assert found[int(np.argmax(logs))] == max(found.values())
    assert model_probabilities({"alone": logs[0], "other": None}, divisor) == {}


def test_one_model_counts_once(small_problem):
    kinds = "minimum_norm", "sloreta", "dspm", "smooth"
    logs = {kind: make_prior(kind).infer(small_problem)[0].log_evidence for kind in kinds}
    assert list(model_probabilities(logs, 10)) == ["minimum_norm", "smooth"]


def test_the_true_region_wins_as_often_as_is_stated(small_problem):
    random, space, found = np.random.default_rng(0), small_problem.space, []
    for seed, source in enumerate(random.choice(np.flatnonzero(space.region >= 0), 100)):
        problem, true = planted(small_problem, [source], random.uniform(0.5, 2), seed), space.region[source]
        logs = {
            region: make_prior({"kind": "minimum_norm", "within": space.region_names[region]})
            .infer(problem)[0]
            .log_evidence
            for region in (true, random.choice(np.setdiff1d(space.region, [-1, true])))
        }
        found.append(model_probabilities(logs, temperature(problem, problem.observations[0]))[true])
    right = np.mean(np.array(found) > 0.5)
    assert right >= 0.9 and np.maximum(found, np.subtract(1, found)).mean() == pytest.approx(right, abs=0.06)


def test_held_out_electrodes_do_not_reach_the_fit(small_problem):
    held, (fitted, hidden) = held_out_electrodes(small_problem), split(small_problem)
    assert len(set(held)) == len(hidden) == len(small_problem.whitener) // 4
    assert np.abs(fitted @ small_problem.whitener[:, held]).max() < 1e-9 * np.abs(small_problem.whitener).max()


def test_held_out_error_exposes_overfitting(small_problem):
    """Most of the held-out power is noise, so one draw may pass 1 by chance. Hence sources all over the cortex."""
    sources = np.flatnonzero(small_problem.space.cortical)[::5]
    problems = [planted(small_problem, [source], snr=0.7, seed=source) for source in sources]
    priors = [make_prior({"kind": "minimum_norm", "regularization": rule}) for rule in ("evidence", {"snr": 1000})]
    fitted, overfitted = (np.array([held_out_errors(prior, each)[0] for each in problems]) for prior in priors)
    assert fitted.mean() + 3 * fitted.std() / np.sqrt(len(fitted)) < 1 < overfitted.min()
    assert (fitted < overfitted).all()


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"after": "frist"}, "no recording 'frist'. Did you mean 'first'"),
        ({"after": "second"}, "first after second after first is a circle"),
        ({"context": {"map": "absent.nii.gz"}}, "context > map: absent.nii.gz doesn't exist"),
        ({"context": {}}, "give either"),
        ({"positive": True}, "smooth can't honour `positive`"),
    ],
)
def test_mistakes_are_refused_before_any_job(prior, message):
    recordings = {"first": RECORDING | {"priors": {"smooth": prior}}, "second": RECORDING}
    with pytest.raises(eegloc.InputError, match=message):
        Plan(load_project({"recordings": recordings, "priors": {"smooth": {"after": "first"}}})).checked()


def test_after_is_followed_back_to_the_first_recording():
    recordings = {"a": RECORDING, "b": RECORDING, "c": RECORDING | {"priors": {"smooth": {"after": "b"}}}}
    plan = Plan(load_project({"recordings": recordings, "priors": {"smooth": {"after": "a"}}}))
    assert [earlier(plan, name, "smooth") for name in "abc"] == [[], ["a"], ["b", "a"]]


def test_the_documented_own_priors_and_after_in_the_workflow(tmp_path, small_forward):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "own-prior.md").read_text(encoding="utf-8"), re.S)[1]
    assert len(code.splitlines()) < 40
    (tmp_path / "my_priors.py").write_text(code, encoding="utf-8")
    mne.write_forward_solution(tmp_path / "small-fwd.fif", small_forward)
    workspace, recording = Workspace(tmp_path), RECORDING | {"head": {"forward": "small-fwd.fif"}}
    priors = {
        "greedy": {"kind": "my_priors:Greedy"},
        "outer": {"kind": "my_priors:Superficial"},
        "again": {"kind": "my_priors:Superficial", "after": "first"},
    }
    targets = ["results/second/comparison.tsv", "results/second/model_average/sources.tsv"]

    def run(*options):
        workspace.configure(recordings={"first": recording, "second": recording}, priors=priors)
        return workspace.run(*targets, "--cores", "1", *options)

    run()
    rows = {row["prior"]: row for row in workspace.table("second/comparison.tsv") if row["condition"] == "visual_left"}
    assert list(rows["greedy"]) == COLUMNS and rows["greedy"]["log_evidence"] == "n/a"
    assert float(rows["greedy"]["heldout_error"]) > 0
    assert float(rows["again"]["model_probability"]) > 0.99  # it has seen this very data before
    for prior in ("greedy", "model_average"):
        found = workspace.table(f"second/{prior}/sources.tsv")
        best = next(row for row in found if (row["condition"], row["above_noise"]) == ("visual_left", "true"))
        assert float(best["x_native"]) > 0 and float(best["y_native"]) < -60

    priors["greedy"]["n_sources"] = 3
    jobs = dict(re.findall(r"^(\w+) +(\d+)$", run("--dry-run"), re.M))
    assert jobs == {"invert": "1", "held_out": "1", "comparison": "1", "total": "3"}
