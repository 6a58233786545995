"""Hippocampus and amygdala as sources: the same points of the template on every head, with any orientation."""

from dataclasses import replace
from functools import cache

import numpy as np

from eegloc.base.arrays import Array, transformed
from eegloc.head.atlas import atlas_volume
from eegloc.model.space import SourceSpace

# Each structure's label in the shipped atlas, and in FreeSurfer's aseg.
STRUCTURES = {"hippocampus-lh": (40, 17), "amygdala-lh": (41, 18), "hippocampus-rh": (81, 53), "amygdala-rh": (82, 54)}
SPACING = 0.004  # m
CORTICAL_THICKNESS = 0.0025  # m. A source's area is that of as much cortex, so priors weigh grey matter alike


@cache
def template_deep() -> SourceSpace:
    atlas, _ = atlas_volume()
    grid = 1000 * SPACING * (np.argwhere(np.ones((26, 20, 15))) + [-12.5, -15, -10])
    labels = atlas.at(grid, order=0)
    parts = [grid[labels == label] for label, _ in STRUCTURES.values()]
    mni, part = np.vstack(parts), np.repeat(np.arange(len(parts)), [len(points) for points in parts])
    return SourceSpace(
        kind="discrete",
        positions=mni / 1000,
        frames=np.tile(np.eye(3), (len(mni), 1, 1)),
        areas=np.full(len(mni), SPACING**3 / CORTICAL_THICKNESS),
        triangles=None,
        part=part,
        vertex=np.concatenate([np.arange(len(points)) for points in parts]),
        region=part,
        region_names=list(STRUCTURES),
        cortical=np.ones(len(mni), bool),
        mni=mni,
        subject="fsaverage",
    )


def own_deep(positions: Array, to_mni: Array, to_scanner: Array) -> SourceSpace:
    """The template's deep sources at `positions` of a head. `to_mni` is in m, and `to_scanner` in mm."""
    return replace(
        template_deep(),
        positions=positions,
        areas=template_deep().areas / np.linalg.det(to_mni),
        mni=1000 * transformed(to_mni, positions),
        native=transformed(to_scanner, 1000 * positions),
    )
