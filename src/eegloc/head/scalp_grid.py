"""Scalp maps as values in fixed directions from the head's centre, which any head and any cap can share."""

import numpy as np

from eegloc.base.arrays import Array, distances, unit

CENTRE = np.array([0, -0.018, 0.0])  # m, MNI305
POINTS = 256
LOWEST = -0.7  # the sine of the lowest direction's elevation: a dense net's cheek electrodes lie above it


def grid_directions() -> Array:
    """(POINTS, 3), evenly spread on a Fibonacci spiral."""
    height = 1 - (1 - LOWEST) * (np.arange(POINTS) + 0.5) / POINTS
    angle, width = np.pi * (3 - np.sqrt(5)) * np.arange(POINTS), np.sqrt(1 - height**2)
    return np.column_stack([width * np.cos(angle), width * np.sin(angle), height])


def directions_of(points: Array) -> Array:
    """Of points in MNI305, in m."""
    return unit(points - CENTRE)


def interpolation(wanted: Array) -> Array:
    """(wanted, POINTS): from the grid to other directions, by a cubic polyharmonic spline."""
    known = grid_directions()

    def design(points: Array) -> Array:
        return np.column_stack([distances(points, known) ** 3, np.ones(len(points)), points])

    system = np.vstack([design(known), np.pad(design(known)[:, POINTS:].T, ((0, 0), (0, 4)))])
    return np.linalg.solve(system, design(wanted).T)[:POINTS].T
