"""A recording's noise. MNE is slow to import, and is needed only to read a user's covariance."""

from typing import Any

from eegloc.base import storage
from eegloc.noise.estimation import estimate_noise
from eegloc.pipeline.jobs import log


def noise(job: Any) -> None:
    cleaned, given = storage.load(job.input.recording), None
    if path := job.params.job["covariance"]:
        from eegloc.noise.files import read_covariance

        given = read_covariance(path)
    model = estimate_noise(cleaned, storage.load(job.input.trials), given)
    for check in model.checks:
        log.info("%s: %s", check.name, check.detail)
    storage.save(job.output[0], model)
