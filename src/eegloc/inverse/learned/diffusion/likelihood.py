"""The data given a map. The map is the variance of Gaussian currents, so the currents integrate out exactly."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from eegloc.base.arrays import Array
from eegloc.inverse.learned.diffusion.nodes import Nodes
from eegloc.inverse.likelihood.condensed import NOISE_SAMPLES, Condensed
from eegloc.inverse.likelihood.courses import MOST_COURSES
from eegloc.model.problem import Problem

MOST_AXES = 44  # of the whitened data. Lead fields have next to no power along the rest
COHERENCE = 0.004  # m, SD of the patches whose currents are independent
# A map that sums to MASS explains the data's energy, or at the least this much in each course.
MASS, LEAST_ENERGY = 3, 60


class Seen(NamedTuple):
    """One observation, in shapes that all observations share, so that the sampler is compiled once."""

    mixing: Array  # (axes, axes) from Likelihood.axes to those of `data`
    data: Array  # (axes, MOST_COURSES), filled up with zeros
    variances: Array  # (nodes,) of each one's currents where the map is 1
    courses: float
    size: float  # how many numbers the whole of the data has
    remainder: float  # the energy along other axes


class Likelihood:
    def __init__(self, problem: Problem, nodes: Nodes, sds: Array) -> None:
        """`sds` are the components' relative SDs."""
        self.nodes, self.sds, self.frames = nodes, sds.astype(np.float32), problem.space.frames.astype(np.float32)
        self.spread = sparse.eye_array(len(problem.space), format="csr", dtype=np.float32)
        for _ in range(nodes.mesh.blurs_for(COHERENCE)):
            self.spread = self.spread @ nodes.mesh.blur
        fields = problem.lead_field[..., : len(sds)].transpose(1, 2, 0) * problem.space.cortical[:, None, None]
        self.unit = float(np.sqrt((fields**2).mean()))
        fields = self._patches((fields / self.unit).astype(np.float32))
        flat = fields.reshape(-1, fields.shape[2])
        self.axes = np.linalg.eigh(flat.T @ flat)[1][:, ::-1][:, :MOST_AXES]
        self.fields = (flat @ self.axes).reshape(*fields.shape[:2], -1)  # (sources, components, axes)
        shares, self.upper = nodes.shares, np.triu_indices(self.axes.shape[1])
        members = (slice(*ends) for ends in zip(shares.indptr, shares.indptr[1:]))
        roots = (self.fields[shares.indices[m]] * np.sqrt(shares.data[m])[:, None, None] for m in members)
        # (nodes, pairs of axes): the upper triangle of the covariance that each node gives the data
        self.covariances = np.array(
            [np.tensordot(root, root, ((0, 1), (0, 1)))[self.upper] for root in roots], np.float32
        )

    def _spread(self, operator: sparse.sparray, values: Array) -> Array:
        return (operator @ values.reshape(len(values), -1)).reshape(values.shape)

    def _patches(self, fields: Array) -> Array:
        """A patch's first component is normal all over it. The others are parallel to its centre's tangents."""
        patches = self._spread(self.spread, fields[:, :1])
        if len(self.sds) == 3:
            parallel = self.frames[:, 1:] @ self._spread(self.spread, self.frames.transpose(0, 2, 1) @ fields)
            patches = np.concatenate([patches, parallel], axis=1)
        return patches * self.sds[:, None]

    def currents(self, amplitudes: Array) -> Array:
        """(sources, components, n) A m, from as many amplitudes of `fields`."""
        amplitudes = (amplitudes * self.sds[:, None] / self.unit).astype(np.float32)
        currents = np.zeros_like(amplitudes)
        if len(self.sds) == 3:
            currents = self.frames @ self._spread(
                self.spread.T, self.frames[:, 1:].transpose(0, 2, 1) @ amplitudes[:, 1:]
            )
        currents[:, :1] += self._spread(self.spread.T, amplitudes[:, :1])
        return currents

    def seen(self, data: Condensed) -> Seen:
        axes, mixing = np.linalg.qr(data.whitener @ self.axes)
        inside, (rank, courses) = axes.T @ data.data, data.data.shape
        metric, total = mixing.T @ mixing, (data.data**2).sum()
        powers = self.covariances @ (2 * metric - np.diag(np.diag(metric)))[self.upper]
        variances = max(total / courses - rank, LEAST_ENERGY) / MASS / np.maximum(powers, 1e-4 * powers.max())
        padded, remainder = np.pad(inside, ((0, 0), (0, MOST_COURSES - courses))), total - (inside**2).sum()
        return Seen(mixing, padded, variances, float(courses), float(rank * courses), remainder)


def data_covariances(covariances: jax.Array, seen: Seen, maps: jax.Array) -> jax.Array:
    """(maps, axes, axes), from (nodes, maps)."""
    n = len(seen.mixing)
    place = np.zeros((n, n), np.int32)
    place[np.triu_indices(n)] = np.arange(n * (n + 1) // 2)
    signal = ((maps * seen.variances[:, None]).T @ covariances)[:, np.maximum(place, place.T)]
    return jnp.eye(n) + seen.mixing @ signal @ seen.mixing.T


def _evidence(covariance: jax.Array, seen: Seen) -> tuple[jax.Array, jax.Array]:
    """As Condensed.evidence, with its gradient."""
    root = jnp.linalg.cholesky(covariance)
    inverse_root = jax.scipy.linalg.solve_triangular(
        root, jnp.broadcast_to(jnp.eye(root.shape[1]), root.shape), lower=True
    )
    inverse = inverse_root.mT @ inverse_root
    solved, count = inverse @ seen.data, seen.size + NOISE_SAMPLES
    misfit = (solved * seen.data).sum(axis=(1, 2)) + seen.remainder + NOISE_SAMPLES
    value = -count / 2 * jnp.log(misfit) - seen.courses * jnp.log(jnp.diagonal(root, 0, 1, 2)).sum(axis=1)
    return value, ((count / misfit)[:, None, None] * solved @ solved.mT - seen.courses * inverse) / 2


log_evidence = jax.custom_vjp(lambda covariance, seen: _evidence(covariance, seen)[0])
log_evidence.defvjp(_evidence, lambda gradient, back: (back[:, None, None] * gradient, None))
