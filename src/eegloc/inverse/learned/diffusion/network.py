"""The denoiser: a small graph network that gives the mean of a map, which lies in 0 to 1, from a noisy copy.

It sees only neighbourhoods, so it serves any cortical mesh. The score is (denoised - noisy) / sigma².
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCSR

from eegloc.inverse.learned.layers import Weights, dense, initial

WIDTH, ROUNDS = 12, 2
BLURS = (0, 1, 2, 4, 8)
QUIETEST, NOISIEST = 0.08, 6.0  # sigma


def untrained(random: np.random.Generator) -> Weights:
    shapes = {"level": (1, 16), "tuning": (16, 2 * WIDTH * (ROUNDS + 1)), "first": (len(BLURS) + 1, WIDTH)}
    shapes |= {f"{name}{k}": (WIDTH, WIDTH) for name in ("own", "near") for k in range(ROUNDS)}
    weights = initial(shapes | {"last": (WIDTH, 1)}, random)
    return weights | {"tuning": weights["tuning"] / 4, "last": weights["last"] / 4}


@jax.custom_vjp
def blur(values: jax.Array, operator: BCSR) -> jax.Array:
    return (operator @ values.reshape(len(values), -1)).reshape(values.shape)


# The operator is symmetric. So its transpose is the same compiled product, where JAX would scatter, far slower.
blur.defvjp(lambda values, near: (blur(values, near), near), lambda near, back: (blur(back, near), None))


def logits(weights: Weights, noisy: jax.Array, sigma: jax.Array, neighbours: BCSR, usual: jax.Array) -> jax.Array:
    """Of the denoised maps. `noisy` is (nodes, maps), `sigma` (maps,) or (1,), `neighbours` Nodes.blur, and
    `usual` (nodes,) the logit of the training maps' mean."""
    level = jnp.tanh(dense(weights, "level", jnp.log(sigma)[:, None]))
    tuning = dense(weights, "tuning", level).reshape(len(sigma), ROUNDS + 1, 2, WIDTH)

    def tuned(values: jax.Array, k: int) -> jax.Array:
        return jax.nn.silu(values * (1 + tuning[:, k, 0]) + tuning[:, k, 1])

    blurred = [noisy / jnp.hypot(sigma, 0.15)]
    for _ in range(BLURS[-1]):
        blurred.append(blur(blurred[-1], neighbours))
    inputs = [blurred[count] * np.sqrt(1 + 5 * count) for count in BLURS]  # noise of about unit variance in each
    place = jnp.broadcast_to((usual - usual.mean())[:, None], noisy.shape)
    state = tuned(dense(weights, "first", jnp.stack([*inputs, place], axis=-1)), 0)
    for k in range(ROUNDS):
        state += tuned(dense(weights, f"own{k}", state) + dense(weights, f"near{k}", blur(state, neighbours)), k + 1)
    return dense(weights, "last", state)[..., 0] + usual[:, None]
