"""Where a recording's electrodes are."""

from dataclasses import dataclass
from typing import Literal

from eegloc.base.arrays import Array


@dataclass(frozen=True)
class Cap:
    """Positions are in m, in a frame with x to the right, y to the front and z up."""

    names: list[str]  # as in the recording
    positions: Array  # (n, 3)
    good: Array  # (n,) bool. Bad channels still help to place the cap
    landmarks: Array | None  # (3, 3): left ear, nasion, right ear
    head_shape: Array  # (m, 3)
    origin: Literal["measured", "montage", "names"]  # on this head; a standard layout; 10-05 names
    named: tuple[list[int], Array] | None = None  # which channels have 10-05 names, and their usual MNI places
    sides_assumed: bool = False  # nothing but the custom for x and y says where left and front are

    @property
    def digitised(self) -> bool:
        return self.origin == "measured"

    @property
    def good_names(self) -> list[str]:
        return [name for name, good in zip(self.names, self.good) if good]
