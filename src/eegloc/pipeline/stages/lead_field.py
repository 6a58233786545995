"""A recording's lead fields."""

from typing import Any

import mne

from eegloc import storage
from eegloc.config.recording import RecordingSettings
from eegloc.head.forward_files import from_forward, restricted, to_forward
from eegloc.head.modelled import gain_for, modelled_lead_field, read_trans
from eegloc.pipeline.jobs import log
from eegloc.recordings.readers import read_forward


def lead_field(job: Any) -> None:
    settings = RecordingSettings.model_validate(job.params.job["settings"])
    cap, head = storage.load(job.input.recording).cap, settings.head
    if head.forward:
        forward = restricted(read_forward(head.forward), cap.good_names)
        result = from_forward(forward, cap.good_names, settings.atlas)
    else:
        anatomy, geometry, skull = map(storage.load, [job.input.anatomy, job.input.geometry, *job.input.skulls])
        trans = read_trans(head.trans) if head.trans else None
        result, to_mri = modelled_lead_field(cap, anatomy, geometry, skull, trans, settings.atlas)
        forward = to_forward(result, anatomy, to_mri)
    log.info("%d sources in %s.", len(result.space), result.description)
    for check in result.checks:
        log.info("%s: %s", check.name, check.detail)
    with storage.whole(job.output.forward) as scratch:
        mne.write_forward_solution(scratch, forward)
    storage.save(job.output.lead_field, result)


def other_skulls(job: Any) -> None:
    anatomy, geometry, nominal = map(storage.load, [job.input.anatomy, job.input.geometry, job.input.lead_field])
    skulls = map(storage.load, job.input.skulls)
    storage.save(job.output[0], {skull.ratio: gain_for(anatomy, geometry, skull, nominal.on_scalp) for skull in skulls})
