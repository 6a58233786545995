"""Choosing the noise model that a recording allows."""

from typing import TYPE_CHECKING

from eegloc.model.noise import Noise
from eegloc.model.recording import Recording, Trials
from eegloc.noise.evoked import evoked_noise
from eegloc.noise.rhythmic import rhythmic_noise

if TYPE_CHECKING:
    import mne


def estimate_noise(recording: Recording, trials: Trials, covariance: "mne.Covariance | None" = None) -> Noise:
    given = None
    if covariance is not None:
        from eegloc.noise.files import within_recording  # imports MNE

        given = within_recording(covariance, recording)
    return (rhythmic_noise if recording.rhythms else evoked_noise)(recording, trials, given)
