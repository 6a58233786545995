"""The separate sources whose scalp maps lie in a lagged subspace, and the regions that may hold each.

Each is sought with the subspace's other directions projected out, as in RAP-MUSIC (Mosher and Leahy 1999), which
leaves one map m. A candidate with the fields F gives m the covariance Λ = F F' + Σ, where Σ is the error of the map and
of the head model. Only m's direction counts. In d dimensions its density is |Λ|^(-1/2) (m' Λ⁻¹ m)^(-d/2).
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.special import logsumexp, softmax

from eegloc.analysis.lagged import LaggedSubspace
from eegloc.base.arrays import Array, complement, unit
from eegloc.head.population import drawn_heads
from eegloc.inverse.solvers.three_by_three import whitening
from eegloc.model.problem import Problem

HEADS, TYPICAL_SOURCES = 32, 2000
MISMATCHES = (0.03, 1)  # shares of the head's expected error, between which the map's own fit chooses
TANGENTIAL = 0.5  # the SD of a dipole's moment along the cortex, over that across it
# For each mismatch. Σ is itself only estimated, and a head that is wrong has the wrong folds too. Set on pairs planted
# in resting EEG, on modelled and five-tissue heads, for the highest mean log probability of the true regions.
INVERSE_TEMPERATURES = np.array([[0.5], [0.25]])
# The prior of a further end is (1 - r²) to this power. Without it, planted links were at times lost among ends
# that nearly cancel each other.
UNRELATED = 8


@dataclass(frozen=True)
class LinkEnds:
    """All is whitened, and `filters @ maps` is the identity."""

    maps: Array  # (rank, ends)
    filters: Array  # (ends, rank)
    probabilities: Array  # (ends, regions) that each region holds it


@dataclass(frozen=True)
class Candidates:
    """A dipole at each source, and each region active as a whole. Every region is as likely as another."""

    fields: Array  # (components, rank, candidates) whitened, in any unit
    region: Array  # (candidates,)
    log_prior: Array  # (candidates,)
    n_regions: int
    diffuse: Array  # (rank, rank) the covariance of maps of length 1, of activity that is spread over the brain
    head_error: Array  # (rank, rank) that of what a wrong head adds to such a map

    @classmethod
    def of(cls, problem: Problem, allowed: Array) -> "Candidates":
        """`allowed` is (sources,), true where there may be a source."""
        space = problem.space
        sources = np.flatnonzero(allowed & (space.region >= 0))
        regions, member = np.unique(space.region[sources], return_inverse=True)
        shares = space.areas[sources] / np.bincount(member, space.areas[sources])[member]
        dipoles = problem.lead_field[:, sources].transpose(2, 0, 1)
        dipoles[1:] *= np.where(space.on_surface[sources], TANGENTIAL, 1)
        wholes = np.zeros((*dipoles.shape[:2], len(regions)))
        wholes[0] = dipoles[0] @ sparse.csr_array((shares, (np.arange(len(sources)), member)))
        fields = np.concatenate([dipoles, wholes], axis=2)
        fields /= np.maximum(np.sqrt(np.einsum("orv,orv->v", fields, fields)), 1e-300)

        gain = problem.gain[:, sources[:: 1 + len(sources) // TYPICAL_SOURCES]].reshape(len(problem.gain), -1)
        gain = (gain - gain.mean(axis=0)) / np.maximum(np.linalg.norm(problem.whitener @ gain, axis=0), 1e-300)
        typical = gain @ gain.T / gain.shape[1]
        heads = drawn_heads(problem.electrodes, space, problem.head_error, HEADS, np.random.default_rng(0))
        changes = problem.whitener @ (heads - np.eye(len(gain)))
        return cls(
            fields.astype(np.float32),
            np.concatenate([regions[member], regions]),
            np.log(np.concatenate([shares, np.ones(len(regions))]) / (2 * len(regions))),
            len(space.region_names),
            problem.whitener @ typical @ problem.whitener.T,
            (changes @ typical @ changes.mT).mean(axis=0),
        )


@dataclass(frozen=True)
class _Scan:
    direction: Array  # (k,) the mixture of the subspace's maps that the best candidate gives
    probabilities: Array  # (regions,)
    log_odds: float  # of one source against diffuse activity


class _Metric:
    """Inner products under one Σ, of the subspace's maps M and the candidates' fields F. F is scaled to the maps."""

    def __init__(self, candidates: Candidates, subspace: LaggedSubspace, mismatch: float) -> None:
        (rank, k), power = subspace.maps.shape, (subspace.maps**2).sum(axis=0).mean()
        root = np.linalg.cholesky(subspace.noise + mismatch * power * candidates.head_error)
        whitener = linalg.solve_triangular(root, np.eye(rank), lower=True)
        maps, fields = whitener @ subspace.maps, (whitener * np.sqrt(power)).astype(np.float32) @ candidates.fields
        self.dimensions, self.log_size = rank - k + 1, np.log(root.diagonal()).sum()
        self.maps = maps.T @ maps
        grams, size = np.einsum("irv,jrv->ijv", fields, fields, dtype=float), self.maps.trace() / k
        scales = size / np.maximum(np.trace(grams), 1e-300)
        self.grams, self.cross = grams * scales, np.einsum("rk,orv->kov", maps, fields, optimize=True) * np.sqrt(scales)
        diffuse = whitener @ candidates.diffuse @ whitener.T
        diffuse = np.eye(rank) + diffuse * size / diffuse.trace()
        self.diffuse_maps = maps.T @ np.linalg.solve(diffuse, maps)
        self.diffuse_size = np.linalg.slogdet(diffuse)[1] / 2  # log |Λ|^(1/2)

    def _log_density(self, maps: Array, others: Array) -> float:
        """Of m, from M' Λ⁻¹ M, and but for |Λ|."""
        removed = np.linalg.slogdet(others.T @ maps @ others)[1]
        return float(-self.log_size - removed / 2 - self.dimensions / 2 * (np.linalg.slogdet(maps)[1] - removed))

    def diffuse(self, others: Array) -> float:
        return self._log_density(self.diffuse_maps, others) - self.diffuse_size

    def focal(self, own: Array, others: Array) -> tuple[Array, Array]:
        """Each candidate's log density and (components, candidates) moment. `own` (k,) and `others` (k, k - 1) are
        mixtures of the maps. With B = I + F' F, |Λ| = |B| and m' Λ⁻¹ m = m' m - m' F B⁻¹ F' m."""
        basis = np.column_stack([others, own])
        along = np.tensordot(np.linalg.solve(np.linalg.cholesky(basis.T @ self.maps @ basis), basis.T), self.cross, 1)
        outside = self.grams - np.einsum("kiv,kjv->ijv", along[:-1], along[:-1])
        inverse_root = whitening(outside + np.eye(len(outside))[..., None] * (1 + 1e-9 * self.maps.trace()))
        fitted = np.einsum("ijv,jv->iv", inverse_root, along[-1])
        unexplained = np.maximum(1 - (fitted**2).sum(axis=0), 1e-12)
        logs = np.log(np.einsum("iiv->iv", inverse_root).prod(axis=0)) - self.dimensions / 2 * np.log(unexplained)
        return logs + self._log_density(self.maps, others), np.einsum("ijv,iv->jv", inverse_root, fitted)


