"""From a BEM's transfer matrix to the lead field.

By reciprocity, an electrode's row is the electric field of charges on the BEM's nodes. Within a small cluster of
sources, the field of all distant nodes is smooth, and a few charges on a sphere around the cluster can stand in for
them (Ying, Biros and Zorin 2004). That saves over half of the sum, and errs by under 1e-6 of its norm.
"""

from functools import cache

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.parallel import in_threads

CLUSTER, BLOCK = 700, 64  # sources at most in a cluster, and summed at once
STAND_INS = 330
REACH = 1.8  # of a cluster's radius: where the stand-ins lie, and where nodes begin to be distant
SMALLEST_RADIUS = 0.005  # m


def _clusters(sources: Array, members: Array) -> list[Array]:
    if len(members) <= CLUSTER:
        return [members]
    points = sources[members]
    order = np.argsort(points @ np.linalg.eigh(np.cov(points.T))[1][:, -1], kind="stable")
    return [cluster for half in np.array_split(members[order], 2) for cluster in _clusters(sources, half)]


@cache
def _sphere() -> tuple[Array, Array]:
    """Even points on the unit sphere, and what takes potentials there to the stand-ins' charges."""
    steps = np.arange(STAND_INS) + 0.5
    height, angle = 1 - 2 * steps / STAND_INS, np.pi * (1 + np.sqrt(5)) * steps
    points = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    return points, np.linalg.inv(1 / np.linalg.norm(points[:, None] - REACH * points, axis=2))


def _with_stand_ins(nodes: Array, charges: Array) -> tuple[Array, Array]:
    """The near nodes, and stand-ins that give the others' potential on the unit sphere, and so within it."""
    (points, to_charges), lengths = _sphere(), np.einsum("nx,nx->n", nodes, nodes)
    near, squared = lengths < REACH**2, (-2 * points).astype(np.float32) @ nodes.T
    squared += np.where(near, np.inf, 1 + lengths)
    potentials = np.divide(1, np.sqrt(squared, out=squared), out=squared) @ charges
    return (
        np.vstack([nodes[near], REACH * points], dtype=np.float32),
        np.vstack([charges[near], to_charges @ potentials], dtype=np.float32),
    )


def _summed(sources: Array, nodes: Array, charges: Array) -> Array:
    """(electrodes, sources, 3)."""
    offsets = np.ascontiguousarray(nodes.T) - sources[..., None]
    squared = np.einsum("sxn,sxn->sn", offsets, offsets)
    offsets *= 1 / (squared * np.sqrt(squared))[:, None]
    return (offsets.reshape(-1, len(nodes)) @ charges).T.reshape(-1, len(sources), 3)


def lead_field(transfer: Array, nodes: Array, sources: Array) -> Array:
    """(electrodes, sources, 3) in V/(A m), along the axes of the frame that the points are in."""
    charges = np.ascontiguousarray(transfer.T / (4 * np.pi), np.float32)
    out = np.empty((len(transfer), len(sources), 3), np.float32)

    def fill(members: Array) -> None:
        points = sources[members]
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = max(np.linalg.norm(points - centre, axis=1).max(), SMALLEST_RADIUS)
        inside, around = (((each - centre) / radius).astype(np.float32) for each in (points, nodes))
        kept = _with_stand_ins(around, charges) if len(members) > STAND_INS else (around, charges)
        for start in range(0, len(members), BLOCK):
            block = slice(start, start + BLOCK)
            out[:, members[block]] = _summed(inside[block], *kept) / np.float32(radius**2)

    in_threads(fill, _clusters(sources, np.arange(len(sources))))
    return out
