"""Reversible-jump Metropolis over the number, places and orientations of dipoles and the skull, with
parallel tempering (Green 1995; Geyer 1991). Amplitudes and each time course's noise level are integrated out."""

import math
from typing import NamedTuple

import numba
import numpy as np

from eegloc.base.arrays import Array

NOISE_FREEDOM = 8.0  # how many samples the noise model's level is worth, against the data's own residual
NEIGHBOURHOODS = (6, 24, 96)
MIRROR_SD, MIRROR_SHARPNESS = 0.012, 6.0  # m; about 25°


class Target(NamedTuple):
    gains: Array  # (sources, skull terms, components, rank) float32: a polynomial in the skull, from -1 to 1
    data: Array  # (courses, rank) float32
    weights: Array  # (courses, rank) float32
    amplitude: Array  # (courses,)
    prior: Array  # (sources,) sums to 1
    cumulative: Array  # (sources,)
    neighbours: Array  # (sources, most) nearest first
    reach: Array  # (sources, most) distance to each
    odds: float  # prior odds of one more source
    empty: float  # added to the log likelihood of no source at all
    places: Array  # (sources, 3) m, with x = 0 between the hemispheres
    mirrored: float  # how much likelier a pair is at mirror-image places


class State(NamedTuple):
    """One row per chain, or per draw."""

    counts: Array  # (n,)
    vertices: Array  # (n, slots)
    directions: Array  # (n, slots, components) unit vectors along the gains' components
    skull: Array  # (n,)


def empty_state(n: int, slots: int, components: int) -> State:
    return State(np.zeros(n, np.int64), np.zeros((n, slots), np.int64), np.zeros((n, slots, components)), np.zeros(n))


compiled = numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
inlined = numba.njit(inline="always", fastmath=True, cache=True, error_model="numpy")


@compiled
def _set_slot(
    gains: Array,
    data: Array,
    weights: Array,
    vertex: int,
    direction: Array,
    skull: float,
    slot: int,
    count: int,
    fields: Array,
    products: Array,
) -> None:
    """Store a dipole's field, and its products with the first `count` fields and, last, with the data."""
    rank = data.shape[1]
    for i in range(rank):
        fields[slot, i] = 0
    power = 1.0
    for term in range(gains.shape[1]):
        for axis in range(gains.shape[2]):
            factor = np.float32(power * direction[axis])
            for i in range(rank):
                fields[slot, i] += factor * gains[vertex, term, axis, i]
        power *= skull
    for j in range(len(data)):
        for other in range(count):
            total = np.float32(0)
            for i in range(rank):
                total += weights[j, i] * fields[slot, i] * fields[other, i]
            products[j, slot, other] = products[j, other, slot] = total
        total = np.float32(0)
        for i in range(rank):
            total += weights[j, i] * fields[slot, i] * data[j, i]
        products[j, -1, slot] = total


@compiled
def _log_likelihood(products: Array, amplitude: Array, count: int, without: int, rank: int, work: Array) -> float:
    """By Gaussian elimination of the dipoles, leaving out the slot `without`. Each time course is Gaussian while
    its residual is within the noise, and a Student t beyond: the noise may be stronger than modelled, not weaker."""
    determinant, residuals, under = 1.0, 1.0, 0.0
    for j in range(len(products)):
        for a in range(count + 1):
            for b in range(a + 1):
                work[a, b] = products[j, -1 if a == count else a, -1 if b == count else b]
        for a in range(count):
            if a != without:
                own = products[j, a, a] / amplitude[j] + 1e-30
                pivot = max(work[a, a], 0.0) + own
                determinant *= pivot / own
                for b in range(a + 1, count + 1):
                    factor = work[b, a] / pivot
                    for c in range(a + 1, b + 1):
                        work[b, c] -= factor * work[c, a]
        residuals *= NOISE_FREEDOM + max(work[count, count], rank)
        under += min(work[count, count] - rank, 0.0)
    return -0.5 * (under + math.log(determinant) + (NOISE_FREEDOM + rank) * math.log(residuals))


@inlined
def _mirroring(places: Array, vertex: int, direction: Array, others: Array, directions: Array, without: int) -> float:
    """How well a dipole mirrors the others, in place and in orientation, summed over them."""
    total = 0.0
    for k in range(len(others)):
        other = others[k]
        squared = (places[vertex, 0] + places[other, 0]) ** 2
        squared += (places[vertex, 1] - places[other, 1]) ** 2 + (places[vertex, 2] - places[other, 2]) ** 2
        if (
            k != without
            and squared < (4 * MIRROR_SD) ** 2
            and abs(places[vertex, 0] - places[other, 0]) > 3 * MIRROR_SD
        ):
            alike = 1.0
            if len(direction) == 3:
                cosine = (
                    direction[1] * directions[k, 1] + direction[2] * directions[k, 2] - direction[0] * directions[k, 0]
                )
                alike = MIRROR_SHARPNESS * math.exp(MIRROR_SHARPNESS * (abs(cosine) - 1))
            total += alike * math.exp(-0.5 * squared / MIRROR_SD**2)
    return total