def _scan(candidates: Candidates, metrics: list[_Metric], own: Array, found: list[Array]) -> _Scan:
    """Of one direction. What is projected out is the ends that are `found`, and all that is uncorrelated with both."""
    others = np.array([*found, *complement(np.array([*found, own]))]).T
    logs, moments = (np.array(each) for each in zip(*(metric.focal(own, others) for metric in metrics)))
    level, best = np.unravel_index((logs + candidates.log_prior).argmax(), logs.shape)
    direction = np.linalg.solve(metrics[level].maps, metrics[level].cross[..., best] @ moments[level, :, best])
    mismatches = softmax(INVERSE_TEMPERATURES[0] * logs + candidates.log_prior).sum(axis=1)
    posterior = mismatches @ softmax(INVERSE_TEMPERATURES * logs + candidates.log_prior, axis=1)
    return _Scan(
        unit(direction),
        np.bincount(candidates.region, posterior, candidates.n_regions),
        logsumexp(logs + candidates.log_prior) - logsumexp([metric.diffuse(others) for metric in metrics]),
    )


def link_ends(candidates: Candidates, subspace: LaggedSubspace) -> LinkEnds:
    """A search starts from each of the subspace's axes. Then each end is scanned again, with the others known."""
    metrics, k = [_Metric(candidates, subspace, mismatch) for mismatch in MISMATCHES], len(subspace.filters)
    found: list[Array] = []
    for axis in np.eye(k):
        rest = complement(np.array(found)) if found else np.eye(k)
        start = _scan(candidates, metrics, axis @ rest.T @ rest, found)
        scan = _scan(candidates, metrics, start.direction, found)
        apart = np.sum((rest @ scan.direction) ** 2) + 1e-300  # 1 - r², with r its correlation with those found
        if scan.log_odds + UNRELATED * np.log(apart) > 0:
            found.append(scan.direction)
    probabilities = np.zeros((len(found), candidates.n_regions))
    for i, own in enumerate(found):
        scan = _scan(candidates, metrics, own, found[:i] + found[i + 1 :])
        found[i], probabilities[i] = scan.direction, scan.probabilities
    directions = np.reshape(found, (-1, k)).T
    return LinkEnds(subspace.maps @ directions, np.linalg.pinv(directions) @ subspace.filters, probabilities)
