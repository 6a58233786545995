"""The cortex as a graph of small parcels, each with one density of normal current."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from eegloc.base.arrays import Array
from eegloc.inverse.solvers.mesh import Mesh
from eegloc.model.problem import Problem

SPACING = 0.006  # m: well under what EEG resolves, and a fifth of the template's unknowns


class Parcels:
    def __init__(self, problem: Problem) -> None:
        mesh, space = Mesh(problem.space), problem.space
        self.labels = mesh.parcels(SPACING)  # (sources,)
        self.members = sparse.csr_array((space.areas, (self.labels, np.arange(len(space)))))
        self.areas = self.members.sum(axis=1)
        first, second = np.sort(self.labels[np.array(mesh.pairs)], axis=0)
        crossing = first != second
        borders = sparse.coo_array((np.ones(crossing.sum()), (first[crossing], second[crossing])), (len(self),) * 2)
        borders.sum_duplicates()
        self.ends = np.array(borders.coords)  # (2, edges)
        # A border runs through the triangles' centres: its length per crossed edge is that of a hexagon's side.
        self.borders = borders.data * np.sqrt(2 * space.areas.mean() / 3**1.5)  # (edges,) m

    def __len__(self) -> int:
        return len(self.areas)

    def means(self, values: Array) -> Array:
        return self.members @ values / self.areas

    def differences(self) -> sparse.csr_array:
        """(edges, parcels)."""
        identity = sparse.eye_array(len(self), format="csr")
        return identity[self.ends[0]] - identity[self.ends[1]]

    def connected(self, values: Array, chosen: Array) -> list[Array]:
        """The `chosen` parcels, grouped by touching and having (parcels, k) values that point the same way."""
        first, second = self.ends
        joined = chosen[first] & chosen[second] & ((values[first] * values[second]).sum(axis=1) > 0)
        graph = sparse.csr_array((np.ones(joined.sum()), (first[joined], second[joined])), (len(self),) * 2)
        groups = connected_components(graph, directed=False)[1]
        return [np.flatnonzero(groups == group) for group in np.unique(groups[chosen])]
