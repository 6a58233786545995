"""The likelihood of a set of sources, with their topographies integrated out.

The data's columns are y_j = sum_k s_kj F_k z_k + e_j, with z_k standard normal and e_j of diagonal precision w_j.
Stacked, y is Gaussian with precision P = diag(w) - H' H. Each source adds a block of rows to H, so trying one
source beside the others costs one small Cholesky factor.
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
    left: Array  # (columns, modes) P y
    mixed: Array  # (sources x rank, modes)
    scaled: Array  # (modes, rank)
    cross: Array  # (sources x rank, rank)
    factor: Array  # (rank, rank) upper triangular
    shared: Array  # (rank, rank)
    seen: Array  # (rank,)
    shape: Array  # (modes, rank) the F being tried
    head: Array  # (modes, modes) what takes a source's F through the head, to the data's basis
    excess: Array  # (1,) the power of the electrodes' errors over what each F holds, less 1


def empty_fit(columns: int, modes: int, most: int) -> Fit:
    rows = most * RANK
    shapes = [(columns, modes), (rows, columns * modes), (columns, modes), (rows, modes), (modes, RANK), (rows, RANK)]
    return Fit(
        *(
            np.zeros(shape, "f4")
            for shape in [*shapes, (RANK, RANK), (RANK, RANK), RANK, (modes, RANK), (modes, modes), 1]
        )
    )


@compiled
def restart(fit: Fit, data: Array) -> None:
    """With no source."""
    weights, left = fit.weights, fit.left
    for j in range(len(data)):
        for i in range(data.shape[1]):
            left[j, i] = weights[j, i] * data[j, i]


@compiled
def gain(fit: Fit, held: int, shape: Array, amplitudes: Array) -> float:
    """What a source with F = `shape` and s = `amplitudes` adds to the log likelihood of the `held` others."""
    weights, blocks, left, mixed, scaled, cross, factor, shared, seen = fit[:9]
    modes, rows = len(shape), held * RANK
    for a in range(RANK):
        seen[a] = 0
    for i in range(modes):
        weight, value = np.float32(0), np.float32(0)
        for j in range(len(amplitudes)):
            weight += amplitudes[j] * amplitudes[j] * weights[j, i]
            value += amplitudes[j] * left[j, i]
        for a in range(len(seen)):
            scaled[i, a] = weight * shape[i, a]
            seen[a] += value * shape[i, a]
    np.dot(shape.T, scaled, factor)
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
            for b in range(RANK):
                factor[a, b] -= shared[a, b]
    volume, explained = 1.0, 0.0
    for a in range(RANK):
        pivot = max(factor[a, a], np.float32(0)) + np.float32(1)
        scale = np.float32(1) / np.sqrt(pivot)
        volume *= float(pivot)
        seen[a] *= scale
        explained += float(seen[a] * seen[a])
        for c in range(a + 1, RANK):
            factor[a, c] *= scale
        factor[a, a] = pivot * scale
        for b in range(a + 1, RANK):
            share = factor[a, b]
            seen[b] -= share * seen[a]
            for c in range(b, RANK):
                factor[b, c] -= share * factor[a, c]
    return (explained - math.log(volume)) / 2


@compiled
def add(fit: Fit, held: int, shape: Array, amplitudes: Array) -> float:
    """As `gain`, and the source is held from now on."""
    added = gain(fit, held, shape, amplitudes)
    weights, blocks, left, _, _, cross, factor, _, seen = fit[:9]
    modes, rows, rest = len(shape), held * RANK, left.reshape(-1)
    if held:
        np.dot(cross[:rows].T, blocks[:rows], blocks[rows : rows + RANK])
    for a in range(RANK):
        row, kept = blocks[rows + a], np.float32(held > 0)
        for j in range(len(amplitudes)):
            start = np.uint64(j * modes)
            for i in range(modes):
                at = start + np.uint64(i)
                row[at] = amplitudes[j] * weights[j, i] * shape[i, a] - kept * row[at]
        for b in range(a):
            share = factor[b, a]
            for i in range(len(row)):
                row[i] -= share * blocks[rows + b, i]
        scale, value = np.float32(1) / factor[a, a], seen[a]
        for i in range(len(row)):
            row[i] *= scale
            rest[i] -= value * row[i]
    return added
