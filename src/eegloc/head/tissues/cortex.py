"""The template's cortical mesh, laid on a head's own boundary between grey and white matter.

The mesh keeps fsaverage5's vertices, so regions and groups carry over. Places and normals are the head's own.
"""

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, unit
from eegloc.head.atlas import atlas_volume
from eegloc.head.conductor.tissues import GREY, WHITE
from eegloc.head.surface import Surface
from eegloc.head.tissues.volume import Volume
from eegloc.head.tissues.warping import Warp

NORMAL_BLUR_MM = 1.2
# In matching vertices to the boundary, normals that differ by one radian count as this far apart. So the two banks
# of a sulcus are told apart.
NORMAL_MM = 4.0
ATLAS_REACH_MM = 3.0
POINTS_PER_HEMISPHERE = 30_000
SMOOTHING = (40, 30, 20, 12, 8, 5, 3, 2, 1, 1)  # passes over the mesh in each round: stiff first, then supple


def cortical_boundary(tissues: Volume, warp: Warp) -> tuple[Array, Array, Array]:
    """The voxel faces between white matter and the cerebral cortex: their centres in mm, the outward normals there,
    and whether they are on the right."""
    white, grey = tissues.values == WHITE, tissues.values == GREY
    faces = [(white & np.roll(grey, -1, axis)) | (grey & np.roll(white, -1, axis)) for axis in range(3)]
    points = np.vstack([tissues.points(face) + tissues.affine[:3, axis] / 2 for axis, face in enumerate(faces)])
    normals = -unit(tissues.like(white).smoothed(NORMAL_BLUR_MM).gradient_at(points))
    atlas, cortex_labels = atlas_volume()
    distance, nearest = ndimage.distance_transform_edt(atlas.values == 0, return_indices=True)
    is_cortex = np.isin(atlas.values, cortex_labels)[tuple(nearest)] & (distance <= ATLAS_REACH_MM)
    keep = atlas.like(is_cortex).at(warp.to_template(points + normals), order=0) & normals.any(axis=1)
    return points[keep], normals[keep], warp.to_template(points[keep] - normals[keep])[:, 0] > 0


def fit_hemisphere(start: Surface, cortical: Array, points: Array, normals: Array) -> tuple[Array, Array, Array]:
    """Each vertex's place, normal and area, in mm. Vertices go to the nearest boundary, and the boundary draws its
    nearest vertices, so that no fold is left bare. The medial wall only follows its neighbours."""
    face_areas = 1 / np.abs(normals).sum(axis=1)  # a staircase of unit faces is larger than its slope
    chosen = np.random.default_rng(0).permutation(len(points))[:POINTS_PER_HEMISPHERE]
    points, normals, areas = points[chosen], normals[chosen], face_areas[chosen] * len(points) / len(chosen)
    boundary, movable, n = KDTree(np.hstack([points, NORMAL_MM * normals])), np.flatnonzero(cortical), len(cortical)
    links = sparse.csr_array((np.ones(len(start.edges)), tuple(start.edges.T)), shape=(n, n))
    links = links + links.T + sparse.eye_array(n)
    mean_of_neighbours = sparse.diags_array(1 / links.sum(axis=1)) @ links
    mesh = start
    for passes in SMOOTHING:
        vertices = np.hstack([mesh.points, NORMAL_MM * mesh.normals])[movable]
        owner = movable[KDTree(vertices).query(boundary.data, eps=0.5)[1]]
        pulls = np.zeros((n, 4))  # the weighted sum of moves, and the weight
        pulls[movable] = np.column_stack(
            [points[boundary.query(vertices, eps=0.5)[1]] - vertices[:, :3], np.ones(len(movable))]
        )
        np.add.at(pulls, owner, np.column_stack([points - mesh.points[owner], np.ones(len(owner))]))
        pulls[:, :3] += pulls[:, 3:] * (mesh.points - start.points)
        pulls[:, 3] += 1e-3
        for _ in range(passes):
            pulls = mean_of_neighbours @ pulls
        mesh = Surface(start.points + pulls[:, :3] / pulls[:, 3:], start.triangles)
    own = distinct_nearest(boundary, np.hstack([mesh.points, NORMAL_MM * mesh.normals])[movable])
    owner = KDTree(boundary.data[own]).query(boundary.data)[1]
    places, directions, patches = mesh.points.copy(), mesh.normals.copy(), mesh.areas.copy()
    places[movable], patches[movable] = points[own], np.bincount(owner, areas)
    directions[movable] = unit(np.column_stack([np.bincount(owner, areas * axis) for axis in normals.T]))
    return places, directions, patches


def distinct_nearest(tree: KDTree, wanted: Array) -> Array:
    """The nearest of the tree's points to each, with none taken twice."""
    taken, found = np.zeros(tree.n, bool), np.empty(len(wanted), int)
    for index, candidates in enumerate(tree.query(wanted, k=8)[1]):
        while taken[candidates].all():
            candidates = tree.query(wanted[index], k=min(4 * len(candidates), tree.n))[1]
        found[index] = candidates[taken[candidates].argmin()]
        taken[found[index]] = True
    return found
