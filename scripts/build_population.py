"""Rebuilds src/eegloc/data/population.npz: the template's lead field, and how real heads and caps differ from it.

python scripts/build_population.py HEADS_FOLDER CAPS_FOLDER CACHE_FOLDER [--without head01 ...] [--output FILE]
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.linalg import logm, orthogonal_procrustes
from scipy.spatial import KDTree
from solved_heads import CORNER, RATIOS, STEP, in_brain, solved

from eegloc.base.arrays import Array, fit_sphere, unit
from eegloc.head import population
from eegloc.head.scalp_grid import grid_directions, interpolation
from eegloc.head.template import joined, template_surfaces

MODES = 128
LEVELS = 400  # of the stored integers, per RMS of a source's map. Rounding then errs by under 1%
RIDGE = 1e-4
FLIP = np.array([-1, 1, 1])


def _centred(gain: Array) -> Array:
    return gain.astype("f4") - gain.mean(axis=0, dtype="f4")


def _operator(mean: Array, head: Array) -> Array:
    """The M that best gives head = M mean A, over (modes, sources, 3) gains. Each source has its own 3 x 3 A, as the
    tissue around it turns and scales its current, which no electrode can tell from another source."""
    scale = 1 / np.linalg.norm(mean, axis=(0, 2), keepdims=True)
    mean, head = (np.moveaxis(each * scale, 1, 0).astype(float) for each in (mean, head))
    operator, identity = np.eye(mean.shape[1]), np.eye(mean.shape[1])
    for turn in range(3):
        local = np.linalg.pinv(operator @ mean) @ head if turn else np.eye(3)
        given, wanted = (np.hstack(each) for each in (mean @ local, head))
        ridge = RIDGE * (given**2).sum() / 100 * identity
        operator = np.linalg.solve(given @ given.T + ridge, given @ wanted.T + ridge).T
    return operator


def _cap_warps(folder: Path) -> Array:
    """(caps, scalp grid, 3): each digitised cap's smooth departure from their mean, once it is turned onto it."""
    tables = [
        np.genfromtxt(path, None, delimiter="\t", names=True, encoding="utf-8") for path in sorted(folder.glob("*.tsv"))
    ]
    names = sorted(set.intersection(*({name for name in table["name"] if name.startswith("EEG")} for table in tables)))
    points = [
        np.column_stack([table[axis] for axis in "xyz"])[[list(table["name"]).index(n) for n in names]]
        for table in tables
    ]
    caps = np.array([unit(each - fit_sphere(each)[0]) for each in points])
    usual = unit(np.median(caps, axis=0))
    scalp = np.median(np.linalg.norm(caps - usual, axis=2), axis=0) < 0.15  # eye and heart channels lie anywhere
    caps, usual = caps[:, scalp], usual[scalp]
    left = np.array([cap @ orthogonal_procrustes(cap, usual)[0] - usual for cap in caps])
    near, across = (np.exp((points @ usual.T - 1) / 0.5**2) for points in (usual, grid_directions()))
    warps = across @ np.linalg.solve(near + 0.5 * np.eye(len(usual)), left)
    return (warps - warps.mean(axis=0)).astype("f2")


def build(heads: list[Path], caps: Path, cache: Path, output: Path) -> None:
    """Left and right are assumed in these heads, so each counts with its mirror image too."""
    inside = in_brain()
    places = CORNER + STEP * np.argwhere(inside)
    opposite, mirror = KDTree(places).query(places * FLIP)[1], interpolation(grid_directions() * FLIP).astype("f4")
    cortex = np.flatnonzero(KDTree(joined(*template_surfaces("white")).points).query(places)[0] < STEP / 2)

    def mirrored(gain: Array) -> Array:
        return _centred(np.tensordot(mirror, gain[:, opposite] * FLIP.astype("f4"), 1))

    by_ratio, samples = np.zeros((len(RATIOS), len(mirror), len(places), 3), "f4"), []
    for path in heads:
        gains = np.array([_centred(gain) for gain in solved(path, cache)["grid"]])
        for each in (gains, np.array([mirrored(gain) for gain in gains])):
            by_ratio += each / (2 * len(heads))
            samples.append(each.mean(axis=0)[:, cortex])
    mean = by_ratio.mean(axis=0)
    shapes = unit(mean[:, cortex].reshape(len(mean), -1).T)
    power, modes = (each[..., ::-1][..., :MODES] for each in np.linalg.eigh(shapes.T @ shapes / len(shapes)))

    def in_modes(gain: Array) -> Array:
        return np.tensordot(modes.T, gain, 1)

    middle = in_modes(mean[:, cortex])
    low, high = (logm(_operator(middle, in_modes(gain[:, cortex]))).real for gain in by_ratio)
    operators = np.array([_operator(middle, in_modes(gain)) for gain in samples])
    operators /= (np.einsum("hmm,m->h", operators, power) / power.sum())[:, None, None]
    steps = np.sqrt((mean**2).mean(axis=(0, 2))) / LEVELS * np.sqrt(len(mean) / MODES) * 8
    np.savez_compressed(
        output,
        inside=inside,
        affine=np.block([[STEP * np.eye(3), CORNER[:, None]], [np.zeros(3), 1]]),
        modes=modes,
        power=power,
        levels=np.rint(in_modes(mean) / steps[:, None]).astype(np.int16),
        steps=steps,
        ratio=np.sqrt(np.prod(RATIOS)),
        skull=((high - low) / np.log(RATIOS[1] / RATIOS[0])).astype("f4"),
        heads=(operators - operators.mean(axis=0)).astype("f2"),
        warps=_cap_warps(caps),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("heads", "caps", "cache"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--without", nargs="*", default=[])
    parser.add_argument("--output", type=Path, default=population.FILE)
    given = parser.parse_args()
    used = [path for path in sorted(given.heads.glob("*.nii.gz")) if path.name.partition(".")[0] not in given.without]
    build(used, given.caps, given.cache, given.output)
