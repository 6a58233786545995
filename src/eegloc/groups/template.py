"""The cortex that groups live on, and how a recording's sources are carried to it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull, KDTree

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.head.anatomy import Cortex
from eegloc.head.lead_field import LeadField
from eegloc.head.surface import Surface
from eegloc.head.template import PER_HEMISPHERE, cortex_like_template, joined, template_space, template_surfaces
from eegloc.model.space import SourceSpace

# Tests run on the first so many vertices of each hemisphere, which lie 6 mm apart: far finer than EEG resolves.
TESTED_PER_HEMISPHERE = 2562
FURTHEST_SOURCE = 0.03  # m


@dataclass(frozen=True)
class Template:
    space: SourceSpace  # all of fsaverage5
    cortex: Cortex
    tested: Array  # (points,) the vertices that are tested; none is on the medial wall
    adjacency: sparse.csr_array  # (points, points)
    nearest: Array  # (vertices,) each vertex's nearest tested point, or -1 on the medial wall

    def everywhere(self, values: Array) -> Array:
        """From (points, ...) to (vertices, ...)."""
        return np.concatenate([values, np.zeros_like(values[:1])])[self.nearest]


def _mesh(sphere: Array, cortical: Array) -> tuple[Array, Array, Array]:
    """One hemisphere's tested vertices, the edges between them, and each vertex's nearest."""
    tested = np.flatnonzero(cortical)
    edges = Surface(sphere[: len(cortical)], ConvexHull(sphere[: len(cortical)]).simplices).edges
    edges = np.searchsorted(tested, edges[cortical[edges].all(axis=1)])
    return tested, edges, KDTree(sphere[tested]).query(sphere)[1]


@cache
def template(tested_per_hemisphere: int = TESTED_PER_HEMISPHERE) -> Template:
    white, n = joined(*template_surfaces("white")), PER_HEMISPHERE
    space = template_space(white, white.areas)
    left, right = (
        _mesh(sphere.points, cortical[:tested_per_hemisphere])
        for sphere, cortical in zip(template_surfaces("sphere"), np.split(space.cortical, 2))
    )
    offsets = n, len(left[0]), len(left[0])
    tested, edges, nearest = (np.concatenate([a, b + offset]) for a, b, offset in zip(left, right, offsets))
    adjacency = sparse.csr_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(len(tested),) * 2)
    cortex = cortex_like_template(white.points, np.arange(2 * n))
    return Template(space, cortex, tested, adjacency + adjacency.T, np.where(space.cortical, nearest, -1))


def carried(lead_field: LeadField) -> Array:
    """(vertices,) the source that stands for each vertex of the template. An own head's sources were picked
    through its sphere.reg; where one was dropped, its nearest neighbour stands in."""
    space, cortex = lead_field.space, lead_field.cortex
    if space.mni is not None and cortex is not None:
        source, dropped = cortex.source.copy(), cortex.source < 0
        source[dropped] = KDTree(space.positions).query(cortex.folded[dropped])[1]
        return source
    if (space.subject or "").startswith("fsaverage"):
        distance, source = KDTree(space.positions).query(template().space.positions)
        if distance.max() < FURTHEST_SOURCE:
            return source
    raise InputError(
        "head: a bare `forward` can join a group only if it covers the cortex of fsaverage. "
        "Give `subjects_dir` and `subject` instead, or use the template."
    )


def turn_to_template(space: SourceSpace) -> Array:
    """(3, 3): row vectors in the MRI frame, times this, are along MNI's axes."""
    if space.mni is None:
        return np.eye(3)
    left, _, right = np.linalg.svd((space.positions - space.positions.mean(axis=0)).T @ space.mni)
    return left @ right
