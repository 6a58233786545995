"""Only what changed is fitted again, and what is stored gives the same results as what is in memory."""

import shutil
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS, coarse_forward

import eegloc
from eegloc.base import storage
from eegloc.config.priors import make_prior
from eegloc.config.project import load_project
from eegloc.inverse.priors.dspm import Dspm
from eegloc.pipeline.clearing import clear
from eegloc.pipeline.fits import packed, unpacked
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.records import publish, read_record

WINDOWS = {"early": [0.07, 0.13], "late": [0.15, 0.25]}


@pytest.fixture(scope="module")
def forward(sample):
    return coarse_forward(sample.forward, 162)


@pytest.fixture
def run(tmp_path, monkeypatch, forward):
    """Makes a recording's tables as the workflow's jobs do, and returns the windows that were fitted."""
    monkeypatch.chdir(tmp_path)
    mne.write_forward_solution("a-fwd.fif", forward)
    fitted, fit_all = [], Dspm.fit_all
    monkeypatch.setattr(Dspm, "fit_all", lambda self, problem: fitted.append(problem.window) or fit_all(self, problem))

    def make(ledger, job):
        for earlier in ledger.plan.before(job):
            make(ledger, earlier)
        if read_record(ledger.output, job.key) is None:
            task, fingerprint = ledger.task(job), ledger.fingerprint(job)
            publish(ledger.output, job.key, fingerprint, ((job.files[n], v) for n, v in task.outputs(fingerprint)))
            shutil.rmtree(task.progress, ignore_errors=True)

    def run(output="results", prior=None, **keys):
        keys = {"path": str(SAMPLE), "head": {"forward": "a-fwd.fif"}, **SAMPLE_KEYS, "window": WINDOWS, **keys}
        ledger = Ledger(Plan(load_project({"recordings": {"a": keys}, "priors": {"dspm": prior}, "output": output})))
        fitted.clear()
        clear(ledger, [])
        make(ledger, ledger.plan.jobs["a/comparison"])
        return sorted(fitted)

    return run


def tables(output):
    return {file.name: file.read_bytes() for file in Path(output).rglob("*.tsv")}


def test_a_changed_window_is_refitted_alone_and_the_tables_are_those_of_a_fresh_run(run):
    """Each is fitted twice: to all electrodes, and with some held out."""
    assert run() == ["early", "early", "late", "late"]
    moved = WINDOWS | {"late": [0.2, 0.3]}
    assert run(window=moved) == ["late", "late"]
    run("fresh", window=moved)
    assert len(tables("results")) == 7 and tables("results") == tables("fresh")
    assert run(window={"early": WINDOWS["early"]}) == []
    assert len(run(window={"early": WINDOWS["early"]}, prior={"depth": 0})) == 2
    assert len(run(window={"early": WINDOWS["early"]}, prior={"depth": 0}, bads=["EEG 010"])) == 2


@pytest.fixture(scope="module")
def two_windows(forward):
    return eegloc.prepare(SAMPLE, **SAMPLE_KEYS | {"window": WINDOWS, "head": forward}).analysis


def test_a_window_s_problem_is_the_same_whichever_others_are_listed(two_windows, forward):
    alone = eegloc.prepare(SAMPLE, **SAMPLE_KEYS | {"window": {"late": WINDOWS["late"]}, "head": forward}).analysis
    assert storage.digest(alone.problems[0]) == storage.digest(two_windows.problems[1])
    assert storage.digest(two_windows.problems[0]) != storage.digest(two_windows.problems[1])


class Doubled(Dspm):
    """Its factors are those of another lead field."""

    def fit_all(self, problem):
        return super().fit_all(replace(problem, gain=2 * problem.gain))


@pytest.mark.parametrize(
    ("prior", "is_small"),
    [
        ("sloreta", True),
        ({"kind": "minimum_norm", "orientation": "fixed", "regularization": {"sd_nAm": 0.1}}, True),
        ("smooth", True),
        ("eloreta", False),
        (Doubled(), False),
    ],
)
def test_a_stored_kernel_comes_back_exactly(two_windows, tmp_path, prior, is_small):
    solution = two_windows.solve(make_prior(prior))
    storage.save(tmp_path / "posterior.npz", packed(two_windows, solution, []))
    stored = storage.load(tmp_path / "posterior.npz")
    assert (stored.estimates[0]["auditory"].spatial.size == 0) == is_small
    for made, back in zip(solution.estimates, unpacked(two_windows, stored).estimates, strict=True):
        assert all(np.array_equal(made[name].spatial, back[name].spatial) for name in made)
        assert len({id(each.spatial) for each in made.values()}) == len({id(each.spatial) for each in back.values()})
