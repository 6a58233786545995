"""The separate sources whose scalp maps lie in a lagged subspace, and the regions that may hold each.

Each is sought with the subspace's other directions projected out, as in RAP-MUSIC (Mosher and Leahy 1999), which
leaves one map m. A candidate whose maps have the covariance S gives m the covariance Λ = S + Σ, where Σ is the error of
the map and of the electrodes. Only m's direction counts. In d dimensions its density is |Λ|^(-1/2) (m' Λ⁻¹ m)^(-d/2).
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.special import logsumexp, softmax

from eegloc.analysis.lagged import LaggedSubspace
from eegloc.analysis.region_maps import RegionMaps
from eegloc.base.arrays import Array, complement, unit
from eegloc.inverse.solvers.three_by_three import whitening

ROUGHNESS = (0.02, 2)  # times the variance of the electrodes' expected error. The map's own fit chooses between them
# Σ is itself only estimated, and no candidate's maps are Gaussian. Set on 500 pairs planted in resting EEG, on
# five-tissue heads, so that the likeliest regions are the true ones about as often as their probability says.
INVERSE_TEMPERATURE = 0.5
DIFFUSE_ODDS = 3  # over one source, beforehand. So a map that tells nothing is not located
# The prior of a further end is (1 - r²) to this power. Without it, planted links were at times lost among ends
# that nearly cancel each other.
UNRELATED = 8
FLOOR = 1e-5  # of a map's power, in each mode. It keeps Λ invertible in single precision


@dataclass(frozen=True)
class LinkEnds:
    """All is whitened, and `filters @ maps` is the identity."""

    maps: Array  # (rank, ends)
    filters: Array  # (ends, rank)
    probabilities: Array  # (ends, regions) that each region holds it


@numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
def _products(maps: Array, errors: Array, covariances: Array, scales: Array) -> tuple[Array, Array]:
    """For each Λ = errors + scale × covariance: (k, k, candidates) M' Λ⁻¹ M of the (k, modes) maps, and log |Λ|.
    The Cholesky factor of Λ goes on below it as L⁻¹ M."""
    (k, d), n = maps.shape, len(covariances)
    grams, log_sizes, rows = np.empty((k, k, n)), np.zeros(n), np.empty((d + k, d))
    for c in range(n):
        for i in range(d + k):
            for j in range(min(i + 1, d)):
                left = errors[i, j] + scales[c] * covariances[c, i, j] if i < d else maps[i - d, j]
                for m in range(j):
                    left -= rows[i, m] * rows[j, m]
                rows[i, j] = np.sqrt(left) if i == j else left / rows[j, j]
        for i in range(d):
            log_sizes[c] += 2 * np.log(rows[i, i])
        for i in range(k):
            for j in range(k):
                grams[i, j, c] = np.dot(rows[d + i], rows[d + j])
    return grams, log_sizes


@dataclass(frozen=True)
class _Scan:
    direction: Array  # (k,) the mixture of the subspace's maps that the best candidate gives
    probabilities: Array  # (regions,)
    log_odds: float  # of one source against diffuse activity


class _Fits:
    """At one roughness, of every candidate, and last of diffuse activity. Let G = M' Λ⁻¹ M for the subspace's maps M,
    and n be the unit vector across the k - 1 mixtures of them that are projected out. Then m lies along M G⁻¹ n and has
    m' Λ⁻¹ m = 1 / n' G⁻¹ n, and what is left of Λ has the determinant |Λ| |G| n' G⁻¹ n."""

    def __init__(self, candidates: RegionMaps, subspace: LaggedSubspace, roughness: float) -> None:
        axes, maps = candidates.axes, subspace.maps.T @ candidates.axes.T
        power = (maps**2).sum(axis=1).mean()
        errors = axes @ subspace.noise @ axes.T + power * (roughness * candidates.rough + FLOOR * np.eye(len(axes)))
        covariances = np.concatenate([candidates.covariances, [candidates.diffuse]], dtype=np.float32)
        precision = np.linalg.inv(errors)
        sizes = np.einsum("cij,ij->c", covariances, precision)  # each is scaled to the maps' size, as Σ measures it
        scales = (maps @ precision * maps).sum(axis=1).mean() / np.maximum(sizes, 1e-30)
        grams, log_sizes = _products(maps, errors, covariances, scales)
        roots = whitening(grams)
        self.inverses, self.dimensions = np.einsum("kiv,kjv->vij", roots, roots), len(axes) - len(maps) + 1
        self.log_sizes = log_sizes - 2 * np.log(np.einsum("iiv->iv", roots)).sum(axis=0)

    def __call__(self, across: Array) -> tuple[Array, Array]:
        """From n to each candidate's log density, and its G⁻¹ n."""
        directions = self.inverses @ across
        return ((self.dimensions - 1) * np.log(directions @ across) - self.log_sizes) / 2, directions


def _scan(candidates: RegionMaps, fits: list[_Fits], own: Array, found: list[Array]) -> _Scan:
    """Of one direction. What is projected out is the ends that are `found`, and all that is uncorrelated with both."""
    across = unit(np.linalg.pinv(np.array([*found, own]))[:, -1])
    logs, directions = (np.array(each) for each in zip(*(fit(across) for fit in fits)))
    focal, diffuse, prior = logs[:, :-1], logs[:, -1], candidates.log_prior
    posterior = softmax(INVERSE_TEMPERATURE * focal + prior).sum(axis=0)
    return _Scan(
        unit(directions[np.unravel_index((focal + prior).argmax(), focal.shape)]),
        np.bincount(candidates.region, posterior, candidates.n_regions),
        logsumexp(focal + prior) - logsumexp(diffuse),
    )


def link_ends(candidates: RegionMaps, subspace: LaggedSubspace) -> LinkEnds:
    """A search starts from each of the subspace's axes. Then each end is scanned again, with the others known."""
    fits, k = [_Fits(candidates, subspace, roughness) for roughness in ROUGHNESS], len(subspace.filters)
    found: list[Array] = []
    for axis in np.eye(k):
        rest = complement(np.array(found)) if found else np.eye(k)
        start = _scan(candidates, fits, axis @ rest.T @ rest, found)
        scan = _scan(candidates, fits, start.direction, found)
        apart = np.sum((rest @ scan.direction) ** 2) + 1e-300  # 1 - r², with r its correlation with those found
        if scan.log_odds + UNRELATED * np.log(apart) > np.log(DIFFUSE_ODDS):
            found.append(scan.direction)
    probabilities = np.zeros((len(found), candidates.n_regions))
    for i, own in enumerate(found):
        scan = _scan(candidates, fits, own, found[:i] + found[i + 1 :])
        found[i], probabilities[i] = scan.direction, scan.probabilities
    directions = np.reshape(found, (-1, k)).T
    return LinkEnds(subspace.maps @ directions, np.linalg.pinv(directions) @ subspace.filters, probabilities)
