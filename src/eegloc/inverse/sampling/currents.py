"""From draws of sources to maps of currents, and to each source's time course."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, distances, unit
from eegloc.inverse.sampling.draws import Drawn, Sample, drawn_sources
from eegloc.inverse.sampling.shapes import EXTENTS, FREE_NORMAL, Shapes, membership
from eegloc.model.problem import Problem

UNMODELLED = 0.03  # of a course's energy, which the modelled head's currents need not explain
DIFFUSE_SHOWN = 1.0


@dataclass(frozen=True)
class Dipole:
    """A source's equivalent dipole, in some of the draws that hold it."""

    places: Array  # (draws, 3) m
    directions: Array  # (draws, 3); zero where it is a patch, whose net current follows no one normal
    filters: Array  # (draws, rank): from whitened data to its moment in A m


class Currents:
    def __init__(self, problem: Problem, shapes: Shapes, orientation: str) -> None:
        space, cells = problem.space, shapes.cells
        self.shapes, self.space, self.normals = shapes, space, cells.sums @ space.frames[:, 0]
        across = 1 if orientation == "free" else min(1, problem.head_error.normal / FREE_NORMAL)
        sds = np.where(space.on_surface[:, None], [1, across, across], 1).astype("f4")
        self.sds = sds[:, : 1 if orientation == "fixed" else 3]
        self.gain = np.tensordot(problem.gain, (shapes.basis @ problem.whitener).astype("f4"), (0, 1))
        self.gain = self.gain[:, : self.sds.shape[1]] * self.sds[..., None]
        whitened = self.gain @ np.linalg.pinv(shapes.basis).T.astype("f4")
        self.energy = cells.sums @ (space.areas * (whitened**2).sum(axis=(1, 2)))
        apart, near = KDTree(cells.places).query(space.positions, np.arange(1, min(6, len(cells)) + 1))
        weights = np.exp(-2 * (apart**2 - apart[:, :1] ** 2) / np.median(apart[:, -1] + 1e-6) ** 2)
        weights *= (cells.part[near] == space.part[:, None]) * space.cortical[:, None]
        weights /= weights.sum(axis=1, keepdims=True) + 1e-30
        rows = np.repeat(np.arange(len(space)), near.shape[1])
        self.to_sources = sparse.csr_array((weights.ravel(), (rows, near.ravel())), shape=(len(space), len(cells)))
        self.dipoles = self._dipoles(problem)

    def _dipoles(self, problem: Problem) -> Array:
        """(cells, modes, 3): the mean gain along the MRI's axes."""
        sums, components = self.shapes.cells.sums, problem.gain.shape[2]
        gain = np.tensordot(problem.gain, (self.shapes.basis @ problem.whitener).astype("f4"), (0, 1))
        along_axes = gain.transpose(0, 2, 1) @ self.space.frames[:, :components].astype("f4")
        return (sums @ along_axes.reshape(len(gain), -1) / sums.sum(axis=1)[:, None]).reshape(sums.shape[0], -1, 3)

    def _patches(self, cell: Array, size: Array, used: Array) -> tuple[Array, Array]:
        """(patches, cells): the amplitude of each different patch among those `used`, and which each of them is."""
        cells = self.shapes.cells
        kinds, which = np.unique((cell * len(EXTENTS) + size)[used], return_inverse=True)
        centre, size = np.divmod(kinds, len(EXTENTS))
        apart = distances(cells.places[centre].astype("f4"), cells.places.astype("f4"))
        return membership(apart, np.array(EXTENTS, "f4")[size, None]) * (cells.part[centre, None] == cells.part), which

    def activity(self, centres: Array, sizes: Array) -> Array:
        """(sources,) the share of draws in which each lies in a patch, from (draws, patches) centres or -1."""
        patches, which = self._patches(self.shapes.cells.of[centres], sizes, centres >= 0)
        holds = sparse.csr_array(
            (np.ones(len(which), "f4"), (np.nonzero(centres >= 0)[0], which)), (len(centres), len(patches))
        )
        return (self.to_sources @ (holds @ (patches > 0.5).astype("f4") > 0).mean(axis=0)).astype("f4")

    def mean(self, sample: Sample) -> Array:
        """(sources, components, columns) A m: each course's mean currents, given the variance that the draws give
        each place."""
        target, turn, draws = sample.target, sample.turn, sample.draws
        drawn = drawn_sources(draws.states, np.ones(draws.states.shape, bool), self.shapes)
        used = np.arange(drawn.cell.shape[1]) < drawn.counts[:, None]
        (patches, which), (rows, slots) = self._patches(drawn.cell, drawn.size, used), np.nonzero(used)
        powers = draws.amplitudes[rows, drawn.slot[rows, slots]] ** 2 / (1 + (drawn.twin[rows, slots, None] >= 0))
        totals = np.zeros((len(patches), len(target.data)))
        np.add.at(totals, which, powers / len(used))
        levels = sample.levels.mean(axis=0)
        energies = np.exp(2 * target.log_size) * target.scales**2
        density = (patches**2).T @ (totals / (patches**2 @ self.energy)[:, None])
        density += DIFFUSE_SHOWN * levels[:, 2] * energies.sum() / self.energy.sum()
        variances = (self.to_sources @ density * self.space.areas[:, None]).astype("f4")
        gain, columns = self.gain.reshape(-1, len(turn)), []
        for j, variance in enumerate(np.repeat(variances, self.gain.shape[1], axis=0).T):
            spread = gain * variance[:, None]
            noise = levels[j, :2] @ target.parts[j, :2] + UNMODELLED * target.scales[j] ** 2 * target.parts[j, 2]
            covariance = turn @ (gain.T @ spread) @ turn.T + np.diag(noise)
            columns.append(spread @ (turn.T @ np.linalg.solve(covariance, target.data[j])).astype("f4"))
        return np.stack(columns, axis=1).reshape(*self.sds.shape, -1) * self.sds[..., None]

    def dipole(self, sample: Sample, drawn: Drawn, source: Array) -> Dipole:
        """`source` is its place in each draw, or -1."""
        mine = np.flatnonzero(source >= 0)
        mine = mine[:: 1 + len(mine) // 90]
        slot, cell, twin = (each[mine, source[mine]] for each in (drawn.slot, drawn.cell, drawn.twin))
        root = np.sqrt(sample.weights[mine, :, None])
        both = np.concatenate([self.dipoles[cell], self.dipoles[twin] * (twin >= 0)[:, None, None]], axis=2)
        fields = root * (sample.turn @ both)
        moments = (np.linalg.pinv(fields, 0.03) @ (root * sample.maps[mine, slot, :, None]))[:, :3, 0]
        axis = np.linalg.svd(unit(moments), full_matrices=False)[2][0]
        axis *= -1 if axis @ self.normals[cell].sum(axis=0) < 0 else 1
        filters = (moments @ axis)[:, None] * sample.unmixing[mine, slot] @ sample.turn @ self.shapes.basis
        return Dipole(
            self.shapes.cells.places[cell], unit(moments) * (drawn.size[mine, source[mine], None] == 0), filters
        )
