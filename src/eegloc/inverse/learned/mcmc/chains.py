"""Markov chains from blackjax, for a density that has been scaled to be roughly standard normal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
from blackjax.adaptation.step_size import dual_averaging_adaptation

CHAINS, WARM_UP, DRAWS = 4, 150, 250
LANGEVIN_MOVES = 60  # for each draw that is kept
ACCEPTANCE = {"nuts": 0.8, "langevin": 0.574}  # the latter is best for Langevin (Roberts and Rosenthal 1998)
MOST_DOUBLINGS = 7
Density = Callable[[Any, jax.Array], jax.Array]  # the log density, of its own arrays and a position


def _kernel(sampler: str, density: Callable, start: jax.Array) -> tuple[Any, Callable]:
    """The first state, and a move that gives the next, the share accepted and whether it diverged."""

    def nuts(key: jax.Array, state: Any, size: jax.Array) -> tuple:
        state, info = blackjax.nuts.build_kernel()(key, state, density, size, jnp.ones_like(start), MOST_DOUBLINGS)
        return state, info.acceptance_rate, info.is_divergent

    def langevin(key: jax.Array, state: Any, size: jax.Array) -> tuple:
        def once(state: Any, key: jax.Array) -> tuple:
            state, info = blackjax.mala.build_kernel()(key, state, density, size**2 / 2)
            return state, info.acceptance_rate

        run: tuple = jax.lax.scan(once, state, jax.random.split(key, LANGEVIN_MOVES))
        return run[0], run[1].mean(), False

    if sampler == "nuts":
        return blackjax.nuts.init(start, density), nuts
    return blackjax.mala.init(start, density), langevin


@partial(jax.jit, static_argnames=("sampler", "log_density", "dimensions"))
@jax.default_matmul_precision("highest")
def run_chain(
    sampler: str, log_density: Density, given: Any, dimensions: int, key: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """(DRAWS, dimensions), and how many diverged. The warm-up, from a random start, sets the step size."""
    keys = jax.random.split(key, 1 + WARM_UP + DRAWS)
    state, move = _kernel(sampler, partial(log_density, given), jax.random.normal(keys[0], (dimensions,)))
    first_size, adapt, _ = dual_averaging_adaptation(ACCEPTANCE[sampler])

    def step(carried: tuple, turn: tuple) -> tuple:
        (state, size), (key, warming) = carried, turn
        state, accepted, diverged = move(
            key, state, jnp.exp(jnp.where(warming, size.log_step_size, size.log_step_size_avg))
        )
        size = jax.tree.map(partial(jnp.where, warming), adapt(size, accepted), size)
        return (state, size), (state.position, diverged)

    turns = keys[1:], jnp.arange(WARM_UP + DRAWS) < WARM_UP
    run: tuple = jax.lax.scan(step, (state, first_size(0.05)), turns)
    positions, diverged = run[1]
    return positions[WARM_UP:], diverged[WARM_UP:].sum()


def run_chains(sampler: str, log_density: Density, given: Any, dimensions: int, seed: int) -> tuple[jax.Array, int]:
    """(CHAINS, DRAWS, dimensions), and the number of divergences."""
    keys = jax.random.split(jax.random.key(seed), CHAINS)
    positions, diverged = zip(*(run_chain(sampler, log_density, given, dimensions, key) for key in keys))
    return jnp.stack(positions), int(sum(diverged))


@jax.jit
def diagnosis(draws: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The worst split R-hat and effective sample size, from (chains, draws, quantities)."""
    halves = draws.reshape(2 * len(draws), -1, draws.shape[2])
    halves = halves / (halves.std(axis=(0, 1)) + 1e-30)
    diagnostics = blackjax.diagnostics
    return diagnostics.potential_scale_reduction(halves).max(), diagnostics.effective_sample_size(halves).min()
