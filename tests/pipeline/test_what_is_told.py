"""What reaches the user, and what reaches no file."""

import os
import subprocess
import sys

import mne
import pytest
from support import SAMPLE, SAMPLE_KEYS, Workspace

from eegloc.head.forward_files import anonymised


def test_a_problem_reaches_the_closing_message_and_the_sources(tmp_path):
    mne.io.read_raw_fif(SAMPLE, preload=True).apply_function(lambda x: 1e6 * x, "eeg").save(tmp_path / "a_raw.fif")
    workspace = Workspace(tmp_path)
    workspace.configure(recordings={"a": {"path": "a_raw.fif", "clean": False, **SAMPLE_KEYS}}, priors=["eloreta"])
    assert "PROBLEM in the recording a. Amplitude" in workspace.run("results/a/eloreta/sources.tsv", "-c1")
    assert all("unit is wrong" in row["problems"] for row in workspace.table("a/eloreta/sources.tsv"))


@pytest.mark.parametrize(
    ("options", "home", "message", "bare"),
    [
        (["--configfile", "none.yaml"], None, "none.yaml can't be opened", False),
        (["--configfile", "none.yaml"], None, "none.yaml can't be opened", True),
        (["-n", "results/a/sparse/sources.tsv"], None, "has no prior 'sparse'", False),
        (["-n"], "config/config.yaml", "XDG_CACHE_HOME", True),
    ],
)
def test_a_run_that_cannot_start_says_why_in_a_few_lines(tmp_path, options, home, message, bare):
    Workspace(tmp_path).configure(recordings={"a": {"path": str(SAMPLE), "bands": {"alpha": [8, 13]}}})
    environment = os.environ | ({"HOME": str(tmp_path / home), "XDG_CACHE_HOME": ""} if home else {})
    command = [sys.executable, "-c", "from eegloc.cli import main; raise SystemExit(main())", "run", *options]
    command = Workspace(tmp_path).command(*options) if bare else command
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode and message in done.stderr, done.stderr
    assert "Traceback" not in done.stderr and len(done.stderr.splitlines()) < 10


def test_a_written_forward_names_no_file_command_or_subject(tmp_path, small_forward):
    forward = small_forward.copy()
    forward["info"] = mne.Info({**forward["info"], **dict.fromkeys(["mri_file", "meas_file"], "/Smith/a.fif")})
    forward["src"].info.update(working_dir="/Smith", command_line="setup(Smith)")
    for part in forward["src"]:
        part["subject_his_id"] = "Smith"
    mne.write_forward_solution(tmp_path / "a-fwd.fif", anonymised(forward))
    assert b"Smith" not in (tmp_path / "a-fwd.fif").read_bytes()
    assert mne.read_forward_solution(tmp_path / "a-fwd.fif")["nsource"] == forward["nsource"]


def test_a_failure_s_paths_and_labels_reach_the_terminal_and_the_logs_alone(tmp_path):
    (tmp_path / "Smith.edf").write_text("not a recording")
    workspace = Workspace(tmp_path)
    workspace.configure(recordings={"a": {"path": "Smith.edf"}}, priors=["eloreta"])
    assert "The recording a failed. Smith.edf" in workspace.run("results/a/cleaning.tsv", "-c1", succeeds=False)
    telling = [file for file in workspace.results.rglob("*") if file.is_file() and b"Smith" in file.read_bytes()]
    assert {file.relative_to(workspace.results).parts[0] for file in telling} == {"_logs"}
