"""How EEG varies over the scalp: a Gaussian process by which the other electrodes predict each one.

With Q the inverse of the covariance below, channel i's leave-one-out error is (Q x)_i / Q_ii (Rasmussen and Williams
2006, 5.4.2). The model has a free offset, so nothing here depends on the reference.
"""

import numpy as np

from eegloc.base.arrays import Array, distances, fit_sphere, unit

LENGTH = 0.6  # head radii
OFFSET, SENSOR_NOISE = 100, 0.02  # variances, as multiples of the smooth field's
STRONGEST = 4  # maps. Set on 600 simulated averages of 1 to 3 shallow dipoles, under 19 to 64 electrodes


def directions(positions: Array) -> Array:
    return unit(positions - fit_sphere(positions)[0])


def smooth_covariance(places: Array, length: float = LENGTH) -> Array:
    """Matérn 3/2 between unit vectors."""
    apart = distances(places, places) / length
    return (1 + apart) * np.exp(-apart)


def covariance(places: Array, length: float = LENGTH) -> Array:
    return OFFSET + smooth_covariance(places, length) + SENSOR_NOISE * np.eye(len(places))


def precision(places: Array) -> Array:
    return np.linalg.inv(covariance(places))


def levelled(covariance: Array) -> Array:
    """With its strongest maps turned down to one size: C = V min(λ, λ_k) Vᵀ. A strong source close under the skull
    is as rough as a fault, but it is one map, and a fault of the leads or the export is in all of them."""
    values, maps = np.linalg.eigh(covariance)
    return (maps * np.minimum(values, values[-STRONGEST])) @ maps.T


def spacing(places: Array) -> float:
    """From the median electrode to its nearest neighbour, in head radii."""
    return float(np.median(np.sort(distances(places, places), axis=1)[:, 1]))
