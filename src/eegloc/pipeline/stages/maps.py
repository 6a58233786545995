"""Files that are made from a posterior."""

from typing import Any

from eegloc.analysis.signals import write_signals
from eegloc.base import storage
from eegloc.base.errors import InputError
from eegloc.config.priors import make_prior
from eegloc.export.map_files import write_maps
from eegloc.pipeline.jobs import log
from eegloc.pipeline.stages.inverse import load_analysis
from eegloc.recordings.opening import open_dataset
from eegloc.recordings.settings import RecordingSettings


def maps(job: Any) -> None:
    analysis, solution = load_analysis(job.input), storage.load(job.input.posterior)
    with storage.whole(job.output[0]) as folder:
        if undrawn := write_maps(folder, analysis, solution, job.wildcards.prior, job.params.job["export"]):
            log.info("The last %d maps have no figure.", undrawn)


def signals(job: Any) -> None:
    told = job.params.job
    prior, settings = make_prior(told["prior"]), RecordingSettings.model_validate(told["settings"])
    if not (prior.linear and settings.region_signals):
        raise InputError("Region signals need `region_signals: true` and a linear prior, such as eloreta.")
    with storage.whole(job.output[0]) as folder:
        write_signals(folder, load_analysis(job.input, told["seed"]), prior, open_dataset(settings))
