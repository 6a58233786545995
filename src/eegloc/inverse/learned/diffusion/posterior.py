"""Maps drawn from the posterior, and the currents that they give."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.sparse import BCSR

from eegloc.base.arrays import Array
from eegloc.inverse.learned.diffusion import blobs, network
from eegloc.inverse.learned.diffusion.likelihood import Likelihood, Seen, data_covariances, log_evidence
from eegloc.inverse.learned.diffusion.model import Model
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.inverse.learned.diffusion.smc import twisted_smc
from eegloc.inverse.learned.layers import Weights
from eegloc.inverse.likelihood.condensed import condensed
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem

CURRENT_DRAWS, KEPT_DRAWS = 32, 8


@partial(jax.jit, static_argnames=("runs", "particles", "steps"))
@jax.default_matmul_precision("highest")  # a GPU's usual products are too coarse for these covariances
def _maps(
    weights: Weights,
    neighbours: BCSR,
    usual: jax.Array,
    covariances: jax.Array,
    seen: Seen,
    key: jax.Array,
    runs: int,
    particles: int,
    steps: int,
) -> tuple[jax.Array, jax.Array]:
    maps = twisted_smc(
        lambda noisy, sigma: jax.nn.sigmoid(network.logits(weights, noisy, sigma[None], neighbours, usual)),
        lambda maps, _: log_evidence(data_covariances(covariances, seen, maps), seen),
        jax.nn.sigmoid(usual),
        jnp.geomspace(network.NOISIEST, network.QUIETEST, steps + 1),
        runs,
        particles,
        key,
    )
    return maps.T, data_covariances(covariances, seen, maps)


class DiffusionPosterior:
    def __init__(self, problem: Problem, model: Model, sds: Array, runs: int, particles: int, steps: int) -> None:
        self.problem, self.nodes, self.head = problem, Nodes(problem.space), HeadNoise(problem)
        self.likelihood = Likelihood(problem, self.nodes, sds)
        fixed = model.weights, BCSR.from_scipy_sparse(self.nodes.blur), model.usual_on(problem.space, self.nodes)
        arrays = jax.device_put((*fixed, self.likelihood.covariances))
        self.draw = partial(_maps, *arrays, runs=runs, particles=particles, steps=steps)

    def _blobs(self, seen: Seen, heights: Array, covariance: Array, temporal: Array) -> list[blobs.Blob]:
        space, data, found = self.problem.space, seen.data[:, : len(temporal)], []
        solved = np.linalg.solve(covariance, data)
        for patch in blobs.patches_of(self.nodes, heights):
            shares = self.nodes.shares[patch]
            sources, variances = (
                shares.indices,
                shares.data * np.repeat((heights * seen.variances)[patch], np.diff(shares.indptr)),
            )
            roots = np.sqrt(variances)[:, None, None] * (self.likelihood.fields[sources] @ seen.mixing.T)
            flat = roots.reshape(-1, len(data))
            strength = float((data * (np.linalg.solve(covariance - flat.T @ flat, data) - solved)).sum())
            if strength > blobs.WORTH + 2 * len(temporal):
                standard = roots @ solved  # (sources, components, courses) amplitudes over their prior SDs
                power = (standard**2).sum(axis=(1, 2))
                moments = (
                    standard * (np.sqrt(variances)[:, None] * self.likelihood.sds)[..., None] / self.likelihood.unit
                )
                net = np.tensordot(space.frames[sources, : moments.shape[1]], moments, ((0, 1), (0, 1))) @ temporal
                direction = np.linalg.svd(net, full_matrices=False)[0][:, 0]
                place = power @ space.positions[sources] / power.sum()
                found.append(blobs.Blob(place, direction, direction @ net, strength))
        return found

    def _currents(self, seen: Seen, variances: Array, covariances: Array) -> Array:
        """(sources, components, MOST_COURSES): the mean over maps of each one's Gaussian mean."""
        solved = seen.mixing.T @ np.linalg.solve(covariances, seen.data)
        pulls = np.tensordot(self.likelihood.fields, solved.astype(np.float32), (2, 1))
        return self.likelihood.currents(np.einsum("vodk,vd->vok", pulls, variances) / len(covariances))

    def _draws(
        self, seen: Seen, variances: Array, covariances: Array, mix: Array, random: np.random.Generator
    ) -> Array:
        """(sources, components, draws) of the currents that `mix` makes of the courses, by Matheron's rule."""
        fields, which = self.likelihood.fields, np.linspace(0, len(covariances) - 1, CURRENT_DRAWS).round().astype(int)
        size, variances = np.float32(np.linalg.norm(mix)), variances[:, None, which]
        prior = size * np.sqrt(variances) * random.standard_normal((*fields.shape[:2], len(which)), np.float32)
        made = seen.mixing @ np.tensordot(fields, prior, ((0, 1), (0, 1)))
        left = (seen.data[:, : len(mix)] @ mix)[:, None] - made - size * random.standard_normal(made.shape)
        solved = np.linalg.solve(covariances[which], left.T[..., None])[..., 0] @ seen.mixing
        return self.likelihood.currents(prior + variances * np.tensordot(fields, solved.astype(np.float32), (2, 1)))

    def estimate(self, observation: Observation) -> Estimate:
        problem, random = self.problem, self.problem.random(observation)
        data = condensed(problem, observation, self.head)
        seen, temporal = self.likelihood.seen(data), np.linalg.lstsq(data.data, data.full, rcond=None)[0]
        maps, covariances = (np.array(each, float) for each in self.draw(seen, jax.random.key(random.integers(2**31))))
        found = [self._blobs(seen, *drawn, temporal) for drawn in zip(maps, covariances)]
        variances = (self.nodes.shares.T @ (maps * seen.variances).T).astype(np.float32)
        spatial = self._currents(seen, variances, covariances)[..., : len(temporal)]
        at_peak = temporal[:, np.linalg.norm(data.data @ temporal, axis=0).argmax()]
        deviations = self._draws(seen, variances, covariances, at_peak, random) - (spatial @ at_peak)[..., None]
        sd = np.sqrt((deviations**2).sum(axis=1).mean(axis=1))
        kept = deviations[..., :: CURRENT_DRAWS // KEPT_DRAWS].transpose(2, 0, 1) / (sd[:, None] + 1e-30)
        return Estimate(
            np.ascontiguousarray(spatial),
            temporal,
            sd=sd.astype(np.float32),
            deviations=kept.astype(np.float16),
            sources=blobs.sources_of(problem.space, found),
            details={"distinct_draws": len(np.unique(maps, axis=0))},
        )
