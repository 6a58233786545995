"""Which dipole of one draw is which of another. A draw's slots are in no order."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from eegloc.base.arrays import Array, distances
from eegloc.inverse.sampling.evidence import compiled

STEPS = 6
TIGHTEST, BROAD = 0.004, 0.05  # m


@compiled
def geometric_median(points: Array, weights: Array) -> Array:
    """The place with the least expected distance (Weiszfeld 1937)."""
    x = y = z = 0.0
    for step in range(26):
        total = sum_x = sum_y = sum_z = 0.0
        for i in range(len(points)):
            apart = math.sqrt((points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2)
            pull = weights[i] / (max(apart, 1e-3) if step else 1)
            total, sum_x = total + pull, sum_x + pull * points[i, 0]
            sum_y, sum_z = sum_y + pull * points[i, 1], sum_z + pull * points[i, 2]
        x, y, z = sum_x / total, sum_y / total, sum_z / total
    return np.array([x, y, z])


def labelled(places: Array, counts: Array) -> Array:
    """From (draws, slots, 3) places: (draws, sources), the slot that holds each source, or -1.
    Sources are heavy-tailed clusters that each draw uses at most once, fitted by turns (Stephens 2000)."""
    n = int(counts.max())
    if n == 0:
        return np.empty((len(counts), 0), int)
    places = places[:, :n]
    usual = int(np.bincount(counts[counts > 0]).argmax())
    like = places[counts == usual][:, :usual]
    like = like[:: 1 + len(like) // 60]
    apart = distances(like.reshape(-1, 3), like.reshape(-1, 3)).reshape(len(like), usual, len(like), usual)
    centres = np.vstack([like[apart.min(axis=3).sum(axis=(1, 2)).argmin()], np.tile(like.mean((0, 1)), (n - usual, 1))])
    spreads, shares = np.where(np.arange(n) < usual, 0.01, BROAD), np.where(np.arange(n) < usual, 0.9, 0.1)
    slots = np.full((len(counts), n), -1)
    for _ in range(STEPS):
        squared = ((places[:, :, None] - centres) ** 2).sum(axis=3) / spreads**2
        costs = 3.5 * np.log1p(squared / 4) + 3 * np.log(spreads) - np.log(shares / (1 - shares))
        before, slots = slots, np.full((len(counts), n), -1)
        for draw, count in enumerate(counts):
            used, sources = linear_sum_assignment(costs[draw, :count])
            slots[draw, sources] = used
        if np.array_equal(before, slots):
            break
        for source in range(n):
            members = places[slots[:, source] >= 0, slots[slots[:, source] >= 0, source]]
            centres[source] = geometric_median(members, np.ones(len(members)))
            typical = np.median(np.linalg.norm(members - centres[source], axis=1)) / 1.5
            spreads[source] = max(TIGHTEST, typical) if len(members) > 5 else BROAD
            shares[source] = (len(members) + 1) / (len(counts) + 2)
    return slots[:, np.argsort(-shares, kind="stable")]
