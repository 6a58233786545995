"""A recording's report, and its card in the index."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from eegloc.base import storage
from eegloc.base.tables import read_results
from eegloc.config.priors import make_prior
from eegloc.pipeline.jobs import log
from eegloc.pipeline.stages.inverse import load_analysis
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.card import card_of
from eegloc.report.page import write_page
from eegloc.report.recording import Run, recording_page


def report(job: Any) -> None:
    told = job.params.job
    priors = {name: make_prior(options) for name, options in told["priors"]}
    solutions = {name: storage.load(path) for name, path in zip(told["shown"], job.input.posteriors)}
    settings = RecordingSettings.model_validate(told["settings"])
    analysis, comparison = load_analysis(job.input, told["seed"]), read_results(job.input.comparison)
    run = Run(job.wildcards.recording, settings, analysis, priors, solutions, comparison)
    page = recording_page(run)
    write_page(job.output.page, page)
    log.info("%.1f MB. %s", Path(job.output.page).stat().st_size / 1e6, " ".join(page.viewer.omissions))
    with storage.whole(job.output.card) as scratch:
        scratch.write_text(json.dumps(asdict(card_of(run, page))), encoding="utf-8")
