"""Random patches of cortex and their time courses."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from eegloc.base.arrays import Array, unit
from eegloc.head.surface import Surface
from eegloc.model.space import SourceSpace

RADII = (0.003, 0.012)  # m along the cortex
SEPARATION = 0.03
TILT = 12  # degrees, per axis, between a patch's current and its normals


class Patches:
    def __init__(self, space: SourceSpace) -> None:
        self.space, self.graph = space, None
        if space.triangles is not None:
            first, second = Surface(space.positions, space.triangles).edges.T
            lengths = np.linalg.norm(space.positions[first] - space.positions[second], axis=1)
            self.graph = sparse.csr_array((lengths, (first, second)), shape=(len(space),) * 2)

    def centres(self, count: int, random: np.random.Generator) -> list[int]:
        weights, chosen = self.space.areas * self.space.cortical, list[int]()
        while len(chosen) < count and weights.any():
            chosen.append(int(random.choice(len(weights), p=weights / weights.sum())))
            weights = weights * (
                np.linalg.norm(self.space.positions - self.space.positions[chosen[-1]], axis=1) > SEPARATION
            )
        return chosen

    def around(self, centre: int, random: np.random.Generator) -> tuple[Array, Array]:
        """A patch's sources and their (sources, 3) moments. Where there is no cortex, a point."""
        if self.graph is None:
            normal = self.space.frames[centre, :1]
            return np.array([centre]), normal if self.space.kind == "surface" else unit(random.standard_normal((1, 3)))
        inside = np.flatnonzero(np.isfinite(dijkstra(self.graph, False, centre, limit=random.uniform(*RADII))))
        tilted = unit(self.space.frames[inside, 0] + np.radians(TILT) * random.standard_normal(3))
        return inside, tilted * self.space.areas[inside, None] / self.space.areas[inside].sum()


def time_course(n_times: int, random: np.random.Generator) -> Array:
    """A wave of up to two cycles under a bell, somewhere in the window, with an RMS of 1."""
    offset = np.linspace(0, 1, n_times) - random.uniform(0.2, 0.8)
    wave = np.cos(2 * np.pi * (random.uniform(0, 2.5) * offset + random.random()))
    course = np.exp(-0.5 * (offset / random.uniform(0.08, 0.2)) ** 2) * wave
    return course / np.sqrt((course**2).mean())
