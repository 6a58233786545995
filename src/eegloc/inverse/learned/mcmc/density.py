"""A convex posterior in coordinates in which it is roughly standard normal, which is where chains mix."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.learned.mcmc.convex import Convex

ITERATIONS = 12
EDGES_AT_A_TIME = 256  # edges are filled up to a multiple of this, so that conditions share a compiled sampler


class Scaled(NamedTuple):
    fields: Array  # (rank, rows), where a row is a component of a node
    data: Array  # (rank, courses)
    weights: Array
    ends: Array
    edge_weights: Array
    centre: Array  # (rows, courses)
    root: Array  # (rows, rows)
    softness: Array | None  # (rows, 1), under `positive`


def _gaussian(fields: Array, data: Array, weights: Array, ends: Array, edge_weights: Array) -> tuple[Array, Array]:
    """The mean and covariance of the variational approximation, in which each norm is bounded by a square."""
    n, components = len(weights), fields.shape[1] // len(weights)
    gram, (first, second) = fields.T @ fields, ends
    on_nodes, on_edges = weights**2 / (components * data.shape[1]), edge_weights**2 / data.shape[1]
    for _ in range(ITERATIONS):
        coupling = np.zeros_like(gram)
        np.add.at(coupling, (first, second), on_edges)
        coupling += coupling.T
        covariance = np.linalg.inv(gram + np.diag(np.repeat(on_nodes, components) + coupling.sum(axis=1)) - coupling)
        mean = covariance @ (fields.T @ data)
        moments = mean @ mean.T + data.shape[1] * covariance
        squares = np.diag(moments)
        on_nodes = weights / np.sqrt(squares.reshape(n, components).sum(axis=1))
        on_edges = edge_weights / np.sqrt(np.abs(squares[first] + squares[second] - 2 * moments[first, second]) + 1e-30)
    return mean, covariance


def scaled(convex: Convex, data: Array, positive: bool) -> tuple[Scaled, float]:
    """And the unit of its values, which keeps them in the range of float32."""
    unit = 1 / float(np.median(convex.weights))
    fields, weights = unit * convex.fields.reshape(len(data), -1).astype(float), unit * convex.weights
    ends, edge_weights = np.zeros((2, 0), int), np.zeros(0)
    if convex.ends is not None and convex.edge_weights is not None:
        spare = -len(convex.edge_weights) % EDGES_AT_A_TIME
        ends, edge_weights = np.pad(convex.ends, ((0, 0), (0, spare))), np.pad(unit * convex.edge_weights, (0, spare))
    centre, covariance = _gaussian(fields, data, weights, ends, edge_weights)
    softness = np.sqrt(np.diag(covariance))[:, None] if positive else None
    return Scaled(fields, data, weights, ends, edge_weights, centre, np.linalg.cholesky(covariance), softness), unit


def _unbounded(given: Scaled, position: jax.Array) -> jax.Array:
    return jnp.add(given.centre, given.root @ position.reshape(given.centre.shape))


def values_at(given: Scaled, position: jax.Array) -> jax.Array:
    """(rows, courses)."""
    values = _unbounded(given, position)
    return values if given.softness is None else jax.nn.softplus(values / given.softness) * given.softness


def log_density(given: Scaled, position: jax.Array) -> jax.Array:
    values = values_at(given, position)
    at_nodes = values.reshape(len(given.weights), -1)
    jumps = at_nodes[given.ends[0]] - at_nodes[given.ends[1]]
    total = ((given.data - given.fields @ values) ** 2).sum() / 2
    for weights, groups in (given.weights, at_nodes), (given.edge_weights, jumps):
        total += weights @ jnp.sqrt((groups**2).sum(axis=1) + 1e-12)
    if given.softness is not None:  # the Jacobian of softplus
        total -= jax.nn.log_sigmoid(_unbounded(given, position) / given.softness).sum()
    return -total
