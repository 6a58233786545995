"""A recording's lead field, with what is known of the head that it came from."""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.base.arrays import Array
from eegloc.head.anatomy import Cortex, Scan
from eegloc.head.surface import Projection, Surface
from eegloc.model.checks import Change, Check
from eegloc.model.head_error import HeadError
from eegloc.model.problem import DeepSources
from eegloc.model.space import SourceSpace


@dataclass(frozen=True)
class LeadField:
    channels: list[str]
    gain: Array  # (channels, sources, 3 or 1) V/(A m), along the components of space.frames
    space: SourceSpace
    cortex: Cortex | None
    electrodes: Array  # (channels, 3) m, MRI frame
    error: HeadError
    description: str  # of the head and coregistration, for the methods paragraph
    skull_ratio: float | None  # of `gain`; None for a bare forward
    on_scalp: Projection | None
    scalp: Surface | None
    checks: list[Check]
    changes: list[Change]
    to_mri: Array  # (4, 4) rigid, from the head frame
    scan: Scan | None = None  # None for the template and a bare forward
    deep: DeepSources | None = None  # while they aren't among `space`; None for a bare forward

    def with_deep(self) -> "LeadField":
        """With hippocampus and amygdala among the sources."""
        assert self.deep is not None
        space, gain = self.deep.after(self.space, self.gain)
        return replace(self, space=space, gain=gain, deep=None)


def along_frames(gain: Array, frames: Array) -> Array:
    """From (channels, sources, 3) along the MRI's axes to the components of each source's frame."""
    turns, turned = np.ascontiguousarray(frames.transpose(1, 2, 0), np.float32), np.empty(gain.shape, np.float32)
    for channel, out in zip(gain, turned):  # thrice as quick as a product for each source
        out[:, 0], out[:, 1], out[:, 2] = np.einsum("ijv,jv->iv", turns, np.ascontiguousarray(channel.T, np.float32))
    return turned


def picked(projection: Projection, keep: Array) -> Projection:
    return replace(projection, **{name: value[keep] for name, value in vars(projection).items()})
