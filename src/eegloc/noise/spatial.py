"""A covariance that whitens noise which it was not estimated from.

A sample covariance's small eigenvalues are too small and its large ones too large. Here its eigenvectors
are kept, and each eigenvalue is replaced by the variance of held-out noise along the same-ranked
eigenvector of the remaining data, made monotonic (Abadir, Distaso and Zikes 2014; Bartz 2016).
"""

import numpy as np
from scipy.optimize import isotonic_regression

from eegloc.base.arrays import Array, distances, fit_sphere, unit

SMOOTH_WEIGHT = 3  # worth of the smooth guess, in independent samples


def smooth_guess(positions: Array) -> Array:
    """EEG noise is alike at nearby electrodes. This orders the directions that a short sample never visits."""
    directions = unit(positions - fit_sphere(positions)[0])
    return np.exp(-distances(directions, directions))


def cross_validated(shapes: Array, targets: Array, guess: Array, n_samples: float) -> Array:
    """Each fold gives a (rank, rank) covariance to take directions from, in `shapes`, and one whose
    variance along them is wanted, in `targets`."""
    guess = guess / np.median(np.linalg.eigvalsh(guess))

    def directions(covariance: Array) -> Array:
        typical = np.median(np.linalg.eigvalsh(covariance)[-max(1, min(len(guess), int(n_samples))) :])
        weight = SMOOTH_WEIGHT / n_samples * typical
        return np.linalg.eigh(covariance + weight * guess)[1][:, ::-1]

    total, variances = shapes.sum(axis=0), []
    for shape, target in zip(shapes, targets):
        axes = directions((total - shape) / (len(shapes) - 1))
        variances.append((axes * (target @ axes)).sum(axis=0))
    values = isotonic_regression(np.mean(variances, axis=0), increasing=False).x
    axes = directions(total / len(shapes))
    return (axes * np.maximum(values, 1e-12 * values[0])) @ axes.T


def scatter(pieces: Array) -> Array:
    """The mean outer product over (pieces, rank, times)."""
    flat = pieces.transpose(1, 0, 2).reshape(pieces.shape[1], -1).astype(float)
    return flat @ flat.T / flat.shape[1]
