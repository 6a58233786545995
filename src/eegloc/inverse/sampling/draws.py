"""Reading the chains' states as sources."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.sampling.density import EMPTY, Draw, Target, source_maps
from eegloc.inverse.sampling.running import Chain, fit_for
from eegloc.inverse.sampling.shapes import EXTENTS, Shapes

RIDGE = 3e-4


@dataclass(frozen=True)
class Drawn:
    """Each draw's sources, a twin as two. Arrays are (draws, slots x 2): every slot's source, then its twin."""

    real: Array  # whether there is one
    cell: Array
    size: Array  # index into EXTENTS
    moments: Array  # (draws, slots x 2, 3): its equivalent dipole, for an amplitude of 1
    shares: Array  # of its slot's power

    @property
    def slot(self) -> Array:
        return np.tile(np.arange(self.real.shape[1] // 2), (len(self.real), 2))


def drawn_sources(sample: "Sample", shapes: Shapes) -> Drawn:
    kind, cell = np.divmod(sample.draws.states, len(shapes.cells))
    real = (sample.draws.states != EMPTY) & (kind < len(shapes.row))
    reals, cells = np.stack([real, real & (kind >= len(EXTENTS))], 1), np.stack([cell, shapes.mirror[cell]], 1)
    draws, slots = np.nonzero(real)
    root = np.sqrt(sample.weights[draws, :, None])
    heads = sample.target.turn + sample.draws.heads[draws, 0, None, None] * sample.target.skull
    dipoles = heads[:, None] @ shapes.dipoles[cells[draws, :, slots]]
    sides = root[:, None] * dipoles * reals[draws, :, slots, None, None]
    fields = np.concatenate([sides[:, 0], sides[:, 1]], axis=2)
    gram = fields.transpose(0, 2, 1) @ fields
    gram += RIDGE * np.trace(gram, axis1=1, axis2=2)[:, None, None] * np.eye(6)
    fitted = np.linalg.solve(gram, fields.transpose(0, 2, 1) @ (root * sample.maps[draws, slots, :, None]))
    powers = ((sides @ fitted.reshape(-1, 2, 3, 1)) ** 2).sum(axis=(2, 3))
    moments, shares, flat = np.zeros((*reals.shape, 3)), np.zeros(reals.shape), (len(real), -1)
    moments[draws, :, slots] = fitted.reshape(-1, 2, 3)
    shares[draws, :, slots] = powers / (powers.sum(axis=1, keepdims=True) + 1e-300)
    sizes = np.tile(kind % len(EXTENTS), 2)
    return Drawn(reals.reshape(flat), cells.reshape(flat), sizes, moments.reshape(*flat, 3), shares.reshape(flat))


def _topographies(target: Target, draws: list[Draw]) -> tuple[Array, Array]:
    """Each slot's mean F z (draws, slots, modes), and the noise's precisions w (draws, columns, modes)."""
    fit = fit_for(target)
    weights = np.empty((len(draws), *target.data.shape), "f4")
    maps = np.zeros((len(draws), len(target.log_odds), target.data.shape[1]), "f4")
    for row, draw in enumerate(draws):
        maps[row] = source_maps(target, draw, 1.0, fit, False)
        weights[row] = fit.weights
    return maps, weights


@dataclass(frozen=True)
class Sample:
    """Draws, with each slot's topography."""

    target: Target
    draws: Draw
    maps: Array  # (draws, slots, modes): the mean of F z
    weights: Array  # (draws, modes): the precision of the courses' mean noise

    @classmethod
    def of(cls, target: Target, chains: list[Chain]) -> "Sample":
        draws = [draw for chain in chains for draw in chain.draws]
        maps, weights = _topographies(target, draws)
        return cls(target, Draw(*map(np.array, zip(*draws))), maps.astype(float), 1 / (1 / weights).mean(axis=1))

    @cached_property
    def levels(self) -> Array:
        """(draws, columns, 3): what Target.parts are multiplied by."""
        return np.exp(np.add.reduceat(self.draws.levels[:, self.target.owner], [0, 1, 2], axis=2))

    @property
    def off_cortex(self) -> Array:
        """(columns, modes): the mean part of the data that is the hindbrain's, the eyes', or single electrodes' own."""
        others = self.maps * (self.draws.states >= self.target.kinds * len(self.target.neighbours))[..., None]
        return np.tensordot(self.draws.amplitudes, others, ((0, 1), (0, 1))) / len(others)

    def volts(self, shapes: Shapes) -> Array:
        """(draws, slots) V² in each map, summed over electrodes."""
        return ((self.maps @ (shapes.to_volts @ np.linalg.inv(self.target.turn.astype(float))).T) ** 2).sum(axis=2)

    def diffuse_power(self, shapes: Shapes) -> Array:
        """(draws, columns) V², summed over electrodes."""
        return self.levels[..., 2] * self.target.energy * shapes.diffuse_volts

    @cached_property
    def unmixing(self) -> Array:
        """(draws, slots, modes): from data at any time to each topography's weight."""
        weighted = self.maps * self.weights[:, None]
        gram = weighted @ self.maps.transpose(0, 2, 1)
        return np.linalg.solve(gram + np.eye(gram.shape[1]) * (1e-3 * gram + 1e-12), weighted)
