"""The network, for NumPy and JAX arrays alike, so that using it needs no compiler.

Each candidate exists or not, and has a distribution over cells. Sources that no candidate stands for are a
Poisson process over the cortex.
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.learned.amortized.features import N_CANDIDATE, N_PLACE
from eegloc.inverse.learned.layers import Weights, dense, initial

WIDTH = 24


def untrained(random: np.random.Generator) -> Weights:
    hidden = dict.fromkeys(["own", "all", "context", "mixed"], (WIDTH, WIDTH))
    heads = dict.fromkeys(["exists", "missed", "correction"], (WIDTH, 1))
    return initial({"candidate": (N_CANDIDATE, WIDTH), "place": (N_PLACE, WIDTH), **hidden, **heads}, random)


def _rectified(values: Array) -> Array:
    """In place under NumPy, where fresh memory costs more than the arithmetic."""
    if isinstance(values, np.ndarray):
        return np.maximum(values, 0, out=values)
    return values.__array_namespace__().maximum(values, 0)


def posterior(weights: Weights, candidates: Array, present: Array, places: Array) -> tuple[Array, Array, Array]:
    """From (..., k, N_CANDIDATE), (..., k) ones where there is a candidate, and (..., k, n, N_PLACE): each one's
    log odds, the log of the expected number of missed sources, and (..., k, n) logs of the correction to
    Features.base."""
    alone = _rectified(dense(weights, "candidate", candidates))
    together = (alone * present[..., None]).sum(axis=-2, keepdims=True) / 2
    state = _rectified(dense(weights, "own", alone) + dense(weights, "all", together))
    hidden = dense(weights, "place", places)
    hidden += dense(weights, "context", state)[..., None, :]
    correction = dense(weights, "correction", _rectified(dense(weights, "mixed", _rectified(hidden))))[..., 0]
    missed = (dense(weights, "missed", state)[..., 0] * present).sum(axis=-1) / present.sum(axis=-1)
    return dense(weights, "exists", state)[..., 0], missed - 2, correction
