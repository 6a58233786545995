"""From drawn maps to sources: each draw's separate patches, matched across the draws."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from eegloc.base.arrays import Array, distances
from eegloc.inverse.knowledge import place_prior
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.inverse.sampling.labels import labelled
from eegloc.inverse.sampling.placement import Placement
from eegloc.inverse.sampling.summary import summarised
from eegloc.model.estimate import Source
from eegloc.model.problem import Problem

# Set on benchmarks/setups.py.
ACTIVE, TOUCHING = 0.1, 0.02  # a map's height, and m between nodes of one patch
WORTH = 10  # energy that a patch must explain, beyond the others, to be called a source
UNRESOLVED = 0.0035  # m, SD of a place within its node, which few draws can't show


@dataclass(frozen=True)
class Blob:
    place: Array  # (3,) m
    direction: Array  # (3,) of its net current, MRI frame
    course: Array  # (times,) A m
    strength: float


def placement_for(problem: Problem, use_normals: bool) -> Placement:
    return Placement(problem, place_prior(problem), use_normals, UNRESOLVED)


def patches_of(nodes: Nodes, heights: Array) -> list[Array]:
    active = np.flatnonzero(heights > ACTIVE)
    groups = connected_components(distances(nodes.centres[active], nodes.centres[active]) < TOUCHING)[1]
    return [active[groups == group] for group in np.unique(groups)]


def _source(problem: Problem, placement: Placement, blobs: list[Blob], n_draws: int) -> tuple[Source, Array]:
    places, directions = np.array([blob.place for blob in blobs]), np.array([blob.direction for blob in blobs])
    density, courses = placement.density(places, directions), np.array([blob.course for blob in blobs])
    courses *= np.where(directions @ directions[0] < 0, -1, 1)[:, None]
    course = courses.mean(axis=0) * np.copysign(1, directions[0] @ problem.space.frames[density.argmax(), 0])
    return summarised(problem.space, density, len(blobs) / n_draws, course, None), density


def sources_of(problem: Problem, placement: Placement, draws: list[list[Blob]]) -> tuple[list[Source], Array]:
    """Best supported first; and (sources,) the expected number at each."""
    counts = np.array([len(blobs) for blobs in draws])
    places = np.zeros((len(draws), counts.max(), 3))
    for row, blobs in zip(places, draws):
        row[: len(blobs)] = np.reshape([blob.place for blob in blobs], (-1, 3))
    ranked, expected = [], np.zeros(len(problem.space))
    for slots in labelled(places, counts).T:
        members = [blobs[slot] for blobs, slot in zip(draws, slots) if slot >= 0]
        source, density = _source(problem, placement, members, len(draws))
        ranked.append((-sum(np.log(blob.strength) for blob in members), source))
        expected += density * len(members) / len(draws)
    return [source for _, source in sorted(ranked, key=lambda pair: pair[0])], expected
