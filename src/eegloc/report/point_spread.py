"""Point spread: the map that a linear prior makes of one noiseless source. The resolution matrix is too
large to store, so the page holds its factors and multiplies them for the source that is clicked."""

import numpy as np

from eegloc.base.arrays import Array, leading_eigen, unit
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Problem
from eegloc.report.packing import Spec, Store

ROOM = 4_600_000  # characters
STEP = 0.015  # of each source's norm
MOST_AXES = 64
SAMPLED_ROWS = 1000
MOST_STRETCH = 2  # of a stored kernel's rounding errors, where another is made from it
SCALE_STEPS = 100  # per factor of e


def unit_topographies(problem: Problem) -> Array:
    """(sources, rank): of a source along the cortical normal, or in a volume along its strongest direction."""
    fields, free = problem.lead_field.transpose(1, 0, 2), ~problem.space.on_surface
    topographies = fields[..., 0].copy()
    strongest = np.linalg.eigh(fields[free].transpose(0, 2, 1) @ fields[free])[1][..., -1]
    topographies[free] = np.einsum("vro,vo->vr", fields[free], strongest)
    return unit(topographies)


def _sample(rows: Array) -> Array:
    return rows[np.linspace(0, len(rows) - 1, SAMPLED_ROWS).astype(int)].astype(float)


def _mixing(known: Array, wanted: Array) -> Array | None:
    """The matrix that takes one kernel's rows to the other's. There is one between kernels that differ only
    in their regularisation."""
    mixing = np.linalg.lstsq(known, wanted, rcond=1e-4)[0]
    size = np.linalg.norm(wanted)
    stretch = np.linalg.norm(mixing) * np.linalg.norm(known) / np.sqrt(len(mixing)) / size
    return mixing if np.linalg.norm(known @ mixing - wanted) < 0.003 * size and stretch < MOST_STRETCH else None


class PointSpreads:
    """For one recording, whose kernels are all carried to the whitening of one problem."""

    def __init__(self, store: Store, problem: Problem) -> None:
        self.store, self.problem = store, problem
        self.left_out = False
        self._spent = 0
        self._sources: tuple[Spec, Array] | None = None
        self._kernels: list[tuple[Spec, Array]] = []  # each with a sample of its rows
        self._by_id: dict[int, Spec | None] = {}  # a linear prior's conditions share their kernel

    def of(self, estimate: Estimate, problem: Problem) -> Spec | None:
        if not estimate.linear:
            return None
        n = len(self.problem.space)
        if id(estimate.spatial) not in self._by_id:
            kernel = np.zeros((n, *estimate.spatial.shape[1:]), np.float32)
            kernel[estimate.rows] = estimate.spatial @ (problem.whitener @ self.problem.unwhitener).astype(np.float32)
            self._by_id[id(estimate.spatial)] = self._factors(kernel)
        if (factors := self._by_id[id(estimate.spatial)]) is None:
            return None
        scale = np.ones(n) if estimate.scale is None else estimate.scale / estimate.scale.max()
        logs = self.store.array(np.rint(SCALE_STEPS * np.log(scale + 1e-12)), np.int16)
        return factors | {"logScale": logs, "scaleSteps": SCALE_STEPS}

    def _factors(self, kernel: Array) -> Spec | None:
        self._sources = self._sources or self._source_factor()
        sources, to_data = self._sources
        rows = kernel.reshape(-1, kernel.shape[2]) @ to_data
        rows /= np.abs(rows).max() or 1
        for spec, known in self._kernels:
            if spec["rows"] == len(rows) and (mixing := _mixing(known, _sample(rows))) is not None:
                return {"sources": sources, "kernel": spec, "mixing": self.store.matrix(mixing, 0.001)}
        if self.left_out:
            return None
        before, start = self.store.size, len(self.store.blobs)
        sizes = np.linalg.norm(rows.reshape(len(kernel), -1), axis=1).repeat(kernel.shape[1])
        spec = self.store.matrix(rows, STEP, sizes)
        self._spent += self.store.size - before
        if self._spent > ROOM:
            self.store.rewind(start)
            self.left_out = True
            return None
        self._kernels.append((spec, _sample(rows)))
        return {"sources": sources, "kernel": spec, "mixing": None}

    def _source_factor(self) -> tuple[Spec, Array]:
        """Topographies in coordinates of equal variance, so that rounding costs the same along every axis,
        and the (rank, axes) matrix that takes those coordinates back to whitened data."""
        topographies, before = unit_topographies(self.problem), self.store.size
        variances, axes = leading_eigen(topographies.T @ topographies, 1e-12)
        sds, axes = np.sqrt(variances[:MOST_AXES]), axes[:, :MOST_AXES]
        rows = topographies @ (axes / sds)
        spec = self.store.matrix(rows, STEP, np.linalg.norm(rows, axis=1))
        self._spent += self.store.size - before
        return spec, (axes * sds).astype(np.float32)
