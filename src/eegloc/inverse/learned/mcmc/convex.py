"""A convex penalty as a prior, and its reduction to few enough unknowns to sample."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from eegloc.base.arrays import Array

MOST_ROWS = 360  # nodes × components


@dataclass(frozen=True)
class Convex:
    """The log posterior of X (nodes, components, courses) is, up to a constant,
    -½ |data - fields X|² - Σ weights |X at a node| - Σ edge_weights |X at one end - X at the other|."""

    fields: Array  # (rank, nodes, components)
    weights: Array  # (nodes,)
    places: Array  # (nodes, 3) m
    labels: Array  # (sources,) the node whose value each one shows
    to_currents: Array  # (sources, components) A m for a value of 1
    ends: Array | None = None  # (2, edges)
    edge_weights: Array | None = None


def _chosen(places: Array, strengths: Array, count: int) -> tuple[Array, Array]:
    """Up to half of `count` are the strongest nodes, and the others are spread evenly. Also each node's nearest
    among the spread ones, or itself if it was chosen, as a place in that list."""
    strong = np.argsort(-strengths)[: min(count // 2, np.count_nonzero(strengths))]
    chosen, nearest, apart = list(strong), np.zeros(len(places), int), np.full(len(places), np.inf)
    nearest[strong], apart[strong] = np.arange(len(strong)), -1
    while len(chosen) < min(count, len(places)):
        chosen.append(apart.argmax())
        new = np.linalg.norm(places - places[chosen[-1]], axis=1)
        nearest[new < apart], apart = len(chosen) - 1, np.minimum(apart, new)
        nearest[chosen[-1]], apart[chosen[-1]] = len(chosen) - 1, -1
    return np.array(chosen), nearest


def _thinned(whole: Convex, chosen: Array) -> Convex:
    """Only the chosen nodes hold current. A source shows that of its nearest."""
    nearest = KDTree(whole.places[chosen]).query(whole.places)[1][whole.labels]
    to_currents = whole.to_currents[np.unique(whole.labels, return_index=True)[1][chosen]][nearest]
    shown = whole.to_currents.any(axis=1, keepdims=True)
    return Convex(whole.fields[:, chosen], whole.weights[chosen], whole.places[chosen], nearest, to_currents * shown)


def _merged(whole: Convex, chosen: Array, groups: Array) -> Convex:
    """The nodes of a group have one value."""
    assert whole.ends is not None and whole.edge_weights is not None
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    first, second = np.sort(groups[whole.ends], axis=0)
    crossing = first != second
    edges = sparse.coo_array((whole.edge_weights[crossing], (first[crossing], second[crossing])), (len(chosen),) * 2)
    edges.sum_duplicates()
    fields = (members @ whole.fields[..., 0].T).T[..., None]
    merged = Convex(fields, members @ whole.weights, whole.places[chosen], groups[whole.labels], whole.to_currents)
    return replace(merged, ends=np.array(edges.coords), edge_weights=edges.data)


def reduced(whole: Convex, strengths: Array) -> Convex:
    """`strengths` (sources,) is the MAP estimate's size. Its nodes are kept as they are."""
    usable = np.flatnonzero(whole.fields.any(axis=(0, 2)) | (whole.ends is not None))
    at_nodes = np.bincount(whole.labels, strengths, len(whole.places))
    chosen, groups = _chosen(whole.places[usable], at_nodes[usable], MOST_ROWS // whole.fields.shape[2])
    return _thinned(whole, usable[chosen]) if whole.ends is None else _merged(whole, chosen, groups)
