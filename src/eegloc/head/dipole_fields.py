"""From a BEM's transfer matrix to the lead field, a block of sources at a time."""

import numba
import numpy as np

from eegloc.arrays import Array
from eegloc.parallel import in_threads

BLOCK = 64


@numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _infinite_medium(sources: Array, nodes: Array) -> Array:
    """(sources, 3, nodes): 4 pi times the potential of unit dipoles in a medium of unit conductivity."""
    out = np.empty((len(sources), 3, nodes.shape[1]), np.float32)
    x, y, z = nodes[0], nodes[1], nodes[2]
    for v in range(len(sources)):
        sx, sy, sz = sources[v]
        along_x, along_y, along_z = out[v, 0], out[v, 1], out[v, 2]
        for n in range(len(x)):
            dx, dy, dz = x[n] - sx, y[n] - sy, z[n] - sz
            squared = dx * dx + dy * dy + dz * dz
            scale = np.float32(1) / (squared * np.sqrt(squared))
            along_x[n], along_y[n], along_z[n] = dx * scale, dy * scale, dz * scale
    return out


def lead_field(transfer: Array, nodes: Array, sources: Array) -> Array:
    """(electrodes, sources, 3) in V/(A m), along the axes of the frame that the points are in."""
    weights = (transfer / (4 * np.pi)).astype(np.float32)
    coordinates = np.ascontiguousarray(nodes.T, np.float32)
    out = np.empty((len(transfer), len(sources), 3), np.float32)

    def fill(start: int) -> None:
        fields = _infinite_medium(np.ascontiguousarray(sources[start : start + BLOCK], np.float32), coordinates)
        product = fields.reshape(-1, len(nodes)) @ weights.T
        out[:, start : start + BLOCK] = product.T.reshape(len(transfer), -1, 3)

    in_threads(fill, range(0, len(sources), BLOCK))
    return out
