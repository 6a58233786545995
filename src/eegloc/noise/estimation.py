"""Choosing the noise model that a recording allows."""

import mne

from eegloc.noise.evoked import evoked_noise
from eegloc.noise.files import within_recording
from eegloc.noise.model import Noise
from eegloc.noise.rhythmic import rhythmic_noise
from eegloc.recordings.recording import Recording, Trials


def estimate_noise(recording: Recording, trials: Trials, covariance: mne.Covariance | None = None) -> Noise:
    given = None if covariance is None else within_recording(covariance, recording)
    return (rhythmic_noise if recording.rhythms else evoked_noise)(recording, trials, given)
