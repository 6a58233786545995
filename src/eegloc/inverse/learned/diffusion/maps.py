"""What the score model is trained on: maps of the template's nodes, from 0 to 1."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import dijkstra

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.head.atlas import sample_volume
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.model.space import SourceSpace

PATCHES, PATCHES_PER_MAP = 1500, 2
RADII = (0.003, 0.025)  # m along the cortex
HEIGHTS = (0.4, 1)
Maps = Callable[[int, np.random.Generator], Array]  # draws that many, as (nodes, maps)


def simulated_maps(space: SourceSpace, nodes: Nodes, random: np.random.Generator) -> tuple[Maps, Array]:
    """A Poisson number of discs, of any size and anywhere; and the maps' mean."""
    areas, discs = space.areas * space.cortical, []
    for centre in random.choice(len(space), PATCHES, p=areas / areas.sum()):
        reach = dijkstra(nodes.mesh.lengths, False, centre, limit=np.exp(random.uniform(*np.log(RADII))))
        covered = nodes.shares @ np.isfinite(reach)
        discs.append(covered / covered.max())
    pool = np.array(discs, np.float32)

    def draw(count: int, random: np.random.Generator) -> Array:
        sizes = random.poisson(PATCHES_PER_MAP, count)
        maps = [random.uniform(*HEIGHTS, size) @ pool[random.integers(PATCHES, size=size)] for size in sizes]
        return np.minimum(np.array(maps, np.float32).T, 1)

    return draw, np.full(len(nodes), PATCHES_PER_MAP * np.mean(HEIGHTS) * pool.mean())


def _read(space: SourceSpace, nodes: Nodes, file: Path) -> Array:
    """As under `context`, variance goes as the square of activation."""
    values = nodes.shares @ np.maximum(np.nan_to_num(sample_volume(space, file), posinf=0), 0) ** 2
    if not values.any():
        raise InputError(f"maps: {file} is positive nowhere on the cortex. Is it in MNI152 space?")
    return values / values.max()


def users_maps(space: SourceSpace, nodes: Nodes, files: list[Path]) -> tuple[Maps, Array]:
    """The maps in the files, at any height; and their mean, evened out so that no place is ruled out."""
    pool = np.array([_read(space, nodes, file) for file in files], np.float32)

    def draw(count: int, random: np.random.Generator) -> Array:
        return pool[random.integers(len(pool), size=count)].T * random.uniform(*HEIGHTS, count).astype(np.float32)

    mean = np.mean(HEIGHTS) * pool.mean(axis=0)
    return draw, 0.8 * np.maximum(nodes.blur @ mean, 0) + 0.2 * mean.mean()
