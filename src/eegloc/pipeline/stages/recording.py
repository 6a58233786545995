"""Reading and cleaning a recording."""

from dataclasses import asdict
from pathlib import Path

import mne

from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv, log, log_checks
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.opening import open_dataset
from eegloc.recordings.prepare import prepare
from eegloc.recordings.settings import RecordingSettings

CLEANING_COLUMNS = ["condition", "window", "band", "step", "item", "action", "reason"]


def dataset(settings: RecordingSettings) -> Outputs:
    yield "dataset", open_dataset(settings)


def given_forward(path: Path | None) -> Outputs:
    if path is None:
        yield "forward", None
    else:
        from eegloc.head.forward_files import read_forward  # slow to import

        yield "forward", read_forward(path)


def recording(dataset: Dataset, settings: RecordingSettings, forward: "mne.Forward | None") -> Outputs:
    cleaned, trials = prepare(dataset, settings, forward)
    for change in cleaned.changes:
        log.info("%s %s: %s", " ".join(filter(None, [change.condition, change.item])), change.action, change.reason)
    log_checks(cleaned.checks)
    yield "recording", cleaned
    yield "trials", trials
    yield "cleaning", Tsv(CLEANING_COLUMNS, [asdict(change) for change in cleaned.changes])
