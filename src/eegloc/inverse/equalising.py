"""Weighing the deep sources of a mixed space as the cortex's are weighed.

A method that weighs a source by the trace of its (3, 3) covariance favours the cortex, which has one strong direction,
over the deep sources, which have three unequal ones. So these are made equal, and each is weighed as a normal is.
"""

import numpy as np

from eegloc.base.arrays import Array


def equalisers(fields: Array) -> Array:
    """(sources, c, c): (c S / trace S)^-½, which gives each direction the same share of the trace. S = F F' for each
    source's (c, rank) fields F."""
    values, axes = np.linalg.eigh((fields @ fields.mT).astype(float))
    shares = values / (values.mean(axis=1, keepdims=True) + 1e-300)
    return (axes / np.sqrt(np.maximum(shares, 1e-6))[:, None] @ axes.mT).astype(np.float32)
