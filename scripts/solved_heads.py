"""Real five-tissue heads, solved for the scalp grid. The template and the population are made from them.

python scripts/solved_heads.py HEADS_FOLDER CACHE_FOLDER

Each head takes about 80 s of one core, and is kept in the cache.
"""

import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage
from scipy.linalg import polar
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, transformed, unit
from eegloc.head.conductor.reciprocity import tissue_gain
from eegloc.head.conductor.tissues import AIR, GREY, WHITE, Conductivities
from eegloc.head.template import joined, template_space, template_surfaces
from eegloc.head.tissues.model import grid_on
from eegloc.head.tissues.rays import Rays
from eegloc.head.tissues.registration import average_brain, to_template
from eegloc.head.tissues.volume import MM_TO_M, Volume

RATIOS = (20.0, 60.0)  # of grey matter's conductivity to the skull's
SPREAD = 0.2  # SD of the logarithm of each soft tissue's conductivity, but for CSF
STEP = 0.005  # m, of the grid through the brain
CORNER, SHAPE = np.array([-0.08, -0.115, -0.06]), (33, 40, 30)


def in_brain() -> Array:
    """(x, y, z): the grid points that the template's sources are interpolated from."""
    points = CORNER + STEP * np.indices(SHAPE).reshape(3, -1).T
    cortex = KDTree(joined(*template_surfaces("white")).points).query(points)[0] < 1.5 * STEP
    brain = average_brain("gm").at(1000 * points) + average_brain("wm").at(1000 * points) > 0.3
    return ndimage.binary_fill_holes((cortex | brain).reshape(SHAPE))


def _scalp(head: Volume, to_mni: Array) -> Array:
    """The scalp grid, in m, as a tissue head has it. `to_mni` is in mm."""
    rays = Rays(to_mni)
    skin = rays.surface(rays.outermost(head.like(head.values > AIR)))
    return grid_on(skin, MM_TO_M @ to_mni @ np.linalg.inv(MM_TO_M))


def _cortex(labels: Array, to_mni: Array) -> tuple[Array, Array]:
    """The head's own grey-white boundary in pieces of 2.5 mm: their voxels, and their outward area vectors."""
    slope = -np.stack(np.gradient(ndimage.gaussian_filter((labels == WHITE).astype("f4"), 1)), axis=-1)
    voxels = np.argwhere((labels == GREY) & ndimage.binary_dilation(labels == WHITE))
    white = joined(*template_surfaces("white"))
    space = template_space(white, white.areas)
    apart, nearest = KDTree(space.positions).query(transformed(to_mni, voxels))
    voxels = voxels[(apart < 0.006) & space.cortical[nearest]]
    piece = np.unique(voxels // 2.5 @ [1, 1000, 10**6], return_inverse=True)[1]
    places, areas = (
        np.column_stack([np.bincount(piece, x) for x in each.T]) for each in (voxels, unit(slope[*voxels.T]))
    )
    return places / np.bincount(piece)[:, None], areas


def solved(path: Path, cache: Path) -> dict[str, Array]:
    """`grid` is (ratios, scalp grid, points of in_brain, 3) along MNI305's axes. `fields` is (ratios, scalp grid,
    pieces) for the pieces of the head's own cortex, which lie at `places` in MNI305 and have `areas`."""
    kept = cache / path.name.replace(".nii.gz", ".npz")
    if not kept.exists():
        image = nibabel.load(path)
        labels = np.asarray(image.dataobj)
        registration = to_template(labels, image.affine)
        affine, to_mni = MM_TO_M @ image.affine, MM_TO_M @ registration @ image.affine
        (pieces, areas), to_voxels = _cortex(labels, to_mni), np.linalg.inv(to_mni)
        grid = transformed(to_voxels, CORNER + STEP * np.argwhere(in_brain()))
        sources, scalp = (
            transformed(affine, np.vstack([grid, pieces])),
            _scalp(Volume(labels, image.affine), registration),
        )
        usual, factors = (
            Conductivities(),
            np.exp(SPREAD * np.random.default_rng(list(path.name.encode())).normal(size=3)),
        )
        soft = Conductivities(
            scalp=usual.scalp * factors[0], grey=usual.grey * factors[1], white=usual.white * factors[2]
        )
        gains = [tissue_gain(labels, affine, replace(soft, skull=usual.grey / r), scalp, sources) for r in RATIOS]
        turn, moments = polar((to_mni @ np.linalg.inv(affine))[:3, :3])[0], areas @ polar(affine[:3, :3])[0].T
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(
            kept,
            grid=np.array([gain[:, : len(grid)] @ turn.T for gain in gains], "f2"),
            fields=np.array([np.einsum("epx,px->ep", gain[:, len(grid) :], moments) for gain in gains], "f2"),
            places=transformed(to_mni, pieces),
            areas=np.linalg.norm(areas, axis=1),
        )
    return dict(np.load(kept))


if __name__ == "__main__":
    for each in sorted(Path(sys.argv[1]).glob("*.nii.gz")):
        print(each.name, {name: values.shape for name, values in solved(each, Path(sys.argv[2])).items()}, flush=True)
