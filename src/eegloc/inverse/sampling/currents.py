"""From draws of sources to maps of currents, and to each source's time course."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, distances, fit_sphere, unit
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
FORWARD = (0, 0.7, 0)  # added to the outward direction, so that a tangential current has a sign too
WIDEST = 1.4  # cells. Smoothing hides their edges; between sources further apart it would spoil the fit to the data


@dataclass(frozen=True)
class Dipole:
    """A source's equivalent dipole, in some of the draws that hold it."""

    places: Array  # (draws, 3) m
    directions: Array  # (draws, 3) of its net current
    sizes: Array  # (draws,) index into EXTENTS
    filters: Array  # (draws, rank): from whitened data to its moment in A m


@dataclass(frozen=True)
class Spread:
    """A source as the maps take it."""

    current: Array  # (cells,) its mean current per area, with a total of 1
    courses: Array  # (columns, columns): times `current`, the covariance of the currents, with 0 where it is absent
    log_power: float  # that it needs, to be as strong at the electrodes as it is
    probability: float


class Currents:
    def __init__(self, problem: Problem, shapes: Shapes, orientation: str, small_only: bool) -> None:
        space, cells = problem.space, shapes.cells
        self.shapes, self.space, self.positive = shapes, space, cells.sums @ space.frames[:, 0]
        if problem.head_error.normal >= FREE_NORMAL:  # the folds are another brain's, and would give a sign by chance
            self.positive = unit(cells.places - fit_sphere(problem.electrodes)[0]) + FORWARD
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

    def _patches(self, centres: Array, sizes: Array | int) -> Array:
        """(patches, cells) the amplitudes of patches around those cells. `sizes` index EXTENTS."""
        cells = self.shapes.cells
        apart = distances(cells.places[centres].astype("f4"), cells.places.astype("f4"))
        return membership(apart, np.array(EXTENTS, "f4")[sizes, None]) * (cells.part[centres, None] == cells.part)

    def activity(self, centres: Array, sizes: Array) -> Array:
        """(sources,) the share of draws in which each lies in a patch, from (draws, patches) centres or -1."""
        drawn = (self.shapes.cells.of[centres] * len(EXTENTS) + sizes)[centres >= 0]
        kinds, which = np.unique(drawn, return_inverse=True)
        patches = self._patches(*np.divmod(kinds, len(EXTENTS)))
        holds = sparse.csr_array(
            (np.ones(len(which), "f4"), (np.nonzero(centres >= 0)[0], which)), (len(centres), len(patches))
        )
        return (self.to_sources @ (holds @ (patches > 0.5).astype("f4") > 0).mean(axis=0)).astype("f4")

    def _spread(self, sample: Sample, drawn: Drawn, label: Array, density: Array, overlaps: Array) -> Spread:
        """`label` is where each draw holds the source, or -1, and `density` is its centre's."""
        cells, rows = self.shapes.cells, np.flatnonzero(label >= 0)
        mine, slot = (rows, label[rows]), (rows, drawn.slot[rows, label[rows]])
        sizes = np.bincount(drawn.size[mine], minlength=len(EXTENTS)) / len(rows)
        centres, counts = np.unique(cells.of[evenly_drawn(density)], return_counts=True)
        current = sizes[0] * (cells.sums @ density) / cells.areas
        for size in (np.flatnonzero(sizes[1:]) + 1).tolist():
            patches = self._patches(centres, size)
            weights = sizes[size] * counts / counts.sum() / (patches @ cells.areas.astype("f4"))
            current += weights.astype("f4") @ patches
        volts = sample.draws.amplitudes[slot] * np.sqrt(sample.volts(self.shapes)[slot] * drawn.shares[mine])[:, None]
        powers = (volts @ overlaps * volts).sum(axis=1) * (cells.areas / self.visibility)[drawn.cell[mine]]
        courses = volts.T @ volts / len(label) / (current @ self.visibility)
        return Spread(current, courses, float(np.log(powers + 1e-200).mean()), len(rows) / len(label))

    def _explaining(self, sample: Sample, spreads: list[Spread]) -> Array:
        """(sources, components, columns) A m: the mean of Gaussian currents with the sources' spreads and time courses,
        given the cortex's part of the data."""
        target, turn, levels = sample.target, sample.target.turn.astype(float), sample.levels.mean(axis=0)
        everywhere = np.diag(FLOOR * sample.diffuse_power(self.shapes).mean(axis=0) / self.visibility.sum())
        currents = np.array([np.ones(len(self.visibility)), *(each.current for each in spreads)])
        courses = np.array([everywhere, *(each.courses for each in spreads)])
        noise = np.einsum("jc,jci->ji", levels[:, :2], target.parts[:, :2])
        noise += UNMODELLED * target.scales[:, None] ** 2 * target.parts[:, 2]
        seen = turn @ (currents.astype("f4") @ self.moments).reshape(-1, *turn.shape) @ turn.T
        covariance = np.einsum("kab,kij->aibj", courses, seen).reshape(noise.size, -1) + np.diag(noise.ravel())
        pulls = np.linalg.solve(covariance, (target.data - sample.off_cortex).ravel()).reshape(noise.shape) @ turn
        variances = np.tensordot(self.to_sources @ currents.T * self.space.areas[:, None], courses, 1)
        return self.gain @ pulls.T.astype("f4") @ variances.astype("f4") * self.sds[..., None]

    def mapped(
        self, sample: Sample, drawn: Drawn, labels: Array, densities: list[Array], temporal: Array
    ) -> tuple[Array, Array]:
        """Estimate.spatial and Estimate.scale, from the (draws, sources) `labels` and each centre's density.

        A signed mean cancels wherever the place of a fold is unsure. So the scale lays the currents' total power out
        anew: each source has the shape of its mean current, and a height in proportion to its probability."""
        overlaps = temporal @ temporal.T
        spreads = [self._spread(sample, drawn, *each, overlaps) for each in zip(labels.T, densities)]
        spatial = self._explaining(sample, spreads)
        found = (spatial @ overlaps * spatial).sum(axis=(1, 2)).astype(float)
        shown = UNLISTED**2 * found / (found.sum() + 1e-300)
        weights, logs = np.reshape([(each.probability**2, each.log_power) for each in spreads], (-1, 2)).T
        usual = weights @ logs / (weights.sum() + 1e-300)
        for each, power in zip(spreads, weights * np.exp(self.slope * (logs - usual))):
            shown += power * unit(self.to_sources @ each.current) ** 2
        ratios = np.divide(shown * found.sum(), found * shown.sum(), np.ones(len(found)), where=found > 0)
        return spatial, np.sqrt(ratios).astype("f4")

    def dipole(self, sample: Sample, drawn: Drawn, label: Array) -> Dipole:
        """`label` is where each draw holds the source, or -1."""
        rows = np.flatnonzero(label >= 0)
        mine = rows[:: 1 + len(rows) // 120], label[rows[:: 1 + len(rows) // 120]]
        cell, moments = drawn.cell[mine], drawn.moments[mine]
        axis = np.linalg.svd(unit(moments), full_matrices=False)[2][0]
        axis *= -1 if axis @ self.positive[cell].sum(axis=0) < 0 else 1
        filters = (moments @ axis)[:, None] * sample.unmixing[mine[0], drawn.slot[mine]]
        filters = filters @ sample.target.turn @ self.shapes.basis
        return Dipole(self.shapes.cells.places[cell], unit(moments), drawn.size[mine], filters)
