import os
import shutil
from functools import cache
from pathlib import Path

import mne
import pytest
from filelock import FileLock
from hypothesis import settings
from support import ROOT, SAMPLE, SAMPLE_KEYS, Workspace, coarse_forward, problem_on

import eegloc
from eegloc.config.priors import make_prior

TINY = {"amortized": {"examples": 2500}, "diffusion": {"training_steps": 400, "runs": 3, "steps": 60}}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
mne.set_log_level("ERROR")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip fails: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The public recordings and heads."""
    folder = Path(os.environ.get("EEGLOC_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the test data isn't in ../shared/data or $EEGLOC_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def sample():
    """The shipped recording, prepared on the template with one window."""
    return eegloc.prepare(SAMPLE, **SAMPLE_KEYS)


@pytest.fixture(scope="session")
def small_forward(sample):
    """The sample's forward on 642 sources a hemisphere, with its mesh."""
    return coarse_forward(sample.forward)


@pytest.fixture(scope="session")
def small_problem(sample):
    """The sample's problem on 162 sources a hemisphere, with regions and MNI positions."""
    return problem_on(sample.analysis.problems[0], 162)


@pytest.fixture(scope="session")
def tiny_models(small_problem):
    """Each learned kind's model for `small_problem`, trained briefly and once."""
    pytest.importorskip("jax", reason="needs the extra `learned`")
    return cache(lambda kind: make_prior({"kind": kind, **TINY[kind]}).train([small_problem]))


@pytest.fixture(scope="session")
def tiny(request):
    """Like make_prior, but a learned kind comes with its tiny model."""

    def make(kind, **options):
        if kind not in TINY:
            return make_prior({"kind": kind, **options})
        model = request.getfixturevalue("tiny_models")(kind)
        return make_prior({"kind": kind, **TINY[kind], **options}).with_model(model)

    return make


@pytest.fixture(scope="session")
def default_run(tmp_path_factory):
    """A Workspace in which bare `snakemake` has run the default config, once for all workers. Don't change it."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    workspace = Workspace(shared / "default_run")
    with FileLock(shared / "default_run.lock"):
        if not (workspace.folder / "printed.txt").exists():
            shutil.copytree(ROOT / "config", workspace.folder / "config", dirs_exist_ok=True)
            (workspace.folder / "printed.txt").write_text(workspace.run(), encoding="utf-8")
    return workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)
