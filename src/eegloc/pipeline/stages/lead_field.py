"""A recording's lead fields. MNE is slow to import, and is needed only to read a user's files."""

from typing import Any

from eegloc.base import storage
from eegloc.head.modelled import gain_for, modelled_lead_field
from eegloc.pipeline.jobs import log
from eegloc.recordings.settings import RecordingSettings


def lead_field(job: Any) -> None:
    settings = RecordingSettings.model_validate(job.params.job["settings"])
    cap, head = storage.load(job.input.recording).cap, settings.head
    if head.forward or head.trans:
        from eegloc.head.forward_files import from_forward, read_forward, read_trans, restricted
    if head.forward:
        result = from_forward(restricted(read_forward(head.forward), cap.good_names), cap.good_names, settings.atlas)
    else:
        anatomy, geometry, skull = map(storage.load, [job.input.anatomy, job.input.geometry, *job.input.skulls])
        trans = read_trans(head.trans) if head.trans else None
        result = modelled_lead_field(cap, anatomy, geometry, skull, trans, settings.atlas)
    log.info("%d sources in %s.", len(result.space), result.description)
    for check in result.checks:
        log.info("%s: %s", check.name, check.detail)
    storage.save(job.output[0], result)


def other_skulls(job: Any) -> None:
    anatomy, nominal = storage.load(job.input.anatomy), storage.load(job.input.lead_field)
    geometry, *skulls = map(storage.load, [job.input.geometry, *job.input.skulls])
    gains = {skull.ratio: gain_for(anatomy, geometry, skull, nominal.on_scalp) for skull in skulls}
    storage.save(job.output[0], gains)
