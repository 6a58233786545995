"""Real heads: their mean lead field, which is the template's, and how each differs from it.

Ten five-tissue heads were solved in MNI305. Most of what sets one apart is a linear map of its scalp potentials,
whatever the source: gain = M mean. So is a change of the skull's conductivity, a cap that sits otherwise, and an
electrode's gain. Those maps can be drawn for any cap and applied to any lead field, the user's own too.
scripts/build_population.py makes the file.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage, sparse
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from eegloc.base.arrays import Array, fit_sphere, transformed, unit
from eegloc.head.eye_fields import eye_fields
from eegloc.head.scalp_grid import CENTRE, directions_of, interpolated, interpolation
from eegloc.model.head_error import GAIN_ERRORS, HeadError
from eegloc.model.space import SourceSpace

FILE = Path(__file__).parents[1] / "data" / "population.npz"
HEAD_RADIUS = 0.095  # m
WILD, WILD_ERROR = 0.002, 0.7  # the share of electrodes whose gain is far off, and its SD
TENTORIUM = -0.045  # m, the y of its apex, which is at z = 0
UNSEEN = 1.4  # SD of new heads about the mean, over that of the ten, which one program segmented alike


@dataclass(frozen=True)
class Population:
    inside: Array  # (x, y, z) the grid points in the brain
    affine: Array  # (4, 4) from that grid to MNI305, in m
    modes: Array  # (scalp grid, modes) orthonormal
    power: Array  # (modes,) in a typical source's map
    levels: Array  # (modes, points, 3) whole numbers: times `steps`, the mean gain in V/(A m)
    steps: Array  # (points,)
    ratio: Array  # of grey matter's conductivity to the skull's, in the mean
    skull: Array  # (modes, modes): the derivative of log M by the log of that ratio
    heads: Array  # (heads, modes, modes): each M less the identity
    warps: Array  # (caps, scalp grid, 3): how digitised caps are stretched, in radians

    def at(self, directions: Array) -> Array:
        """(..., modes) in (..., 3) directions."""
        return interpolated(self.modes, directions.reshape(-1, 3)).reshape(*directions.shape[:-1], -1)

    def _between(self, sources: Array) -> sparse.csr_array:
        """(sources, points): trilinear weights, times each point's step."""
        number = np.cumsum(self.inside).reshape(self.inside.shape) - 1
        nearest = number[*ndimage.distance_transform_edt(~self.inside, return_distances=False, return_indices=True)]
        places = np.clip(transformed(np.linalg.inv(self.affine), sources), 0, np.array(self.inside.shape) - 1.001)
        corners = places.astype(int)[:, None] + np.indices((2, 2, 2)).reshape(3, -1).T
        columns = nearest[*corners.reshape(-1, 3).T]
        weights = (1 - np.abs(corners - places[:, None])).prod(axis=2).ravel() * self.steps[columns]
        starts = 8 * np.arange(len(sources) + 1)
        return sparse.csr_array((weights.astype("f4"), columns, starts), shape=(len(sources), len(self.steps)))

    def gain(self, electrodes: Array, sources: Array, ratio: float) -> Array:
        """(electrodes, sources, 3) V/(A m): the mean head's, against the average. Places are in MNI305, in m."""
        rows = self.at(directions_of(electrodes)) @ expm(np.log(ratio / self.ratio) * self.skull)
        on_grid = self.levels.reshape(len(self.levels), -1).T.astype("f4") @ (rows - rows.mean(axis=0)).T.astype("f4")
        gain = self._between(sources) @ on_grid.reshape(len(self.steps), -1)
        return gain.reshape(len(sources), 3, len(electrodes)).transpose(2, 0, 1)


@cache
def _read(path: Path) -> Population:
    with np.load(path) as arrays:
        return Population(**arrays)


def population() -> Population:
    return _read(FILE)


def _directions(electrodes: Array, space: SourceSpace) -> Array:
    if space.mni is None or np.linalg.matrix_rank(space.positions - space.positions[0], 1e-3) < 3:
        return unit(electrodes - fit_sphere(electrodes)[0])
    to_mni = np.linalg.lstsq(np.column_stack([space.positions, np.ones(len(space))]), space.mni / 1000, rcond=None)[0]
    return directions_of(transformed(to_mni.T, electrodes))


