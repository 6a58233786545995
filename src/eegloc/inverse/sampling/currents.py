"""From draws of sources to maps of currents, and to each source's time course."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, distances, unit
from eegloc.inverse.sampling.draws import Drawn, Sample
from eegloc.inverse.sampling.shapes import EXTENTS, FREE_NORMAL, Shapes, membership
from eegloc.model.problem import Problem

UNMODELLED = 0.03  # of a course's energy, which the modelled head's currents need not explain
FLOOR = 0.01  # of the diffuse response's power. The rest of it is left out of the map
STEPS = 2
WIDEST = 1.4  # cells. Smoothing hides their edges; between sources further apart it would spoil the fit to the data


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
        gain = np.tensordot(problem.gain, (shapes.basis @ problem.whitener).astype("f4"), (0, 1))
        self.gain = gain[:, : self.sds.shape[1]] * self.sds[..., None]
        self.moments = cells.second_moments(self.gain, space.areas).reshape(len(cells), -1)
        self.visibility = self.moments @ (shapes.to_volts.T @ shapes.to_volts).ravel()
        apart, near = KDTree(cells.places).query(space.positions, np.arange(1, min(6, len(cells)) + 1))
        width = min(np.median(apart[:, -1] + 1e-6), WIDEST * cells.size)
        weights = np.exp(-2 * (apart**2 - apart[:, :1] ** 2) / width**2)
        weights *= (cells.part[near] == space.part[:, None]) * space.cortical[:, None]
        weights /= weights.sum(axis=1, keepdims=True) + 1e-30
        rows = np.repeat(np.arange(len(space)), near.shape[1])
        self.to_sources = sparse.csr_array((weights.ravel(), (rows, near.ravel())), shape=(len(space), len(cells)))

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

    def _densities(self, sample: Sample, drawn: Drawn) -> Array:
        """(columns, cells): the posterior mean of the squared current density."""
        patches, which = self._patches(drawn.cell, drawn.size, drawn.real)
        rows, slots = np.nonzero(drawn.real)[0], drawn.slot[drawn.real]
        powers = sample.volts(self.shapes)[rows, slots] * drawn.shares[drawn.real] / len(drawn.real)
        totals = np.zeros((len(patches), len(sample.target.data)))
        np.add.at(totals, which, powers[:, None] * sample.draws.amplitudes[rows, slots] ** 2)
        everywhere = FLOOR * sample.diffuse_power(self.shapes).mean(axis=0)[:, None] / self.visibility.sum()
        return (totals / (patches**2 @ self.visibility)[:, None]).T @ patches**2 + everywhere

    def typical(self, sample: Sample, drawn: Drawn) -> Array:
        """(sources, components, columns) A m: currents that explain each course, and whose magnitudes follow the
        posterior's root mean square. The plain mean would cancel wherever the place of a fold is unsure."""
        target, turn, levels = sample.target, sample.turn, sample.levels.mean(axis=0)
        densities, areas, (columns, modes) = self._densities(sample, drawn), self.shapes.cells.areas, target.data.shape
        noise = np.einsum("jc,jci->ji", levels[:, :2], target.parts[:, :2])
        noise += UNMODELLED * target.scales[:, None] ** 2 * target.parts[:, 2]
        variances = densities
        for step in range(STEPS + 1):
            covariances = turn @ (variances.astype("f4") @ self.moments).reshape(columns, modes, modes) @ turn.T
            pulls = (
                np.linalg.solve(covariances + noise[..., None] * np.eye(modes), target.data[..., None])[..., 0] @ turn
            )
            if step < STEPS:
                seen = (pulls[:, :, None] * pulls[:, None]).reshape(columns, -1).astype("f4") @ self.moments.T / areas
                seen = np.maximum(seen, 0) + 0.02 * np.average(seen, 1, densities * areas)[:, None] + 1e-300
                variances = np.sqrt(densities / seen)
                variances *= (densities @ self.visibility / (variances @ self.visibility))[:, None]
        weights = (self.to_sources @ variances.T * self.space.areas[:, None]).astype("f4")
        return self.gain @ pulls.T.astype("f4") * weights[:, None] * self.sds[..., None]

    def dipole(self, sample: Sample, drawn: Drawn, label: Array) -> Dipole:
        """`label` is where each draw holds the source, or -1."""
        rows = np.flatnonzero(label >= 0)
        mine = rows[:: 1 + len(rows) // 120], label[rows[:: 1 + len(rows) // 120]]
        cell, moments = drawn.cell[mine], drawn.moments[mine]
        axis = np.linalg.svd(unit(moments), full_matrices=False)[2][0]
        axis *= -1 if axis @ self.normals[cell].sum(axis=0) < 0 else 1
        filters = (moments @ axis)[:, None] * sample.unmixing[mine[0], drawn.slot[mine]]
        directions = unit(moments) * (drawn.size[mine] == 0)[:, None]
        return Dipole(self.shapes.cells.places[cell], directions, filters @ sample.turn @ self.shapes.basis)
