"""The learned priors as users run them, with tiny models."""

import subprocess
import sys

import pytest
from support import SAMPLE, SAMPLE_KEYS

from eegloc.base import storage
from eegloc.config.priors import make_prior
from eegloc.inverse.learned import extra

RECORDING = {"path": str(SAMPLE), **SAMPLE_KEYS, "events": {"visual_left": 3}, "skull_ratio": 35}


@pytest.mark.parametrize("prior", ["diffusion", "amortized", {"kind": "sparse", "sampler": "nuts"}], ids=str)
def test_without_the_extra_the_config_check_gives_the_command(prior, monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r'pip install "\.\[learned\]"'):
        make_prior(prior)


def test_nothing_imports_jax_until_it_trains_or_samples():
    modules = (
        "pipeline.closing",
        "pipeline.stages.inverse",
        "inverse.solvers.patches",
        "inverse.learned.amortized.posterior",
    )
    code = f"import sys, {', '.join(f'eegloc.{name}' for name in modules)}; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_models_are_trained_once_and_their_priors_reported(workspace):
    pytest.importorskip("jax", reason="needs the extra `learned`")
    priors = {"diffusion": {"training_steps": 100, "runs": 2, "steps": 30}, "amortized": {"examples": 200}}
    workspace.configure(recordings={"one": RECORDING}, priors=priors)
    workspace.run("results/one/report.html")
    assert {row["prior"] for row in workspace.table("one/comparison.tsv")} == set(priors)
    for name in priors:
        first = workspace.table(f"one/{name}/sources.tsv")[0]
        assert float(first["x"]) > 0 > float(first["y"]) + 50
        assert (first["radius90_mm"] == "n/a") == (first["probability"] == "n/a") == (name == "diffusion")
    models = [
        workspace.results / "_models/diffusion-patches-100.npz",
        workspace.results / "one/_stages/models/amortized.npz",
    ]
    assert all(storage.load(path).weights for path in models) and not list(workspace.results.rglob("*.progress"))

    priors["diffusion"]["runs"] = 3
    workspace.configure(recordings={"one": RECORDING, "two": RECORDING}, priors=priors)
    planned = workspace.run("--dry-run", "--quiet", "host")
    assert "train_diffusion" not in planned and planned.count("rule train_for_recording") == 1


def test_a_folder_without_maps_is_refused_before_anything_runs(workspace):
    pytest.importorskip("jax", reason="needs the extra `learned`")
    workspace.configure(recordings={"one": RECORDING}, priors={"diffusion": {"maps": "config"}})
    printed = workspace.run(succeeds=False)
    assert "maps: config holds 0 .nii" in printed and "Traceback" not in printed
