"""The lead field of a tissue volume. By reciprocity (Rush and Driscoll 1969), a dipole q at r gives an electrode
the potential q . grad u(r), where u is the potential that 1 A into that electrode makes in the head."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from tqdm import tqdm

from eegloc.base.arrays import Array, transformed
from eegloc.base.parallel import in_threads
from eegloc.head.conductor.multigrid import LANES, Multigrid
from eegloc.head.conductor.network import Network, network_of
from eegloc.head.conductor.tissues import Conductivities

NEIGHBOURS = 16
REACH = 0.8  # SD, in grid steps, of the weights that interpolate between them


def _weights(quality: Array, places: Array) -> tuple[Array, Array]:
    """The nearest grid points (places, NEIGHBOURS, 3) that have any `quality`, and weights that read a plane
    through their values. Beyond a grid step from them, the plane is read no further out."""
    points = np.argwhere(quality > 0)
    apart, near = KDTree(points, balanced_tree=False).query(places, NEIGHBOURS)
    weights = quality[*points[near].T].T * np.exp(-(apart**2 - apart[:, :1] ** 2) / (2 * REACH**2))
    weights /= weights.sum(axis=1, keepdims=True)
    centres = np.einsum("pn,pnx->px", weights, points[near])
    offsets, beyond = points[near] - centres[:, None], places - centres
    beyond /= np.maximum(1, np.linalg.norm(beyond, axis=1, keepdims=True))
    spread = np.einsum("pn,pnx,pny->pxy", weights, offsets, offsets) + 0.05 * np.eye(3)
    return points[near], weights * (1 + offsets @ np.linalg.solve(spread, beyond[..., None]))[..., 0]


def _matrix(network: Network, points: Array, weights: Array) -> sparse.csr_array:
    rows, shape = np.repeat(np.arange(len(points)), NEIGHBOURS), (len(points), network.laplacian.shape[0])
    return sparse.csr_array((weights.ravel().astype("f4"), (rows, network.node[*points.reshape(-1, 3).T])), shape)


def _slopes(network: Network, places: Array) -> sparse.csr_array:
    """(3 x places, nodes): the potential's change per grid step along each axis, from links in the brain."""
    parts = []
    for brain, step in zip(network.brain, np.eye(3, dtype=int)):
        points, weights = _weights((brain > 0.5) * (network.node >= 0) * brain**4, places - step / 2)
        parts.append(_matrix(network, points + step, weights) - _matrix(network, points, weights))
    return sparse.vstack(parts, "csr")


def tissue_gain(labels: Array, affine: Array, tissues: Conductivities, electrodes: Array, sources: Array) -> Array:
    """(electrodes, sources, 3) V/(A m), against the electrodes' average, along the axes of the head's frame.

    `affine` takes the voxels of `labels`, which are cubes of about 1 mm, to that frame, in m and with z up. An
    electrode takes the nearest scalp's potential, and a source the nearest grey or white matter's field.
    """
    network = network_of(labels, affine, tissues)
    to_grid, solver = np.linalg.inv(network.affine), Multigrid(network.laplacian)
    contacts = _matrix(network, *_weights(network.scalp, transformed(to_grid, electrodes)))
    slopes, back = _slopes(network, transformed(to_grid, sources)), contacts.mean(axis=0)[:, None]

    def solved(batch: Array) -> Array:
        currents = contacts[batch].T.toarray(order="C")
        currents -= back
        fields = slopes @ solver.solve(currents)
        progress.update(len(batch))
        return fields

    batches = np.array_split(np.arange(len(electrodes)), -(-len(electrodes) // LANES))
    with tqdm(total=len(electrodes), desc="Solving the head", unit="point", delay=2, leave=False) as progress:
        per_step = np.hstack(in_threads(solved, batches)).reshape(3, len(sources), -1)
    return per_step.T @ to_grid[:3, :3].astype(np.float32)
