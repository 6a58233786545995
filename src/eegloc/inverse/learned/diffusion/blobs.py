"""From drawn maps to sources: each draw's separate patches, matched across the draws."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from eegloc.base.arrays import Array, distances
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.inverse.sampling.labels import geometric_median, labelled
from eegloc.model.estimate import LIKELY, Source
from eegloc.model.space import SourceSpace

# Set on benchmarks/setups.py.
ACTIVE, TOUCHING = 0.1, 0.02  # a map's height, and m between nodes of one patch
WORTH = 10  # energy that a patch must explain, beyond the others, to be called a source


@dataclass(frozen=True)
class Blob:
    place: Array  # (3,) m
    direction: Array  # (3,) of its net current, MRI frame
    course: Array  # (times,) A m
    strength: float


def patches_of(nodes: Nodes, heights: Array) -> list[Array]:
    active = np.flatnonzero(heights > ACTIVE)
    groups = connected_components(distances(nodes.centres[active], nodes.centres[active]) < TOUCHING)[1]
    return [active[groups == group] for group in np.unique(groups)]


def _source(space: SourceSpace, blobs: list[Blob]) -> Source:
    """At the median of its places, with the mean of its courses, positive outward."""
    centre = geometric_median(np.array([blob.place for blob in blobs]), np.ones(len(blobs)))
    apart = np.linalg.norm(space.positions - centre, axis=1)
    index = int(np.where(space.cortical, apart, np.inf).argmin())
    directions = np.array([blob.direction for blob in blobs])
    signs = np.where(directions @ directions[0] < 0, -1, 1) * np.copysign(1, directions[0] @ space.frames[index, 0])
    course = signs @ np.array([blob.course for blob in blobs]) / len(blobs)
    return Source(index, centre - space.positions[index], course)


def sources_of(space: SourceSpace, draws: list[list[Blob]]) -> list[Source]:
    """Those that half of the draws hold, best supported first. The draws are too few, and too far from the exact
    posterior, to give a probability or a radius."""
    counts = np.array([len(blobs) for blobs in draws])
    places = np.zeros((len(draws), counts.max(), 3))
    for row, blobs in zip(places, draws):
        row[: len(blobs)] = np.reshape([blob.place for blob in blobs], (-1, 3))
    matched = [[blobs[slot] for blobs, slot in zip(draws, slots) if slot >= 0] for slots in labelled(places, counts).T]
    matched.sort(key=lambda blobs: -sum(np.log(blob.strength) for blob in blobs))
    return [_source(space, blobs) for blobs in matched if len(blobs) >= LIKELY * len(draws)]
