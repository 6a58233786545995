"""What a group, a contrast of two or a model comes to."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.groups.parts import Key, Quantity
from eegloc.groups.peak_region import PeakRegion
from eegloc.groups.permutation import ClusterTest, PointTest
from eegloc.groups.timeline import Timeline
from eegloc.model.checks import Check

LEVEL = 0.05


def worded(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def over_window(values: Array, is_signed: bool) -> Array:
    """From (points, steps) to (points,), as for a recording: the mean, or of sizes the root mean square."""
    return values.mean(axis=1) if is_signed else np.sqrt((values**2).mean(axis=1))


@dataclass(frozen=True)
class Effect:
    """Signed where it is one number, and else the length of a vector."""

    size: Array
    d: Array  # Cohen's: the size over the residuals' SD
    direction: Array  # 1 where the first of GroupMap.sides is the larger, and -1 where the second is


@dataclass(frozen=True)
class RegionTest:
    names: list[str]
    effect: Effect  # (regions,)
    test: PointTest
    p: Array  # (regions,) corrected over the regions and the maps of its family


@dataclass(frozen=True)
class Tested:
    test: ClusterTest
    p: Array  # (clusters,) corrected over space, time and the maps of its family
    p_map: Array  # (clusters,) over this map's space and time alone
    regions: RegionTest

    @property
    def significant(self) -> Array:
        """(points, steps)"""
        return np.append(self.p < LEVEL, False)[self.test.label]

    @property
    def ranked(self) -> Array:
        """The clusters from the largest down, as tables number them."""
        return np.argsort(-self.test.sizes, kind="stable")


@dataclass(frozen=True)
class GroupMap:
    key: Key
    quantity: Quantity
    name: str  # of what every figure, table and test of this map is about, such as "mean current"
    unit: str
    timeline: Timeline
    effect: Effect  # (points, steps)
    is_signed: bool
    sides: tuple[str, str] | None
    is_response: bool  # one group's condition. Those are one family of tests, and all other maps another
    contrast: str | None = None  # in words
    tested: Tested | None = None
    peak_region: PeakRegion | None = None
    is_skewed: bool = False  # its tests are of t corrected for that
    carriers: tuple[str, ...] = ()  # a few subjects without whom the peak is less than half as large

    @property
    def columns(self) -> dict[str, str | None]:
        return dict(zip(("condition", "window", "band"), self.key))

    @property
    def doubt(self) -> str | None:
        """Why its peaks can't be read as sources."""
        return self.peak_region.doubt if self.peak_region else None

    @property
    def is_band_power(self) -> bool:
        return self.quantity == "power" and self.key[2] is not None

    @property
    def label(self) -> str:
        """The colours fill their scale however small a probability is, so its label says how small."""
        if self.quantity == "activity":
            return f"{self.name} in a subject: at most {self.summary.max():.0%}"
        return f"{self.name}, {self.unit}"

    @property
    def summary(self) -> Array:
        """(points,)"""
        return over_window(self.effect.size, self.is_signed)

    @property
    def peak(self) -> int:
        return int(np.abs(self.summary).argmax())


@dataclass(frozen=True)
class GroupResult:
    sizes: dict[str, int]  # the number of subjects in the group, or in each of the two
    n_subjects: int  # in all; one who is in both groups counts once
    effect: str | None  # these two as in Question
    model: str
    shuffles: list[int]  # how many flips of signs and, where all could be tried, permutations
    can_detect: bool  # there are enough subjects to reach LEVEL
    maps: list[GroupMap]
    checks: list[Check]
    methods: dict[str, list[str]]  # each recording's sentences
    has_deep: bool  # its points are those of the template with deep sources
    is_weighted: bool  # its null model, as in nuisance.py
