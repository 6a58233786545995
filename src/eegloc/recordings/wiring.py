"""Finding exchanged leads and cables: neighbours on the scalp should be neighbours in signal."""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
from scipy.optimize import linear_sum_assignment

from eegloc.base.arrays import Array, distances
from eegloc.recordings import scalp_model

# Factors by which an exchange must lower the error variance of every channel in it. In the rightly wired recordings
# of eegbci, EEGLAB and the MNE sample none reaches 1.2; with C3 and C4 exchanged, the noisiest reaches 1.9.
# The small one is for distant electrodes that then fit as well as any: two noisy channels can gain as much.
GAIN, SMALL_GAIN = 3.0, 1.6
PLAIN_GAIN, AVERAGE_GAIN = 5.0, 2.5  # the same two in an average
WRONG_GAIN = 0.45  # three SDs of amplifiers whose gains are 15% wrong
NEAR = 0.5  # head radii
SETTLED, ORDINARY = 1.5, 3.0  # times the median channel's error variance
CABLE_GAIN = 1.5  # at the geometric mean: the electrodes inside a cable's patch keep their neighbours
CABLE_SIZES = (8, 16, 32, 64, 128)


def _errors(covariance: Array, precision: Array, which: list[int] | slice = slice(None)) -> Array:
    """Each signal's leave-one-out error variance at its place, over what the model expects there."""
    rows = precision[which]
    return np.maximum(((rows @ covariance) * rows).sum(axis=1) / np.diag(precision)[which], 1e-30)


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


def _cycles(order: Array) -> Iterator[list[int]]:
    left = set(np.flatnonzero(order != np.arange(len(order))).tolist())
    while left:
        cycle = [min(left)]
        while order[cycle[-1]] != cycle[0]:
            cycle.append(int(order[cycle[-1]]))
        left -= set(cycle)
        yield cycle


def _proposals(covariance: Array, precision: Array) -> Iterator[list[int]]:
    """Rings of places, each of which should get the signal that is at the next.

    If the signals at j and i change places, j's error becomes (Q x)_j + (Q_jj - Q_ji) (x_i - x_j).
    """
    product, variances = precision @ covariance, np.diag(covariance)
    before, weight = (product * precision).sum(axis=1)[:, None], np.diag(precision)[:, None] - precision
    differences = variances[:, None] + variances - 2 * covariance
    after = before + 2 * weight * (product - np.diag(product)[:, None]) + weight**2 * differences
    change = np.log(np.maximum(after, 1e-30) / np.maximum(before, 1e-30))
    yield [int(i) for i in np.unravel_index(np.maximum(change, change.T).argmin(), change.shape)]
    yield from _cycles(linear_sum_assignment(change - np.log(SMALL_GAIN) * np.eye(len(change)))[1])
    worst = np.argsort(before[:, 0] / np.diag(precision))[-5:].tolist()
    yield from (list(ring) for size in (2, 3, 4) for ring in permutations(worst, size) if ring[0] == min(ring))


def _errors_at_best_gain(covariance: Array, precision: Array, ring: list[int]) -> Array:
    """The errors that are left if the ring stays in place, and each of its signals is instead rescaled by 1 + g to
    minimise tr(Q C). That is least where (Q ∘ C)_ring,ring g = -diag(Q C)_ring."""
    products = precision * covariance
    change = np.linalg.lstsq(products[np.ix_(ring, ring)], -products[ring].sum(axis=1))[0]
    scale = np.ones(len(covariance))
    scale[ring] = 1 / np.clip(1 / np.maximum(1 + change, 1e-3), 1 - WRONG_GAIN, 1 + WRONG_GAIN)
    return _errors(covariance * np.outer(scale, scale), precision, ring)


def _nothing_else_explains(covariance: Array, precision: Array, ring: list[int], least: float) -> bool:
    """With the strongest sources turned down, the exchange must still lower the errors by `least`, and by more
    than wrong gains would."""
    levelled, order = scalp_model.levelled(covariance), np.arange(len(covariance))
    order[ring] = np.roll(ring, -1)
    before, after = _errors(levelled, precision, ring), _errors(levelled[np.ix_(order, order)], precision, ring)
    return bool((after < np.minimum(before / least, _errors_at_best_gain(levelled, precision, ring))).all())


def exchanged_leads(covariance: Array, places: Array, averaged: bool) -> tuple[Array, Array]:
    """The place at which each signal was really recorded, and the signals that are out of place but fit no other
    well enough to be put there. An average holds few independent maps, so in it an exchange must be plainer."""
    signal_at, precision = np.arange(len(places)), scalp_model.precision(places)
    for _ in range(len(places) // 4):
        current = covariance[np.ix_(signal_at, signal_at)]
        before, best, most = _errors(current, precision), None, (-np.inf, 0.0)
        for ring in _proposals(current, precision):
            trial = signal_at.copy()
            trial[ring] = signal_at[np.roll(ring, -1)]
            gains = before[ring] / _errors(covariance[np.ix_(trial, trial)], precision, ring)
            near = np.linalg.norm(places[ring] - places[np.roll(ring, -1)], axis=1).max() < NEAR
            settled = (before[ring] / gains).max() < SETTLED * np.median(before)
            if settled and not near:
                least = AVERAGE_GAIN if averaged else SMALL_GAIN
            else:
                least = PLAIN_GAIN if averaged else GAIN
            clear = gains.min() > least and before[ring].min() > np.median(before)
            clear = clear and _nothing_else_explains(current, precision, ring, least if averaged else least**0.5)
            # The shortest ring first: a wrong signal raises its neighbours' errors too, and they needn't move.
            if clear and (merit := (-len(ring), float((before[ring] - before[ring] / gains).sum()))) > most:
                best, most = trial, merit
        if best is None:
            break
        signal_at = best
    errors = _errors(covariance[np.ix_(signal_at, signal_at)], precision)
    explained = _errors(covariance, precision) > GAIN * errors
    doubtful = (signal_at != np.arange(len(places))) & (errors > ORDINARY * np.median(errors)) & ~explained
    return np.argsort(signal_at), signal_at[doubtful]
