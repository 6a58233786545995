"""What one recording brings to a group."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from eegloc.base.arrays import Array

Key = tuple[str, str | None, str | None]  # condition or contrast, window, band
# response, wave: a condition's average, and a difference wave. strength: a `magnitude` contrast.
# power, ratio: a condition's band power, and a contrast of two. posterior: any map of a non-linear prior.
Kind = Literal["response", "wave", "strength", "power", "ratio", "posterior"]
STEP, MOST_STEPS = 0.01, 40  # s; longer windows get longer steps


@dataclass(frozen=True)
class Part:
    """One map on the template. Arrays can be averaged over recordings; `points` are Template.tested."""

    kind: Kind
    unit: str  # as shown
    n_trials: float
    times: Array | None  # (steps,) s; None for band power, which has one step
    values: Array  # (vertices, steps). For a response, wave or strength, in the square of `unit`, less the noise
    tested: Array | None = None  # (points, steps)
    currents: Array | None = None  # (points, steps, 3) signed, along MNI's axes
    compared: tuple[str, str] | None = None  # a contrast's conditions
    rival: Array | None = None  # (points, steps): `tested` with more noise taken off. A cluster must hold in both
    half_gap: Array | None = None  # like `currents`: half of the odd trials' less the even trials'

    @property
    def outline(self) -> "Part":
        return replace(self, values=np.empty(0), tested=None, currents=None, rival=None, half_gap=None)

    @property
    def rival_or_tested(self) -> Array | None:
        return self.tested if self.rival is None else self.rival


@dataclass(frozen=True)
class Contribution:
    recording: str
    parts: dict[Key, Part]
    regions: list[str]
    region_values: dict[Key, Array]  # (regions,) like Part.values, over the whole window
    bands: dict[str, tuple[float, float]]
    windows: dict[str, tuple[float, float]]  # s
    n_channels: int
    has_trials: bool
    skipped: str | None = None  # why a default prior doesn't apply
    fits_poorly: bool = False  # one of its maps has a caveat

    @property
    def is_averaged(self) -> bool:
        """Whether it has responses, and too few single trials to tell their power from noise."""
        return not self.has_trials and any(part.kind == "response" for part in self.parts.values())


def steps(times: Array) -> Array:
    """(times, steps): averages runs of samples."""
    count = int(np.clip(round((times[-1] - times[0]) / STEP), 1, min(MOST_STEPS, len(times))))
    inside = (np.arange(len(times)) * count // len(times))[:, None] == np.arange(count)
    return inside / inside.sum(axis=0)


def shown(kind: Kind, values: Array, compared: tuple[Array, Array] | None = None) -> Array:
    """In Part.unit. A strength needs the values of its two conditions."""
    if kind == "strength":
        assert compared is not None
        return shown("response", compared[0]) - shown("response", compared[1])
    return np.sqrt(np.maximum(values, 0)) if kind in ("response", "wave") else values
