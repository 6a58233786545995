"""How a step rises in single trials, which tells a saccade from a response even where their maps are alike.

The eyes turn within some 20 to 60 ms, at another moment in each trial, and in some trials not at all. A response that
stays takes longer to build up, and keeps better time. In the mean over trials the two look the same.

The velocity in trial i is a_i N(t; τ_i, σ²) + noise. All trials share the width σ. The latency τ_i is normal, with an
SD called the jitter; the size a_i is normal too, or else the step is absent. The noise has the recording's own
correlation in time, and Student's tails. Eyes and cortex differ only in their priors over these parameters.
"""

import numpy as np
from scipy.fft import dct
from scipy.linalg import toeplitz
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp, ndtr, softmax

from eegloc.base.arrays import Array
from eegloc.recordings.survey import Moment, Survey

BIN, SPAN, CORE = 0.018, 0.24, 0.08  # s: velocity is read in bins, for so long to each side; the mean rises in the core
LATENCIES, MEAN_LATENCIES = np.linspace(-0.16, 0.16, 33), np.linspace(-0.07, 0.07, 15)  # s
SIZES = 0.6 * 1.4 ** np.arange(7)  # of a trial's step, where the mean's is 1
SPREADS = np.array([0.15, 0.5])  # the SD of those sizes, as a share
# Each table holds the values, then their prior for the eyes, then that for the cortex. They were checked on plantings
# in the resting runs of eegbci. A steady rise over 50 ms has a width of 14 ms.
WIDTHS = np.array(
    [
        [0.006, 0.010, 0.014, 0.019, 0.026, 0.037, 0.055],
        [0.25, 0.32, 0.28, 0.125, 0.02, 0.004, 0.001],
        [0.00001, 0.0002, 0.003, 0.06, 0.31, 0.32, 0.31],
    ]
)
JITTERS = np.array([[0.004, 0.015, 0.03, 0.06], [0.05, 0.35, 0.4, 0.2], [0.5, 0.3, 0.15, 0.05]])
PRESENCES = np.array([[1, 0.8, 0.5, 0.25], [0.3, 0.4, 0.2, 0.1], [0.85, 0.1, 0.04, 0.01]])  # shares of the trials
BLUR = 0.005  # s, which the survey's low-pass and the grid of latencies add to a width
STRAY = 0.1  # the share of trials that hold something else, such as a blink or an unrelated saccade
DEGREES_OF_FREEDOM, MOST_TRIALS = 6, 100
CLIPPED_AT = 6  # times the median speed, 4 SDs
ALWAYS_PASSED, FILTERED_OUT = 10, 0.2  # Hz; and the share of the variance there under which a frequency counts as lost


def _whitener(velocity: Array, n_bins: int, seconds_per_bin: float) -> Array:
    """(frequencies, bins). It ignores those that an earlier low-pass took out, which would make a saccade seem slow."""
    limit = CLIPPED_AT * np.median(np.abs(velocity[velocity != 0]))
    clipped = np.clip(velocity, -limit, limit)
    autocovariance = np.array([clipped[lag:] @ clipped[: len(clipped) - lag] for lag in range(n_bins)])
    cosines = dct(np.eye(n_bins), axis=0, norm="ortho")
    covariance = cosines @ toeplitz(autocovariance / np.count_nonzero(velocity)) @ cosines.T
    variances, frequencies = np.diag(covariance), np.arange(n_bins) / (2 * n_bins * seconds_per_bin)
    kept = 1 + np.flatnonzero(variances > FILTERED_OUT * np.median(variances[frequencies < ALWAYS_PASSED]))[-1]
    return np.linalg.solve(np.linalg.cholesky(covariance[:kept, :kept]), cosines[:kept])


def _likelihood_ratios(trials: Array, templates: Array) -> Array:
    """(widths, sizes, spreads, trials, latencies), against no step. Both are whitened: y is a row of `trials`, and u
    one of `templates`, (widths, latencies, frequencies). With a ~ N(A, v), h = u'u and p = u'y, the misfit is
    Q = y'y - 2 A p + A² h - v (p - A h)² / (1 + v h), and the likelihood (1 + v h)^-½ (ν + Q)^-(ν + m)/2."""
    h = (templates**2).sum(axis=2)[:, None, None, None, :]
    p = (trials @ templates.transpose(0, 2, 1))[:, None, None]
    size = SIZES[:, None, None, None]
    v = (size * SPREADS[:, None, None]) ** 2
    explained = 2 * size * p - size**2 * h + v / (1 + v * h) * (p - size * h) ** 2
    left = 1 - explained / (DEGREES_OF_FREEDOM + (trials**2).sum(axis=1))[:, None]
    return np.exp(-(DEGREES_OF_FREEDOM + trials.shape[1]) / 2 * np.log(left)) / np.sqrt(1 + v * h)


def _log_likelihoods(ratios: Array) -> Array:
    """(widths, jitters, presences), summed over the other parameters."""
    stray = (1 + ratios.mean(axis=(0, 1, 2, 4))[:, None]) / 2
    timings = softmax(-0.5 * ((LATENCIES - MEAN_LATENCIES[:, None]) / JITTERS[0, :, None, None]) ** 2, axis=2)
    present = (ratios / stray).astype(np.float32) @ timings.reshape(-1, len(LATENCIES)).T.astype(np.float32)
    absent = (1 / stray).astype(np.float32)
    by_presence = [
        np.log(share * present + ((1 - share) * absent + STRAY / (1 - STRAY))).sum(axis=3)
        for share in PRESENCES[0].tolist()
    ]
    return logsumexp(np.stack(by_presence, -1).reshape(*ratios.shape[:3], *timings.shape[:2], -1), axis=(1, 2, 4))


def log_odds_of_saccades(survey: Survey, course: Array, moments: list[Moment]) -> float:
    """The log Bayes factor against a response. `course` is (samples,), and steps by 1 on average at the moments."""
    per_bin = max(1, round(BIN * survey.sfreq))
    reach, core = round(SPAN * survey.sfreq / per_bin), round(CORE * survey.sfreq)
    edges, blocks = per_bin * np.arange(-reach, reach + 1), survey.split(uniform_filter1d(course, per_bin))
    whole = [(number, at) for number, at in moments if core <= at < len(blocks[number]) - core]
    whole = whole[:: 1 + len(whole) // MOST_TRIALS]
    quiet = survey.split(~survey.near(moments, CORE))
    noise = np.concatenate([np.diff(each[::per_bin]) * keep[per_bin::per_bin] for each, keep in zip(blocks, quiet)])
    if not whole or np.count_nonzero(noise) < len(edges):
        return 0.0
    whitener = _whitener(noise, 2 * reach, per_bin / survey.sfreq)
    trials = np.diff([blocks[number].take(at + edges, mode="clip") for number, at in whole])
    widths = np.sqrt(WIDTHS[0] ** 2 + (per_bin / survey.sfreq) ** 2 / 12 + BLUR**2)
    templates = np.diff(ndtr((edges / survey.sfreq - LATENCIES[:, None]) / widths[:, None, None]))
    likelihoods = _log_likelihoods(_likelihood_ratios(trials @ whitener.T, templates @ whitener.T))
    for_eyes, for_cortex = np.einsum("hw,hj,hp->hwjp", WIDTHS[1:], JITTERS[1:], PRESENCES[1:])
    return float(logsumexp(likelihoods, b=for_eyes) - logsumexp(likelihoods, b=for_cortex))
