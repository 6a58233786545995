"""A result is current or it is gone, and a user's file is never touched."""

import ast
import errno
import os
import shutil
from importlib.util import resolve_name
from pathlib import Path

import mne
import pytest
from support import SAMPLE, SAMPLE_KEYS, Workspace, coarse_forward

from eegloc import Study
from eegloc.base.errors import InputError
from eegloc.config.project import load_project
from eegloc.pipeline import code_version, lock, records
from eegloc.pipeline.clearing import clear
from eegloc.pipeline.closing import _problem_lines, _recording_lines
from eegloc.pipeline.graph import STAGES
from eegloc.pipeline.group_closing import group_lines
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.records import publish
from eegloc.recordings.settings import RecordingSettings

KEYS = {"path": "data/a_raw.fif", **SAMPLE_KEYS}
CONFIG = {"recordings": {"a": KEYS}, "priors": ["sloreta", "dspm"], "groups": {"all": "*"}}
FIT = "a/sloreta.invert"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    shutil.copy(SAMPLE, tmp_path / KEYS["path"])
    monkeypatch.chdir(tmp_path)


def ledger_of(keys=None, **config):
    return Ledger(Plan(load_project(CONFIG | {"recordings": {"a": KEYS | (keys or {})}} | config)))


def fingerprints(ledger):
    return {key: ledger.fingerprint(job) for key, job in ledger.plan.jobs.items()}


def changed(before, after):
    return {key for key in after if before.get(key) != after[key]}


def stand_in(path):
    """A file, or for a name with no suffix a folder."""
    if not path.suffix:
        path.mkdir()
    (path if path.suffix else path / "map.png").write_text("eegloc's")


def pretend_to_run(ledger):
    for job in ledger.plan.jobs.values():
        values = [(file, stand_in if name in job.published else 0) for name, file in job.files.items()]
        publish(ledger.output, job.key, ledger.fingerprint(job), values)


def files_under(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file() and "_made" not in file.parts}


@pytest.mark.parametrize("key", RecordingSettings.model_fields)
def test_every_key_of_a_recording_is_tracked(key):
    """Whatever keys are added later: each is set, past validation, to a value that it can't have had."""
    before, ledger = fingerprints(ledger_of()), ledger_of()
    others = {"head": {"subjects_dir": "data", "subject": "b"}, "skull_ratio": 20, "export": "nifti"}
    if key in others:
        ledger = ledger_of({key: others[key]})
    else:
        other = {"noise": Path("other.fif"), "bands": {"a": (8, 12)}}.get(key, "other")
        vars(ledger.plan.settings("a"))[key] = other
    assert changed(before, fingerprints(ledger)) > {"a/report", "_index/index"}


def test_a_change_reaches_just_what_follows_from_it():
    before = fingerprints(ledger_of())
    one_prior = changed(before, fingerprints(ledger_of(priors={"sloreta": {}, "dspm": {"depth": 0}})))
    assert {"a/dspm.invert", "a/report", "_groups/all.dspm.tests"} <= one_prior
    assert not [key for key in one_prior if "sloreta" in key or key in ("a/recording", "a/noise", "a/lead_field")]
    reordered = dict(reversed(KEYS["events"].items()))
    assert "a/recording" in changed(before, fingerprints(ledger_of({"events": reordered})))
    assert FIT in changed(before, fingerprints(ledger_of(seed=1)))


