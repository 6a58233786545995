"""Reversible-jump Metropolis (Green 1995) over sources, the head, and the levels of what else is in the data."""

import math
import random

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.sampling.density import (
    EMPTY,
    Draw,
    Target,
    direction_prior,
    fitted,
    hold,
    log_length,
    noise_density,
    relative_prior,
    shape_of,
    size_prior,
    sources_power,
    split_normal,
    weigh,
)
from eegloc.inverse.sampling.evidence import RANK, Fit, compiled, gain

MOVES = 20  # of each slot in a sweep
SKULL, MISFIT, ROUGH, DIFFUSE = range(4)
SHARED_MOVES = (SKULL, MISFIT, ROUGH, SKULL, DIFFUSE, SKULL)
BIRTH, DEATH = 0.2, 0.12  # their shares of an empty slot's moves, and of a used one's
JUMP, STEP, STRETCH = 0.4, 0.65, 0.73  # with DEATH, the bounds between a used slot's kinds of move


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
def _newborn(target: Target, out: Array) -> None:
    """Amplitudes from the prior."""
    for j in range(len(out)):
        out[j] = target.scales[j] * random.gauss(0.0, 1.0)
    out *= np.float32(math.exp(random.gauss(target.log_size, target.size_sd) - log_length(out)))


@compiled
def _nudged(target: Target, draw: Draw, slot: int, out: Array) -> None:
    """A symmetric step of a slot's amplitudes, in one column or along another source's. Two sources then trade
    parts of their maps, which the data hardly resists."""
    step, other = 50 ** -random.random() * random.gauss(0.0, 1.0), int(random.random() * len(draw.states))
    for _ in range(3):
        other = int(random.random() * len(draw.states)) if draw.states[other] == EMPTY else other
    trades, column = draw.states[other] != EMPTY, int(random.random() * len(out))
    for j in range(len(out)):
        alone = (j == column) * 2 * math.exp(target.log_size) * target.scales[j]
        out[j] = draw.amplitudes[slot, j] + step * (draw.amplitudes[other, j] / 2 if trades else alone)


@compiled
def _nearby(state: int, neighbours: Array, kinds: int) -> int:
    """A symmetric step to another cell, kind or both; EMPTY where the way back is closed."""
    kind, cell = state // len(neighbours), state % len(neighbours)
    if kind >= kinds:
        return EMPTY
    reach = min(neighbours.shape[1], 8 if random.random() < 0.6 else neighbours.shape[1])
    if random.random() < 0.25:
        kind = int(random.random() * kinds)
    other = neighbours[cell, int(random.random() * reach)]
    for back in range(reach):
        if neighbours[other, back] == cell:
            return kind * len(neighbours) + other
    return EMPTY


@compiled
def _move_slot(target: Target, draw: Draw, slot: int, fit: Fit, tried: Array) -> None:
    """`fit` holds the other slots."""
    states, amplitudes, levels = draw.states, draw.amplitudes, draw.levels
    prior, sources, scales, tries = target.prior, target.sources, target.scales, target.log_tries
    state, states[slot], held, others = states[slot], EMPTY, np.int64(0), 0
    for other in states:
        if other != EMPTY:
            held, others = held + 1, others + sources[other]
    silent, in_use = target.log_empty * (others == 0), target.log_odds[held] + math.log(DEATH / BIRTH)
    mine, rest, shape, shaped = amplitudes[slot], sources_power(target, states, amplitudes), fit.shape, EMPTY
    owner, modes, sds, log_size, size_sd = (
        target.owner,
        target.level_modes,
        target.level_sds,
        target.log_size,
        target.size_sd,
    )
    without = relative_prior(owner, modes, sds, levels, rest)

    def worth(state: int, values: Array) -> float:
        nonlocal shaped
        if state != shaped:
            shape_of(target, state, fit)
            shaped = state
        power = rest + (sources[state] > 0) * math.exp(2 * log_length(values)) / target.energy
        errors = relative_prior(owner, modes, sds, levels, power)
        return gain(fit, held, shape, values) + errors - without - silent * (sources[state] > 0)

    now = 0.0 if state == EMPTY else worth(state, mine)
    for _ in range(MOVES):
        new_state, odds, choice, values = state, 0.0, random.random(), mine
        if state == EMPTY:
            if choice > BIRTH:
                continue
            new_state, values = _any_state(target.cumulative), tried
            odds = in_use - tries[new_state]
            _newborn(target, tried)
        elif choice < DEATH:
            if _accepted(tries[state] - now - in_use):
                state, now = EMPTY, 0.0
            continue
        elif choice < JUMP:
            new_state = _any_state(target.cumulative)
            odds = tries[state] - tries[new_state]
        elif choice < STEP:
            new_state = _nearby(state, target.neighbours, target.kinds)
            if new_state in (EMPTY, state) or prior[new_state] == 0:
                continue
            odds = math.log(prior[new_state] / prior[state]) / 2
            if not _accepted(odds):  # half of the prior screens the step before its likelihood is paid for
                continue
        else:
            values = tried
            if choice < STRETCH or len(mine) == 1:
                np.multiply(mine, np.float32(math.exp(random.gauss(0.0, 0.5))), tried)
            else:
                _nudged(target, draw, slot, tried)
                odds = direction_prior(tried, scales) - direction_prior(mine, scales)
            odds += size_prior(tried, log_size, size_sd) - size_prior(mine, log_size, size_sd)
        if others + sources[new_state] <= target.most_sources:
            new = worth(new_state, values)
            if _accepted(new - now + odds):
                state, now = new_state, new
                for j in range(len(mine)):
                    mine[j] = values[j]
    states[slot] = state


