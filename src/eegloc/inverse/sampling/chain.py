"""Reversible-jump Metropolis (Green 1995) over sources and the levels of what else is in the data, with parallel
tempering (Geyer 1991). A source is a state, which is a kind and a cell or else something off the
cortex, and its amplitudes."""

import math
import random
from typing import NamedTuple

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.sampling.evidence import RANK, Fit, add, compiled, gain, restart

MOVES = 14  # of each slot in a sweep
HEAD_SHARE, HEAD_STEP = 0.5, 1.1  # of sweeps move the head, by that many SDs
BIRTH, DEATH = 0.22, 0.15  # their shares of an empty slot's moves, and of a used one's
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


class States(NamedTuple):
    """Of several chains, or draws."""

    states: Array  # (n, slots), or EMPTY
    amplitudes: Array  # (n, slots, columns)
    levels: Array  # (n, levels)
    heads: Array  # (n, 2) the standard normals behind the skull and the misfit


def empty_states(n: int, target: Target) -> States:
    shape = (n, len(target.log_odds))
    amplitudes, levels = np.zeros((*shape, len(target.data)), np.float32), np.tile(target.level_modes, (n, 1))
    return States(np.full(shape, EMPTY), amplitudes, levels, np.zeros((n, 2), "f4"))


@compiled
def _noise_density(parts: Array, owner: Array, levels: Array, residual: Array, weights: Array) -> float:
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
def through(head: Array, excess: float, factor: Array, erring: Array, scales: Array, out: Array) -> Array:
    """One F, as it is in one head."""
    np.dot(head, factor, out)
    for a in range(len(scales)):
        scales[a] = np.sqrt(np.float32(1) + excess * erring[a])
    for i in range(len(out)):
        for a in range(RANK):
            out[i, a] *= scales[a]
    return out


@compiled
def shape_of(target: Target, state: int, fit: Fit) -> Array:
    """A state's F. An electrode's own signal passes through no skull."""
    head, row = fit.head if target.sources[state] else target.turn, target.row[state]
    return through(head, fit.excess[0], target.factors[row], target.erring[row], fit.seen, fit.shape)


@compiled
def _wear(target: Target, normals: Array, fit: Fit) -> None:
    head, turn, skull, ratio = fit.head, target.turn, target.skull, normals[0]
    fit.excess[0] = (target.misfit[0] * math.exp(target.misfit[1] * normals[1])) ** 2 - 1
    for i in range(len(head)):
        for j in range(len(head)):
            head[i, j] = turn[i, j] + ratio * skull[i, j]


@compiled
def _hold(target: Target, states: Array, amplitudes: Array, without: int, fit: Fit) -> float:
    restart(fit, target.data)
    total, held = 0.0, np.int64(0)
    for slot in range(len(states)):
        if slot != without and states[slot] != EMPTY:
            total += add(fit, held, shape_of(target, states[slot], fit), amplitudes[slot])
            held += 1
    return total


@compiled
def _weigh(target: Target, chains: States, chain: int, coldness: float, fit: Fit) -> float:
    """Gives `fit` the chain's weights and head. The result is the log likelihood with no source."""
    total, weights = 0.0, fit.weights
    for j in range(len(weights)):
        total += _noise_density(target.parts[j], target.owner[j], chains.levels[chain], target.data[j], weights[j])
        for i in range(weights.shape[1]):
            weights[j, i] *= coldness
    _wear(target, chains.heads[chain], fit)
    return coldness * total


@compiled
def fitted(target: Target, chains: States, chain: int, coldness: float, fit: Fit) -> float:
    """The chain's log likelihood, with the noise's density raised to the power `coldness`."""
    silent = _weigh(target, chains, chain, coldness, fit)
    return silent + _hold(target, chains.states[chain], chains.amplitudes[chain], np.int64(EMPTY), fit)


@compiled
def _accepted(log_ratio: float) -> bool:
    return random.expovariate(1.0) > -log_ratio


@compiled
def _any_state(cumulative: Array) -> int:
    low, high, wanted = 0, len(cumulative) - 1, random.random()
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= wanted else (low, middle)
    return low


@compiled
def _log_length(values: Array) -> float:
    total = 1e-30
    for value in values:
        total += value**2
    return math.log(total) / 2


@compiled
def _turn(amplitudes: Array, scales: Array, step: float, log_length: float, out: Array) -> None:
    """A symmetric step in the direction of amplitudes / scales, to the given length."""
    relative = 1e-30
    for j in range(len(out)):
        relative += (amplitudes[j] / scales[j]) ** 2
    for j in range(len(out)):
        out[j] = amplitudes[j] / math.sqrt(relative) + step * scales[j] * random.gauss(0.0, 1.0)
    stretch = math.exp(log_length - _log_length(out))
    for j in range(len(out)):
        out[j] *= stretch


