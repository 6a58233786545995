"""The density that the sampler explores. A source is a state, which is a kind and a cell or else something off the
cortex, and its amplitudes."""

import math
import random
from typing import NamedTuple

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.sampling.evidence import RANK, Fit, compiled, together, topographies

EMPTY = -1
LEAST_POWER = 0.02  # of the data's: what errors and the diffuse response grow from where there is no source


class Target(NamedTuple):
    data: Array  # (columns, modes)
    # Column j's noise has the variance sum_c exp(level[owner[j, c]]) * parts[j, c]; the last has two levels.
    # The parts are noise, the electrodes' errors and the diffuse response. The last two grow with the sources.
    parts: Array  # (columns, 3, modes)
    owner: Array  # (columns, 4)
    level_modes: Array  # (levels,) of their priors, which are normal on each side
    level_sds: Array  # (levels, 2) below and above
    factors: Array  # (rows, modes, rank)
    erring: Array  # (rows, rank): the share of each column's power that is the electrodes' error
    misfit: tuple[float, float]  # a cap scales those errors by a log-normal with this median and SD
    turn: Array  # (modes, modes) from the factors' basis to the data's
    skull: Array  # (modes, modes): a head adds this to `turn`, times a standard normal
    row: Array  # (states,)
    prior: Array  # (states,) sums to 1
    cumulative: Array  # (states,) of the proposal for a state from anywhere
    log_tries: Array  # (states,) that proposal over the prior
    sources: Array  # (states,) how many each stands for: 2 with a twin, 0 for an electrode
    neighbours: Array  # (cells, most) nearest first
    kinds: int
    log_odds: Array  # (slots,) of a given slot's being in use, by how many others are
    most_sources: int
    log_empty: float  # added where there is no source
    scales: Array  # (columns,): amplitudes point along these times a standard normal
    log_size: float  # and their length is log-normal
    size_sd: float
    energy: float  # of all the columns together, in units of a source's at an amplitude of 1


class Draw(NamedTuple):
    """Or several, along a first axis."""

    states: Array  # (slots,), or EMPTY
    amplitudes: Array  # (slots, columns)
    levels: Array  # (levels,)
    heads: Array  # (2,) the standard normals behind the skull and the misfit


def empty_draw(target: Target) -> Draw:
    slots = len(target.log_odds)
    amplitudes = np.zeros((slots, len(target.data)), "f4")
    return Draw(np.full(slots, EMPTY), amplitudes, target.level_modes.copy(), np.zeros(2, "f4"))


@compiled
def noise_density(parts: Array, owner: Array, levels: Array, residual: Array, weights: Array) -> float:
    """Of one column's residual. Its precisions go into `weights`."""
    first, second = math.exp(levels[owner[0]]), math.exp(levels[owner[1]])
    third = math.exp(levels[owner[2]] + levels[owner[3]])
    misfit, volume, logs = 0.0, 1.0, 0.0
    for i in range(len(weights)):
        weights[i] = 1 / (first * parts[0, i] + second * parts[1, i] + third * parts[2, i])
        misfit += residual[i] ** 2 * weights[i]
    for i in range(len(weights)):
        volume *= weights[i]
        if i % 8 == 7:
            logs, volume = logs + math.log(volume), 1.0
    return (logs + math.log(volume) - misfit) / 2


@compiled
def shape_of(target: Target, state: int, fit: Fit, shape: Array) -> None:
    """`shape` becomes a state's F in the head that `fit` holds. An electrode's own signal passes through no skull."""
    row, scales, excess = target.row[state], fit.seen, fit.excess[0]
    np.dot(fit.head if target.sources[state] else target.turn, target.factors[row], shape)
    for a in range(len(scales)):
        scales[a] = np.sqrt(np.float32(1) + excess * target.erring[row, a])
    for i in range(len(shape)):
        for a in range(len(scales)):
            shape[i, a] *= scales[a]


@compiled
def shapes_in(target: Target, states: Array, fit: Fit) -> Array:
    shapes = np.empty((len(states), len(fit.head), RANK), np.float32)
    for k, state in enumerate(states):
        shape_of(target, state, fit, shapes[k])
    return shapes


@compiled
def weigh(target: Target, draw: Draw, coldness: float, fit: Fit) -> float:
    """Gives `fit` the draw's weights and head. The result is the log likelihood with no source."""
    total, weights, head, turn, skull, ratio = 0.0, fit.weights, fit.head, target.turn, target.skull, draw.heads[0]
    data, left = target.data, fit.left[0]
    for j in range(len(weights)):
        total += noise_density(target.parts[j], target.owner[j], draw.levels, data[j], weights[j])
        for i in range(weights.shape[1]):
            weights[j, i] *= coldness
            left[j, i] = weights[j, i] * data[j, i]
    fit.excess[0] = (target.misfit[0] * math.exp(target.misfit[1] * draw.heads[1])) ** 2 - 1
    for i in range(len(head)):
        for j in range(len(head)):
            head[i, j] = turn[i, j] + ratio * skull[i, j]
    return coldness * total


@compiled
def fitted(target: Target, draw: Draw, coldness: float, fit: Fit) -> float:
    """The log likelihood, with the noise's density raised to the power `coldness`."""
    total, used = weigh(target, draw, coldness, fit), np.flatnonzero(draw.states != EMPTY)
    return total + together(fit, shapes_in(target, draw.states[used], fit), draw.amplitudes[used])[0]


@compiled
def source_maps(target: Target, draw: Draw, coldness: float, fit: Fit, at_random: bool) -> Array:
    """(slots, modes) each F z: its posterior mean, or a draw."""
    weigh(target, draw, coldness, fit)
    used, maps = np.flatnonzero(draw.states != EMPTY), np.zeros((len(draw.states), len(fit.head)), np.float32)
    shapes = shapes_in(target, draw.states[used], fit)
    _, factor, seen = together(fit, shapes, draw.amplitudes[used])
    for a in range(len(seen) * at_random):
        seen[a] += random.gauss(0.0, 1.0)
    maps[used] = topographies(shapes, factor, seen)
    return maps


@compiled
def log_length(values: Array) -> float:
    total = 1e-30
    for value in values:
        total += value**2
    return math.log(total) / 2


@compiled
def size_prior(values: Array, log_size: float, sd: float) -> float:
    """The log density of the logarithm of the amplitudes' length."""
    return -(((log_length(values) - log_size) / sd) ** 2) / 2


@compiled
def direction_prior(values: Array, scales: Array) -> float:
    """What size_prior lacks to be the log density of the amplitudes themselves: an angular Gaussian's, over |s|^n."""
    total = 1e-30
    for j in range(len(values)):
        total += (values[j] / scales[j]) ** 2
    return -len(values) * math.log(total) / 2


@compiled
def split_normal(offset: float, sds: Array) -> float:
    return -((offset / sds[int(offset > 0)]) ** 2) / 2


@compiled
def sources_power(target: Target, states: Array, amplitudes: Array) -> float:
    """Of the sources, over the data's."""
    total = LEAST_POWER
    for slot in range(len(states)):
        if states[slot] != EMPTY and target.sources[states[slot]]:
            total += math.exp(2 * log_length(amplitudes[slot])) / target.energy
    return total


@compiled
def relative_prior(owner: Array, modes: Array, sds: Array, levels: Array, power: float) -> float:
    """Of the two levels that are in proportion to the sources' power."""
    total = 0.0
    for k in (owner[0, 1], owner[0, 2]):
        total += split_normal(levels[k] - modes[k] - math.log(power), sds[k])
    return total