def test_files_count_by_what_they_hold_and_not_by_place_or_date():
    before, path = fingerprints(ledger_of()), Path(KEYS["path"])
    shutil.copytree("data", "moved", copy_function=shutil.copyfile)
    assert fingerprints(ledger_of({"path": "moved/a_raw.fif"}, output="elsewhere")) == before
    status, held = path.stat(), bytearray(path.read_bytes())
    held[len(held) // 2] ^= 1
    path.write_bytes(held)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert FIT in changed(before, fingerprints(ledger_of()))


def test_a_file_that_the_named_one_points_to_counts():
    mne.io.read_raw_fif(SAMPLE).pick("eeg").crop(0, 1).export("data/first.vhdr")
    Path("data/first.vhdr").rename("data/renamed.vhdr")
    before = fingerprints(ledger_of({"path": "data/renamed.vhdr"}))
    with Path("data/first.vmrk").open("a") as markers:
        markers.write("Mk9=Stimulus,S  1,10,1,0\n")
    assert FIT in changed(before, fingerprints(ledger_of({"path": "data/renamed.vhdr"})))


def test_records_hold_no_path_of_the_user_s():
    pretend_to_run(ledger_of())
    assert not [file for file in Path("results/_made").rglob("*.json") if "a_raw" in file.read_text()]


def test_the_quick_search_for_imports_finds_all_that_python_s_parser_does():
    for file in (code_version.SOURCE_ROOT / "eegloc").rglob("*.py"):
        source, expected = file.read_text(encoding="utf-8"), set()
        package = ".".join(file.relative_to(code_version.SOURCE_ROOT).parent.parts)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                expected |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                expected |= {f"{origin}.{each.name}" for each in node.names}
        assert expected <= set(code_version.imported_names(source, package)), file


@pytest.mark.parametrize(
    ("file", "reruns", "spares"),
    [
        ("cli.py", [], ["a/lead_field", "_index/index"]),
        ("model/head_error.py", ["a/lead_field"], []),
        ("inverse/priors/dspm.py", ["a/dspm.invert"], [FIT]),
        ("inverse/gaussian.py", [FIT], ["a/recording"]),
        ("report/templates/report.html", ["a/report"], [FIT]),
        ("report/scripts/main.js", ["a/report", "_groups/all.report"], [FIT]),
        ("report/styles/index.css", ["_index/index"], [FIT]),
        ("data/population.npz", ["a/lead_field", FIT], []),
        ("data/atlas-desikankilliany.nii.gz", ["a/lead_field"], []),
        ("recordings/cleaning.py", ["a/recording"], []),
    ],
)
def test_an_edit_reruns_the_jobs_that_can_run_that_code(monkeypatch, file, reruns, spares):
    before, held = fingerprints(ledger_of()), code_version._contents
    edited = code_version.SOURCE_ROOT / "eegloc" / file
    assert edited.exists()
    monkeypatch.setattr(code_version, "_contents", lambda path: "edited" if path == edited else held(path))
    code_version.code_version.cache_clear()
    outdated = changed(before, fingerprints(ledger_of()))
    code_version.code_version.cache_clear()
    assert set(reruns) <= outdated and not outdated & set(spares)


def test_a_user_s_prior_depends_on_the_modules_beside_it_that_it_imports():
    Path("beside_weights.py").write_text("DEPTH = 1\n")
    Path("beside_prior.py").write_text(
        "from beside_weights import DEPTH\nfrom eegloc.inverse.priors.dspm import Dspm\nclass Mine(Dspm): ...\n"
    )
    ledger_of(priors=["beside_prior:Mine"])
    assert Path.cwd() / "beside_weights.py" in code_version.code_files(frozenset(["beside_prior"]))


def test_what_is_stale_is_deleted_and_what_left_the_config_is_put_aside():
    pretend_to_run(ledger_of())
    before = files_under("results")
    assert clear(ledger_of(), []) is None and files_under("results") == before
    removed = clear(ledger_of(priors=["sloreta"], groups={}), [])
    assert (removed / "a/dspm/sources.tsv").exists() and (removed / "groups/all/report.html").exists()
    assert Path("results/a/sloreta/sources.tsv").exists()
    assert not any(Path("results", gone).exists() for gone in ("a/dspm", "groups", "a/report.html", "index.html"))
    clear(ledger_of({"window": [0.1, 0.2]}), [])
    assert not Path("results/a").exists()


def test_no_job_replaces_a_user_s_file():
    """For every output of every stage: a file that was there first, one put in its folder, and an edit."""
    ledger = ledger_of({"region_signals": True}, output=".")
    outputs = [(job, Path(file)) for job in ledger.plan.jobs.values() for file in job.published.values()]
    for has_run in (False, True):
        for job, path in outputs:
            mine = path if path.suffix else path / "mine.png"
            mine.parent.mkdir(parents=True, exist_ok=True)
            mine.write_text("mine")
            with pytest.raises(InputError, match=mine.name):
                clear(ledger, [job])
            assert mine.read_text() == "mine"
            if has_run and path.suffix:
                stand_in(path)
            else:
                mine.unlink()
        pretend_to_run(ledger)


def test_clearing_leaves_a_user_s_files_where_they_are():
    pretend_to_run(ledger_of())
    mine = [Path("results/a", file) for file in ("dspm/maps/mine.png", "dspm/sources.tsv", "notes.txt")]
    for file in mine:
        file.write_text("mine")
    clear(ledger_of({"window": [0.1, 0.2]}, priors=["sloreta"]), [])
    assert files_under("results/a") == dict.fromkeys(mine, b"mine")


def test_a_result_that_the_config_names_is_made_first_or_else_kept():
    pretend_to_run(ledger_of())
    borrower = KEYS | {"noise": "results/a/noise-cov.fif"}
    plan = ledger_of(recordings={"a": KEYS, "b": borrower}).plan
    assert plan.jobs["a/covariance_file"] in plan.before(plan.jobs["b/noise"])
    clear(ledger_of(recordings={"b": borrower}), [])
    assert list(files_under("results/a")) == [Path(borrower["noise"])]


def test_results_with_no_records_are_known_by_their_logs():
    own = "a/sloreta/sources.tsv a/sloreta/maps/x+early-lh.stc a/sloreta/maps/x+early.sd.png a/cleaning.tsv"
    own += " groups/all/sloreta/clusters.tsv groups/all/report.html"
    logs = "a/recording a/sloreta.invert a/sloreta.maps _groups/all.sloreta.tests _groups/all.report _template/head"
    mine = ["a/sloreta/maps/poster.png", "a/sloreta/maps/x+early.cropped.png", "a/dspm/sources.tsv", "index.html"]
    mine += ["_models/my_weights.npz", "_downloads/my_data.npy", "_made/_unrecorded/left by a kill"]
    for file in [*own.split(), *mine, *(f"_logs/{log}.log" for log in logs.split()), "_heads/template/coupling.npz"]:
        Path("results", file).parent.mkdir(parents=True, exist_ok=True)
        Path("results", file).write_text("text")
    removed = clear(ledger_of(), [])
    assert {file.relative_to(removed).as_posix() for file in files_under(removed)} == set(own.split())
    assert all(Path("results", file).exists() for file in mine) and not Path("results/_heads").exists()


def test_cached_kernels_hold_nothing_of_another_module():
    """numba compiles a kernel again when its own file changes, and not when one that it imports does."""
    for file in (code_version.SOURCE_ROOT / "eegloc").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(source))) if "cache=True" in (source := file.read_text("utf-8")) else []
        imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("eegloc")]
        imported = {each.asname or each.name for node in imports for each in node.names} - {"Array"}
        functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
        kernels = [each for each in functions if any("jit" in ast.unparse(mark) for mark in each.decorator_list)]
        used = {node.id for kernel in kernels for node in ast.walk(kernel) if isinstance(node, ast.Name)}
        assert not used & imported, file


