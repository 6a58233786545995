"""Scalp maps as values in fixed directions from the head's centre, which any head and any cap can share."""

from functools import cache

import numpy as np

from eegloc.base.arrays import Array, distances, unit

CENTRE = np.array([0, -0.018, 0.0])  # m, MNI305
POINTS = 256
AT_ONCE = 256  # directions, whose distances then stay in the processor's cache
LOWEST = -0.7  # the sine of the lowest direction's elevation: a dense net's cheek electrodes lie above it


def grid_directions() -> Array:
    """(POINTS, 3), evenly spread on a Fibonacci spiral."""
    height = 1 - (1 - LOWEST) * (np.arange(POINTS) + 0.5) / POINTS
    angle, width = np.pi * (3 - np.sqrt(5)) * np.arange(POINTS), np.sqrt(1 - height**2)
    return np.column_stack([width * np.cos(angle), width * np.sin(angle), height])


def directions_of(points: Array) -> Array:
    """Of points in MNI305, in m."""
    return unit(points - CENTRE)


def _design(points: Array) -> Array:
    apart = distances(points, grid_directions())
    return np.column_stack([apart * apart * apart, np.ones(len(points)), points])


@cache
def _to_coefficients() -> Array:
    known = _design(grid_directions())
    return np.linalg.inv(np.vstack([known, np.pad(known[:, POINTS:].T, ((0, 0), (0, 4)))]))[:, :POINTS]


def interpolated(values: Array, wanted: Array) -> Array:
    """(wanted, k) from (POINTS, k) values on the grid, by a cubic polyharmonic spline."""
    coefficients = _to_coefficients() @ values
    return np.vstack([_design(each) @ coefficients for each in np.split(wanted, range(AT_ONCE, len(wanted), AT_ONCE))])


def interpolation(wanted: Array) -> Array:
    """(wanted, POINTS): the matrix that does so."""
    return interpolated(np.eye(POINTS), wanted)
