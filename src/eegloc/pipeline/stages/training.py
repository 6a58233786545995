"""Training the learned priors."""

import hashlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from eegloc.base import storage
from eegloc.base.errors import InputError
from eegloc.config.priors import make_prior
from eegloc.inverse.learned.prior import Learned
from eegloc.pipeline.stages.inverse import load_analysis


def _train(job: Any, train: Callable[[Path], Any]) -> None:
    """Snakemake deletes a killed job's outputs, so progress is kept beside them. Only the same job, on the same
    inputs, takes it up."""
    told = job.params.job, [Path(file).stat().st_mtime_ns for file in job.input]
    folder = Path(job.output[0]).with_suffix(".progress")
    storage.save(job.output[0], train(folder / hashlib.sha256(repr(told).encode()).hexdigest()[:10]))
    shutil.rmtree(folder, ignore_errors=True)


def train_for_recording(job: Any) -> None:
    prior, problems = make_prior(job.params.job["prior"]), load_analysis(job.input, job.params.job["seed"]).problems
    assert isinstance(prior, Learned)
    if obstacle := prior.obstacle(problems[0]):
        raise InputError(f"This prior can't be used: {obstacle}. Give the recording other `priors`.")
    _train(job, partial(prior.train, problems))


def train_diffusion(job: Any) -> None:
    from eegloc.inverse.learned.diffusion.fitting import train

    _train(job, partial(train, [Path(file) for file in job.input], job.params.job["steps"], job.params.job["seed"]))