def test_one_run_at_a_time_writes_to_a_folder(monkeypatch):
    monkeypatch.setattr(lock, "_held", [])
    lock.hold(Path("results"))
    lock.hold(Path("other"))
    with pytest.raises(SystemExit, match="Another run"):
        lock.hold(Path("results"))


def test_every_shipped_file_is_in_some_job_s_version():
    modules = frozenset(stage.module for stage in STAGES.values())
    shipped = {file for file in (code_version.SOURCE_ROOT / "eegloc").rglob("[!.]*") if file.is_file()}
    resources = {file for file in shipped if file.suffix != ".py" and "__pycache__" not in file.parts}
    assert len(resources) > 30 and resources <= code_version.code_files(modules).keys()


@pytest.mark.parametrize(
    ("path", "part"),
    [("data/a.mff", "data/a.mff/signal1.bin"), ("data/sub-1/eeg/sub-1_task-a_eeg.edf", "data/task-a_events.tsv")],
)
def test_a_folder_s_files_and_inherited_sidecars_count(path, part):
    for file in map(Path, (part, "data/dataset_description.json", path)):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    before = fingerprints(ledger_of({"path": path}))
    Path(part).write_text("other")
    assert FIT in changed(before, fingerprints(ledger_of({"path": path})))


def test_a_map_that_the_config_names_is_made_first():
    priors = {"sloreta": {}, "eloreta": {"context": {"map": "results/a/sloreta/maps/x.nii.gz"}}}
    plan = ledger_of(recordings={"a": KEYS, "b": KEYS | {"priors": priors}}, groups={}).plan
    assert plan.jobs["a/sloreta.maps"] in plan.before(plan.jobs["b/eloreta.invert"])


