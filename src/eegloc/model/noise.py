"""The noise of a recording."""

from dataclasses import dataclass, field

import numpy as np

from eegloc.base.arrays import Array, leading_eigen
from eegloc.model.checks import Check


@dataclass(frozen=True)
class Level:
    n_trials: float  # for a contrast, how many trials would leave as much noise
    variance: float  # as a multiple of Noise.covariance


@dataclass(frozen=True)
class Noise:
    """An average's noise is its level's variance, times `covariance` in space, times `temporal` in time."""

    description: str
    covariance: Array  # (channels, channels) V², of a single trial within the windows
    whitener: Array  # (rank, channels) 1/V. It also applies the average reference
    temporal: dict[str, Array]  # per window (times, times), with a mean diagonal of 1
    levels: dict[tuple[str, str | None, str | None], Level]  # by condition or contrast, window and band
    checks: list[Check]
    # Per window (modes, channels, channels) V²: where the noise along each of `temporal`'s leading eigenvectors
    # is stronger than `covariance` says. Alpha, for one, has its own places and its own time courses.
    mode_excess: dict[str, Array] = field(default_factory=dict)
    imbalances: dict[str, Array] = field(default_factory=dict)  # (channels, times) V, see Average.imbalance
    # By window and band, in place of `whitener`: each band has its own noise, whatever other bands are listed.
    band_whiteners: dict[tuple[str | None, str | None], Array] = field(default_factory=dict)
    # Where an average has several windows, the noise of each as if there were no other. Its fit uses that.
    alone: dict[str, "Noise"] = field(default_factory=dict)

    @property
    def sentence(self) -> str:
        """For the methods paragraph."""
        whose = "Each window's noise model" if self.alone else "The noise model"
        return f"{whose}, of rank {len(self.whitener)}, was {self.description}."

    def in_window(self, window: str | None) -> "Noise":
        return self.alone.get(window or "", self)

    def whitener_of(self, window: str | None, band: str | None) -> Array:
        return self.band_whiteners.get((window, band), self.in_window(window).whitener)


def whitener_for(covariance: Array, basis: Array) -> Array:
    """`covariance` is within the basis. Directions in which it is empty are left out."""
    values, vectors = leading_eigen(covariance, 1e-10)
    return (vectors / np.sqrt(values)).T @ basis
