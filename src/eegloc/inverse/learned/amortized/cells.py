"""The places that the posterior tells apart: the sources, pooled in small cubes."""

import numpy as np
from scipy import sparse

from eegloc.base.arrays import Array, fit_sphere
from eegloc.inverse.sampling.placement import patch_normals
from eegloc.model.problem import Problem

SIDE = 0.007  # m


class Cells:
    def __init__(self, problem: Problem) -> None:
        space = problem.space
        self.sources = np.flatnonzero(space.cortical | ~space.cortical.any())
        positions, areas = space.positions[self.sources], space.areas[self.sources]
        cubes = np.floor((positions - positions.min(axis=0)) / SIDE).astype(int)
        self.labels = np.unique(np.ravel_multi_index(cubes.T, cubes.max(axis=0) + 1), return_inverse=True)[1]
        totals = np.bincount(self.labels, areas)
        self.prior = totals / totals.sum()
        # (cells, all sources): each source's share of its cell
        self.shares = sparse.csr_array(
            (areas / totals[self.labels], (self.labels, self.sources)), (len(totals), len(space))
        )
        self.centres = self.shares @ space.positions
        offsets = ((positions - self.centres[self.labels]) ** 2).sum(axis=1)
        self.spread = float(np.average(offsets, weights=areas))  # m², of sources about their cell's centre
        order = np.lexsort((offsets, self.labels))
        self.middles = self.sources[order[np.searchsorted(self.labels[order], np.arange(len(totals)))]]
        self.eccentricity = np.linalg.norm(self.centres - fit_sphere(problem.electrodes)[0], axis=1)
        normals = patch_normals(problem)
        self.normal_scatter = self.shares @ (normals[:, :, None] * normals[:, None]).reshape(-1, 9)

    def __len__(self) -> int:
        return len(self.prior)

    def gains(self, problem: Problem) -> Array:
        """(3, cells, channels): the mean lead field, along the MRI's axes."""
        frames = problem.space.frames[:, : problem.gain.shape[2]].astype(np.float32)
        along_axes = frames.transpose(0, 2, 1) @ problem.gain.transpose(1, 2, 0)
        return np.stack([self.shares @ along_axes[:, axis] for axis in range(3)])
