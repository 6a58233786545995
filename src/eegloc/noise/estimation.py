"""Choosing the noise model that a recording allows."""

from dataclasses import replace
from typing import TYPE_CHECKING

from eegloc.model.noise import Noise
from eegloc.model.recording import Recording, Span, Trials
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

    def within(windows: dict[str, Span]) -> Noise:
        if recording.components is not None and given is None:
            return component_noise(replace(recording, windows=windows), trials)
        return evoked_noise(replace(recording, windows=windows), trials, given)

    together = within(recording.windows)
    if len(recording.windows) == 1:
        return together
    # No window's result may depend on which others are listed.
    alone = {name: replace(within({name: span}), imbalances={}) for name, span in recording.windows.items()}
    return replace(together, mode_excess={}, alone=alone)
