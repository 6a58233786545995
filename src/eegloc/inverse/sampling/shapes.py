"""What a source of each place and size looks like at the electrodes, over the heads that the recording may have.

A source's topography is t = M G x: currents x over its patch, the modelled lead field G, and a head M from the
population. Over folds and over M, t is taken as Gaussian, t = F z with z standard normal. Each F keeps the RANK
strongest directions of E[t t']. What only moves a source is far from Gaussian in t, and is left to placement.py.
"""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from eegloc.base.arrays import Array
from eegloc.base.parallel import in_threads
from eegloc.head import population
from eegloc.inverse.sampling.cells import Cells, cells_of, mirror_images, pooled, within
from eegloc.inverse.sampling.evidence import RANK
from eegloc.model.problem import Problem

MOST_MODES, HEADS = 40, 300
OWN_SKULL = 0.3  # of the skull ratio's SD: how much the skull over one source differs from the rest
CELLS = (0.005, 0.007)  # m, on an own cortex and on the template's
# For each size: the RMS distance of its activity from its centre, and the cubes that share one F. In m.
EXTENTS, CUBES = (0.003, 0.008, 0.013, 0.019), (0.010, 0.011, 0.013, 0.013)
HINDBRAIN, FAINT = 0.03, 0.4  # m, the size of its parts; and their usual strength at the scalp, over the cortex's
WITHIN_CUBE = 0.4  # the SD of a centre about its cube's, over the cube's side
SMOOTH_ERROR = 10  # the power of a map's error that is alike at near electrodes, over that of each alone
ASYMMETRY = 0.006  # m, the SD of a twin about the mirror image of the other, as the electrodes see them
RADIUS = 1.33  # of a patch, over its extent
FOLD_AREA = 50e-6  # m² of cortex whose normals err together
FREE_NORMAL = 50  # degrees of error at which a normal says nothing
LEAST_SPREAD = 0.05  # of a cell's fixed directions along an axis, over the most, for its gain there to be known
TYPICAL_ENERGY, TYPICAL_ROUGH, TYPICAL_DIFFUSE = 2000, 0.05, 0.1


@dataclass(frozen=True)
class Shapes:
    """Kinds are each size alone, then each size with its twin in the other hemisphere."""

    basis: Array  # (modes, rank): from whitened data to the directions that sources fill
    diffuse: Array  # (modes, modes): the covariance of activity everywhere, with a whitened energy of 1
    rough: Array  # (modes, modes): that of a map's errors, with 1 V at each electrode alone
    to_volts: Array  # (channels, modes)
    dipoles: Array  # (cells, modes, 3): the mean gain along the MRI's axes
    factors: Array  # (rows, modes, RANK): each F, as strong in V as `diffuse`. After the cortex's come `others`
    erring: Array  # (rows, RANK): the share of each column's power that is the electrodes' error
    others: tuple[int, int, int]  # how many rows are of the hindbrain, the eyes, and single electrodes
    skull: Array  # (modes, modes): a skull ratio that is s SDs off takes every source's F to (I + s skull) F
    row: Array  # (kinds, cells)
    cells: Cells
    mirror: Array  # (cells,) the cell opposite, or -1

    @property
    def diffuse_volts(self) -> float:
        """V², summed over electrodes."""
        return float(np.trace(self.to_volts @ self.diffuse @ self.to_volts.T))


def membership(apart: Array, extent: float | Array) -> Array:
    """A patch's amplitude at that distance from its centre."""
    return np.exp(-np.minimum(np.square(np.square(apart / (RADIUS * extent))), 30))


def _basis(signal: Array, rough: Array) -> Array:
    """Signal stands out most along these rows, and a typical response's errors are white along them."""
    noise = np.eye(len(signal)) + TYPICAL_ENERGY * (TYPICAL_ROUGH**2 * rough + TYPICAL_DIFFUSE**2 * signal)
    return linalg.eigh(signal, noise)[1][:, ::-1][:, :MOST_MODES].T


def _along_axes(gain: Array, frames: Array, cells: Cells) -> Array:
    """(cells, modes, 3): the G that best gives each of a cell's gains as g = G n, where n is its direction. That is
    mean(g n') mean(n n')^-1, and with three components the second mean is the identity."""

    def mean(values: Array) -> Array:
        totals = cells.sums @ values.reshape(len(values), -1)
        return (totals / cells.sums.sum(axis=1)[:, None]).reshape(len(cells), -1, 3)

    along = mean(gain.mT @ frames)
    if frames.shape[1] == 3:
        return along
    return along @ np.linalg.pinv(mean(frames.mT @ frames), LEAST_SPREAD, hermitian=True)


