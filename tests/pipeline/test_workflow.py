import datetime
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from statistics import fmean

import mne
import numpy as np
import pytest
import yaml
from PIL import Image
from support import ROOT, SAMPLE, SAMPLE_KEYS, Workspace, cleaned, place

from eegloc.api import head_model
from eegloc.cli import main
from eegloc.head.coregistration import fit_cap
from eegloc.head.freesurfer import subject_anatomy
from eegloc.pipeline.records import recorded_keys


def planned(printed):
    """How many jobs of each rule a run made."""
    table = printed.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"(?m)^(\w+) +(\d+)", table)}


@pytest.fixture
def light(tmp_path, small_forward):
    """A workspace and the keys of a recording that needs no BEM."""
    mne.write_forward_solution(tmp_path / "small-fwd.fif", small_forward)
    return Workspace(tmp_path), {"path": str(SAMPLE), "head": {"forward": "small-fwd.fif"}, **SAMPLE_KEYS}


def test_the_default_run_finds_each_visual_field_in_the_opposite_hemisphere(default_run):
    rows = [row for row in default_run.table("sample/sloreta/sources.tsv") if row["rank"] == "1"]
    for condition, side in {"visual_left": 1, "visual_right": -1}.items():
        places = np.array([place(row) for row in rows if row["condition"] == condition])
        assert len(places) == 2
        assert (side * places[:, 0] > 0).all() and (places[:, 1] < -55).all()
    printed = (default_run.folder / "printed.txt").read_text(encoding="utf-8")
    assert re.search(r"visual_left, early: \w+-rh", printed)
    assert "results/sample/sloreta/maps" in printed


def test_its_files_open_in_mne_and_agree_with_its_tables(default_run):
    folder = default_run.results / "sample"
    forward = mne.read_forward_solution(folder / "leadfield-fwd.fif")
    assert forward.ch_names == mne.read_cov(folder / "noise-cov.fif").ch_names
    stc = mne.read_source_estimate(folder / "minimum_norm" / "maps" / "visual_left+early")
    row = next(row for row in default_run.table("sample/minimum_norm/sources.tsv") if row["condition"] == "visual_left")
    vertex = (stc.data**2).sum(axis=1).argmax()
    assert np.allclose(
        1000 * forward["source_rr"][vertex],
        mne.transforms.apply_trans(forward["mri_head_t"], place(row) / 1000) * 1000,
        atol=0.2,
    )
    assert float(row["strength"]) == pytest.approx(1e9 * stc.data[vertex].max(), rel=1e-4)
    assert mne.read_source_estimate(folder / "smooth" / "maps" / "auditory+early.sd").data.min() > 0
    assert np.asarray(Image.open(folder / "sloreta" / "maps" / "auditory+early.png").convert("RGB")).std() > 20
    for table in folder.rglob("*.tsv"):
        assert table.read_text(encoding="utf-8").startswith("condition\twindow\tband\t")
    assert len(default_run.table("sample/smooth/regions.tsv")) == 68 * 6


def test_a_second_run_does_nothing(default_run):
    assert "Nothing to be done" in default_run.run("--dry-run")


def test_only_what_changed_is_run_again(light):
    workspace, keys = light
    targets = [f"results/a/{prior}/sources.tsv" for prior in ("one", "two")]
    priors = {"one": {"kind": "dspm"}, "two": {"kind": "sloreta"}}
    workspace.configure(recordings={"a": keys}, priors=priors)
    assert planned(workspace.run(*targets)) == {"recording": 1, "noise": 1, "lead_field": 1, "invert": 2}
    workspace.configure(recordings={"a": keys, "b": keys}, priors=priors | {"two": {"kind": "sloreta", "depth": 0}})
    jobs = planned(workspace.run(*targets, "results/b/noise-cov.fif", "--dry-run"))
    assert jobs == {"invert": 1, "recording": 1, "noise": 1, "covariance_file": 1}


