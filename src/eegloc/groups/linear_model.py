"""The one statistic of every group test, for the data as it is and for shuffles of it.

    t² = Σ (q'y)² / Σ Σ_i w_i e_i²

q is the design's tested basis, e the residuals and w their weights. The outer sums run over the tested columns and
over the components of y, such as a current's three axes. For one column and one component, t is the signed effect
over its HC2 standard error: Student's t for one sample, and Welch's for two groups.

Data is (subjects, tests, components) throughout.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit
from scipy.special import fdtri

from eegloc.base.arrays import Array
from eegloc.groups.nuisance import is_weighted, weighted_residual_maker
from eegloc.groups.shuffles import Shuffles
from eegloc.model.design import Design

SHUFFLES_AT_ONCE, TESTS_AT_ONCE = 32, 1024  # so that their products stay in the processor's cache
LEAST_VARIANCE = 1e-6  # of the sum of squares, below which single precision can't tell


@njit(cache=True, fastmath=True, error_model="numpy")
def _ratios(projections: Array, squares: Array, eigenvalues: Array, is_signed: bool, out: Array) -> None:
    """`projections` is (components, shuffles, tested + eigenvalues, tests), and `squares` holds Σ w y²."""
    n_components, n_shuffles, n_rows, n_tests = projections.shape
    n_tested = n_rows - len(eigenvalues)
    explained, variance = np.empty(n_tests, np.float32), np.empty(n_tests, np.float32)
    for shuffle in range(n_shuffles):
        for i in range(n_tests):
            explained[i], variance[i] = 0, squares[shuffle, i]
        for component in range(n_components):
            for row in range(n_rows):
                values = projections[component, shuffle, row]
                total = explained if row < n_tested else variance
                weight = np.float32(1) if row < n_tested else eigenvalues[row - n_tested]
                for i in range(n_tests):
                    total[i] += weight * values[i] * values[i]
        effect, t = projections[0, shuffle, 0], out[shuffle]
        for i in range(n_tests):
            least = np.float32(LEAST_VARIANCE) * squares[shuffle, i] + np.float32(1e-30)
            size = np.sqrt(explained[i] / max(variance[i], least))
            t[i] = -size if is_signed and effect[i] < 0 else size


class LinearModel:
    """Freedman and Lane's scheme: the nuisance columns are taken off (see nuisance.py), and what is left is shuffled.

    With an `offset` o, t is that of y + o, and a flip of signs s gives that of s y + o."""

    def __init__(self, design: Design, data: Array, offset: Array | None = None) -> None:
        self.design, self.n_tests, self.n_components = design, data.shape[1], data.shape[2]
        self.is_signed = self.n_components == len(design.contrast) == 1
        self._has_offset, terms = offset is not None, [data] if offset is None else [data, offset]
        spans = [slice(start, start + TESTS_AT_ONCE) for start in range(0, self.n_tests, TESTS_AT_ONCE)]
        self._tiles = [self._null_residuals([term[:, span] for term in terms]) for span in spans]
        # tr(S²) of each test, for `critical_values`
        self._spreads = [(np.einsum("ast,bst->abt", tile, tile) ** 2).sum(axis=(0, 1)) for tile in self._tiles]
        self.null_residual_maker = design.null_residual_maker
        if is_weighted(design):
            self._weight_nuisance()
        self._squares = [self._squared(tile) for tile in self._tiles]
        # y'V y = Σ w y² + Σ λ (v'y)², with few eigenvectors v. So a shuffle costs a few products with the data.
        values, vectors = np.linalg.eigh(design.variance_form - np.diag(design.variance_weights))
        kept = np.abs(values) > 1e-9 * np.abs(values).max()
        self._eigenvalues = values[kept].astype(np.float32)
        self._rows = np.hstack([design.tested_basis, vectors[:, kept]])

    def _null_residuals(self, terms: list[Array]) -> Array:
        """(components, subjects of y and then of o, tests), each test scaled to a sum of squares of 1, or 0 if
        nothing is left."""
        data = np.ascontiguousarray(np.transpose(terms, (3, 0, 1, 2)), float)
        residuals = self.design.null_residual_maker @ data
        sizes, whole = (np.sqrt(np.einsum("cast,cast->t", each, each)) for each in (residuals, data))
        scaled = residuals / np.where(sizes > 1e-9 * whole, sizes, np.inf)
        return scaled.reshape(len(data), -1, data.shape[3]).astype(np.float32)

    def _weight_nuisance(self) -> None:
        """Fits it again to y, by the variances that the plain fit's residuals show."""
        n = len(self.design)
        gram = np.zeros((n, n))
        for tile in self._tiles:
            gram += (tile[:, :n] @ tile[:, :n].transpose(0, 2, 1)).sum(axis=0)
        self.null_residual_maker = weighted_residual_maker(self.design, gram)
        for tile in self._tiles:
            tile[:, :n] = self.null_residual_maker.astype(np.float32) @ tile[:, :n]

    def _squared(self, tile: Array) -> Array:
        """(s y + o)² = (y² + o²) + s (2 y o)"""
        if not self._has_offset:
            return np.asarray((tile**2).sum(axis=0))
        y, o = np.split(tile, 2, axis=1)
        return np.vstack([(y**2 + o**2).sum(axis=0), 2 * (y * o).sum(axis=0)])

    def statistics(self, shuffles: Shuffles) -> Iterator[Array]:
        """t, as (some shuffles, tests) at a time."""
        for first in range(0, len(shuffles), SHUFFLES_AT_ONCE):
            order, signs = (each[first : first + SHUFFLES_AT_ONCE] for each in (shuffles.rows, shuffles.signs))
            rows, weights = self._rows[order] * signs[..., None], self.design.variance_weights[order]
            if self._has_offset:
                rows, weights = np.hstack([rows, self._rows[order]]), np.hstack([weights, weights * signs])
            rows = rows.transpose(0, 2, 1).reshape(-1, weights.shape[1]).astype(np.float32)
            weights = weights.astype(np.float32)
            parts = []
            for tile, squares in zip(self._tiles, self._squares):
                projections = (rows @ tile).reshape(self.n_components, len(order), -1, tile.shape[2])
                parts.append(np.empty((len(order), tile.shape[2]), np.float32))
                _ratios(projections, weights @ squares, self._eigenvalues, self.is_signed, parts[-1])
            yield np.hstack(parts)

    def critical_values(self, p: float) -> Array:
        """(tests,) the size of t that chance exceeds with probability p, by Box's approximation t² ~ F(k q, k ν).
        Components with the scatter S vary in k = tr(S)² / tr(S²) directions, which no shuffle changes."""
        grid = np.linspace(1, self.n_components, 50)
        sizes = np.sqrt(fdtri(grid * len(self.design.contrast), grid * self.design.freedom, 1 - p))
        return np.interp(1 / np.maximum(np.concatenate(self._spreads), 1e-9), grid, sizes).astype(np.float32)
