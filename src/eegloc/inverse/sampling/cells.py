"""Sources pooled in small cubes, which are the places that the sampler tells apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from eegloc.base.arrays import Array
from eegloc.model.space import SourceSpace

MEMBERS = 12
MIRROR_GAP = 0.012  # m. A place with no cortex this near its mirror image has no twin


@dataclass(frozen=True)
class Cells:
    of: Array  # (points,) each one's cell, or -1
    places: Array  # (cells, 3) m
    areas: Array  # (cells,)
    part: Array  # (cells,) no cell spans two hemispheres
    size: float  # m

    def __len__(self) -> int:
        return len(self.places)

    @property
    def rounding(self) -> float:
        """m, the SD of a point about its cell's place."""
        return self.size / np.sqrt(12)

    @cached_property
    def sums(self) -> sparse.csr_array:
        """(cells, points) of ones."""
        used = np.flatnonzero(self.of >= 0)
        return sparse.csr_array((np.ones(len(used), "f4"), (self.of[used], used)), shape=(len(self), len(self.of)))

    def second_moments(self, gain: Array, weights: Array) -> Array:
        """(cells, modes, modes): the sum of weight G G' over each cell, from (points, components, modes) gains.
        MEMBERS of its points stand for them all."""
        counts = np.diff(self.sums.indptr)[:, None]
        points = self.sums.indices[self.sums.indptr[:-1, None] + np.arange(MEMBERS) * counts // MEMBERS]
        shares = weights[points] * ((self.sums @ weights) / weights[points].sum(axis=1))[:, None]
        rows = (gain[points] * np.sqrt(shares, dtype="f4")[..., None, None]).reshape(len(self), -1, gain.shape[2])
        return rows.transpose(0, 2, 1) @ rows

    def pooled(self, size: float) -> "Cells":
        return pooled(self.places, self.areas, self.part, size)


def pooled(places: Array, areas: Array, part: Array, size: float) -> Cells:
    used, of = areas > 0, np.full(len(places), -1)
    keys = np.column_stack([places // size, part])[used].astype(np.int64) @ 1000 ** np.arange(4)
    _, first, of[used] = np.unique(keys, return_index=True, return_inverse=True)
    totals, *moments = (np.bincount(of[used], (areas * each)[used]) for each in (1, *places.T))
    return Cells(of, np.column_stack(moments) / totals[:, None], totals, part[used][first], size)


def cells_of(space: SourceSpace, size: float) -> Cells:
    return pooled(space.positions, space.areas * space.cortical, space.part, size)


def within(first: Array, second: Array, reach: float) -> sparse.coo_array:
    """The distances up to `reach` between two sets of points, zeros included."""
    return sparse.coo_array(KDTree(first).sparse_distance_matrix(KDTree(second), reach, output_type="coo_matrix"))


def mirror_images(space: SourceSpace, cells: Cells) -> Array:
    """(cells,) the cell in the other hemisphere, or -1. Without MNI places, x = 0 is taken for the midline."""
    places = cells.places if space.mni is None else cells.sums @ space.mni / cells.sums.sum(axis=1)[:, None] / 1000
    right, mirror = places[:, 0] > 0, np.full(len(cells), -1)
    for side in (right, ~right) if right.any() and not right.all() else ():
        gap, nearest = KDTree(places[~side]).query(places[side] * [-1, 1, 1])
        mirror[side] = np.where(gap < MIRROR_GAP, np.flatnonzero(~side)[nearest], -1)
    return mirror
