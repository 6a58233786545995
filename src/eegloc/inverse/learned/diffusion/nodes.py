"""The reduced basis of the score model: parcels of cortex and which of them touch."""

import numpy as np
from scipy import sparse

from eegloc.inverse.solvers.mesh import Mesh
from eegloc.model.space import SourceSpace

SPACING = 0.012  # m


class Nodes:
    def __init__(self, space: SourceSpace) -> None:
        self.mesh, sources = Mesh(space), np.flatnonzero(space.cortical | ~space.cortical.any())
        labels, areas = np.unique(self.mesh.parcels(SPACING)[sources], return_inverse=True)[1], space.areas[sources]
        self.areas = np.bincount(labels, areas)
        # (nodes, sources): each source's share of its node
        self.shares = sparse.csr_array((areas / self.areas[labels], (labels, sources)), (len(self), len(space)))
        self.centres = self.shares @ space.positions
        touching = (self.shares @ self.mesh.near @ self.shares.T > 0).astype(np.float32)
        # (nodes, nodes), symmetric: with six neighbours, a node's mean with them
        self.blur = sparse.csr_array((touching + sparse.diags_array(7 - touching.sum(axis=1))) / 7, dtype=np.float32)

    def __len__(self) -> int:
        return len(self.areas)
