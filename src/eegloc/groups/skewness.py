"""Hall's (1992) correction of t for skewed data, such as power.

A sample that lacks the rare high values has both too low a mean and too low a variance. So t leans one way, at every
point of a map alike, and flips of signs can't show that. With γ the skewness of the estimated effect,

    g(t) = t + γ t² / 3 + γ² t³ / 27 + γ / 6

rises with t and is symmetric to second order. A few subjects say little of γ at one point, so a map has one:

    γ = Σ_tests Σ_i (q_i e_i / (1 - h_i))³ / Σ_tests (Σ_i w_i e_i²)^(3/2)

with q, e and w as in linear_model.py, and h the leverage. Each shuffle gets its own γ, so exact tests stay exact.
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.groups.shuffles import Shuffles
from eegloc.model.design import Design

TESTS_DRAWN = 256
# g is flat at t = -3 / γ, so without a bound one outlying subject would hide a clear effect. Set on simulated
# groups of 8 and 12 and of 6 and 20: it keeps their false alarms near 5%, and a larger one costs more power.
MOST_SKEWNESS = 0.2


def _drawn(residuals: Array) -> Array:
    """Some tests at unit length, drawn by their weight in γ's sums, which no shuffle changes."""
    lengths = np.linalg.norm(residuals, axis=0)
    weights = np.cumsum(lengths**3)
    chosen = np.searchsorted(weights, weights[-1] * (np.arange(TESTS_DRAWN) + 0.5) / TESTS_DRAWN)
    return residuals[:, chosen] / (lengths[chosen] if weights[-1] else 1)


def skewness(design: Design, null_residuals: Array, shuffles: Shuffles) -> Array:
    """(shuffles,) γ of (subjects, tests) without the nuisance columns, for a design that tests one column."""
    drawn = _drawn(null_residuals)
    cubes = (design.tested_basis[:, 0] / np.maximum(np.diag(design.residual_maker), 1e-9)) ** 3
    found = np.zeros(len(shuffles))
    for number, (rows, signs) in enumerate(zip(shuffles.rows, shuffles.signs)):
        residuals = (design.residual_maker[:, rows] * signs) @ drawn
        squares = residuals * residuals
        variances = design.variance_weights @ squares
        found[number] = (cubes @ (squares * residuals)).sum() / max(variances @ np.sqrt(variances), 1e-12)
    return np.clip(found, -MOST_SKEWNESS, MOST_SKEWNESS)


def unskewed(t: Array, gamma: float) -> Array:
    """g(t)"""
    if not gamma:
        return t
    third = t * (gamma / 3)
    return t * (1 + third + third * third / 3) + gamma / 6
