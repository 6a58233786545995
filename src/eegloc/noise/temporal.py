"""The noise's covariance over time within a window, once the baseline's mean has been subtracted.

Subtracting that mean leaves little variance in the baseline and adds to it after, the more so the further
from the baseline. The variogram (half the mean squared change over each lag) doesn't depend on the offset,
so it is measured where there is only noise, and the window's covariance follows from it.
"""

import numpy as np

from eegloc.base.arrays import Array, leading_eigen
from eegloc.model.recording import Span

MOST_MODES = 24


def _components(lags: Array, sfreq: float, longest: float) -> Array:
    """Valid variograms, so that any positive sum is one: white noise, fluctuations of each length that the
    sample can show, rhythms, and drift."""
    seconds = lags[:, None] / sfreq
    lengths = np.geomspace(1 / sfreq, max(longest / 4, 2 / sfreq), 10)
    rhythms = np.exp(-((seconds / 0.12) ** 2)) * np.cos(2 * np.pi * seconds * [10, 15, 20, 30, 50, 60])
    drift = np.log1p((seconds / (longest / 2)) ** 2)  # 1/f noise
    return np.hstack([seconds > 0, 1 - np.exp(-((seconds / lengths) ** 2)), 1 - rhythms, drift])


def fitted_variogram(noise: Array, sfreq: float, n_lags: int) -> Array:
    """From (series, times) of noise, the variogram at lags 0 to n_lags - 1."""
    from scipy.optimize import nnls

    n = noise.shape[1]
    lags = np.unique(np.geomspace(1, n - 1, 60).round().astype(int))
    measured = np.array([((noise[:, lag:] - noise[:, :-lag]) ** 2).mean() / 2 for lag in lags])
    weights = np.sqrt(np.gradient(lags) / np.sqrt(lags)) / np.maximum(measured, 1e-6 * measured.max())
    amounts = nnls(weights[:, None] * _components(lags, sfreq, n / sfreq), weights * measured, maxiter=1000)[0]
    return _components(np.arange(n_lags), sfreq, n / sfreq) @ amounts


def window_covariance(variogram: Array, window: Span, baseline: Span) -> Array:
    def between(first: Span, second: Span) -> Array:
        return variogram[np.abs(np.arange(*first)[:, None] - np.arange(*second))]

    to_baseline = between(window, baseline).mean(axis=1)
    return to_baseline[:, None] + to_baseline - between(window, window) - between(baseline, baseline).mean()


def typical_covariance(n: int, sfreq: float) -> Array:
    """Where the data shows no noise to learn from: EEG forgets in about 50 ms."""
    return np.exp(-np.abs(np.arange(n)[:, None] - np.arange(n)) / (0.05 * sfreq))


def mode_excess(whitened: Array, covariance: Array, level: float) -> Array:
    """(modes, rank, rank): the spatial covariance of (pieces, rank, times) along each temporal mode, less the
    identity, in the directions where that is more than sampling would give. Neighbouring modes are pooled.
    `level` is the pieces' variance: under 1 where the whitener was fitted to them."""
    variances, modes = (each[..., :MOST_MODES] for each in leading_eigen(covariance, 1e-4))
    along = (whitened @ (modes * np.sqrt(level / variances))).transpose(2, 1, 0)
    scatters = np.pad(along @ along.transpose(0, 2, 1) / len(whitened), ((1, 1), (0, 0), (0, 0)), "edge")
    values, vectors = np.linalg.eigh((scatters[:-2] + 2 * scatters[1:-1] + scatters[2:]) / 4)
    aspect = whitened.shape[1] / (8 / 3 * len(whitened))
    excess = np.where(values > 0.8 * (1 + np.sqrt(aspect)) ** 2, np.maximum(values - 1 - aspect, 0), 0)
    return (vectors * excess[:, None]) @ vectors.transpose(0, 2, 1)