@compiled
def _nearby(state: int, neighbours: Array, kinds: int) -> int:
    """A symmetric step to another cell, kind or both; EMPTY where the way back is closed."""
    kind, cell = state // len(neighbours), state % len(neighbours)
    if kind >= kinds:
        return EMPTY
    if random.random() < 0.35:
        kind = int(random.random() * kinds)
    reach = min(neighbours.shape[1], 16 if random.random() < 0.5 else neighbours.shape[1])
    other = neighbours[cell, int(random.random() * reach)]
    for back in range(reach):
        if neighbours[other, back] == cell:
            return kind * len(neighbours) + other
    return EMPTY


@compiled
def _split_normal(offset: float, sds: Array) -> float:
    return -((offset / sds[int(offset > 0)]) ** 2) / 2


@compiled
def sources_power(target: Target, states: Array, amplitudes: Array) -> float:
    """Of the sources, over the data's."""
    total = LEAST_POWER
    for slot in range(len(states)):
        if states[slot] != EMPTY and target.sources[states[slot]]:
            total += math.exp(2 * _log_length(amplitudes[slot])) / target.energy
    return total


@compiled
def _relative_prior(owner: Array, modes: Array, sds: Array, levels: Array, power: float) -> float:
    """Of the two levels that are in proportion to the sources' power."""
    total = 0.0
    for k in (owner[0, 1], owner[0, 2]):
        total += _split_normal(levels[k] - modes[k] - math.log(power), sds[k])
    return total


@compiled
def _move_slot(target: Target, fit: Fit, chains: States, chain: int, slot: int, tried: Array) -> None:
    """`fit` holds the other slots. A newborn's amplitudes are drawn from the prior."""
    states, amplitudes, levels = chains.states[chain], chains.amplitudes[chain], chains.levels[chain]
    factors, row, prior, sources, scales = target.factors, target.row, target.prior, target.sources, target.scales
    turn, erring, head, excess = target.turn, target.erring, fit.head, fit.excess[0]
    scratch, shape = fit.seen, fit.shape
    state, states[slot], held, others = states[slot], EMPTY, np.int64(0), 0
    for other in states:
        if other != EMPTY:
            held, others = held + 1, others + sources[other]
    silent, in_use = target.log_empty * (others == 0), target.log_odds[held] + math.log(DEATH / BIRTH)
    mine, rest, energy = amplitudes[slot], sources_power(target, states, amplitudes), target.energy
    owner, modes, sds, tries = target.owner, target.level_modes, target.level_sds, target.log_tries
    without = _relative_prior(owner, modes, sds, levels, rest)

    def worth(state: int, values: Array) -> float:
        power = rest + (sources[state] > 0) * math.exp(2 * _log_length(values)) / energy
        errors = _relative_prior(owner, modes, sds, levels, power)
        through(head if sources[state] else turn, excess, factors[row[state]], erring[row[state]], scratch, shape)
        return gain(fit, held, shape, values) + errors - without - silent * (sources[state] > 0)

    now = 0.0 if state == EMPTY else worth(state, mine)
    for _ in range(MOVES):
        new_state, odds, choice, values = state, 0.0, random.random(), mine
        if state == EMPTY:
            if choice > BIRTH:
                continue
            new_state, values = _any_state(target.cumulative), tried
            odds = in_use - tries[new_state]
            _turn(mine, scales, 1e6, random.gauss(target.log_size, target.size_sd), tried)
        elif choice < DEATH:
            if _accepted(tries[state] - now - in_use):
                state, now = EMPTY, 0.0
            continue
        elif choice < 0.24:
            new_state = _any_state(target.cumulative)
            odds = tries[state] - tries[new_state]
        elif choice < 0.7:
            new_state = _nearby(state, target.neighbours, target.kinds)
            if new_state == EMPTY or prior[new_state] == 0:
                continue
            odds = math.log(prior[new_state] / prior[state])
        else:
            before, values = _log_length(mine), tried
            after = random.gauss(before, 0.25)
            _turn(mine, scales, 0.03 * 15 ** random.random(), after, tried)
            odds = ((before - target.log_size) ** 2 - (after - target.log_size) ** 2) / (2 * target.size_sd**2)
        if others + sources[new_state] <= target.most_sources:
            new = worth(new_state, values)
            if _accepted(new - now + odds):
                state, now = new_state, new
                for j in range(len(mine)):
                    mine[j] = values[j]
    states[slot] = state


