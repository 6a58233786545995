"""The Python API gives all that the workflow gives."""

import subprocess
import sys

import mne
import numpy as np
import pytest
from studies import simulated_epochs
from support import SAMPLE, SAMPLE_KEYS, coarse_forward

import eegloc

KEYS = {"window": [0.08, 0.12], "contrasts": {"wave": ["a", "b"]}, "region_signals": True}


@pytest.fixture(scope="module")
def people(sample):
    forward = coarse_forward(sample.forward, 162)
    epochs = {f"s{seed}": simulated_epochs(forward, (2, 1), (12, 30), seed) for seed in range(2)}
    return {name: eegloc.prepare(each, head=forward, **KEYS) for name, each in epochs.items()}


def test_a_study_has_groups_and_reports(people, tmp_path):
    study = eegloc.Study(people, groups={"all": "*"}, priors=["sloreta"])
    assert {row["recording"] for row in study.table("groups/all/sloreta/members.tsv")} == {"s0", "s1"}
    alone = people["s0"].localize("sloreta")
    assert np.array_equal(study.result("s0", "sloreta").stc("a").data, alone.stc("a").data)
    assert [row["x_native"] for row in study.table("s0/sloreta/sources.tsv")] == [
        row["x_native"] for row in alone.tables.sources
    ]
    for path in ("s0/report.html", "groups/all/report.html"):
        assert "sloreta" in study.write(path, tmp_path / path).read_text(encoding="utf-8")
    with pytest.raises(eegloc.InputError, match="exists already"):
        study.write("s1/report.html", tmp_path / "s0/report.html")
    with pytest.raises(eegloc.InputError, match="Did you mean 's0/comparison.tsv'"):
        study.table("s0/comparisons.tsv")


def test_region_signals_of_data_in_memory(sample, tmp_path):
    epochs = simulated_epochs(coarse_forward(sample.forward, 162), (2, 1), (12, 30), 0)
    study = eegloc.Study({"one": eegloc.prepare(epochs, **KEYS)}, priors=["minimum_norm"])
    signals = mne.read_epochs(study.write("one/minimum_norm/signals", tmp_path / "signals") / "a-epo.fif")
    assert len(signals) == 12
    power = (signals.get_data().mean(axis=0) ** 2).sum(axis=0)
    assert signals.times[power.argmax()] == pytest.approx(0.1, abs=0.015)


def test_a_comparison_after_another_recording_has_the_conditional_evidence(people):
    later, earlier = people.values()
    compared = later.compare(["minimum_norm"], after=earlier)
    evidence = [row["log_evidence"] for row in compared.rows]
    assert evidence == [row["log_evidence"] for row in later.localize("minimum_norm", after=earlier).tables.fit]
    assert evidence != [row["log_evidence"] for row in later.compare(["minimum_norm"]).rows]
    assert compared.average is None


def test_preparing_imports_no_library_that_takes_longer_than_the_work():
    slow = {"scipy.signal", "scipy.stats", "scipy.interpolate", "matplotlib", "numba", "pandas", "sklearn", "snakemake"}
    code = f"import sys, eegloc; eegloc.prepare({str(SAMPLE)!r}, **{SAMPLE_KEYS}); print(*{slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
