"""From drawn maps to sources: each draw's separate patches, matched across the draws."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from eegloc.base.arrays import Array, distances
from eegloc.inverse.knowledge import place_prior
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.inverse.sampling.labels import geometric_median, labelled
from eegloc.inverse.sampling.placement import Placement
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
    error = replace(problem.head_error, position=float(np.hypot(problem.head_error.position, UNRESOLVED)))
    return Placement(replace(problem, head_error=error), place_prior(problem), use_normals)


def patches_of(nodes: Nodes, heights: Array) -> list[Array]:
    active = np.flatnonzero(heights > ACTIVE)
    groups = connected_components(distances(nodes.centres[active], nodes.centres[active]) < TOUCHING)[1]
    return [active[groups == group] for group in np.unique(groups)]


def _source(problem: Problem, placement: Placement, blobs: list[Blob], n_draws: int) -> tuple[Source, Array]:
    positions = problem.space.positions
    places, directions = np.array([blob.place for blob in blobs]), np.array([blob.direction for blob in blobs])
    apart = distances(places, positions) + 1.0 * ~problem.space.cortical
    density = placement.density(apart.argmin(axis=1), directions)
    held = np.flatnonzero(density > 1e-7)
    centre = geometric_median(positions[held], density[held])
    away = np.linalg.norm(positions[held] - centre, axis=1)
    order = np.argsort(away)
    radius = away[order[np.searchsorted(density[held][order].cumsum(), 0.9 * density[held].sum())]]
    index, courses = int(held[order[0]]), np.array([blob.course for blob in blobs])
    courses *= np.where(directions @ directions[0] < 0, -1, 1)[:, None]
    course = courses.mean(axis=0) * np.copysign(1, directions[0] @ problem.space.frames[index, 0])
    return Source(index, centre - positions[index], course, None, len(blobs) / n_draws, float(radius)), density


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
