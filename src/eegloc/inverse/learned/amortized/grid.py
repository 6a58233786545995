"""The cells of sampling/cells.py, with what the network is told of each."""

import numpy as np
from scipy import sparse

from eegloc.base.arrays import Array, fit_sphere, unit
from eegloc.inverse.sampling.cells import cells_of
from eegloc.inverse.sampling.placement import mean_normals
from eegloc.model.problem import Problem

SIDE, PATCH = 0.007, 0.003  # m: of a cell, and the SD of the cortex whose mean normal a source has


class Grid:
    def __init__(self, problem: Problem) -> None:
        space, cells = problem.space, cells_of(problem.space, SIDE)
        self.of, self.centres, self.prior = cells.of, cells.places, cells.areas / cells.areas.sum()
        # (cells, sources): each source's share of its cell
        self.shares = sparse.diags_array(1 / cells.areas) @ cells.sums @ sparse.diags_array(space.areas)
        self.eccentricity = np.linalg.norm(self.centres - fit_sphere(problem.electrodes)[0], axis=1)
        normals = unit(mean_normals(space, (PATCH,))[:, 0])
        self.normal_scatter = self.shares @ (normals[:, :, None] * normals[:, None]).reshape(-1, 9)
        order = np.lexsort((np.linalg.norm(space.positions - self.centres[self.of], axis=1), self.of))
        self.middles = order[np.searchsorted(self.of[order], np.arange(len(cells)))]  # the source nearest each centre

    def gains(self, problem: Problem) -> Array:
        """(3, cells, channels): the mean lead field, along the MRI's axes."""
        frames = problem.space.frames[:, : problem.gain.shape[2]].astype(np.float32)
        along_axes = frames.transpose(0, 2, 1) @ problem.gain.transpose(1, 2, 0)
        return np.stack([self.shares @ along_axes[:, axis] for axis in range(3)])
