"""The lead field and the noise as files that MNE opens."""

from typing import Any

import mne

from eegloc.base import storage
from eegloc.head.forward_files import read_forward, restricted, to_forward
from eegloc.noise.files import to_covariance


def forward_file(job: Any) -> None:
    lead_field, given = storage.load(job.input.lead_field), job.params.given
    if given:
        forward = restricted(read_forward(given), lead_field.channels)
    else:
        forward = to_forward(lead_field, storage.load(job.input.anatomy))
    with storage.whole(job.output[0]) as scratch:
        mne.write_forward_solution(scratch, forward)


def covariance_file(job: Any) -> None:
    with storage.whole(job.output[0]) as scratch:
        to_covariance(storage.load(job.input.noise), storage.load(job.input.recording)).save(scratch)
