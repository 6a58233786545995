"""Conjugate gradients for many right-hand sides at once, preconditioned by pyamg's classical multigrid.

pyamg builds the levels. Its own cycle takes one right-hand side at a time and waits on memory; this one takes
LANES of them side by side.
"""

import numba
import numpy as np
import pyamg
from scipy import linalg, sparse

from eegloc.base.arrays import Array

LANES = 32
TOLERANCE = 1e-4  # of the error's energy norm, against the solution's
MOST_STEPS = 200
Rows = tuple[Array, Array, Array]  # a sparse matrix as row starts, columns and values

compiled = numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")


@compiled
def _add_product(matrix: Rows, x: Array, sign: np.float32, out: Array) -> None:
    starts, columns, values = matrix
    for row in range(len(starts) - 1):
        total = out[row]
        for k in range(starts[row], starts[row + 1]):
            value, other = sign * values[k], x[columns[k]]
            for lane in range(len(total)):
                total[lane] += value * other[lane]


@compiled
def _gauss_seidel(matrix: Rows, diagonal: Array, b: Array, backwards: bool, x: Array) -> None:
    starts, columns, values = matrix
    n, total = len(x), np.empty(x.shape[1], np.float32)
    for step in range(n):
        row = n - 1 - step if backwards else step
        for lane in range(len(total)):
            total[lane] = b[row, lane]
        for k in range(starts[row], starts[row + 1]):
            value, other = values[k], x[columns[k]]
            for lane in range(len(total)):
                total[lane] -= value * other[lane]
        for lane in range(len(total)):
            x[row, lane] += total[lane] / diagonal[row]


@compiled
def _dots(first: Array, second: Array) -> Array:
    totals = np.zeros(first.shape[1])
    for row in range(len(first)):
        for lane in range(len(totals)):
            totals[lane] += first[row, lane] * second[row, lane]
    return totals


@compiled
def _add_scaled(scales: Array, x: Array, out: Array) -> None:
    for row in range(len(x)):
        for lane in range(len(scales)):
            out[row, lane] += scales[lane] * x[row, lane]


def _rows(matrix: sparse.csr_array) -> Rows:
    return matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32)


class Multigrid:
    def __init__(self, matrix: sparse.csr_array) -> None:
        indices = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        *levels, last = pyamg.ruge_stuben_solver(sparse.csr_array((matrix.data, *indices)), max_coarse=500).levels
        self.levels = [(_rows(at.A), at.A.diagonal().astype("f4"), _rows(at.R), _rows(at.P)) for at in levels]
        self.coarsest = linalg.inv(last.A.toarray())

    def _cycle(self, b: Array, depth: int = 0) -> Array:
        if depth == len(self.levels):
            return (self.coarsest @ b).astype(np.float32)
        matrix, diagonal, restriction, prolongation = self.levels[depth]
        x, residual, coarse = np.zeros_like(b), b.copy(), np.zeros((len(restriction[0]) - 1, b.shape[1]), "f4")
        _gauss_seidel(matrix, diagonal, b, False, x)
        _add_product(matrix, x, np.float32(-1), residual)
        _add_product(restriction, residual, np.float32(1), coarse)
        _add_product(prolongation, self._cycle(coarse, depth + 1), np.float32(1), x)
        _gauss_seidel(matrix, diagonal, b, True, x)
        return x

    def solve(self, b: Array) -> Array:
        """For (nodes, up to LANES) right-hand sides, none of them zero."""
        residual = np.array(b, np.float32, order="C")
        x, direction, pushed = np.zeros_like(residual), self._cycle(residual), np.empty_like(residual)
        first = energy = _dots(residual, direction)
        for _ in range(MOST_STEPS):
            pushed[:] = 0
            _add_product(self.levels[0][0], direction, np.float32(1), pushed)
            step = (energy / _dots(direction, pushed)).astype(np.float32)
            _add_scaled(step, direction, x)
            _add_scaled(-step, pushed, residual)
            smoothed = self._cycle(residual)
            before, energy = energy, _dots(residual, smoothed)
            if (energy < TOLERANCE**2 * first).all():
                return x
            _add_scaled((energy / before).astype(np.float32), direction, smoothed)
            direction = smoothed
        raise ArithmeticError(f"The head's potentials did not converge in {MOST_STEPS} steps.")
