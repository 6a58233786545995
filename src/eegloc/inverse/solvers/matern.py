"""A Matérn field on a mesh, as the solution of (kappa² - Laplacian) x = white noise, by linear finite
elements (Lindgren, Rue and Lindström 2011)."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from eegloc.base.arrays import Array
from eegloc.model.space import SourceSpace, per_space

NEIGHBOURS = 0.0045  # m, a little over the spacing of deep sources


def stiffness_and_mass(space: SourceSpace) -> tuple[sparse.csr_array, Array]:
    """The cotangent Laplacian and lumped areas. Slivers are kept from coupling too strongly or negatively."""
    assert space.triangles is not None
    corners = space.positions[space.triangles]
    first, second = np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners
    twice_area = np.maximum(np.linalg.norm(np.cross(first, second), axis=2), 1e-12)
    cotangents = np.clip((first * second).sum(axis=2) / twice_area, -5, 5).ravel()
    ends = np.roll(space.triangles, -1, axis=1).ravel(), np.roll(space.triangles, 1, axis=1).ravel()
    weights = sparse.coo_array((cotangents / 2, ends), shape=(len(space),) * 2).tocsr()
    weights = weights + weights.T + _in_volumes(space)
    weights.data = np.maximum(weights.data, 1e-3)
    return sparse.csr_array(sparse.diags_array(weights.sum(axis=1)) - weights), space.areas


def _in_volumes(space: SourceSpace) -> sparse.csr_array:
    """Finite differences between neighbours within each volume part: area over distance squared."""
    inside = np.flatnonzero(~space.on_surface)
    pairs = inside[KDTree(space.positions[inside]).query_pairs(NEIGHBOURS, output_type="ndarray")]
    first, second = pairs[space.part[pairs[:, 0]] == space.part[pairs[:, 1]]].T
    weights = sparse.csr_array((space.areas[first] / NEIGHBOURS**2, (first, second)), shape=(len(space),) * 2)
    return weights + weights.T


def inverse_diagonal(matrix: sparse.csr_array) -> Array:
    """Of a sparse positive definite matrix, exactly. Ordered by graph distance from one vertex it is block
    tridiagonal, and the diagonal blocks of its inverse follow from one sweep each way."""
    diagonal, pattern = np.empty(matrix.shape[0]), abs(matrix)
    parts = csgraph.connected_components(pattern, directed=False)[1]
    starts = np.unique(parts, return_index=True)[1]
    steps = csgraph.dijkstra(pattern, unweighted=True, indices=starts, min_only=True)
    for part in range(len(starts)):
        inside = parts == part
        rings = [np.flatnonzero(inside & (steps == step)) for step in range(int(steps[inside].max()) + 1)]
        inverses, links = [np.linalg.inv(matrix[rings[0]][:, rings[0]].toarray())], []
        for inner, ring in zip(rings, rings[1:]):
            rows = matrix[ring]
            links.append(rows[:, inner] @ inverses[-1])
            inverses.append(np.linalg.inv(rows[:, ring].toarray() - rows[:, inner] @ links[-1].T))
        block = inverses.pop()
        diagonal[rings[-1]] = np.diag(block)
        for ring in rings[-2::-1]:
            link = links.pop()
            block = inverses.pop() + link.T @ block @ link
            diagonal[ring] = np.diag(block)
    return diagonal


class MaternField:
    """With unit variance at every source. Correlation has fallen to about 0.14 at `length`, in m."""

    def __init__(self, space: SourceSpace, length: float) -> None:
        stiffness, self.mass = stiffness_and_mass(space)
        self.operator = sparse.csr_array(sparse.diags_array(8 / length**2 * self.mass) + stiffness)
        self.factor = splu(self.operator.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})

    @cached_property
    def _sd(self) -> Array:
        precision = self.operator @ sparse.diags_array(1 / self.mass) @ self.operator
        return np.sqrt(inverse_diagonal(sparse.csr_array(precision)))[:, None]

    def correlate(self, columns: Array) -> Array:
        """The correlation matrix times (sources, k). A few columns at a time stay in the processor's cache."""
        solve, blocks = self.factor.solve, np.array_split(columns / self._sd, 1 + columns.shape[1] // 8, axis=1)
        return np.hstack([solve(self.mass[:, None] * solve(block)) for block in blocks]) / self._sd

    def draw(self, random: np.random.Generator, count: int) -> Array:
        """(sources, count)."""
        white = random.standard_normal((len(self.mass), count))
        return self.factor.solve(np.sqrt(self.mass)[:, None] * white) / self._sd


@per_space
def matern_field(space: SourceSpace, length: float) -> MaternField:
    return MaternField(space, length)
