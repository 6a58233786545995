"""Neighbourhoods along the cortex."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from eegloc.base.arrays import Array
from eegloc.model.space import SourceSpace


class Mesh:
    def __init__(self, space: SourceSpace) -> None:
        assert space.triangles is not None
        ends, n = (space.triangles.ravel(), np.roll(space.triangles, 1, axis=1).ravel()), len(space)
        edges = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(n, n))
        self.pairs = sparse.triu(edges + edges.T, 1).nonzero()
        lengths = np.linalg.norm(space.positions[self.pairs[0]] - space.positions[self.pairs[1]], axis=1)
        self.lengths = sparse.csr_array((lengths + 1e-9, self.pairs), shape=(n, n))
        self.spacing = float(lengths.mean()) if len(lengths) else np.inf  # m
        self.near = sparse.csr_array((edges + edges.T + sparse.eye_array(n)) > 0)

    @cached_property
    def blur(self) -> sparse.csr_array:
        """Each source's mean with its neighbours."""
        return sparse.csr_array(sparse.diags_array(1 / self.near.sum(axis=1)) @ self.near).astype(np.float32)

    def blurs_for(self, sd: float) -> int:
        """How many of them spread a point to this SD along each axis, in m. One adds 3/7 of the spacing squared."""
        return round(7 / 3 * (sd / self.spacing) ** 2)

    def seeds(self, spacing: float) -> Array:
        """Sources about `spacing` apart, in m, that leave no gaps."""
        reach = sparse.eye_array(self.near.shape[0], format="csr", dtype=bool)
        for _ in range(round(spacing / self.spacing) - 1):
            reach = reach @ self.near
        free, seeds = np.ones(self.near.shape[0], bool), []
        for source in range(len(free)):
            if free[source]:
                seeds.append(source)
                free[reach.indices[reach.indptr[source] : reach.indptr[source + 1]]] = False
        return np.array(seeds)

    def parcels(self, spacing: float) -> Array:
        """(sources,) the number of each one's nearest seed."""
        seeds = self.seeds(spacing)
        return np.searchsorted(seeds, dijkstra(self.lengths, False, seeds, True, min_only=True)[2])
