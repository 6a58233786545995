"""Minimise ½ |Y - G X|² + sum over sources of  a |X_source| + b sum over columns of |X_source,column|.

Block coordinate descent with Anderson extrapolation (Bertrand and Massias 2021), on an active set that grows
by the sources that break the optimality condition most. The duality gap bounds the distance to the optimum.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from eegloc.base.arrays import Array

ADDED_AT_ONCE = 10
MOST_ROUNDS, MOST_EPOCHS = 200, 3000
HISTORY = 5


@dataclass(frozen=True)
class Penalty:
    weights: Array  # (sources,) a + b
    share: float = 0  # b / (a + b)
    positive: bool = False


@dataclass(frozen=True)
class Optimum:
    support: Array
    currents: Array  # (support, components, columns)
    objective: float
    gap: float  # the objective is at most this far above the least possible


@njit(cache=True, fastmath=True)
def _shrink_columns(block: Array, threshold: float, positive: bool) -> float:
    """In place; returns the norm that is left."""
    total = 0.0
    for k in range(block.shape[1]):
        power = 0.0
        for i in range(block.shape[0]):
            if positive and block[i, k] < 0:
                block[i, k] = 0
            power += block[i, k] ** 2
        if threshold > 0 and power > 0:
            factor = max(0.0, 1 - threshold / np.sqrt(power))
            power *= factor**2
            for i in range(block.shape[0]):
                block[i, k] *= factor
        total += power
    return np.sqrt(total)


@njit(cache=True, fastmath=True)
def _violations(correlations: Array, weights: Array, share: float, positive: bool) -> Array:
    """Over 1 where a source at zero would lower the objective. `correlations` is overwritten."""
    found = np.empty(len(weights))
    for v in range(len(weights)):
        found[v] = _shrink_columns(correlations[v], share * weights[v], positive) / ((1 - share) * weights[v])
    return found


@njit(cache=True, fastmath=True)
def _epochs(
    fields: Array, steps: Array, x: Array, residual: Array, weights: Array, share: float, positive: bool
) -> Array:
    """The iterates of HISTORY sweeps, after `x` itself. `residual` is (columns, rank)."""
    (n, c, rank), history = fields.shape, np.empty((HISTORY + 1, *x.shape))
    history[0], block = x, np.empty(x.shape[1:])
    for epoch in range(HISTORY):
        for v in range(n):
            for i in range(c):
                for k in range(len(residual)):
                    slope = 0.0
                    for r in range(rank):
                        slope += fields[v, i, r] * residual[k, r]
                    block[i, k] = x[v, i, k] + steps[v] * slope
            norm = _shrink_columns(block, share * weights[v] * steps[v], positive)
            factor = max(0.0, 1 - (1 - share) * weights[v] * steps[v] / norm) if norm > 0 else 0.0
            for i in range(c):
                for k in range(len(residual)):
                    change = factor * block[i, k] - x[v, i, k]
                    if change != 0:
                        x[v, i, k] = factor * block[i, k]
                        for r in range(rank):
                            residual[k, r] -= change * fields[v, i, r]
        history[epoch + 1] = x
    return history


@njit(cache=True, fastmath=True)
def _primal(fields: Array, data: Array, x: Array, weights: Array, share: float) -> tuple[float, Array]:
    """The objective, and the residual as (columns, rank)."""
    n, c, rank = fields.shape
    residual = data.T - x.reshape(n * c, x.shape[2]).T @ fields.reshape(n * c, rank)
    powers = (x**2).sum(axis=1)
    norms = (1 - share) * np.sqrt(powers.sum(axis=1)) + share * np.sqrt(powers).sum(axis=1)
    return (residual**2).sum() / 2 + (weights * norms).sum(), np.ascontiguousarray(residual)


@njit(cache=True)
def _dual(data: Array, residual: Array, violation: float) -> float:
    """At the residual, shrunk until it is feasible."""
    point = residual / max(1.0, violation)
    return (point * data.T).sum() - (point**2).sum() / 2


@njit(cache=True)
def _descend(
    fields: Array, steps: Array, data: Array, x: Array, weights: Array, share: float, positive: bool, tolerance: float
) -> Array:
    """On these sources alone, until their own gap is under `tolerance`."""
    (n, c, rank), residual = fields.shape, _primal(fields, data, x, weights, share)[1]
    for _ in range(MOST_EPOCHS // HISTORY):
        history = _epochs(fields, steps, x, residual, weights, share, positive).reshape(HISTORY + 1, x.size)
        objective, residual = _primal(fields, data, x, weights, share)
        correlations = (fields.reshape(n * c, rank) @ residual.T).reshape(x.shape)
        if objective - _dual(data, residual, _violations(correlations, weights, share, positive).max()) < tolerance:
            break
        moves = history[1:] - history[:-1]
        gram = moves @ moves.T
        mix = np.linalg.solve(gram / (np.trace(gram) + 1e-300) + 1e-12 * np.eye(HISTORY), np.ones(HISTORY))
        leap = ((mix / mix.sum()) @ history[1:]).reshape(x.shape)
        leap = np.maximum(leap, 0) if positive else leap
        reached, left = _primal(fields, data, leap, weights, share)
        if reached < objective:
            x, residual = leap, left
    return x


def violations(fields: Array, residual: Array, penalty: Penalty) -> Array:
    """From a (rank, columns) residual. With no currents, the largest is the factor on the penalty that keeps it so."""
    correlations = fields.reshape(-1, fields.shape[2]) @ residual.astype(fields.dtype)
    correlations = correlations.reshape(*fields.shape[:2], -1)
    return _violations(correlations, penalty.weights, float(penalty.share), penalty.positive)


def minimise(fields: Array, data: Array, penalty: Penalty, tolerance: float, start: Optimum | None = None) -> Optimum:
    """`fields` is (sources, components, rank), and `data` (rank, columns). `tolerance` is the gap to reach, as
    a share of the objective."""
    data, share = np.ascontiguousarray(data, float), float(penalty.share)
    support = start.support if start else np.empty(0, int)
    x = start.currents if start else np.empty((0, fields.shape[1], data.shape[1]))
    for rounds_left in reversed(range(MOST_ROUNDS)):
        objective, residual = _primal(fields[support].astype(float), data, x, penalty.weights[support], share)
        excess = violations(fields, residual.T, penalty)
        gap = objective - _dual(data, residual, excess.max())
        if gap <= tolerance * objective or not rounds_left:
            break
        excess[support] = 0
        worst = np.argpartition(-excess, min(ADDED_AT_ONCE, len(excess) - 1))[:ADDED_AT_ONCE]
        added = worst[excess[worst] > 1]
        support = np.append(support, added)
        # A scan of all sources costs more than many sweeps of a few, so finish once the active set looks complete.
        aim = max(0.01 * gap if len(added) else 0, 0.3 * tolerance * objective)
        active = fields[support].astype(float)
        steps = 1 / np.linalg.eigvalsh(active @ active.transpose(0, 2, 1))[:, -1]
        x = np.concatenate([x, np.zeros((len(support) - len(x), *x.shape[1:]))])
        x = _descend(active, steps, data, x, penalty.weights[support], share, penalty.positive, aim)
        support, x = support[x.any(axis=(1, 2))], x[x.any(axis=(1, 2))]
    return Optimum(support, x, float(objective), max(float(gap), 0))
