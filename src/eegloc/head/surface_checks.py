"""Refusing BEM surfaces that would give a wrong lead field."""

import itertools

import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.head.anatomy import LAYERS
from eegloc.head.surface import Surface, project

MOST_POINTS = 5000
# Watershed skulls, fsaverage's too, often fold over a few triangles at the base. That does no harm.
SMALL_FOLD = 0.01
REPAIR = "Repair it in a mesh editor, or make the surfaces again with `mne watershed_bem`."


def _place(points: Array) -> str:
    x, y, z = 1000 * points.reshape(-1, 3).mean(axis=0)
    return f"({x:.0f}, {y:.0f}, {z:.0f}) mm in surface RAS"


def check_layers(layers: list[Surface]) -> None:
    named = list(zip(LAYERS, layers))
    for name, surface in named:
        _check_closed(name, surface)
    for (name, surface), (other_name, other) in itertools.product(named, named):
        places = _crossings(surface, other)
        if len(places) > (SMALL_FOLD * len(surface.edges) if other is surface else 0):
            what = "itself" if other is surface else f"the {other_name}"
            raise InputError(f"The {name} crosses {what} near {_place(places[0])}. {REPAIR}")
    for (name, outer), (inner_name, inner) in itertools.pairwise(named):
        height = project(inner.points, outer).height
        if np.median(height) > -1e-4:
            raise InputError(
                f"The {inner_name} is not inside the {name}, as at {_place(inner.points[height.argmax()])}. "
                "Check that the files in bem/ are not exchanged."
            )


def _check_closed(name: str, surface: Surface) -> None:
    n = len(surface.points)
    if n > MOST_POINTS:
        raise InputError(
            f"The {name} has {n} points and is not an icosahedral mesh. Decimate it to {MOST_POINTS} or fewer."
        )
    directed = surface.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)
    for edges, wanted, fault in [
        (np.sort(directed, axis=1), 2, "is open or branches"),
        (directed, 1, "has triangles turned inside out"),
    ]:
        _, first, counts = np.unique(edges @ [n, 1], return_index=True, return_counts=True)
        if len(wrong := first[counts != wanted]):
            raise InputError(f"The {name} {fault} near {_place(surface.points[edges[wrong[0]]])}. {REPAIR}")
    flat = np.linalg.norm(surface.area_vectors, axis=1) < 1e-12
    if flat.any() or not surface.areas.all():
        where = surface.corners[flat][0] if flat.any() else surface.points[surface.areas.argmin()]
        raise InputError(f"The {name} has a point or triangle with no area near {_place(where)}. {REPAIR}")
    if (surface.corners[:, 0] * surface.area_vectors).sum() < 0:
        raise InputError(
            f"The {name} is turned inside out everywhere: its normals point inward. "
            "Reverse the order of each triangle's corners."
        )
    if not 0.05 < np.ptp(surface.points[:, 0]) < 0.3:
        raise InputError(f"The {name} is {1000 * np.ptp(surface.points[:, 0]):.3g} mm wide. Save it in mm.")


def _crossings(first: Surface, second: Surface) -> Array:
    """The points at which edges of the first surface pierce triangles of the second."""
    ends, centres = first.points[first.edges], second.corners.mean(axis=1)
    reach = np.linalg.norm(second.corners - centres[:, None], axis=2).max(axis=1)
    reach += np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).max() / 2
    near = KDTree(ends.mean(axis=1)).query_ball_point(centres, reach)
    triangle = np.repeat(np.arange(len(centres)), [len(found) for found in near])
    edge = np.concatenate(near).astype(int)
    heights = np.einsum("nex,nx->ne", ends[edge] - centres[triangle, None], second.area_vectors[triangle])
    through = heights[:, 0] * heights[:, 1] < 0
    if first is second:
        through &= ~(first.edges[edge, :, None] == second.triangles[triangle, None]).any(axis=(1, 2))
    edge, triangle, heights = edge[through], triangle[through], heights[through]
    share = heights[:, :1] / (heights[:, :1] - heights[:, 1:])
    places = (1 - share) * ends[edge, 0] + share * ends[edge, 1]
    relative = second.corners[triangle] - places[:, None]
    turns = np.einsum("ncx,nx->nc", np.cross(relative, np.roll(relative, -1, 1)), second.area_vectors[triangle])
    return places[(turns >= 0).all(axis=1)]
