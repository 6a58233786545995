"""What a group, or a contrast of two, comes to."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.groups.parts import Key
from eegloc.groups.permutation import ClusterTest
from eegloc.model.checks import Check

LEVEL = 0.05


def worded(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


@dataclass(frozen=True)
class Tested:
    test: ClusterTest
    quantity: str  # currents, power or log power
    unit: str  # of the effect
    p: Array  # (clusters,) corrected over space, time and all the group's tested maps
    p_map: Array  # (clusters,) over this map's space and time alone
    sides: tuple[str, str] | None  # what a positive and a negative effect say is larger; None for a difference wave

    @property
    def significant(self) -> Array:
        """(points, steps)"""
        return np.append(self.p < LEVEL, False)[self.test.label]


@dataclass(frozen=True)
class GroupMap:
    key: Key
    unit: str
    times: Array | None  # (steps,) s
    values: Array  # (vertices, steps)
    is_comparison: bool
    tested: Tested | None = None
    above_noise: Array | None = None  # (points,); None where nothing can tell

    @property
    def columns(self) -> dict[str, str | None]:
        return dict(zip(("condition", "window", "band"), self.key))

    @property
    def summary(self) -> Array:
        """(vertices,) as for a recording: the root mean square over the window, or a comparison's mean."""
        return self.values.mean(axis=1) if self.is_comparison else np.sqrt((self.values**2).mean(axis=1))


@dataclass(frozen=True)
class GroupResult:
    sizes: dict[str, int]  # the number of subjects in the group, or in each of the two
    n_subjects: int  # in all; one who is in both groups counts once
    linear: bool  # made with the groups' operator, not from each recording's posterior
    maps: list[GroupMap]
    checks: list[Check]
