"""Focal sources of different people never share a vertex, so their mean is read over a neighbourhood."""

import numpy as np
from scipy import ndimage

from eegloc.base.arrays import Array
from eegloc.model.space import SourceSpace

WIDTH, VOXEL = 0.01, 0.004  # m


def spread(space: SourceSpace, values: Array) -> Array:
    """(sources, steps): the sum of all values, each weighted by a Gaussian of its distance that is 1 at 0."""
    places = ((space.positions - space.positions.min(axis=0)) / VOXEL).T
    shape, sigma = tuple(places.max(axis=1).astype(int) + 2), WIDTH / VOXEL
    voxels, columns = np.ravel_multi_index(tuple(places.round().astype(int)), shape), []
    for column in values.T:
        grid = np.bincount(voxels, column, np.prod(shape)).reshape(shape)
        columns.append(ndimage.map_coordinates(ndimage.gaussian_filter(grid, sigma, mode="constant"), places, order=1))
    return (np.transpose(columns) * (2 * np.pi * sigma**2) ** 1.5).astype(np.float32)