class _Moments:
    """Second moments of topographies, each packed as its lower triangle."""

    def __init__(
        self, problem: Problem, cells: Cells, orientation: str, basis: Array, lift: Array, metric: Array
    ) -> None:
        space, self.cells, self.size = problem.space, cells, len(basis)
        self.first, self.second = np.tril_indices(len(basis))
        self.to_modes = basis @ problem.whitener
        gain = np.tensordot(problem.gain, self.to_modes.astype("f4"), (0, 1))
        self.dipoles = _along_axes(gain, space.frames[:, : gain.shape[1]].astype("f4"), cells)
        gain /= np.abs(gain).max()
        oriented, gain = space.on_surface & (orientation != "free"), gain[:, : 1 if orientation == "fixed" else 3]
        self.coherent = cells.sums @ (gain[:, 0] * (oriented * space.areas / FOLD_AREA)[:, None]).astype("f4")
        self.random = cells.second_moments(gain, space.areas / FOLD_AREA)[:, self.first, self.second]
        in_place = replace(problem.head_error, cap_turn=0, cap_shift=0, skull=OWN_SKULL * problem.head_error.skull)
        self.twice = np.where(self.first == self.second, 1, 2).astype("f4")
        self.through_heads, self.through_conductors = (
            self._through(
                self.to_modes
                @ population.drawn_heads(problem.electrodes, space, each, HEADS, np.random.default_rng(0), lift)
            )
            for each in (in_place, replace(in_place, electrode=0, gain=0))
        )
        self.energy = (metric[self.first, self.second] * self.twice).astype("f4")

    def _through(self, heads: Array) -> Array:
        """The linear map from S to the mean of M S M' over (heads, modes, modes)."""
        heads = heads.reshape(len(heads), -1).astype("f4")
        pairs = (heads.T @ heads / len(heads)).reshape((self.size,) * 4)[self.first, :, self.second]
        return (pairs[:, self.first, self.second] + pairs[:, self.second, self.first]).T * self.twice[:, None] / 2

    def outer(self, one: Array, other: Array) -> Array:
        return one[:, self.first] * other[:, self.second]

    def of_size(self, extent: float, cubes: Cells, spread: float) -> tuple[Array, Array]:
        """In the modelled head, for a centre within an SD of `spread` of each cube: E[t t'], and E[t] for an
        outward current."""
        patch = within(cubes.places, self.cells.places, 1.4 * RADIUS * extent + self.cells.size)
        own = cubes.of[patch.col] == patch.row
        same_side = cubes.part[patch.row] == self.cells.part[patch.col]
        patch.data = own * 1.0 if extent == EXTENTS[0] else membership(patch.data, extent) * same_side
        patch = sparse.csr_array(patch, dtype="f4")
        means = patch @ self.coherent * np.float32(extent > EXTENTS[0])
        moments = self.outer(means, means) + (patch * patch) @ self.random
        moved = within(cubes.places, cubes.places, 2.6 * spread)
        moved.data = cubes.areas[moved.col] * np.exp(-0.5 * (moved.data / spread) ** 2)
        moved.data /= np.bincount(moved.row, moved.data)[moved.row]
        moved, scale = sparse.csr_array(moved, dtype="f4"), 1 / (moments @ self.energy + 1e-30)[:, None]
        return moved @ (moments * scale), moved @ (means * np.sqrt(scale))

    def of_hindbrain(self, problem: Problem) -> Array:
        """E[t t'] for a dipole anywhere in each of a few parts of the cerebellum and brainstem."""
        places, gain = population.hindbrain(problem.electrodes, problem.space)
        parts = pooled(places + [HINDBRAIN / 2, 0, 0], np.ones(len(places)), np.zeros(len(places)), HINDBRAIN)
        gain = np.tensordot(gain / np.linalg.norm(gain, axis=(0, 2), keepdims=True), self.to_modes, (0, 1))
        return parts.second_moments(gain / np.abs(gain).max(), np.ones(len(places)))[:, self.first, self.second]

    def of_eyes(self, problem: Problem) -> Array:
        """E[t t'] for any blink or turn of both."""
        fields = np.tensordot(population.eyes(problem.electrodes, problem.space), self.to_modes, (0, 1))
        fields = (fields / np.abs(fields).max()).reshape(-1, self.size).astype("f4")
        return self.outer(fields, fields).sum(axis=0, keepdims=True)

    def factors(self, moments: Array) -> tuple[Array, Array]:
        """Each F, and the share of each of its columns' power that the electrodes' places and gains put there."""
        packed = moments @ self.through_heads
        (seen, own), energies = np.zeros((2, len(packed), self.size, self.size), "f4"), packed @ self.energy + 1e-30
        seen[:, self.first, self.second] = packed / energies[:, None]
        own[:, self.first, self.second] = moments @ self.through_conductors * self.twice / energies[:, None]
        values, vectors = (each[..., ::-1][..., :RANK] for each in np.linalg.eigh(seen))
        values, missing = np.maximum(values, 1e-30), (0, RANK - values.shape[1])
        erring = 1 - np.clip((own @ vectors * vectors).sum(axis=1), 0, values) / values
        return np.pad(vectors * np.sqrt(values)[:, None], ((0, 0), (0, 0), missing)), np.pad(erring, ((0, 0), missing))


