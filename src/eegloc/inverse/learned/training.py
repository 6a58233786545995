"""Stochastic gradient descent that shows its progress, and goes on after a kill from where it was."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from tqdm import tqdm

from eegloc.base import storage
from eegloc.inverse.learned.layers import Weights

RATE = 0.01
SAVE_EVERY = 10  # s
BAR: dict[str, Any] = {"delay": 2, "mininterval": 5, "leave": False}


def descend(
    loss: Callable[[Weights, Any], Any],
    weights: Weights,
    batch: Callable[[np.random.Generator], Any],
    steps: int,
    seed: int,
    progress: Path | None,
) -> Weights:
    """Each step's batch depends on the seed and its number alone, so resuming from the folder `progress` gives
    the weights that an unbroken run would."""
    schedule = optax.warmup_cosine_decay_schedule(0, RATE, steps // 20, steps, RATE / 100)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule))

    @jax.jit
    def advance(weights: Weights, moments: Any, examples: Any) -> tuple:
        value, gradient = jax.value_and_grad(loss)(weights, examples)
        change, moments = optimiser.update(gradient, moments)
        return (optax.apply_updates(weights, change), moments), value

    state, done, saved_at = (weights, optimiser.init(weights)), 0, time.monotonic()
    checkpoint = progress and progress / "checkpoint.npz"
    if checkpoint and checkpoint.exists():
        done, leaves = storage.load(checkpoint)
        state = jax.tree.unflatten(jax.tree.structure(state), leaves)
    bar = tqdm(range(done, steps), f"Training on the {jax.default_backend().upper()}", steps, initial=done, **BAR)
    for step in bar:
        state, value = advance(*state, batch(np.random.default_rng([seed, step])))
        bar.set_postfix(loss=float(value), refresh=False)
        if checkpoint and time.monotonic() - saved_at >= SAVE_EVERY:
            storage.save(checkpoint, (step + 1, [np.asarray(leaf) for leaf in jax.tree.leaves(state)]))
            saved_at = time.monotonic()
    return {name: np.asarray(values) for name, values in state[0].items()}