def hindbrain(electrodes: Array, space: SourceSpace) -> tuple[Array, Array]:
    """Points of the cerebellum and brainstem in MNI305, and the mean head's (electrodes, points, 3) gain there.
    They lie under the tentorium, which falls to all sides, and behind the temporal lobes."""
    known = population()
    places = transformed(known.affine, 2 * np.argwhere(known.inside[::2, ::2, ::2]))
    aside, y, z = np.abs(places[:, 0]), places[:, 1], places[:, 2]
    roof = np.maximum(-0.5 * aside - 0.45 * np.abs(y - TENTORIUM), -0.04)
    places = places[(z < roof - 0.005) & (y < np.where(aside < 0.015, -0.015, -0.04))]
    return places, known.gain(CENTRE + _directions(electrodes, space), places, float(known.ratio))


def eyes(electrodes: Array, space: SourceSpace) -> Array:
    """(electrodes, pairs, 3): the fields of both eyes together, wherever they may lie, in no unit."""
    return eye_fields(_directions(electrodes, space)).transpose(1, 0, 2)


def _worn(directions: Array, error: HeadError, count: int, random: np.random.Generator) -> Array:
    """(count, electrodes, 3): where the electrodes really are."""
    warps = population().warps.astype(float)
    stretch = np.tensordot(random.standard_normal((count, len(warps))) / np.sqrt(len(warps) - 1), warps, 1)
    turns = Rotation.from_rotvec(np.radians(error.cap_turn) * random.standard_normal((count, 3))).as_matrix()
    slips = error.cap_shift * random.standard_normal((count, 1, 3))
    slips = slips + error.electrode * random.standard_normal((count, *directions.shape))
    return unit((directions + error.cap_stretch * interpolation(directions) @ stretch) @ turns + slips / HEAD_RADIUS)


def _to_modes(modelled: Array) -> Array:
    """(modes, channels): the likeliest whole scalp map behind a source's values at the electrodes."""
    power = population().power
    seen = modelled * power @ modelled.T
    return np.linalg.solve(seen + 1e-4 * seen.diagonal().mean() * np.eye(len(seen)), modelled * power).T


def by_skull(electrodes: Array, space: SourceSpace) -> Array:
    """(channels, channels): the derivative of M by the logarithm of the skull ratio."""
    modelled = population().at(_directions(electrodes, space))
    modelled -= modelled.mean(axis=0)
    return modelled @ population().skull @ _to_modes(modelled)


def drawn_heads(
    electrodes: Array,
    space: SourceSpace,
    error: HeadError,
    count: int,
    random: np.random.Generator,
    maps: Array | None = None,
) -> Array:
    """(count, channels, channels): each takes the modelled lead field to one that the recording may really have.
    Given (channels, k) `maps`, it is each times those, which is faster.
    Heads are Gaussian mixtures of the real ones, so that there are more than ten."""
    known, directions = population(), _directions(electrodes, space)
    mixes = UNSEEN * error.anatomy * random.standard_normal((count, len(known.heads))) / np.sqrt(len(known.heads) - 1)
    skulls = np.sqrt(3) * error.skull * random.uniform(-1, 1, (count, 1, 1))
    modelled, worn = known.at(directions), known.at(_worn(directions, error, count, random))
    modelled -= modelled.mean(axis=0)
    channels = len(modelled)
    maps = np.eye(channels) if maps is None else maps
    whole = _to_modes(modelled) @ (maps - maps.mean(axis=0))
    once = known.skull @ whole
    conducted = (
        whole + skulls * once + skulls**2 / 2 * (known.skull @ once) + np.tensordot(mixes, known.heads @ whole, 1)
    )
    changes = worn @ conducted
    operators = maps - maps.mean(axis=0) - modelled @ whole + changes - changes.mean(axis=1, keepdims=True)
    spreads = np.exp(random.uniform(np.log(GAIN_ERRORS[0]), np.log(GAIN_ERRORS[1]), (count, 1)))
    spreads = np.where(random.random((count, channels)) < WILD, WILD_ERROR, spreads) * (error.gain > 0)
    return (1 + spreads * random.standard_normal(spreads.shape))[..., None] * operators
