"""The lead field and the noise as files that MNE opens."""

from functools import partial

import mne

from eegloc.head.forward_files import anonymised
from eegloc.head.lead_field import LeadField
from eegloc.head.model import HeadModel
from eegloc.model.noise import Noise
from eegloc.model.recording import Recording
from eegloc.noise.files import to_covariance
from eegloc.pipeline.graph import Outputs


def forward_file(lead_field: LeadField, head: HeadModel) -> Outputs:
    yield "forward", partial(mne.write_forward_solution, fwd=anonymised(head.forward(lead_field)))


def covariance_file(noise: Noise, recording: Recording) -> Outputs:
    yield "covariance", to_covariance(noise, recording).save
