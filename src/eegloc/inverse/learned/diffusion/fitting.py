"""Training by denoising, on the template's cortex. No electrode comes into it."""

from pathlib import Path

import jax
import numpy as np
import optax
from jax.experimental.sparse import BCSR
from scipy.special import logit

from eegloc.base.arrays import Array
from eegloc.head.building import build_anatomy
from eegloc.inverse.learned.diffusion import network
from eegloc.inverse.learned.diffusion.maps import simulated_maps, users_maps
from eegloc.inverse.learned.diffusion.model import Model
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.inverse.learned.layers import Weights
from eegloc.inverse.learned.training import descend

BATCH = 16


def train(files: list[Path], steps: int, seed: int, progress: Path | None) -> Model:
    """On the maps in `files`, or with none on simulated patches."""
    space, random = build_anatomy(None).space, np.random.default_rng(seed)
    nodes = Nodes(space)
    draw, mean = users_maps(space, nodes, files) if files else simulated_maps(space, nodes, random)
    usual, neighbours = logit(mean).astype(np.float32), BCSR.from_scipy_sparse(nodes.blur)

    def batch(random: np.random.Generator) -> tuple[Array, ...]:
        maps, spread = draw(BATCH, random), (np.arange(BATCH) + random.random()) / BATCH
        sigma = (network.QUIETEST * (network.NOISIEST / network.QUIETEST) ** spread).astype(np.float32)
        return maps, maps + sigma * random.standard_normal(maps.shape, np.float32), sigma

    def loss(weights: Weights, examples: tuple[jax.Array, ...]) -> jax.Array:
        """Cross-entropy is least at the mean, as the squared error is, and it also gets small values right."""
        maps, noisy, sigma = examples
        logits = network.logits(weights, noisy, sigma, neighbours, jax.numpy.asarray(usual))
        return optax.sigmoid_binary_cross_entropy(logits, maps).mean() / mean.mean()

    assert space.mni is not None
    return Model(
        descend(loss, network.untrained(random), batch, steps, seed, progress), nodes.shares @ space.mni, usual
    )
