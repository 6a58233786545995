"""Reading and cleaning a recording."""

from dataclasses import asdict
from typing import Any

from eegloc.base import storage
from eegloc.base.tables import write_table
from eegloc.pipeline.jobs import log
from eegloc.recordings.opening import open_dataset
from eegloc.recordings.prepare import prepare
from eegloc.recordings.settings import RecordingSettings

CLEANING_COLUMNS = ["condition", "window", "band", "step", "item", "action", "reason"]


def recording(job: Any) -> None:
    settings = RecordingSettings.model_validate(job.params.job["settings"])
    forward = None
    if settings.head.forward:
        from eegloc.head.forward_files import read_forward  # slow to import

        forward = read_forward(settings.head.forward)
    cleaned, trials = prepare(open_dataset(settings), settings, forward)
    for change in cleaned.changes:
        log.info("%s %s: %s", " ".join(filter(None, [change.condition, change.item])), change.action, change.reason)
    for check in cleaned.checks:
        log.info("%s: %s", check.name, check.detail)
    storage.save(job.output.trials, trials)
    storage.save(job.output.recording, cleaned)
    write_table(job.output.cleaning, CLEANING_COLUMNS, map(asdict, cleaned.changes))
