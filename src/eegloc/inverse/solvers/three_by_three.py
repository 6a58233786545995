"""Linear algebra on one small matrix for each source, in closed form. LAPACK would be called once for each.

Matrices are (k, k, sources) and vectors (k, sources), so that each entry is one array.
"""

import numpy as np

from eegloc.base.arrays import Array


def whitening(matrices: Array, floor: float = 0) -> Array:
    """The lower triangular W with W M W' = I, for positive definite M. Row by row, as in Gram-Schmidt.
    A row's variance counts as at least `floor`, for an M that may be singular."""
    rows = np.zeros(matrices.shape)
    for i in range(len(matrices)):
        overlaps = np.einsum("jkv,kv->jv", rows[:i], matrices[:, i])
        rows[i] = -np.einsum("jv,jkv->kv", overlaps, rows[:i])
        rows[i, i] = 1
        rows[i] /= np.sqrt(np.maximum(matrices[i, i] - (overlaps**2).sum(axis=0), floor))
    return rows


def leading_vectors(matrices: Array) -> Array:
    """The eigenvector of the largest eigenvalue of each symmetric 3 × 3 M, of no set length.

    With M shifted and scaled to B, whose trace is 0 and whose squares sum to 6, that eigenvalue is
    2 cos(arccos(det B / 2) / 3) (Smith 1961). Less a little more than that, B is nearly singular, and every column of
    its adjugate lies along the vector."""
    identity = np.eye(3)[..., None]
    shifted = matrices - np.trace(matrices) / 3 * identity
    scaled = shifted / np.sqrt(np.einsum("ijv,ijv->v", shifted, shifted) / 6 + 1e-300)
    determinant = (scaled[0] * _cross(scaled[1], scaled[2])).sum(axis=0)
    first, second, third = scaled - (2 * np.cos(np.arccos(np.clip(determinant / 2, -1, 1)) / 3) + 1e-7) * identity
    adjugate = np.array([_cross(second, third), _cross(third, first), _cross(first, second)])
    return adjugate[np.einsum("iiv->iv", adjugate).argmax(axis=0), :, np.arange(matrices.shape[2])].T


def _cross(a: Array, b: Array) -> Array:
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
