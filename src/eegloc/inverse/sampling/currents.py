"""From draws of sources to maps of currents, and to each source's time course."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, distances, unit
from eegloc.inverse.sampling.draws import Drawn, Sample
from eegloc.inverse.sampling.shapes import EXTENTS, FREE_NORMAL, Shapes, membership
from eegloc.inverse.sampling.summary import evenly_drawn
from eegloc.model.problem import Problem

UNMODELLED = 0.03  # of a course's energy, which the modelled head's currents need not explain
FLOOR = 0.01  # of the diffuse response's power. The rest of it is left out of the map
# The slope of a patch's log power on the log of what the electrodes show of it. Its folds cancel by an unknown share,
# so that says little. Set on benchmarks/population.py.
SHOWN = 0.5
UNLISTED = 0.1  # the signed currents weigh in the map as a source of this probability does, so they fill it if none is
WIDEST = 1.4  # cells. Smoothing hides their edges; between sources further apart it would spoil the fit to the data


@dataclass(frozen=True)
class Dipole:
    """A source's equivalent dipole, in some of the draws that hold it."""

    places: Array  # (draws, 3) m
    directions: Array  # (draws, 3) of its net current
    sizes: Array  # (draws,) index into EXTENTS
    filters: Array  # (draws, rank): from whitened data to its moment in A m


class Currents:
    def __init__(self, problem: Problem, shapes: Shapes, orientation: str, small_only: bool) -> None:
        space, cells = problem.space, shapes.cells
        self.shapes, self.space, self.normals = shapes, space, cells.sums @ space.frames[:, 0]
        self.slope = 1 if small_only else SHOWN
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

    def _explaining(self, sample: Sample, densities: Array) -> Array:
        """(sources, components, columns) A m: the least currents that explain the cortex's part of each course, where
        their variances are the (columns, cells) `densities`."""
        target, turn, levels = sample.target, sample.target.turn.astype(float), sample.levels.mean(axis=0)
        columns, modes = target.data.shape
        noise = np.einsum("jc,jci->ji", levels[:, :2], target.parts[:, :2])
        noise += UNMODELLED * target.scales[:, None] ** 2 * target.parts[:, 2]
        covariances = turn @ (densities.astype("f4") @ self.moments).reshape(columns, modes, modes) @ turn.T
        wanted = (target.data - sample.off_cortex)[..., None]
        pulls = np.linalg.solve(covariances + noise[..., None] * np.eye(modes), wanted)[..., 0] @ turn
        weights = (self.to_sources @ densities.T * self.space.areas[:, None]).astype("f4")
        return self.gain @ pulls.T.astype("f4") * weights[:, None] * self.sds[..., None]

    def _spread(self, density: Array, sizes: Array) -> Array:
        """(cells,) a source's mean current per area, from its centre's (sources,) density and draws of its size."""
        cells, shares = self.shapes.cells, np.bincount(sizes, minlength=len(EXTENTS)) / len(sizes)
        centres, counts = np.unique(cells.of[evenly_drawn(density)], return_counts=True)
        spread = shares[0] * (cells.sums @ density) / cells.areas
        for size in np.flatnonzero(shares[1:]) + 1:
            patches = self._patches(centres, np.full(len(centres), size), centres >= 0)[0]
            spread += (shares[size] * counts / counts.sum() / (patches @ cells.areas.astype("f4"))).astype(
                "f4"
            ) @ patches
        return spread

    def mapped(
        self, sample: Sample, drawn: Drawn, labels: Array, densities: list[Array], temporal: Array
    ) -> tuple[Array, Array]:
        """Estimate.spatial and Estimate.scale. The currents explain the data. Times the scale they have the same total
        power, and show each source's mean current per area, times its probability. A signed mean would cancel wherever
        the place of a fold is unsure. `labels` is where each draw holds each source, and `densities` their centres'."""
        volts, overlaps, areas = sample.volts(self.shapes), temporal @ temporal.T, self.shapes.cells.areas
        everywhere = FLOOR * sample.diffuse_power(self.shapes).mean(axis=0) / self.visibility.sum()
        variances, shown = np.outer(everywhere, np.ones(len(areas))), np.zeros((len(densities), len(self.space)))
        logs = np.zeros(len(densities))
        for k, (label, density) in enumerate(zip(labels.T, densities)):
            mine = np.flatnonzero(label >= 0), label[label >= 0]
            spread, slot = self._spread(density, drawn.size[mine]), (mine[0], drawn.slot[mine])
            amplitudes = sample.draws.amplitudes[slot] * np.sqrt(volts[slot] * drawn.shares[mine])[:, None]
            variances += np.outer((amplitudes**2).sum(axis=0) / len(label), spread / (spread @ self.visibility))
            powers = (amplitudes @ overlaps * amplitudes).sum(axis=1) * (areas / self.visibility)[drawn.cell[mine]]
            logs[k] = np.log(powers + 1e-200).mean()
            shown[k] = unit(self.to_sources @ spread) ** 2
        spatial, weights = self._explaining(sample, variances), (labels >= 0).mean(axis=0) ** 2
        found = (spatial @ overlaps * spatial).sum(axis=(1, 2))
        expected = weights * np.exp(self.slope * (logs - weights @ logs / (weights.sum() + 1e-30))) @ shown
        expected += UNLISTED**2 * found / (found.sum() + 1e-300)
        ratios = np.divide(expected * found.sum(), found * expected.sum(), np.ones(len(found)), where=found > 0)
        return spatial, np.sqrt(ratios).astype("f4")

    def dipole(self, sample: Sample, drawn: Drawn, label: Array) -> Dipole:
        """`label` is where each draw holds the source, or -1."""
        rows = np.flatnonzero(label >= 0)
        mine = rows[:: 1 + len(rows) // 120], label[rows[:: 1 + len(rows) // 120]]
        cell, moments = drawn.cell[mine], drawn.moments[mine]
        axis = np.linalg.svd(unit(moments), full_matrices=False)[2][0]
        axis *= -1 if axis @ self.normals[cell].sum(axis=0) < 0 else 1
        filters = (moments @ axis)[:, None] * sample.unmixing[mine[0], drawn.slot[mine]]
        filters = filters @ sample.target.turn @ self.shapes.basis
        return Dipole(self.shapes.cells.places[cell], unit(moments), drawn.size[mine], filters)
