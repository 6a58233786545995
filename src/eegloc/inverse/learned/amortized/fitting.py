"""Training: the network maximises the probability that it gives to the simulated sources."""

from itertools import product
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

from eegloc.base import storage
from eegloc.base.arrays import Array
from eegloc.inverse.learned.amortized import network
from eegloc.inverse.learned.amortized.features import Features
from eegloc.inverse.learned.amortized.grid import Grid
from eegloc.inverse.learned.amortized.model import Model, Range
from eegloc.inverse.learned.amortized.scan import SLOTS, Scanner
from eegloc.inverse.learned.amortized.simulator import Simulator
from eegloc.inverse.learned.layers import Weights
from eegloc.inverse.learned.training import BAR, descend
from eegloc.model.problem import Problem

CHUNK, BATCH, PASSES = 2000, 128, 25
MOST_PATCHES = 4000
DECOYS = 60  # cells drawn for each candidate, that stand for all of them in its normalising sum
RAREST, MARGIN = 0.001, 1.2  # data is familiar up to this factor past that quantile of the examples
# Each way in which the sources can be candidates, one each, or be missed (SLOTS).
MATCHINGS = np.array(
    [way for way in product(range(SLOTS + 1), repeat=SLOTS) if all(way.count(k) < 2 for k in range(SLOTS))]
)
Examples = dict[str, Array]


def _padded(values: Array) -> Array:
    padded = np.zeros((SLOTS, *values.shape[1:]), np.float16)
    padded[: len(values)] = values
    return padded


def _example(simulator: Simulator, features: Features, random: np.random.Generator) -> Examples:
    observation, truth = simulator.draw(random)
    scan = features.scanner.scan(observation)
    apart, sources = features.apart(scan), np.concatenate([truth, np.zeros(SLOTS - len(truth), int)])
    base, marks = features.base(apart), (np.arange(DECOYS) + random.random()) / DECOYS
    chosen = np.array([[*sources, *np.searchsorted(row.cumsum()[:-1], marks)] for row in base])
    places = features.of_places(scan, apart)[:, np.arange(len(base))[:, None], chosen]
    return {
        "candidates": _padded(features.of_candidates(scan, apart)),
        "present": _padded(np.ones(len(base))),
        "places": _padded(places.transpose(1, 2, 0)),
        "base": _padded(np.log(base[:, sources] / features.prior[sources])),
        "planted": _padded(np.ones(len(truth))),
        "figures": np.array([scan.strength, scan.misfit]),
    }


def _joined(parts: list[Examples], join: Any) -> Examples:
    return {name: join([part[name] for part in parts]) for name in parts[0]}


def _examples(problem: Problem, number: int, count: int, progress: Path | None) -> Examples:
    cells, chunks = Grid(problem), []
    simulator = Simulator(problem, cells, min(count, MOST_PATCHES), np.random.default_rng([problem.seed, number]))
    features = Features(cells, Scanner(problem, cells))
    for start in tqdm(range(0, count, CHUNK), "Simulating", unit="batch", **BAR):
        kept = progress and progress / f"examples-{number}-{start}.npz"
        if kept and kept.exists():
            chunks.append(storage.load(kept))
            continue
        random = np.random.default_rng([problem.seed, number, 1 + start])
        chunks.append(
            _joined([_example(simulator, features, random) for _ in range(min(CHUNK, count - start))], np.array)
        )
        if kept:
            storage.save(kept, chunks[-1])
    return _joined(chunks, np.concatenate)


def loss(weights: Weights, batch: Examples) -> jax.Array:
    """Minus the log density of the planted set, over the prior's. A candidate's normalising sum holds the
    decoys and the cell in question, which makes it a contrastive estimate (Durkan et al. 2020)."""
    batch = {name: values.astype(np.float32) for name, values in batch.items()}
    present, planted = batch["present"], batch["planted"]
    odds, missed, correction = network.posterior(weights, batch["candidates"], present, batch["places"])
    true, decoys = correction[..., :SLOTS], jax.nn.logsumexp(correction[..., SLOTS:], axis=-1, keepdims=True)
    matched = odds[..., None] + batch["base"] + true - jnp.logaddexp(true, decoys) + np.log(DECOYS + 1)
    matched = jnp.where(present[..., None] * planted[:, None] > 0, matched, -1e4)
    terms = jnp.concatenate([matched, (missed[:, None] * planted)[:, None]], axis=1)
    ways = jnp.einsum("bks,wsk->bw", terms, np.eye(SLOTS + 1)[MATCHINGS], precision="highest")
    return (jnp.exp(missed) + (present * jax.nn.softplus(odds)).sum(axis=1) - jax.nn.logsumexp(ways, axis=1)).mean()


def _range(figures: Array) -> Range:
    low, high = np.quantile(figures, [RAREST, 1 - RAREST], axis=0)
    return Range(low[0] / MARGIN**4, high[0] * MARGIN, high[1] * MARGIN)


def train(problems: list[Problem], count: int, progress: Path | None) -> Model:
    """One network for all of a recording's windows."""
    parts = [_examples(problem, number, count // len(problems), progress) for number, problem in enumerate(problems)]
    ranges = {problem.window: _range(part.pop("figures")) for problem, part in zip(problems, parts)}
    examples, seed = _joined(parts, np.concatenate), problems[0].seed

    def batch(random: np.random.Generator) -> Examples:
        rows = random.integers(len(examples["planted"]), size=BATCH)
        return {name: values[rows] for name, values in examples.items()}

    start = network.untrained(np.random.default_rng(seed))
    return Model(descend(loss, start, batch, PASSES * count // BATCH, seed, progress), ranges)
