"""The array type, and linear algebra that several stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def unit(vectors: Array) -> Array:
    """Scale the last axis to length 1. Zero vectors stay zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def transformed(affine: Array, points: Array) -> Array:
    return points @ affine[:3, :3].T + affine[:3, 3]


def distances(first: Array, second: Array) -> Array:
    squared = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
    return np.sqrt(np.maximum(squared, 0))


def signed(vectors: Array) -> Array:
    """Columns, each turned to the side of one fixed vector. LAPACK's signs change with the processor."""
    return vectors * np.where(np.sqrt(np.arange(1, len(vectors) + 1)) @ vectors < 0, -1, 1).astype(vectors.dtype)


def leading_eigen(matrix: Array, floor: float) -> tuple[Array, Array]:
    """Eigenvalues over `floor` times the largest, in falling order, and their vectors as columns."""
    values, vectors = np.linalg.eigh(matrix)
    keep = np.flatnonzero(values > floor * values[-1])[::-1]
    return values[keep], signed(vectors[:, keep])


def square_root(covariance: Array, floor: float = 1e-12) -> Array:
    """A thin F with F F' = covariance."""
    values, vectors = leading_eigen(covariance, floor)
    return vectors * np.sqrt(values)


def complement(vectors: Array) -> Array:
    """Orthonormal rows that span everything orthogonal to the given independent rows."""
    return np.linalg.svd(np.atleast_2d(vectors))[2][len(np.atleast_2d(vectors)) :]


def fit_sphere(points: Array) -> tuple[Array, float]:
    design = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(design, (points**2).sum(axis=1), rcond=None)[0][:3]
    return centre, float(np.median(np.linalg.norm(points - centre, axis=1)))
