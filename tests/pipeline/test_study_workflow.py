"""A small study through Snakemake: unbroken, killed, on a full disk, with a failing recording, and on SLURM."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import mne
import numpy as np
import pytest
from studies import simulated_epochs
from support import ROOT, Workspace

TARGETS = [f"results/{name}/sloreta/sources.tsv" for name in ("s0", "s1", "groups/all")]
CONFIG = {
    "recordings": {"{subject}": {"path": "data/{subject}-epo.fif"}},
    "defaults": {"head": {"forward": "data/small-fwd.fif"}, "window": [0.08, 0.12], "contrasts": {"wave": ["a", "b"]}},
    "groups": {"all": "*"},
    "priors": ["sloreta"],
}


def tables(workspace):
    return {path.relative_to(workspace.results): path.read_text() for path in finished(workspace, "*.tsv")}


def finished(workspace, pattern):
    return [path for path in workspace.results.rglob(pattern) if ".partial" not in str(path)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, small_forward):
    """Run on one core. Don't change it."""
    workspace = Workspace(tmp_path_factory.mktemp("study"))
    (workspace.folder / "data").mkdir()
    mne.write_forward_solution(workspace.folder / "data" / "small-fwd.fif", small_forward)
    for seed in range(2):
        simulated_epochs(small_forward, (2, 1), (12, 30), seed).save(workspace.folder / "data" / f"s{seed}-epo.fif")
    workspace.configure(**CONFIG)
    start = time.monotonic()
    workspace.printed = workspace.run(*TARGETS, "--cores", 1, "--verbose")
    workspace.seconds = time.monotonic() - start
    return workspace


@pytest.fixture
def fresh(unbroken, tmp_path):
    for folder in ("data", "config"):
        shutil.copytree(unbroken.folder / folder, tmp_path / folder)
    return Workspace(tmp_path)


@pytest.fixture
def done(unbroken, tmp_path):
    shutil.copytree(unbroken.folder, tmp_path, dirs_exist_ok=True)
    return Workspace(tmp_path)


def test_the_scheduler_wakes_only_when_a_job_ends(unbroken):
    """Anything more makes a study's time grow with the square of its size."""
    assert 0 < unbroken.printed.count("Resources before job selection") <= 12  # for 11 jobs


def test_a_group_has_its_tables_maps_and_report(done):
    printed = done.run("results/groups/all/sloreta/maps", "results/groups/all/report.html")
    assert "Group all, sloreta" in printed and "No test can reach" in printed
    regions = done.table("groups/all/sloreta/regions.tsv")
    assert len({(row["recording"], row["condition"], row["region"]) for row in regions}) == len(regions) == 2 * 3 * 68
    mean = mne.read_source_estimate(done.results / "groups/all/sloreta/maps/a")
    peak = done.table("groups/all/sloreta/sources.tsv")[0]
    assert mean.shape[0] == 20484 and np.isclose(mean.data.max(), float(peak["strength"]), rtol=0.05)
    assert peak["region"] in (done.results / "groups/all/report.html").read_text(encoding="utf-8")


def test_a_failed_recording_stops_its_group_until_it_is_excluded(done):
    (done.folder / "data" / "s2-epo.fif").write_bytes(b"cut short")
    printed = done.run(*TARGETS, succeeds=False)
    assert "The group all is not finished, because s2 failed" in printed
    assert not (done.results / "groups").exists()
    done.configure(**CONFIG, exclude=["s2"])
    assert "Group all, without s2" in done.run(*TARGETS)
    status = {row["recording"]: row["status"] for row in done.table("groups/all/sloreta/members.tsv")}
    assert status == {"s0": "included", "s1": "included", "s2": "excluded"}


def test_a_change_of_members_is_never_answered_with_the_old_result(done):
    done.configure(**CONFIG | {"groups": {"all": "s0"}})
    assert "Group all" not in done.run("results/s0/noise-cov.fif") and not (done.results / "groups").exists()
    assert "Group all" in done.run(*TARGETS)
    assert {row["recording"] for row in done.table("groups/all/sloreta/regions.tsv")} == {"s0"}


def test_killed_on_two_cores_and_resumed_it_ends_the_same(unbroken, fresh):
    """EEGLOC_KILLS=20 is the long version. A study that gets to its end starts again."""
    moments, kills = random.Random(0), int(os.environ.get("EEGLOC_KILLS", 3))
    while kills:
        command = fresh.command(*TARGETS, "--cores", 2)
        with subprocess.Popen(command, cwd=fresh.folder, stderr=subprocess.DEVNULL, start_new_session=True) as run:
            with suppress(subprocess.TimeoutExpired):
                assert run.wait(moments.uniform(0.03, 0.2) * unbroken.seconds) == 0
                assert tables(fresh) == tables(unbroken)
                shutil.rmtree(fresh.results)
                continue
            os.killpg(run.pid, signal.SIGKILL)
        assert tables(fresh).items() <= tables(unbroken).items()
        kills -= 1
    fresh.run(*TARGETS, "--cores", 2)
    assert tables(fresh) == tables(unbroken)


def test_a_full_disk_leaves_no_file_that_looks_finished(unbroken, done):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))  # less than one posterior

    command = done.command(*TARGETS, "--forcerun", "invert")
    run = subprocess.run(command, cwd=done.folder, preexec_fn=little_room, capture_output=True, text=True)
    assert run.returncode and "Check that the disk has room" in run.stderr
    assert not finished(done, "posterior.npz") and not (done.results / "s0/sloreta/sources.tsv").exists()
    done.run(*TARGETS)
    assert tables(done) == tables(unbroken)


@pytest.mark.skipif("EEGLOC_TEST_SLURM" not in os.environ, reason='no SLURM: run eval "$(.ci/start-slurm)"')
def test_slurm_gives_the_same_tables_in_grouped_jobs(unbroken, fresh):
    profile = ROOT / "workflow" / "profiles" / "slurm"
    printed = fresh.run(*TARGETS, "--workflow-profile", profile, "--slurm-init-seconds-before-status-checks", 2)
    assert tables(fresh) == tables(unbroken)
    assert printed.count("has been submitted with SLURM jobid") == 5  # of 11 jobs
