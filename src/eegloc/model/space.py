"""Where sources can be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, Literal, TypeVar

import numpy as np

from eegloc.base.arrays import Array, unit

Made = TypeVar("Made")
PER_SOURCE = "positions", "frames", "areas", "part", "vertex", "region", "cortical", "mni", "native"


@dataclass(frozen=True)
class SourceSpace:
    """Candidate sources, in MNE's order. The MRI frame is FreeSurfer's surface RAS, in m."""

    kind: Literal["surface", "volume", "discrete", "mixed"]
    positions: Array  # (n, 3), MRI frame
    frames: Array  # (n, 3 components, 3), MRI frame. On a surface component 0 is the outward normal
    areas: Array  # (n,) m², or equal weights where there is no mesh
    triangles: Array | None  # (n_triangles, 3) indices of sources
    part: Array  # (n,) which of MNE's source spaces; on a surface 0 is left and 1 is right
    vertex: Array  # (n,) MNE's vertex number within that part
    region: Array  # (n,) index into region_names, or -1 for none
    region_names: list[str]
    cortical: Array  # (n,) false on the medial wall, which closes the mesh but holds no neurons
    mni: Array | None = None  # (n, 3) mm, MNI305
    native: Array | None = None  # (n, 3) mm, scanner RAS, or a bare forward's MRI frame
    subject: str | None = None

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def on_surface(self) -> Array:
        """(n,) false for sources in a volume, which have no normal and are in no triangle. A mixed space has its
        two hemispheres first."""
        return (self.part < 2) & (self.kind in ("surface", "mixed"))

    @property
    def is_deep(self) -> Array:
        """(n,) true for the sources in a volume that lie beside a cortex's."""
        return (self.part >= 2) & (self.kind == "mixed")

    def subset(self, keep: Array) -> "SourceSpace":
        """The sources at the indices `keep`, in that order."""
        renumbered = np.full(len(self), -1)
        renumbered[keep] = np.arange(len(keep))
        triangles = None if self.triangles is None else renumbered[self.triangles]
        return replace(
            self,
            triangles=None if triangles is None else triangles[(triangles >= 0).all(axis=1)],
            **{name: getattr(self, name)[keep] for name in PER_SOURCE if getattr(self, name) is not None},
        )

    def with_volumes(self, volumes: "SourceSpace") -> "SourceSpace":
        """This cortex, followed by the parts and regions of `volumes`."""
        regions = list(dict.fromkeys(self.region_names + volumes.region_names))
        region = np.array([*map(regions.index, volumes.region_names), -1])[volumes.region]
        volumes = replace(volumes, part=volumes.part + 2, region=region)
        names = [name for name in PER_SOURCE if getattr(self, name) is not None]
        both: dict[str, Any] = {name: np.concatenate([getattr(self, name), getattr(volumes, name)]) for name in names}
        return replace(self, kind="mixed", region_names=regions, **both)

    def region_means(self, values: Array) -> Array:
        """Area-weighted mean of (n,) values in each region; NaN for a region with no source."""
        inside, size = self.region >= 0, len(self.region_names)
        totals = np.bincount(self.region[inside], (values * self.areas)[inside], size)
        with np.errstate(invalid="ignore"):
            return totals / np.bincount(self.region[inside], self.areas[inside], size)


def frames_around(normals: Array) -> Array:
    """(n, 3, 3): each normal, then two tangents."""
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    return np.stack([normals, first, np.cross(normals, first)], axis=1)


def per_space(make: Callable[..., Made]) -> Callable[..., Made]:
    """Remember the last result of `make(space, *options)`: a recording's windows all have the same space."""
    last: list[Any] = [None, None, None]

    @wraps(make)
    def remembered(space: SourceSpace, *options: Any) -> Made:
        if space is not last[0] or options != last[1]:
            last[:] = space, options, make(space, *options)
        return last[2]

    return remembered


def public_subject(subject: str | None) -> str | None:
    """What a written file may say. Any FreeSurfer subject but the template's may be named after its person."""
    return subject if subject == "fsaverage" else None
