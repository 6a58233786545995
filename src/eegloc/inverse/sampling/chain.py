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
    log_length,
    noise_density,
    relative_prior,
    shape_of,
    shapes_in,
    size_prior,
    source_maps,
    sources_power,
    split_normal,
    weigh,
)
from eegloc.inverse.sampling.evidence import RANK, Fit, add, compiled, gain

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
def _mapped(target: Target, state: int) -> int:
    """How many of Target.most_sources it takes up."""
    return target.sources[state] if state < target.kinds * len(target.neighbours) else 0


@compiled
def _move_slot(target: Target, draw: Draw, slot: int, fit: Fit, shape: Array) -> None:
    """`fit` holds the other slots. `shape` is the F of this one's source, before and after."""
    states, amplitudes, levels = draw.states, draw.amplitudes, draw.levels
    prior, sources, scales, tries = target.prior, target.sources, target.scales, target.log_tries
    state, states[slot], held, others, mapped = states[slot], EMPTY, np.int64(0), 0, 0
    for other in states:
        if other != EMPTY:
            held, others, mapped = held + 1, others + sources[other], mapped + _mapped(target, other)
    silent, in_use = target.log_empty * (others == 0), target.log_odds[held] + math.log(DEATH / BIRTH)
    mine, rest, shaped = amplitudes[slot], sources_power(target, states, amplitudes), state
    tried = np.empty_like(mine)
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
            shape_of(target, state, fit, shape)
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
        if mapped + _mapped(target, new_state) <= target.most_sources:
            new = worth(new_state, values)
            if _accepted(new - now + odds):
                state, now = new_state, new
                for j in range(len(mine)):
                    mine[j] = values[j]
    states[slot] = state
    if state not in (EMPTY, shaped):
        shape_of(target, state, fit, shape)


@compiled
def _move_slots(target: Target, draw: Draw, coldness: float, fit: Fit) -> None:
    """Each in turn. Those before it stay held, so only those after it are added again."""
    weigh(target, draw, coldness, fit)
    states, amplitudes, before, holds_rest = draw.states, draw.amplitudes, np.int64(0), False
    shapes, used = np.empty((len(states), len(fit.head), RANK), np.float32), np.flatnonzero(states != EMPTY)
    shapes[used] = shapes_in(target, states[used], fit)
    for slot in range(len(states)):
        if states[slot] != EMPTY or not holds_rest:
            for held, other in enumerate(used[used > slot]):
                add(fit, before + held, shapes[other], amplitudes[other])
        _move_slot(target, draw, slot, fit, shapes[slot])
        holds_rest = states[slot] == EMPTY
        if not holds_rest:
            add(fit, before, shapes[slot], amplitudes[slot])
            before += 1


@compiled
def _move_levels(target: Target, draw: Draw, coldness: float, fit: Fit) -> None:
    """Given a draw of the sources' maps."""
    noise, scratch = target.data - draw.amplitudes.T @ source_maps(target, draw, coldness, fit, True), fit.weights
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
    for slot, state in enumerate(draw.states):
        if state != EMPTY:
            total += size_prior(draw.amplitudes[slot], target.log_size, target.size_sd)
    total += fitted(target, draw, coldness, fit)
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
def sweep(target: Target, draw: Draw, coldness: float, fit: Fit, seed: int) -> None:
    """Move everything once."""
    random.seed(seed)
    _move_levels(target, draw, coldness, fit)
    _move_shared(target, draw, coldness, fit)
    _move_slots(target, draw, coldness, fit)