@compiled
def _draw_noise(target: Target, fit: Fit, chains: States, chain: int, noise: Array, missed: Array) -> None:
    """A posterior draw of e: with e* and y* from the prior, e* + P (y - y*) / w. `fit` holds every source."""
    states, amplitudes = chains.states[chain], chains.amplitudes[chain]
    weights, blocks, (columns, modes), rows = fit.weights, fit.blocks, noise.shape, 0
    for j in range(columns):
        for i in range(modes):
            missed[j, i] = target.data[j, i] - random.gauss(0.0, 1.0) / math.sqrt(weights[j, i])
            noise[j, i] = target.data[j, i]
    for slot in range(len(states)):
        if states[slot] != EMPTY:
            shape, rows = shape_of(target, states[slot], fit), rows + RANK
            for a in range(RANK):
                z = random.gauss(0.0, 1.0)
                for j in range(columns):
                    for i in range(modes):
                        missed[j, i] -= amplitudes[slot, j] * z * shape[i, a]
                        noise[j, i] -= amplitudes[slot, j] * z * shape[i, a]
    for r in range(rows):
        along, block = np.float32(0), blocks[r].reshape(noise.shape)
        for j in range(columns):
            for i in range(modes):
                along += block[j, i] * missed[j, i]
        for j in range(columns):
            for i in range(modes):
                noise[j, i] -= along * block[j, i] / weights[j, i]


@compiled
def _move_levels(target: Target, chains: States, chain: int, noise: Array, coldness: float, scratch: Array) -> None:
    parts, owner, modes, sds = target.parts, target.owner, target.level_modes, target.level_sds
    levels, power = chains.levels[chain], sources_power(target, chains.states[chain], chains.amplitudes[chain])
    for k in range(len(levels)):
        now, before = 0.0, levels[k]
        for move in range(3):
            levels[k] = random.gauss(before, 0.7 * sds[k, move - 1]) if move else before
            relative = k == owner[0, 1] or k == owner[0, 2]
            new = _split_normal(levels[k] - modes[k] - relative * math.log(power), sds[k])
            for j in range(len(noise)):
                if owner[j, 0] == k or owner[j, 1] == k or owner[j, 2] == k or owner[j, 3] == k:
                    new += coldness * _noise_density(parts[j], owner[j], levels, noise[j], scratch[j])
            if not move or _accepted(new - now):
                now, before = new, levels[k]
        levels[k] = before


@compiled
def _move_head(target: Target, chains: States, chain: int, coldness: float, fit: Fit) -> None:
    normals, now = chains.heads[chain], fitted(target, chains, chain, coldness, fit)
    for k in range(len(normals)):
        before, normals[k] = normals[k], random.gauss(normals[k], HEAD_STEP)
        new = fitted(target, chains, chain, coldness, fit)
        now, normals[k] = (
            (new, normals[k]) if _accepted(new - now + (before**2 - normals[k] ** 2) / 2) else (now, before)
        )


@compiled
def sweep(target: Target, chains: States, coldness: Array, order: Array, fit: Fit, scratch: Array, seed: int) -> None:
    """Move the levels, the head and every slot of every chain, then offer every other pair of chains an exchange.
    `order` is the chain at each coldness, and `scratch` is (3, columns, modes)."""
    random.seed(seed)
    for rung in range(len(order)):
        chain = order[rung]
        states, amplitudes, holds_all = chains.states[chain], chains.amplitudes[chain], False
        fitted(target, chains, chain, coldness[rung], fit)
        _draw_noise(target, fit, chains, chain, scratch[0], scratch[1])
        _move_levels(target, chains, chain, scratch[0], coldness[rung], scratch[1])
        if random.random() < HEAD_SHARE:
            _move_head(target, chains, chain, coldness[rung], fit)
        _weigh(target, chains, chain, coldness[rung], fit)
        for slot in range(len(states)):
            if states[slot] != EMPTY or not holds_all:
                _hold(target, states, amplitudes, slot, fit)
            _move_slot(target, fit, chains, chain, slot, scratch[2].reshape(-1)[: len(target.data)])
            holds_all = states[slot] == EMPTY
    for rung in range(int(random.random() < 0.5), len(order) - 1, 2):
        cold, warm, change = order[rung], order[rung + 1], 0.0
        for chain, sign in ((cold, 1), (warm, -1)):
            change += sign * fitted(target, chains, chain, coldness[rung + 1], fit)
            change -= sign * fitted(target, chains, chain, coldness[rung], fit)
        if _accepted(change):
            order[rung], order[rung + 1] = warm, cold
