"""A recording's noise."""

from pathlib import Path
from typing import TYPE_CHECKING

from eegloc.model.recording import Recording, Trials
from eegloc.noise.estimation import estimate_noise
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import log_checks

if TYPE_CHECKING:
    import mne


def given_covariance(path: Path | None) -> Outputs:
    if path is None:
        yield "covariance", None
    else:
        from eegloc.noise.files import read_covariance  # MNE is slow to import

        yield "covariance", read_covariance(path)


def noise(recording: Recording, trials: Trials, covariance: "mne.Covariance | None") -> Outputs:
    model = estimate_noise(recording, trials, covariance)
    log_checks(model.checks)
    yield "noise", model