_last: dict[bytes, Shapes] = {}


def shapes_of(problem: Problem, orientation: str) -> Shapes:
    """The last are remembered, as a recording's windows all have the same."""
    space = problem.space
    key = hashlib.sha256(repr((problem.head_error, orientation, space.kind, population.FILE)).encode())
    for values in (problem.gain, problem.whitener, problem.electrodes, space.positions, space.areas * space.cortical):
        key.update(np.ascontiguousarray(values).data)
    shapes = _last.get(key.digest()) or _shapes(problem, orientation)
    _last.clear()
    return _last.setdefault(key.digest(), shapes)


def _shapes(problem: Problem, orientation: str) -> Shapes:
    space, whitener = problem.space, problem.whitener
    some = problem.gain[:, np.flatnonzero(space.cortical)[:: 1 + len(space) // 3000]].astype(float)
    some = (some - some.mean(axis=0)).reshape(len(some), -1)
    volts = some @ some.T / ((whitener @ some) ** 2).sum()
    sizes, maps = np.linalg.eigh(volts)
    smooth = maps * np.sqrt(np.abs(sizes)) @ maps.T
    rough = whitener @ (np.eye(len(volts)) + SMOOTH_ERROR * smooth / smooth.diagonal().mean()) @ whitener.T
    signal = whitener @ volts @ whitener.T
    basis = _basis(signal, rough * volts.diagonal().mean())
    diffuse = basis @ signal @ basis.T
    lift = volts @ whitener.T @ basis.T @ np.linalg.pinv(diffuse, 1e-9, hermitian=True)
    cells = cells_of(space, CELLS[problem.head_error.normal >= FREE_NORMAL])
    to_volts = problem.unwhitener @ whitener @ lift
    unit_volts = float(np.trace(to_volts @ diffuse @ to_volts.T))
    moments = _Moments(problem, cells, orientation, basis, lift, to_volts.T @ to_volts / unit_volts)
    mirror = mirror_images(space, cells)
    on_left = np.where((mirror >= 0) & (cells.places[:, 0] > cells.places[mirror, 0]), mirror, np.arange(len(cells)))
    paired_first = np.argsort(mirror < 0, kind="stable")  # a cube's twin is that of its first cell that has one
    alone, twins = [], []
    for extent, size in zip(EXTENTS, CUBES):
        cubes = cells.pooled(size)
        if extent == EXTENTS[0]:
            alone.append((moments.random, np.arange(len(cells))))
        else:
            alone.append((moments.of_size(extent, cubes, WITHIN_CUBE * size)[0], cubes.of))
        second, first = moments.of_size(extent, cubes, ASYMMETRY)
        left, pair = np.unique(cubes.of[on_left], return_inverse=True)
        one = paired_first[np.unique(pair[paired_first], return_index=True)[1]]
        right = cubes.of[mirror[on_left[one]]]
        together = moments.outer(first[left], first[right]) + moments.outer(first[right], first[left])
        twins.append((second[left] + second[right] + together, pair))
    tables, rows = zip(*alone, *twins)
    starts = np.cumsum([0, *map(len, tables)])
    blocks = in_threads(moments.factors, np.split(np.vstack(tables), range(512, starts[-1], 512)))
    below = moments.factors(moments.of_hindbrain(problem))
    below = np.float32(FAINT) * below[0], below[1]
    eyes = moments.factors(moments.of_eyes(problem))
    electrodes = np.zeros((whitener.shape[1], len(basis), RANK), "f4")
    electrodes[..., 0] = np.sqrt(unit_volts) * whitener.T @ basis.T
    factors, erring = map(np.concatenate, zip(*blocks, below, eyes, (electrodes, 0 * electrodes[:, 0])))
    row = np.array(rows) + starts[:-1, None]
    skull = problem.head_error.skull * basis @ whitener @ population.by_skull(problem.electrodes, space) @ lift
    skull -= (to_volts @ skull @ diffuse * to_volts).sum() / unit_volts * np.eye(len(basis))  # amplitudes are in V
    return Shapes(
        basis,
        diffuse,
        basis @ rough @ basis.T,
        to_volts,
        moments.dipoles,
        factors,
        erring,
        (len(below[0]), len(eyes[0]), len(electrodes)),
        skull,
        row,
        cells,
        mirror,
    )