@compiled
def advance(
    target: Target, state: State, coldness: Array, rung: Array, moves: int, draws: State, random: np.random.Generator
) -> None:
    """Fill `draws` from the coldest chain, with `moves` moves of every chain before each. `rung` says which
    chain is at each inverse temperature, and is updated like `state`."""
    gains, data, weights, amplitude, prior, cumulative, neighbours, reach, odds, empty, places, mirrored = target
    counts, vertices, directions, skulls = state
    (chains, slots, components), (courses, rank) = directions.shape, data.shape
    all_fields = np.zeros((chains, slots, rank), np.float32)
    all_products = np.zeros((chains, courses, slots + 1, slots + 1))
    logs, work, direction = np.zeros(chains), np.zeros((slots + 1, slots + 1)), np.zeros(components)
    old_fields, old_products = np.zeros(slots * rank, np.float32), np.zeros(all_products[0].size)
    for c in range(chains):
        for j in range(courses):
            for i in range(rank):
                all_products[c, j, -1, -1] += weights[j, i] * data[j, i] ** 2
        for k in range(counts[c]):
            fields, products = all_fields[c], all_products[c]
            _set_slot(gains, data, weights, vertices[c, k], directions[c, k], skulls[c], k, k + 1, fields, products)
        logs[c] = _log_likelihood(all_products[c], amplitude, counts[c], -1, rank, work) + empty * (counts[c] == 0)

    for draw in range(len(draws.counts)):
        for level in range(chains):
            c, beta = rung[level], coldness[level]
            fields, products, pointing = all_fields[c], all_products[c], directions[c]
            flat_fields, flat_products = fields.reshape(-1), products.reshape(-1)
            for _ in range(moves):
                kind, count, skull = random.random(), counts[c], skulls[c]
                slot, bar = int(random.random() * count), -random.standard_exponential()
                present = vertices[c, :count]
                # The prior of a set of dipoles is raised by 1 + mirrored * (the mirroring of each pair, summed).
                moving, pairs = count if 0.06 <= kind < 0.12 else slot, 1 / mirrored
                for k in range(1, count):
                    if k != moving:
                        pairs += _mirroring(places, present[k], pointing[k], present[:k], pointing, moving)
                if moving < count:
                    bar += math.log1p(
                        _mirroring(places, present[slot], pointing[slot], present, pointing, slot) / pairs
                    )
                if kind < 0.06:  # death
                    if count:
                        new = _log_likelihood(products, amplitude, count, slot, rank, work) + empty * (count == 1)
                        if beta * (new - logs[c]) - math.log(odds) > bar:
                            logs[c], counts[c], last = new, count - 1, count - 1
                            vertices[c, slot] = vertices[c, last]
                            for axis in range(components):
                                directions[c, slot, axis] = directions[c, last, axis]
                            own = directions[c, slot]
                            _set_slot(gains, data, weights, vertices[c, slot], own, skull, slot, last, fields, products)
                    continue
                vertex, turn, first, last = vertices[c, slot], 0.0, slot, slot + 1
                if kind < 0.12:  # birth
                    if count == slots:
                        continue
                    slot, first, last, count = count, count, count + 1, count + 1
                    vertex, turn, bar = np.searchsorted(cumulative, random.random()), 1e6, bar - math.log(odds)
                elif kind < 0.17:  # skull
                    skull += random.standard_normal() * (1.0 if kind < 0.135 else 0.25)
                    if abs(skull) > 1 or gains.shape[1] == 1:
                        continue
                    first, last = 0, count
                elif count == 0:
                    continue
                elif kind < 0.21:  # anywhere
                    vertex, turn = np.searchsorted(cumulative, random.random()), 1e6 * (kind < 0.19)
                elif kind < 0.45:  # turn
                    turn = 0.02 * 25 ** random.random()
                else:  # step to a neighbour that has this vertex among as many of its own
                    size = min(NEIGHBOURHOODS[int(random.random() * 3)], neighbours.shape[1])
                    which = int(random.random() * size)
                    there = neighbours[vertex, which]
                    if reach[vertex, which] > reach[there, size - 1] or prior[there] == 0:
                        continue
                    bar -= math.log(prior[there] / prior[vertex])
                    vertex, turn = there, 0.012 * math.sqrt(size) * (kind < 0.65)
                length = 0.0
                for axis in range(components):
                    direction[axis] = directions[c, slot, axis] + (turn * random.standard_normal() if turn else 0.0)
                    length += direction[axis] ** 2
                for axis in range(components):
                    direction[axis] /= math.sqrt(length + 1e-30)
                bar -= math.log1p(_mirroring(places, vertex, direction, present, pointing, slot) / pairs)
                for i in range(first * rank, last * rank):
                    old_fields[i] = flat_fields[i]
                for i in range(len(old_products)):
                    old_products[i] = flat_products[i]
                for k in range(first, last):
                    if k == slot:
                        _set_slot(gains, data, weights, vertex, direction, skull, k, count, fields, products)
                    else:
                        _set_slot(
                            gains, data, weights, vertices[c, k], directions[c, k], skull, k, count, fields, products
                        )
                new = _log_likelihood(products, amplitude, count, -1, rank, work) + empty * (count == 0)
                if beta * (new - logs[c]) > bar:
                    logs[c], counts[c], skulls[c], vertices[c, slot] = new, count, skull, vertex
                    for axis in range(components):
                        directions[c, slot, axis] = direction[axis]
                else:
                    for i in range(first * rank, last * rank):
                        flat_fields[i] = old_fields[i]
                    for i in range(len(old_products)):
                        flat_products[i] = old_products[i]
        for level in range(draw % 2, chains - 1, 2):
            cold, hot = rung[level], rung[level + 1]
            if (coldness[level] - coldness[level + 1]) * (logs[hot] - logs[cold]) > -random.standard_exponential():
                rung[level], rung[level + 1] = hot, cold
        c = rung[0]
        draws.counts[draw], draws.skull[draw] = counts[c], skulls[c]
        for k in range(slots):
            draws.vertices[draw, k] = vertices[c, k]
            for axis in range(components):
                draws.directions[draw, k, axis] = directions[c, k, axis]
