"""Noise for data that was rebuilt from a few components, as after ICA.

Such data has no noise at all outside its components' scalp maps. Taken at its word, it would demand a source whose
field lies exactly within them, which no head model gives. So an equal noise at every electrode is added.
"""

from dataclasses import replace

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.checks import Check
from eegloc.model.noise import Noise, whitener_for
from eegloc.model.recording import Recording, Trials
from eegloc.noise.evoked import evoked_noise

# The added variance, as a share of the mean electrode's. Set on sources planted in resting EEG and unmixed by FastICA.
OF_POWER = 0.04  # of a band's power: a component's map is wrong by about a fifth of its amplitude
OF_NOISE = 4.0  # of the components' single-trial noise, which then can't whiten their own maps away


def equal_noise(covariance: Array, share: float) -> Array:
    return share * np.trace(covariance) / len(covariance) * np.eye(len(covariance))


def rebuilt_from(components: Array) -> str:
    return f"data rebuilt from {len(components)} component{'s' * (len(components) > 1)}"


def component_noise(recording: Recording, trials: Trials) -> Noise:
    """For averages. Its level and its correlation in time are measured where the data is."""
    assert recording.components is not None
    basis = recording.basis
    measured = evoked_noise(replace(recording, basis=recording.components), trials, None)
    covariance = basis @ measured.covariance @ basis.T
    covariance += equal_noise(covariance, OF_NOISE)
    description = (
        f"{measured.description}, plus equal noise at each electrode, for {rebuilt_from(recording.components)}"
    )
    check = Check(
        "Noise", measured.checks[0].verdict, f"Rank {len(basis)} of {basis.shape[1]} channels; {description}."
    )
    return replace(
        measured,
        description=description,
        covariance=basis.T @ covariance @ basis,
        whitener=whitener_for(covariance, basis),
        checks=[check, *measured.checks[1:]],
    )
