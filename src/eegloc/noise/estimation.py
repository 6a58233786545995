"""Choosing the noise model that a recording allows."""

from typing import TYPE_CHECKING

from eegloc.model.noise import Noise
from eegloc.model.recording import Recording, Trials
from eegloc.noise.components import component_noise
from eegloc.noise.evoked import evoked_noise
from eegloc.noise.rhythmic import rhythmic_noise

if TYPE_CHECKING:
    import mne


def estimate_noise(recording: Recording, trials: Trials, covariance: "mne.Covariance | None" = None) -> Noise:
    given = None
    if covariance is not None:
        from eegloc.noise.files import within_recording  # imports MNE

        given = within_recording(covariance, recording)
    if recording.rhythms:
        return rhythmic_noise(recording, trials, given)
    if recording.components is not None and given is None:
        return component_noise(recording, trials)
    return evoked_noise(recording, trials, given)
