"""A Kalman filter and smoother for independent channels, each a damped oscillator in coloured noise.

The noise is taken as autoregressive, with coefficients that change over time. Filtering the data by them leaves
white noise, and a signal that is a weighted sum of its last few values, which make up the state. The smoother
is that of Durbin and Koopman (2012), which inverts nothing.
"""

import numpy as np
from numba import njit

from eegloc.base.arrays import Array

NOISE_ORDER = 4
# A low-pass filter took the signal's fast part along with the noise's. An oscillator always has one, and would be
# ruled out by its absence unless the noise is allowed this much variance there. Set on simulated weak patches.
NOISE_FLOOR = 0.15


def noise_filter(covariance: Array) -> Array:
    """(times, order + 1): weights of the present sample and those before it that give unit white noise."""
    weights = np.zeros((len(covariance), NOISE_ORDER + 1))
    for t in range(len(covariance)):
        past = slice(max(0, t - NOISE_ORDER), t + 1)
        values, vectors = np.linalg.eigh(covariance[past, past])
        row = vectors @ (vectors[-1] / np.maximum(values, NOISE_FLOOR))
        weights[t, : len(row)] = row[::-1] / np.sqrt(row[-1])
    return weights


def filtered(data: Array, weights: Array) -> Array:
    """Along the last axis."""
    white = np.zeros(data.shape)
    for lag in range(min(weights.shape[1], len(weights))):
        white[..., lag:] += weights[lag:, lag] * data[..., : len(weights) - lag]
    return white


def autocorrelation(coefficients: Array, n_lags: int) -> Array:
    """(channels, lags) of s[t] = a s[t - 1] + b s[t - 2] + noise, from (channels, 2) a and b (Yule and Walker)."""
    a, b = coefficients.T
    lags = [np.ones(len(a)), a / (1 - b)]
    while len(lags) < n_lags:
        lags.append(a * lags[-1] + b * lags[-2])
    return np.column_stack(lags[:n_lags])


@njit(cache=True, fastmath=True)
def _predict(state: Array, a: float, b: float) -> None:
    """Multiply (order + 1, n) by the transition, in place."""
    for k in range(state.shape[1]):
        first = a * state[0, k] + b * state[1, k]
        for i in range(len(state) - 1, 0, -1):
            state[i, k] = state[i - 1, k]
        state[0, k] = first


@njit(cache=True, fastmath=True)
def _forward(white: Array, weights: Array, a: float, b: float, start: Array) -> tuple:
    """One channel, with (times, conditions) data. `start` is the signal's autocovariance. Returns the predicted
    signal, its covariance with the state, the gains, and the innovations with their variances."""
    (n, d), conditions = weights.shape, white.shape[1]
    p, state = np.empty((d, d)), np.zeros((d, conditions))
    for i in range(d):
        for j in range(d):
            p[i, j] = start[abs(i - j)]
    drive = start[0] - a * start[1] - b * start[2]
    predicted, innovations = np.empty((n, conditions)), np.empty((n, conditions))
    rows, gains, variances = np.empty((n, d)), np.zeros((n, d)), np.ones(n)
    for t in range(n):
        for i in range(d):
            rows[t, i] = p[0, i]
            for j in range(d):
                gains[t, i] += p[i, j] * weights[t, j]
            variances[t] += weights[t, i] * gains[t, i]
        for i in range(d):
            gains[t, i] /= variances[t]
        for i in range(d):
            for j in range(d):
                p[i, j] -= gains[t, i] * gains[t, j] * variances[t]
        for k in range(conditions):
            predicted[t, k], surprise = state[0, k], white[t, k]
            for i in range(d):
                surprise -= weights[t, i] * state[i, k]
            for i in range(d):
                state[i, k] += gains[t, i] * surprise
            innovations[t, k] = surprise
        _predict(state, a, b)
        _predict(p, a, b)
        _predict(p.T, a, b)
        p[0, 0] += drive
    return predicted, rows, gains, innovations, variances


def _channels(white: Array, weights: Array, coefficients: Array, variances: Array) -> list[Array]:
    starts = variances[:, None] * autocorrelation(coefficients, weights.shape[1])
    runs = (_forward(data, weights, a, b, start) for data, (a, b), start in zip(white, coefficients, starts))
    return [np.array(each) for each in zip(*runs)]


def log_likelihood(white: Array, weights: Array, coefficients: Array, variances: Array) -> Array:
    """(conditions,) of the data before it was filtered to `white`, which is (channels, times, conditions)."""
    *_, innovations, spreads = _channels(white, weights, coefficients, variances)
    misfit = np.einsum("ctk,ctk,ct->k", innovations, innovations, 1 / spreads)
    return len(white) * np.log(weights[:, 0]).sum() - (misfit + np.log(2 * np.pi * spreads).sum()) / 2


def smoothed(white: Array, weights: Array, coefficients: Array, variances: Array) -> tuple[Array, Array]:
    """The signal's posterior mean, shaped like `white`, and its (channels, times) variance."""
    means, rows, gains, innovations, spreads = _channels(white, weights, coefficients, variances)
    (channels, n, conditions), d = white.shape, weights.shape[1]
    transition = np.tile(np.eye(d, k=-1), (channels, 1, 1))
    transition[:, 0, :2] = coefficients
    score, information, left = np.zeros((channels, d, conditions)), np.zeros((channels, d, d)), rows[..., 0].copy()
    for t in reversed(range(n)):
        step = transition @ (np.eye(d) - gains[:, t, :, None] * weights[t])
        scaled = (weights[t] / spreads[:, t, None])[..., None]
        score = scaled * innovations[:, t, None] + step.mT @ score
        information = scaled * weights[t] + step.mT @ information @ step
        means[:, t] += (rows[:, t, None] @ score)[:, 0]
        left[:, t] -= np.einsum("ci,cij,cj->c", rows[:, t], information, rows[:, t])
    return means, left
