"""The likelihood of a set of sources, with their topographies integrated out.

The data's columns are y_j = sum_k s_kj F_k z_k + e_j, with z_k standard normal and e_j of diagonal precision w_j.
The z have the posterior precision L L', with blocks I + F_k' diag(sum_j s_kj s_lj w_j) F_l. `together` factors that.

Stacked, y is Gaussian with precision P = diag(w) - H' H. `add` gives H a source's block of rows, after which `gain`
tries another source beside those for the cost of one small factor.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from eegloc.base.arrays import Array

RANK = 24  # columns of each F

compiled = numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")


class Fit(NamedTuple):
    """The data given some sources, and room to try one more."""

    weights: Array  # (columns, modes) w
    blocks: Array  # (sources x rank, columns x modes) H
    left: Array  # (sources + 1, columns, modes) P y, with that many sources held
    mixed: Array  # (sources x rank, modes)
    scaled: Array  # (modes, rank)
    cross: Array  # (sources x rank, rank)
    factor: Array  # (rank, rank) lower triangular
    shared: Array  # (rank, rank)
    seen: Array  # (rank,)
    head: Array  # (modes, modes) what takes a source's F through the head, to the data's basis
    excess: Array  # (1,) the power of the electrodes' errors over what each F holds, less 1


def empty_fit(columns: int, modes: int, most: int) -> Fit:
    rows, square = most * RANK, (RANK, RANK)
    held = [(columns, modes), (rows, columns * modes), (most + 1, columns, modes)]
    tried = [(rows, modes), (modes, RANK), (rows, RANK), square, square, RANK]
    return Fit(*(np.zeros(shape, "f4") for shape in [*held, *tried, (modes, modes), 1]))


@compiled
def _factorise(matrix: Array, seen: Array) -> float:
    """In place: the lower triangle of M becomes L, with L L' = I + M, and b becomes L^-1 b. The result is
    (b' (I + M)^-1 b - log |I + M|) / 2. Unlike LAPACK, it survives the rounding of a nearly singular M."""
    volume, total = 1.0, 0.0
    for a in range(len(seen)):
        pivot, value = matrix[a, a], seen[a]
        for c in range(np.uint64(a)):
            pivot, value = pivot - matrix[a, c] * matrix[a, c], value - matrix[a, c] * seen[c]
        pivot = max(pivot, np.float32(0)) + np.float32(1)
        scale = np.float32(1) / np.sqrt(pivot)
        matrix[a, a], seen[a] = pivot * scale, value * scale
        for b in range(a + 1, len(seen)):
            share = matrix[b, a]
            for c in range(np.uint64(a)):
                share -= matrix[a, c] * matrix[b, c]
            matrix[b, a] = share * scale
        total, volume = total + float(seen[a]) ** 2, volume * float(pivot)
        if a % RANK == RANK - 1:
            total, volume = total - math.log(volume), 1.0
    return total / 2


@compiled
def _project(left: Array, shape: Array, amplitudes: Array, seen: Array) -> None:
    """`seen` becomes F' sum_j s_j left_j."""
    for a in range(len(seen)):
        seen[a] = 0
    for i in range(len(shape)):
        value = np.float32(0)
        for j in range(len(amplitudes)):
            value += amplitudes[j] * left[j, i]
        for a in range(len(seen)):
            seen[a] += value * shape[i, a]


@compiled
def _overlap(fit: Fit, shape: Array, amplitudes: Array, other: Array, others: Array) -> None:
    """Fit.factor becomes F_k' diag(sum_j s_kj s_lj w_j) F_l."""
    weights, scaled = fit.weights, fit.scaled
    for i in range(len(shape)):
        weight = np.float32(0)
        for j in range(len(amplitudes)):
            weight += amplitudes[j] * others[j] * weights[j, i]
        for a in range(scaled.shape[1]):
            scaled[i, a] = weight * other[i, a]
    np.dot(shape.T, scaled, fit.factor)


@compiled
def together(fit: Fit, shapes: Array, amplitudes: Array) -> tuple[float, Array, Array]:
    """What sources with these (sources, modes, RANK) F and (sources, columns) s add to the log likelihood; L; and
    L' times the posterior mean of z."""
    size, block = len(shapes) * RANK, fit.factor
    matrix, seen = np.empty((size, size), np.float32), np.empty(size, np.float32)
    for k in range(len(shapes)):
        _project(fit.left[0], shapes[k], amplitudes[k], seen[k * RANK : (k + 1) * RANK])
        for m in range(k + 1):
            _overlap(fit, shapes[k], amplitudes[k], shapes[m], amplitudes[m])
            for a in range(RANK):
                row = matrix[k * RANK + a, m * RANK :]
                for b in range(len(block)):
                    row[b] = block[a, b]
    return _factorise(matrix, seen), matrix, seen


@compiled
def topographies(shapes: Array, factor: Array, seen: Array) -> Array:
    """(sources, modes) each F z, for z = L'^-1 `seen`, which is overwritten."""
    for a in range(len(seen) - 1, -1, -1):
        value = seen[a] = seen[a] / factor[a, a]
        for b in range(np.uint64(a)):
            seen[b] -= value * factor[a, b]
    maps = np.empty(shapes.shape[:2], np.float32)
    for k in range(len(shapes)):
        np.dot(shapes[k], seen[k * RANK : (k + 1) * RANK], maps[k])
    return maps


@compiled
def gain(fit: Fit, held: int, shape: Array, amplitudes: Array) -> float:
    """What a source with F = `shape` and s = `amplitudes` adds to the log likelihood of the `held` others."""
    _, blocks, left, mixed, _, cross, factor, shared, seen = fit[:9]
    modes, rows = len(shape), held * RANK
    _project(left[held], shape, amplitudes, seen)
    _overlap(fit, shape, amplitudes, shape, amplitudes)
    if held:
        for r in range(rows):
            for i in range(modes):
                mixed[r, i] = amplitudes[0] * blocks[r, i]
            for j in range(1, len(amplitudes)):
                amplitude, start = amplitudes[j], np.uint64(j * modes)
                for i in range(modes):
                    mixed[r, i] += amplitude * blocks[r, start + np.uint64(i)]
        np.dot(mixed[:rows], shape, cross[:rows])
        np.dot(cross[:rows].T, cross[:rows], shared)
        for a in range(RANK):
            for b in range(len(shared)):
                factor[a, b] -= shared[a, b]
    return _factorise(factor, seen)


@compiled
def add(fit: Fit, held: int, shape: Array, amplitudes: Array) -> float:
    """As `gain`, and the source is held from now on, in place of any after those `held`."""
    added = gain(fit, held, shape, amplitudes)
    weights, blocks, left, _, _, cross, factor, _, seen = fit[:9]
    modes, rows, rest = len(shape), held * RANK, left[held + 1].reshape(-1)
    rest[:] = left[held].reshape(-1)
    mine, turned, kept = blocks[rows : rows + RANK], np.ascontiguousarray(shape.T), np.float32(held > 0)
    if held:
        np.dot(cross[:rows].T, blocks[:rows], mine)
    for a in range(RANK):
        for j in range(len(amplitudes)):
            amplitude, start = amplitudes[j], np.uint64(j * modes)
            for i in range(modes):
                at = start + np.uint64(i)
                mine[a, at] = amplitude * weights[j, i] * turned[a, i] - kept * mine[a, at]
        for b in range(0, a - 3, 4):  # four rows in one pass take half the time
            p, q, r, s = factor[a, b], factor[a, b + 1], factor[a, b + 2], factor[a, b + 3]
            for i in range(len(rest)):
                mine[a, i] -= p * mine[b, i] + q * mine[b + 1, i] + r * mine[b + 2, i] + s * mine[b + 3, i]
        for b in range(a - a % 4, a):
            p = factor[a, b]
            for i in range(len(rest)):
                mine[a, i] -= p * mine[b, i]
        scale, value = np.float32(1) / factor[a, a], seen[a]
        for i in range(len(rest)):
            mine[a, i] *= scale
            rest[i] -= value * mine[a, i]
    return added
