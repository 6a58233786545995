"""Finite volumes: nodes two voxels apart, each joined to six neighbours through a block of 2 x 2 x 2 voxels.

In a block that is a share f skull, the rest, whose mean conductivity is s, lies in series with the skull:

    1 / conductivity = f / skull + (1 - f) / s.

So every path meets all of the skull's resistance, and none leaks where the skull is thin. That would lose the
current that runs along the skull in the block's CSF or scalp, so their conductance goes to the nearest blocks
that have no skull, on their own side of it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from eegloc.base.arrays import Array
from eegloc.head.conductor.tissues import CSF, GREY, SCALP, SKULL, Conductivities


@dataclass(frozen=True)
class Network:
    laplacian: sparse.csr_array  # (nodes, nodes) S, with the lowest node grounded
    node: Array  # (x, y, z) each grid point's node, or -1
    affine: Array  # (4, 4) from the grid to the head's frame, in m
    brain: Array  # (3, x, y, z) grey and white matter's share of the link to the next point; 0 if it has skull
    scalp: Array  # (x, y, z) S, of the links through scalp alone that meet at each point


def _block_means(values: Array, axis: int) -> Array:
    """Grid point i is the corner between voxels 2 i and 2 i + 1. Its link along `axis` starts at 2 i + 1."""
    values = np.roll(values, -1, axis)
    values = values[::2] + values[1::2]
    values = values[:, ::2] + values[:, 1::2]
    return (values[..., ::2] + values[..., 1::2]) / np.float32(8)


def _with_neighbours_share(soft: Array, clear: Array) -> Array:
    """The conductivity of the `clear` links, once the others have handed them theirs."""
    takers = soft * clear
    around = ndimage.uniform_filter(takers, 3)
    handed = np.where(around > 1e-4, soft * ~clear / np.maximum(around, 1e-4), 0)
    return takers * (1 + ndimage.uniform_filter(handed, 3))


def _sealed(labels: Array) -> Array:
    """With skull wherever scalp touched the brain or its CSF, and an even size with air all round."""
    labels = np.pad(labels, [(2, 2 + size % 2) for size in labels.shape])
    labels[(labels == SCALP) & ndimage.maximum_filter(labels >= CSF, 3)] = SKULL
    return labels


def network_of(labels: Array, affine: Array, tissues: Conductivities) -> Network:
    """`affine` takes the cubic voxels of `labels` to the head's frame, in m."""
    labels = _sealed(labels)
    to_head = affine @ np.block([[2 * np.eye(3), np.full((3, 1), -1.5)], [np.zeros(3), 1]])
    length = np.linalg.norm(to_head[:3, 0])
    within = np.array([0, 0, 0, tissues.csf, tissues.grey, tissues.white], np.float32)[labels]
    shape = np.array(labels.shape) // 2
    points, scalp, brain, links = np.arange(shape.prod()).reshape(shape), np.zeros(shape, np.float32), [], []
    for axis in range(3):
        skull, skin, matter = (
            _block_means(mask.view(np.uint8), axis) for mask in (labels == SKULL, labels == SCALP, labels >= GREY)
        )
        inner, outer, clear = _block_means(within, axis), skin * np.float32(tissues.scalp), skull == 0
        soft = inner + outer
        series = 1 / (skull / tissues.skull + (1 - skull) ** 2 / np.maximum(soft, 1e-9) + 1e-9)
        series = np.where(soft > 0, series, skull * tissues.skull)
        outer = _with_neighbours_share(outer, clear)
        conductance = length * np.where(clear, _with_neighbours_share(inner, clear) + outer, series)
        used = conductance > 0
        links.append((conductance[used], points[used], np.roll(points, -1, axis)[used]))
        scalp += length * (outer + np.roll(outer, 1, axis))
        brain.append(matter * clear)
    values, first, second = map(np.concatenate, zip(*links))
    graph = sparse.csr_array((values.astype(float), (first, second)), shape=(points.size,) * 2)
    part = connected_components(graph, directed=False)[1]
    keep = np.flatnonzero(part == np.bincount(part).argmax())
    graph = (graph + graph.T)[keep][:, keep]
    diagonal = graph.sum(axis=1)
    heights = np.column_stack(np.unravel_index(keep, shape)) @ to_head[2, :3]
    diagonal[np.where(diagonal > np.median(diagonal) / 2, heights, np.inf).argmin()] *= 2
    node = np.full(points.size, -1, np.int32)
    node[keep] = np.arange(len(keep))
    laplacian = sparse.csr_array(sparse.diags_array(diagonal) - graph)
    return Network(laplacian, node.reshape(shape), to_head, np.array(brain), scalp * (node.reshape(shape) >= 0))
