"""Finding exchanged leads and cables: neighbours on the scalp should be neighbours in signal."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components

from eegloc.base.arrays import Array, distances
from eegloc.recordings import scalp_model

# What an exchange of two leads must gain in log det. Set on eegbci, the EEGLAB and MNE samples and 26 averages, under
# caps of 19 to 64. Rightly wired, with noisy or bridged channels, strong focal sources and gains 15% wrong, no distant
# pair gains over 0.3 and no near one over 0.5; in averages, and where ICA took a quarter of the components, 0.8.
GAIN_FAR, GAIN_NEAR, GAIN_OF_FEW_MAPS = 0.35, 0.6, 0.9
NEAR = 0.9  # head radii
LENGTH, USUAL_MAP = 1.2, 0.4  # head radii; a quantile of the data's variances over the model's
MOST_LEADS = 4  # more are the visible part of a fault in the order of all, such as names that are one row off
WORSE = 0.1  # in the log of a signal's leave-one-out variance
LOOK_AHEAD = 2  # exchanges that gain too little alone, as the first in a ring of three may
CABLE_GAIN = 1.5  # at the geometric mean: the electrodes inside a cable's patch keep their neighbours
CABLE_SIZES = (8, 16, 32, 64, 128)


def _errors(covariance: Array, precision: Array) -> Array:
    """Each signal's leave-one-out error variance at its place, over what the model expects there."""
    return np.maximum(((precision @ covariance) * precision).sum(axis=1) / np.diag(precision), 1e-30)


def _cable_exchanges(n: int) -> Iterator[Array]:
    """Two banks of sockets exchanged, or one ribbon plugged in the wrong way round."""
    for size in sorted({size for size in (*CABLE_SIZES, n // 2) if max(8, n / 8) <= size <= n}):
        banks = [np.arange(start, start + size) for start in range(0, n - size + 1, size)]
        moves = [(np.r_[a, b], np.r_[b, a]) for a, b in combinations(banks, 2)] + [(a, a[::-1]) for a in banks]
        for sockets, exchanged in moves:
            order = np.arange(n)
            order[sockets] = exchanged
            yield order


def exchanged_cables(covariance: Array, places: Array, used: Array) -> Array:
    """The electrode that each socket really recorded. `covariance` is that of the sockets `used`."""
    unchanged = np.arange(len(places))
    sd = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(sd, sd)
    nearness = np.exp(-((distances(places, places) / (1.5 * scalp_model.spacing(places))) ** 2)) - np.eye(len(places))

    def likeness(order: Array) -> float:
        return float(np.average(correlation, weights=nearness[np.ix_(order[used], order[used])]))

    best = max([unchanged, *_cable_exchanges(len(places))], key=likeness)
    moved = (best != unchanged)[used]
    if not moved.any():
        return unchanged
    before, after = (_errors(covariance, scalp_model.precision(places[order[used]])) for order in (unchanged, best))
    return best if np.log(before / after)[moved].mean() > np.log(CABLE_GAIN) else unchanged


def _alike_in_scale(covariance: Array, places: Array) -> tuple[Array, Array, int]:
    """The scalp model's K, the data's C in its unit, and the rank of C."""
    model = scalp_model.covariance(places, LENGTH)
    variances = eigh(covariance, model, eigvals_only=True)
    variances = variances[variances > 1e-6 * variances[-1]]
    return model, covariance / np.quantile(variances, USUAL_MAP), len(variances)


def is_one_row_off(covariance: Array, places: Array, used: Array) -> bool:
    """Whether the signals of the sockets `used` fit the names before or after their own, from some socket on. Lists
    of names run along the scalp, so such data is still smooth. The misfit is that of `exchanged_leads`."""
    n, scaled = len(places), _alike_in_scale(covariance, places[used])[1]
    whole = scalp_model.covariance(places, LENGTH)

    def misfit(order: Array) -> float:
        model = whole[np.ix_(order[used], order[used])]
        return float(np.linalg.slogdet(model + scaled)[1] - np.linalg.slogdet(model)[1])

    orders = [np.r_[:at, np.roll(np.arange(at, n), step)] for at in (0, n // 4, n // 2) for step in (-1, 1)]
    return misfit(np.arange(n)) - min(map(misfit, orders)) > GAIN_OF_FEW_MAPS


def _gains(model: Array, covariance: Array) -> Array:
    """(places, places): how far each exchange lowers the misfit, log det(K + C). With d the difference of the two
    places' unit vectors and A = (K + C)⁻¹, it multiplies the determinant by (1 - d'ACd)² + d'Ad d'(C - CAC)d."""

    def along_differences(matrix: Array) -> Array:
        return np.diag(matrix)[:, None] + np.diag(matrix) - matrix - matrix.T

    inverse = np.linalg.inv(model + covariance)
    product = inverse @ covariance
    rest = along_differences(inverse) * along_differences(covariance - covariance @ product)
    return -np.log(np.maximum((1 - along_differences(product)) ** 2 + rest, 1e-12))


def _where_all_gain(model: Array, covariance: Array, signal_at: Array) -> Array:
    """Without the rings in which a signal comes to fit worse: one faulty channel alone is less surprising at the rim
    of the cap, and would push a good one out of it."""
    expected = np.diag(np.linalg.inv(model))
    before, after = (
        np.log(expected / np.diag(np.linalg.inv(model + each)))
        for each in (covariance, covariance[np.ix_(signal_at, signal_at)])
    )
    ring_of = connected_components(np.eye(len(model))[signal_at])[1]
    undone = np.isin(ring_of, ring_of[after > before[signal_at] + WORSE])
    return np.where(undone, np.arange(len(model)), signal_at)


def exchanged_leads(covariance: Array, places: Array, brief: bool) -> Array:
    """The place at which each signal was really recorded. `brief` data, such as an average, holds few maps.

    If the data's true covariance is inverse Wishart about the scalp model's K, the observed C has a log density of
    -log det(K + C), up to a factor and a constant. Each map counts by the logarithm of its size, so that a strong
    source close under the skull, which is as rough as a fault, can't outweigh the rest. Leads are exchanged in pairs
    to lower this misfit, at a price for each that is out of its socket.
    """
    n, (model, scaled, rank) = len(places), _alike_in_scale(covariance, places)
    by_distance = np.where(distances(places, places) < NEAR, GAIN_NEAR, GAIN_FAR)
    prices = (1 - np.eye(n)) / 2 * (GAIN_OF_FEW_MAPS if brief or rank < n - 1 else by_distance)
    sockets = np.arange(n)
    signal_at, best, gained, most, tries = sockets.copy(), sockets, 0.0, 0.0, 0
    while tries <= LOOK_AHEAD and (best != sockets).sum() < n / 2:
        costs = prices[signal_at] - prices[signal_at, sockets][:, None]
        gains = _gains(model, scaled[np.ix_(signal_at, signal_at)])
        worth = np.where(gains > 1e-6, gains - costs - costs.T, -np.inf)
        if not np.isfinite(worth.max()):
            break
        i, j = np.unravel_index(worth.argmax(), worth.shape)
        signal_at[[i, j]], gained, tries = signal_at[[j, i]], gained + worth[i, j], tries + 1
        if gained > most:
            best, most, tries = signal_at.copy(), gained, 0
    return np.argsort(best if (best != sockets).sum() > MOST_LEADS else _where_all_gain(model, scaled, best))
