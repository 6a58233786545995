"""Minimum norm with the weights that make a point source's estimate peak at its place."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import block_diag

from eegloc.base.arrays import Array
from eegloc.inverse.gaussian import Linear
from eegloc.inverse.regularization import Relative, choose_snr, eased, head_share, pooled_scatter
from eegloc.model.problem import Problem

MOST_STEPS, TOLERANCE = 30, 2e-5


@dataclass(frozen=True)
class Blocks:
    weights: Array  # (components, components, sources)

    def times(self, fields: Array) -> Array:
        by_component = np.ascontiguousarray(fields[..., : len(self.weights)].transpose(2, 0, 1))
        return _weighted(by_component, self.weights).transpose(1, 2, 0)

    @property
    def variances(self) -> Array:
        return np.trace(self.weights)


class Eloreta(Linear):
    method: ClassVar[str] = "exact low-resolution electromagnetic tomography (eLORETA)"
    citation: ClassVar[str] = "Pascual-Marqui 2007"

    regularization: Relative = "evidence"

    def covariance(self, problem: Problem) -> Blocks:
        """Iterate R = (G' (G R G' + I / snr²)⁻¹ G)^-1/2 at each source. A loose orientation enters as in MNE:
        it scales the lead field during the iteration, and the weights after each step."""
        sds = np.sqrt(self.source_variances(problem)).T
        fields = np.ascontiguousarray(_before_eyes(problem)[..., : len(sds)].transpose(2, 0, 1))
        scaled = (fields * (sds / fields.std())[:, None]).astype(np.float32)
        preference, scatter = sds[:, None] * sds, pooled_scatter(problem)
        scatter = block_diag(scatter, np.eye(len(problem.eye_maps)))
        weights = np.eye(len(sds))[..., None] * preference
        share = head_share(self.regularization, problem)
        for _ in range(MOST_STEPS):
            gram = (_weighted(scaled, weights.astype(np.float32)) @ scaled.transpose(0, 2, 1)).sum(0, dtype=float)
            values, vectors = np.linalg.eigh(gram * len(gram) / np.trace(gram))
            values = np.maximum(values, 0)
            snr = choose_snr(self.regularization, values, (vectors * (scatter @ vectors)).sum(axis=0)).chosen
            seen = (vectors / np.sqrt(values + eased(snr, share) ** -2)).T.astype(np.float32) @ scaled
            previous = weights / np.linalg.norm(weights)
            weights = preference * _inverse_root(np.einsum("irv,jrv->ijv", seen, seen).astype(float))
            if np.linalg.norm(weights / np.linalg.norm(weights) - previous) < TOLERANCE:
                break
        return Blocks(weights)


def _before_eyes(problem: Problem) -> Array:
    """The lead field with the eyes' directions put back, at the mean noise. Without them the cortex behind the eyes
    would seem as weak as a deep source, and its weights would lift it to the map's peak."""
    if not problem.eye_maps:
        return problem.lead_field
    sd = np.linalg.norm(problem.unwhitener) / np.sqrt(len(problem.whitener))
    directions = np.linalg.qr(np.transpose(problem.eye_maps))[0].T / sd
    return np.concatenate([problem.lead_field, np.tensordot(directions.astype(problem.gain.dtype), problem.gain, 1)])


def _weighted(fields: Array, weights: Array) -> Array:
    return np.einsum("ijv,jrv->irv", weights, fields)


def _inverse_root(blocks: Array) -> Array:
    """Of (n, n, sources) positive blocks, n being 1 or 3. The 3 by 3 case is the closed form of Hoger and
    Carlson (1984), many times faster than an eigendecomposition per source."""
    eye = np.eye(len(blocks))[..., None]
    trace = np.trace(blocks)
    blocks = blocks + eye * (1e-7 * trace + 1e-12 * trace.max())  # under float32's rounding; keeps it positive
    if len(blocks) == 1:
        return blocks**-0.5
    mean = np.trace(blocks) / 3
    spread = blocks - eye * mean
    radius = np.sqrt((spread**2).sum(axis=(0, 1)) / 6) + 1e-12 * mean
    determinant = (spread[0] * np.cross(spread[1], spread[2], axis=0)).sum(axis=0)
    angle = np.arccos(np.clip(determinant / (2 * radius**3), -1, 1)) / 3
    values = mean + 2 * radius * np.cos(angle + 2 * np.pi / 3 * np.arange(3)[:, None])
    a, b, c = np.sqrt(np.maximum(values, 1e-8 * mean))
    first, second, third = a + b + c, a * b + b * c + c * a, a * b * c
    squared = np.einsum("ijv,jkv->ikv", blocks, blocks)
    root = (-squared + (first**2 - second) * blocks + first * third * eye) / (first * second - third)
    return (blocks - first * root + second * eye) / third