@compiled
def _draw_noise(target: Target, draw: Draw, fit: Fit, noise: Array, missed: Array) -> None:
    """A posterior draw of e: with e* and y* from the prior, e* + P (y - y*) / w. `fit` holds every source."""
    states, amplitudes = draw.states, draw.amplitudes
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
def _move_levels(target: Target, draw: Draw, noise: Array, coldness: float, scratch: Array) -> None:
    parts, owner, modes, sds = target.parts, target.owner, target.level_modes, target.level_sds
    levels, power = draw.levels, sources_power(target, draw.states, draw.amplitudes)
    for k in range(len(levels)):
        now, before = 0.0, levels[k]
        for move in range(3):
            levels[k] = random.gauss(before, 0.7 * sds[k, move - 1]) if move else before
            relative = k == owner[0, 1] or k == owner[0, 2]
            new = split_normal(levels[k] - modes[k] - relative * math.log(power), sds[k])
            for j in range(len(noise)):
                if owner[j, 0] == k or owner[j, 1] == k or owner[j, 2] == k or owner[j, 3] == k:
                    new += coldness * noise_density(parts[j], owner[j], levels, noise[j], scratch[j])
            if not move or _accepted(new - now):
                now, before = new, levels[k]
        levels[k] = before


@compiled
def _shared_density(target: Target, draw: Draw, coldness: float, fit: Fit) -> float:
    """All of the log posterior that _shift changes."""
    power = sources_power(target, draw.states, draw.amplitudes)
    total = relative_prior(target.owner, target.level_modes, target.level_sds, draw.levels, power)
    last, count = np.int64(EMPTY), np.int64(0)
    for slot, state in enumerate(draw.states):
        if state != EMPTY:
            last, count = np.int64(slot), count + 1
            total += size_prior(draw.amplitudes[slot], target.log_size, target.size_sd)
    total += weigh(target, draw, coldness, fit) + hold(target, draw, last, fit)
    if count:  # the last source need only be tried, which costs a third of holding it
        total += gain(fit, count - 1, shape_of(target, draw.states[last], fit), draw.amplitudes[last])
    return total - (draw.heads[0] ** 2 + draw.heads[1] ** 2) / 2


@compiled
def _shift(target: Target, draw: Draw, kind: int, step: float) -> None:
    """Along one of the posterior's ridges. A source's error is its amplitude times the misfit, so those trade."""
    if kind == SKULL:
        draw.heads[0] += step
    elif kind == MISFIT:
        draw.heads[1] += step
        np.multiply(draw.amplitudes, np.float32(math.exp(-0.5 * target.misfit[1] * step)), draw.amplitudes)
    else:
        draw.levels[target.owner[0, 1 if kind == ROUGH else 2]] += step


@compiled
def _move_shared(target: Target, draw: Draw, coldness: float, fit: Fit) -> None:
    now = _shared_density(target, draw, coldness, fit)
    for kind in SHARED_MOVES:
        step = random.gauss(0.0, 1.3)
        _shift(target, draw, kind, step)
        new = _shared_density(target, draw, coldness, fit)
        if _accepted(new - now):
            now = new
        else:
            _shift(target, draw, kind, -step)


@compiled
def sweep(target: Target, draw: Draw, coldness: float, fit: Fit, scratch: Array, seed: int) -> None:
    """Move everything once. `scratch` is (3, columns, modes)."""
    random.seed(seed)
    fitted(target, draw, coldness, fit)
    _draw_noise(target, draw, fit, scratch[0], scratch[1])
    _move_levels(target, draw, scratch[0], coldness, scratch[1])
    _move_shared(target, draw, coldness, fit)
    weigh(target, draw, coldness, fit)
    states, holds_all = draw.states, False
    for slot in range(len(states)):
        if states[slot] != EMPTY or not holds_all:
            hold(target, draw, slot, fit)
        _move_slot(target, draw, slot, fit, scratch[2].reshape(-1)[: len(target.data)])
        holds_all = states[slot] == EMPTY
