"""The signals between which coupling is measured, and how their links become those of regions.

A linear operator leaks a source into most regions. wPLI and coherence don't depend on a signal's size, so one lagged
pair would link hundreds of pairs of regions almost as strongly as itself (Palva et al. 2018). So lagged sources that
can be told apart get signals of their own, and are taken out of every region's.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from eegloc.analysis.coupling import SAME_SIGNAL
from eegloc.analysis.lagged import SensorSpectrum
from eegloc.analysis.link_ends import link_ends
from eegloc.analysis.region_maps import RegionMaps
from eegloc.analysis.signals import RegionOperator
from eegloc.base.arrays import Array
from eegloc.model.dynamics import Links
from eegloc.model.problem import Problem

CREDIBLE = 0.9


@dataclass(frozen=True)
class LinkSignals:
    rows: Array  # (regions + ends, channels) from V to signals with a variance of 1 in the band, or none
    probabilities: Array  # (ends, regions) that each region holds each end

    @classmethod
    def of(cls, problem: Problem, regions: RegionOperator, spectrum: SensorSpectrum, seed: int) -> "LinkSignals":
        rows, probabilities = regions.rows @ problem.unwhitener, np.zeros((0, len(regions.rows)))
        if subspaces := spectrum.lagged_subspaces(np.random.default_rng(seed)):
            numbers = [problem.space.region_names.index(name) for name in regions.names]
            candidates = RegionMaps.of(problem, np.isin(problem.space.region, numbers))
            ends = [link_ends(candidates, subspace) for subspace in subspaces]
            own = np.vstack([each.filters for each in ends])
            rest = rows - rows @ np.hstack([each.maps for each in ends]) @ own
            rest[spectrum.variances(rest) < SAME_SIGNAL * spectrum.variances(rows)] = 0
            rows, probabilities = np.vstack([rest, own]), np.vstack([each.probabilities for each in ends])[:, numbers]
        sds = np.sqrt(np.maximum(spectrum.variances(rows), 1e-300))
        return cls(rows / sds[:, None] @ problem.whitener, probabilities)

    @property
    def shares(self) -> Array:
        """(ends, regions): each region's probability over the likeliest one's, within the end's credible set."""
        likelier = self.probabilities[:, None] * (self.probabilities[:, None] > self.probabilities[..., None])
        return self.probabilities / self.probabilities.max(axis=1, keepdims=True) * (likelier.sum(axis=2) < CREDIBLE)

    def between_regions(self, links: Links) -> Links:
        """From the links between these signals. An end counts in a region by its share, and two regions have the
        `value` and `p` of their strongest link so weighed."""
        assert links.p is not None
        n, values, ps = self.probabilities.shape[1], self._matrix(links.value), self._matrix(links.p)
        shares, (first, second) = self.shares, np.triu_indices(n, 1)
        options = [(values[first, second], ps[first, second], np.nan)]
        for a, b in ((first, second), (second, first)):
            options += [(share[a] * values[n + i, b], ps[n + i, b], np.nan) for i, share in enumerate(shares)]
            for i, j in combinations(range(len(shares)), 2):
                chances = np.outer(self.probabilities[i], self.probabilities[j])
                weight, probability = shares[i, a] * shares[j, b], chances[a, b] + chances[b, a]
                options.append((weight * values[n + i, n + j], ps[n + i, n + j], probability))
        table = np.array([np.broadcast_arrays(*option) for option in options])
        value, p, probability = table[np.nan_to_num(np.abs(table[:, 0])).argmax(axis=0), :, np.arange(len(first))].T
        return Links(value, self._mean(self._matrix(links.debiased))[first, second] + 0 * value, p, probability)

    def _mean(self, links: Array) -> Array:
        """(regions, regions) from (signals, signals), with weights that don't depend on the links: the strongest of
        several would be biased. Links between ends have their shares' weight, and the others what that leaves of 1."""
        n, shares = self.probabilities.shape[1], self.shares
        members, both = np.vstack([np.eye(n), shares]), np.array([np.nan_to_num(links), np.isfinite(links)])
        of_ends, weight = shares.T @ both[:, n:, n:] @ shares
        both[:, n:, n:] = 0
        of_others, count = members.T @ both @ members
        return of_ends / np.maximum(weight, 1) + np.maximum(1 - weight, 0) * of_others / np.maximum(count, 1)

    def _matrix(self, pairs: Array) -> Array:
        matrix, (first, second) = np.full((len(self.rows),) * 2, np.nan), np.triu_indices(len(self.rows), 1)
        matrix[first, second] = matrix[second, first] = pairs
        return matrix
