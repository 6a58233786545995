"""The dictionary of sparse Bayesian learning: every source, and patches of several sizes."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.solvers.mesh import Mesh
from eegloc.model.problem import Problem

# m between the centres of patches of every size. Further apart, a large patch loses to a point by its place alone.
PATCH_SPACING = 0.005


class Atoms:
    """An atom's first component is normal to the cortex all over its patch. The others are parallel
    currents, along the tangents at its centre."""

    def __init__(self, problem: Problem, sds: Array, sizes: list[float]) -> None:
        """`sds` are the (sources, components) relative prior SDs, and `sizes` the patches' SDs in m."""
        self.space, self.sds = problem.space, sds.astype(np.float32)
        fields = problem.lead_field[..., : sds.shape[1]].transpose(1, 2, 0).astype(np.float32)
        levels = [(0, np.arange(len(fields)), fields)]
        if self.space.triangles is not None:
            self.mesh = Mesh(self.space)
            levels += self._patches(fields, sizes)
        self.blurs = np.concatenate([np.full(len(centres), blurs) for blurs, centres, _ in levels])
        self.centres = np.concatenate([centres for _, centres, _ in levels])
        # How many sources each stands for, so that every size is equally likely.
        self.shares = np.concatenate([np.full(len(c), len(fields) / len(c) / len(levels)) for _, c, _ in levels])
        fields = np.concatenate([each for _, _, each in levels]) * self.sds[self.centres, :, None]
        self.unit = float(np.sqrt((fields**2).mean(dtype=float)))
        self.fields = np.ascontiguousarray(fields / np.float32(self.unit))  # (atoms, components, rank)

    def _patches(self, fields: Array, sizes: list[float]) -> list[tuple[int, Array, Array]]:
        frames, levels, done = self.space.frames.astype(np.float32), [], 0
        if fields.shape[1] == 3:
            fields = np.concatenate([fields[:, :1], frames.transpose(0, 2, 1) @ fields], axis=1)
        flat = fields.reshape(len(fields), -1)
        for size in sorted(sizes):
            if (blurs := self.mesh.blurs_for(size)) > done:
                for _ in range(blurs - done):
                    flat = self.mesh.blur @ flat
                centres, done = self.mesh.seeds(PATCH_SPACING), blurs
                blurred = flat.reshape(fields.shape)[centres]
                if fields.shape[1] > 1:
                    blurred = np.concatenate([blurred[:, :1], frames[centres, 1:] @ blurred[:, 1:]], axis=1)
                levels.append((blurs, centres, blurred))
        return levels

    def currents(self, atom: int) -> Array:
        """(sources, components, the atom's components) A m: those that give `fields[atom]`."""
        weights, centre, n = np.zeros(len(self.space)), self.centres[atom], self.sds.shape[1]
        weights[centre] = 1 / self.unit
        for _ in range(self.blurs[atom]):
            weights = weights @ self.mesh.blur
        inside, currents = np.flatnonzero(weights), np.zeros((len(weights), n, n))
        currents[inside, 0, 0] = 1
        if n == 3:
            currents[inside, :, 1:] = self.space.frames[inside] @ self.space.frames[centre, 1:].T
        currents[inside] *= weights[inside, None, None] * self.sds[centre]
        return currents