def test_an_edited_table_is_neither_quoted_nor_read():
    pretend_to_run(ledger := ledger_of())
    for prior in ("sloreta", "dspm"):
        for table in (f"a/{prior}/sources.tsv", f"a/{prior}/fit.tsv", f"groups/all/{prior}/clusters.tsv"):
            Path("results", table).write_text("significant;above_noise\nTRUE;TRUE\n")
    lines = _recording_lines(ledger, "a") + _problem_lines(ledger, "a") + group_lines(ledger, {})
    assert len(lines) == 8 and all("not quoted" in line for line in lines[1::2])
    clear(ledger, [ledger.plan.jobs["a/report"]])
    Path("results/a/comparison.tsv").write_text("mine")
    with pytest.raises(InputError, match="comparison.tsv"):
        clear(ledger, [ledger.plan.jobs["a/report"]])


@pytest.mark.parametrize("step", ["write_record", "discard", "write_value"])
@pytest.mark.parametrize("is_before", [True, False])
def test_a_kill_while_publishing_leaves_no_file_unclaimed(monkeypatch, step, is_before):
    output, done = Path("results"), getattr(records, step)
    publish(output, "_index/index", "1", [("index.html", lambda path: path.write_text("first"))])

    def killed(*arguments):
        if not is_before:
            done(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(records, step, killed)
    with pytest.raises(KeyboardInterrupt):
        publish(output, "_index/index", "2", [("index.html", lambda path: path.write_text("second"))])
    assert not list(records.in_the_way(output, ["index.html"], records.read_record(output, "_index/index")))


def test_what_a_copy_cut_short_or_added_is_not_taken_for_a_result():
    pretend_to_run(ledger := ledger_of({"head": {"subjects_dir": "data", "subject": "b"}}))
    for file in ("_made/a/._report.json", "a/sloreta/maps/._map.png"):
        Path("results", file).write_bytes(b"\0\5\x16\7\xff")
    clear(ledger, [ledger.plan.jobs["a/sloreta.maps"]])
    assert all(map(ledger.is_done, ledger.plan.jobs.values()))
    next(Path("results/_heads").rglob("*.npy")).unlink()
    Path("results/_made/a/report.json").write_text('{"finger')
    undone = {job.stage.name for job in ledger.plan.jobs.values() if not ledger.is_done(job)}
    assert undone == {"head", "report"}


def test_links_are_not_written_through_and_may_lead_to_another_disk(monkeypatch):
    pretend_to_run(ledger := ledger_of())
    Path("results/a").rename("elsewhere")
    Path("results/a").symlink_to(Path("elsewhere").absolute())
    for target in ("data/a_raw.fif", "nowhere"):
        Path("elsewhere/report.html").unlink()
        Path("elsewhere/report.html").symlink_to(Path(target).absolute())
        with pytest.raises(InputError, match="report.html"):
            clear(ledger, [ledger.plan.jobs["a/report"]])
    with pytest.raises(InputError, match="exists already"):
        Study(**CONFIG).write("a/report.html", "elsewhere/report.html")

    def across_disks(*paths):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(os, "rename", across_disks)
    removed = clear(ledger_of(priors=["sloreta"]), [])
    assert (removed / "a/dspm/sources.tsv").exists() and Path("elsewhere/report.html").is_symlink()


def test_through_snakemake_with_its_own_records_lost(tmp_path, sample):
    mne.write_forward_solution("a-fwd.fif", coarse_forward(sample.forward, 162))
    workspace, keys, target = Workspace(tmp_path), KEYS | {"head": {"forward": "a-fwd.fif"}}, "a/sloreta/sources.tsv"
    mine = [Path("index.html"), Path(".lock")]
    for file in mine:
        file.write_text("mine")
    workspace.configure(recordings={"a": keys}, priors=["sloreta"], output=".")
    printed = workspace.run(target, "--cores", 1)
    assert "[4/4] Fitting sloreta to a" in printed and "jobid" not in printed and "No index was written" in printed

    shutil.rmtree(".snakemake")
    assert "Nothing to be done" in workspace.run(target)
    for file in files_under("a"):  # as if copied from a machine whose clock is a day ahead
        os.utime(file, (file.stat().st_mtime + 86400,) * 2)
    workspace.configure(recordings={"a": keys | {"window": [0.1, 0.2]}}, priors=["sloreta"], output=".")
    assert "index.html" in workspace.run(succeeds=False) and Path(target).exists()
    assert "Main sources" not in workspace.run("a/cleaning.tsv") and not Path(target).exists()
    assert all(file.read_text() == "mine" for file in mine)
