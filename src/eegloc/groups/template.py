"""The cortex that groups live on, and how a recording's sources are morphed to it."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull, KDTree

from eegloc.base.arrays import Array, distances
from eegloc.base.errors import InputError
from eegloc.head.anatomy import Cortex
from eegloc.head.deep import SPACING, template_deep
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
    interpolation: sparse.csr_array  # (vertices, points)

    def everywhere(self, values: Array) -> Array:
        """From (points, steps) to (vertices, steps)."""
        return np.asarray(self.interpolation @ values)

    def within(self, inside: Array) -> Array:
        """The same for a mask."""
        return np.concatenate([inside, np.zeros_like(inside[:1])])[self.nearest]


def _mesh(sphere: Array, cortical: Array) -> tuple[Array, Array, Array]:
    """One hemisphere's tested vertices, the edges between them, and each vertex's two nearest."""
    tested = np.flatnonzero(cortical)
    edges = Surface(sphere[: len(cortical)], ConvexHull(sphere[: len(cortical)]).simplices).edges
    edges = np.searchsorted(tested, edges[cortical[edges].all(axis=1)])
    return tested, edges, KDTree(sphere[tested]).query(sphere, 2)[1]


def _with_deep(cortical: Template) -> Template:
    """Every deep source is tested, and joins those beside it."""
    deep, n_vertices, n_points = template_deep(), len(cortical.space), len(cortical.tested)
    own, apart = np.arange(len(deep)), distances(deep.positions, deep.positions)
    beside = sparse.csr_array(np.abs(apart - SPACING) < 0.1 * SPACING)
    return replace(
        cortical,
        space=cortical.space.with_volumes(deep),
        tested=np.append(cortical.tested, n_vertices + own),
        adjacency=sparse.block_diag([cortical.adjacency, beside], "csr"),
        nearest=np.append(cortical.nearest, n_points + own),
        interpolation=sparse.block_diag([cortical.interpolation, sparse.eye_array(len(deep), dtype="f4")], "csr"),
    )


def has_deep(lead_field: LeadField) -> bool:
    return lead_field.space.kind == "mixed" and lead_field.cortex is not None


@cache
def template(tested_per_hemisphere: int = TESTED_PER_HEMISPHERE, deep: bool = False) -> Template:
    if deep:
        return _with_deep(template(tested_per_hemisphere))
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
    nearest[tested, 1] = nearest[tested, 0]  # any other vertex halves an edge between two tested ones
    rows = np.repeat(np.flatnonzero(space.cortical), 2)
    halves = np.full(len(rows), 0.5, np.float32), (rows, nearest[space.cortical].ravel())
    interpolation = sparse.csr_array(halves, shape=(len(space), len(tested)))
    nearest = np.where(space.cortical, nearest[:, 0], -1)
    return Template(space, cortex, tested, adjacency + adjacency.T, nearest, interpolation)


def morph_sources(lead_field: LeadField) -> Array:
    """(vertices,) the source that stands for each vertex of the template. An own head's sources were picked
    through its sphere.reg; where one was dropped, its nearest neighbour stands in."""
    space, cortex = lead_field.space, lead_field.cortex
    if space.mni is not None and cortex is not None:
        source, dropped = cortex.source.copy(), cortex.source < 0
        source[dropped] = KDTree(space.positions[space.on_surface]).query(cortex.folded[dropped])[1]
        return np.append(source, np.flatnonzero(~space.on_surface))
    if (space.subject or "").startswith("fsaverage"):
        distance, source = KDTree(space.positions).query(template().space.positions)
        if distance[template().space.cortical].max() < FURTHEST_SOURCE:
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
