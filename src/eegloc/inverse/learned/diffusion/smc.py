"""Twisted sequential Monte Carlo (Wu et al. 2023): reverse diffusion that the likelihood guides, with importance
weights that make up for the guidance. With more particles and steps it tends to the exact posterior."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

Noisy = Callable[[jax.Array, jax.Array], jax.Array]  # of (dimensions, particles) and sigma
LONGEST_PUSH = 3.0  # SDs of one step's noise. A proposal's mean is free to choose, and a stiff one overshoots


class Swarm(NamedTuple):
    noisy: jax.Array  # (dimensions, particles)
    denoised: jax.Array
    pull: jax.Array  # the gradient of `twist`
    twist: jax.Array  # (particles,) the log likelihood of `denoised`


def _resampled(log_weights: jax.Array, key: jax.Array, always: bool = False) -> tuple[jax.Array, jax.Array]:
    """Systematically, within each row whose effective size is under half: each particle's parent and weight."""
    (runs, n), weights = log_weights.shape, jax.nn.softmax(log_weights)
    marks = (jnp.arange(n) + jax.random.uniform(key, (runs, 1))) / n
    parents = jnp.minimum(jax.vmap(jnp.searchsorted)(weights.cumsum(axis=1), marks), n - 1)
    due = always | ((weights**2).sum(axis=1, keepdims=True) > 2 / n)
    parents = jnp.where(due, parents, jnp.arange(n)) + n * jnp.arange(runs)[:, None]
    return parents.ravel(), jnp.where(due, 0, jax.nn.log_softmax(log_weights))


def twisted_smc(
    denoise: Noisy, log_likelihood: Noisy, mean: jax.Array, sigmas: jax.Array, runs: int, particles: int, key: jax.Array
) -> jax.Array:
    """(dimensions, runs × particles) equally weighted draws, from independent runs one after the other.

    `mean` is the prior's, and `sigmas` fall from far above its spread. `log_likelihood` is given denoised
    particles, and may be any approximation until the last sigma."""

    def swarm_at(noisy: jax.Array, sigma: jax.Array) -> Swarm:
        def total(noisy: jax.Array) -> tuple:
            denoised = denoise(noisy, sigma)
            twist = log_likelihood(denoised, sigma)
            return twist.sum(), (denoised, twist)

        pull, (denoised, twist) = jax.grad(total, has_aux=True)(noisy)
        return Swarm(noisy, denoised, pull, twist)

    def step(state: tuple[Swarm, jax.Array], given: tuple) -> tuple:
        (now, then, keys), (swarm, log_weights) = given, state
        parents, log_weights = _resampled(log_weights, keys[0])
        swarm = Swarm(*(each[..., parents] for each in swarm))
        share = 1 - (then / now) ** 2
        sd, noise = jnp.sqrt(share * now * then), jax.random.normal(keys[1], swarm.noisy.shape)
        push = sd * swarm.pull
        push /= jnp.maximum(jnp.linalg.norm(push, axis=0) / LONGEST_PUSH, 1)
        moved = swarm_at(swarm.noisy + share * (swarm.denoised - swarm.noisy) + sd * (push + noise), then)
        gain = moved.twist - swarm.twist - (push * (noise + push / 2)).sum(axis=0)
        return (moved, log_weights + gain.reshape(runs, particles)), None

    keys = jax.random.split(key, (len(sigmas), 2))
    first = swarm_at(
        mean[:, None] + sigmas[0] * jax.random.normal(keys[0, 0], (len(mean), runs * particles)), sigmas[0]
    )
    start = first, first.twist.reshape(runs, particles)
    (last, log_weights), _ = jax.lax.scan(step, start, (sigmas[:-1], sigmas[1:], keys[1:]))
    return last.denoised[:, _resampled(log_weights, keys[0, 1], always=True)[0]]
