"""A head before any electrode is put on it."""

from dataclasses import dataclass, field

import numpy as np

from eegloc.base.arrays import Array
from eegloc.head.surface import Surface, encloses, project
from eegloc.model.checks import Change, Check
from eegloc.model.space import SourceSpace

LAYERS = ("scalp", "outer skull", "inner skull")
# Nearer to the inner skull than about half a triangle's edge, the BEM's potentials lose their accuracy.
CLEARANCE = 0.003


@dataclass(frozen=True)
class Cortex:
    """The mesh that maps are drawn on, left hemisphere first. The template and FreeSurfer subjects
    have fsaverage5's vertices in its order, so `source` also carries a map to the template."""

    folded: Array  # (n, 3) m, MRI frame
    inflated: Array  # (n, 3) m
    triangles: Array  # (n_triangles, 3)
    sulcal_depth: Array  # (n,) positive in sulci
    n_left: int
    source: Array  # (n,) the source at each vertex, or -1 where it was dropped


@dataclass(frozen=True)
class Scan:
    """A participant's own image, to draw slices from. In a solved head it has no face."""

    affine: Array  # (4, 4) from voxel indices to the MRI frame, in m
    t1: Array | None  # (i, j, k) uint8
    tissues: Array | None  # (i, j, k) uint8, the labels of head/conductor/tissues.py
    layers: list[Surface]  # as LAYERS


@dataclass(frozen=True)
class Anatomy:
    """Points are in the MRI frame, in m."""

    is_template: bool
    layers: list[Surface]  # as LAYERS
    skin: Surface  # the scalp with the face, which electrodes and head-shape points are fitted to
    landmarks: Array  # (3, 3): left ear, nasion, right ear
    to_mni: Array  # (4, 4)
    hemispheres: list[Surface]  # the white surfaces at full resolution, which MNE's vertex numbers index
    space: SourceSpace
    cortex: Cortex
    n_dropped: int = 0
    scan: Scan | None = None
    deep: SourceSpace | None = None  # hippocampus and amygdala; None for the template, which has head/deep.py's
    origin: str = "freesurfer"  # what an own head was made from: or `tissues`, or `mri`
    checks: list[Check] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)

    @property
    def nodes(self) -> Array:
        return np.vstack([layer.points for layer in self.layers])


def clear_of_skull(space: SourceSpace, inner_skull: Surface) -> tuple[SourceSpace, Array]:
    """As `sources_among`, of those that are far enough inside."""
    height = project(space.positions, inner_skull).height
    inside, doubtful = height < -CLEARANCE, height > CLEARANCE
    inside[doubtful] = encloses(inner_skull, space.positions[doubtful])
    return sources_among(space, inside)


def sources_among(space: SourceSpace, usable: Array | bool = True) -> tuple[SourceSpace, Array]:
    """The `usable` vertices that are off the medial wall, in MNE's order, and each given vertex's index among them."""
    order = np.lexsort((space.vertex, space.part))
    keep = order[(usable & space.cortical)[order]]
    index = np.full(len(space), -1)
    index[keep] = np.arange(len(keep))
    return space.subset(keep), index
