"""What one recording brings to a group."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from eegloc.base.arrays import Array
from eegloc.groups.timeline import Timeline
from eegloc.model.checks import Check

Key = tuple[str, str | None, str | None]  # condition or contrast, window, band
# `strength` is the size of a non-linear prior's currents, and `activity` its probability that a place is active.
Quantity = Literal["current", "power", "log power", "strength", "activity"]


def described(key: Key) -> str:
    return ", ".join(filter(None, key))


@dataclass(frozen=True)
class Measure:
    """One quantity of one map. A current has three components, along MNI's axes, and all else has one."""

    points: Array  # (points, steps, components) at Template.tested
    regions: Array  # (regions, components): the mean over the window and each of Contribution.regions
    unit: str
    # An estimate of the same quantity that a test takes instead, and any bound that it must pass too; see unbiased.py.
    stand_ins: list["Measure"] = field(default_factory=list)

    @property
    def outline(self) -> "Measure":
        return replace(self, points=np.empty(0), stand_ins=[each.outline for each in self.stand_ins])


@dataclass(frozen=True)
class Part:
    """One map on the template."""

    n_trials: float
    timeline: Timeline
    measures: dict[Quantity, Measure]  # the first is the one that a single group shows
    contrast: str | None = None  # in words
    sides: tuple[str, str] | None = None  # a contrast's conditions that are larger where it is positive, and negative
    half_gap: Array | None = None  # like the points of `current`: half of the odd trials' less the even trials'
    sensor_noise: Measure | None = None  # the share of a condition's band power that single electrodes add

    @property
    def outline(self) -> "Part":
        """With the regions alone."""
        measures = {quantity: each.outline for quantity, each in self.measures.items()}
        return replace(self, measures=measures, half_gap=None)


@dataclass(frozen=True)
class Resolution:
    """How to find a source from its map. Divided by its typical size, as in sLORETA, a map loses most of its
    prior's preference for shallow or deep places."""

    weights: Array  # (points,) one over that size, or 0 where the prior allows no source
    landings: Array  # (points, 3) m: where the weighted map of a source at each point peaks
    breadths: Array  # (points,) that map's mean square over its peak's

    @classmethod
    def mean_of(cls, several: list["Resolution"], n_points: int) -> "Resolution":
        arrays = zip(*((each.weights, each.landings, each.breadths) for each in several))
        return cls(*(np.mean([own[:n_points] for own in alike], axis=0) for alike in arrays))


@dataclass(frozen=True)
class Contribution:
    recording: str
    parts: dict[Key, Part]
    regions: list[str]
    point_regions: Array  # (points,) indices into `regions`, or -1
    outward: Array  # (regions, 3) from the middle of the brain to each
    bands: dict[str, tuple[float, float]]
    n_channels: int
    identities: Array = field(default_factory=lambda: np.empty((0, 2), np.int64))  # as in Recording
    has_deep: bool = False  # then the template's deep sources follow its other points
    has_trials: bool = False
    resolution: Resolution | None = None  # of an operator that doesn't depend on the data
    skipped: str | None = None  # why a default prior doesn't apply
    fits_poorly: bool = False  # one of its maps has a caveat
    checks: tuple[Check, ...] = ()  # of the recording, and of its estimates where the group takes those
    methods: list[str] = field(default_factory=list)  # sentences

    @property
    def is_averaged(self) -> bool:
        """Whether it has responses, and too few single trials to tell their power from noise."""
        return not self.has_trials and any("current" in part.measures for part in self.parts.values())