def test_recordings_share_a_head(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.configure(recordings={f"r{i}": {"path": str(SAMPLE), "skull_ratio": 20} for i in range(100)})
    jobs = planned(workspace.run("--dry-run"))
    assert jobs.get("head", 0) <= 1 and jobs["lead_field"] == 100


def test_a_killed_run_resumes(light):
    workspace, keys = light
    workspace.configure(recordings={"a": keys}, priors=["dspm"])
    target = "results/a/dspm/maps"
    run = subprocess.Popen(workspace.command(target), cwd=workspace.folder, start_new_session=True)
    while run.poll() is None and not list(workspace.results.glob("a/dspm/.partial-maps*/maps/*.stc")):
        time.sleep(0.02)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    assert not (workspace.folder / target).exists()
    assert planned(workspace.run(target)) == {"maps": 1}
    assert len(list((workspace.folder / target).glob("*.png"))) == 3
    assert not list(workspace.results.rglob(".partial*"))


def test_bad_recordings_get_short_errors_and_the_others_finish(light):
    workspace, keys = light
    (workspace.folder / "cut_raw.fif").write_bytes(SAMPLE.read_bytes()[:400_000])
    recordings = {"good": keys, "cut": keys | {"path": "cut_raw.fif"}, "typo": keys | {"events": {"a": 9}}}
    workspace.configure(recordings=recordings, priors=["dspm"])
    printed = workspace.run(*(f"results/{name}/dspm/sources.tsv" for name in recordings), succeeds=False)
    assert re.search("The recording cut failed. cut_raw.fif .*cut short", printed)
    assert "The recording typo failed. events > a: there is no event '9'. Choices: 1, 2, 3" in printed
    assert "Traceback" not in printed
    assert workspace.table("good/dspm/sources.tsv")


def test_a_job_that_takes_its_process_down_stops_no_other(light):
    workspace, keys = light
    code = "import os, eegloc\nclass Crash(eegloc.Prior):\n    def fit(self, *_):\n        print('last words')\n"
    (workspace.folder / "crashing.py").write_text(code + "        os._exit(9)\n")
    workspace.configure(recordings={"a": keys}, priors=["crashing:Crash", "dspm"])
    targets = [f"results/a/{prior}/sources.tsv" for prior in ("Crash", "dspm")]
    printed = workspace.run(*targets, "--cores", 1, succeeds=False)
    assert "The recording a failed. Crash: Its process was ended (status 9)" in printed
    assert "Snakefile" not in printed and workspace.table("a/dspm/sources.tsv")


def test_a_misspelt_key_gets_a_few_lines(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.configure(recordings={"a": {"path": str(SAMPLE), "epochs": [0, 1]}})
    printed = workspace.run(succeeds=False)
    assert "Did you mean 'epoch'?" in printed
    assert len(printed.splitlines()) < 6


def test_rest_with_default_priors_signals_and_exports_names_nobody(workspace):
    raw = mne.io.read_raw_fif(SAMPLE, preload=True).pick("eeg")
    raw.info["subject_info"] = {"last_name": "Zzyzx", "birthday": datetime.date(1971, 3, 14)}
    raw.info["experimenter"] = raw.info["description"] = "Zzyzx"
    raw.save(workspace.folder / "a_raw.fif")
    before = (workspace.folder / "a_raw.fif").read_bytes()
    workspace.configure(recordings={"a b": {"path": "a_raw.fif", "region_signals": True, "export": ["nifti"]}})
    assert "patches" in workspace.run().partition("Main sources")[2]
    assert workspace.table("a b/patches/sources.tsv") == []
    assert {row["band"] for row in workspace.table("a b/eloreta/sources.tsv")} == {"broadband"}
    signals = mne.io.read_raw_fif(workspace.results / "a b" / "eloreta" / "signals" / "all-raw.fif")
    assert (signals.n_times, signals.info["subject_info"]) == (raw.n_times, None)
    assert (workspace.results / "a b" / "eloreta" / "maps" / "all+broadband.nii.gz").exists()
    for path in workspace.results.rglob("*"):
        assert path.is_dir() or "_heads" in path.parts or b"Zzyzx" not in path.read_bytes(), path
    assert (workspace.folder / "a_raw.fif").read_bytes() == before


def test_the_whole_sample_s_config_on_a_folder_laid_out_like_the_download(tmp_path, data):
    """Another subject's anatomy stands in for the sample's, whose cortex isn't at hand."""
    root, source = tmp_path / "resources" / "MNE-sample-data", data / "subjects" / "sample_ecog"
    (root / "MEG" / "sample").mkdir(parents=True)
    shutil.copytree(source, root / "subjects" / "sample", copy_function=shutil.copyfile)
    shutil.copyfile(data / "sample" / "sample_audvis_24s_raw.fif", root / "MEG/sample/sample_audvis_raw.fif")
    trans = fit_cap(cleaned(SAMPLE)[0].cap, subject_anatomy(source))[0]
    mne.transforms.Transform("head", "mri", trans).save(root / "MEG/sample/sample_audvis_raw-trans.fif")
    (root / "version.txt").write_text("99")
    workspace, target = Workspace(tmp_path), "results_mne_sample/sample/sloreta/sources.tsv"
    jobs = planned(workspace.run(target, "--configfile", ROOT / "config" / "mne_sample.yaml"))
    assert jobs["download_mne_sample"] == 1
    row = next(row for row in workspace.table(tmp_path / target) if row["condition"] == "visual_left")
    assert float(row["x"]) > 0 and float(row["y"]) < -40
    assert row["x_native"] != "n/a"


def test_init_writes_the_default_config_and_never_overwrites(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    config = yaml.safe_load((tmp_path / "config" / "config.yaml").read_text())
    assert (tmp_path / config["recordings"]["sample"]["path"]).exists()
    (tmp_path / "config" / "config.yaml").write_text("mine")
    with pytest.raises(SystemExit, match="exists already"):
        main(["init", str(tmp_path)])
    assert (tmp_path / "config" / "config.yaml").read_text() == "mine"


def test_simulate_reports_error_and_coverage(light, monkeypatch):
    workspace, keys = light
    workspace.configure(recordings={"a": keys}, priors=["sloreta", "dipoles"])
    monkeypatch.chdir(workspace.folder)
    assert main(["simulate", "--cases", "6", "--snr", "3", "5"]) == 0
    rows = {(row["prior"], row["activity"]): row for row in workspace.table("_simulations/a/accuracy.tsv")}
    assert list(rows) == [(prior, kind) for prior in ("sloreta", "dipoles") for kind in ("small", "large")]
    assert rows["sloreta", "small"]["coverage90"] == rows["sloreta", "large"]["coverage90"] == "n/a"

    def column(prior, name):
        return [float(rows[prior, kind][name]) for kind in ("small", "large")]  # each has six sources

    assert fmean(column("dipoles", "coverage90"), weights=column("dipoles", "with_radius")) > 0.6
    assert fmean(column("dipoles", "mean_mm")) < fmean(column("sloreta", "mean_mm"))
    assert (workspace.results / "_simulations" / "a" / "calibration.png").exists()


def test_simulate_replaces_its_own_files_and_no_edited_one(light, monkeypatch):
    workspace, keys = light
    workspace.configure(recordings={"a": keys}, priors=["sloreta"])
    monkeypatch.chdir(workspace.folder)
    assert main(["simulate", "--cases", "1"]) == main(["simulate", "--cases", "2"]) == 0
    assert not recorded_keys(workspace.results)  # or the next run would put its files aside
    for file in (workspace.results / "_simulations" / "a").iterdir():
        file.write_text("mine")
        with pytest.raises(SystemExit, match=file.name):
            main(["simulate", "--cases", "1"])
        assert file.read_text() == "mine"


def test_the_python_example_runs(tmp_path):
    shutil.copytree(ROOT / "config", tmp_path / "config")
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.S)[1]
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert "-rh" in printed
    assert mne.read_source_estimate(tmp_path / "visual_left").data.shape[0] == len(head_model().anatomy.space)
