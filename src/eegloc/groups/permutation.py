"""The one permutation loop: p values corrected by the largest cluster (Maris and Oostenveld 2007) or the largest t."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from eegloc.base.arrays import Array
from eegloc.groups.clustering import clusters
from eegloc.groups.linear_model import LinearModel
from eegloc.groups.shuffles import Shuffles, all_permutations, sign_flips
from eegloc.groups.skewness import skewness, unskewed
from eegloc.model.design import Design

TIE = 1e-5  # the relative difference that rounding can make


@dataclass(frozen=True)
class PointTest:
    t: Array  # (tests,)
    null: Array  # (shuffles,) the largest |t| in each

    @property
    def sizes(self) -> Array:
        return np.abs(self.t)

    def and_also(self, other: "PointTest") -> "PointTest":
        """Its p is valid if either test's is."""
        least = np.where(self.t * other.t > 0, np.minimum(self.sizes, other.sizes), 0)
        return PointTest(np.sign(self.t) * least, np.maximum(self.null, other.null))

    def agreeing(self, effect: Array) -> "PointTest":
        """Only where t has the sign of `effect`."""
        return replace(self, t=np.where(self.t * effect > 0, self.t, 0))


@dataclass(frozen=True)
class ClusterTest:
    t: Array  # (points, steps)
    label: Array  # (points, steps): an index into `sizes`, or -1
    sizes: Array  # (clusters,) their masses, the sums of `heights`
    null: Array  # (shuffles,) the largest mass in each
    heights: Array  # (points, steps) |t|, after any correction for skewness

    def and_also(self, other: "ClusterTest") -> "ClusterTest":
        """The overlaps of two tests' clusters of one sign. An overlap weighs no more than either of its clusters
        and is held against the larger of both nulls, so its p is valid if either test's is."""
        shared = (self.label >= 0) & (other.label >= 0) & (self.t * other.t > 0)
        pairs, label = self.label.astype(np.int64) * len(other.sizes) + other.label, np.full_like(self.label, -1)
        label[shared] = np.unique(pairs[shared], return_inverse=True)[1]
        masses = np.minimum(*(np.bincount(label[shared], each.heights[shared]) for each in (self, other)))
        return replace(self, label=label, sizes=masses, null=np.maximum(self.null, other.null))

    def agreeing(self, effect: Array) -> "ClusterTest":
        """The parts of the clusters in which t has the sign of `effect`."""
        kept, label = (self.label >= 0) & (self.t * np.sign(effect) > 0), np.full_like(self.label, -1)
        label[kept] = np.unique(self.label[kept], return_inverse=True)[1]
        return replace(self, label=label, sizes=np.bincount(label[kept], self.heights[kept]))


@dataclass(frozen=True)
class Tester:
    """All its tests have the same shuffles, so the largest of their nulls corrects over them all."""

    design: Design
    permutations: int = 1024
    seed: int = 0

    @cached_property
    def schemes(self) -> list[Shuffles]:
        """Flipping the signs of residuals leaves each subject their own variance; permuting subjects doesn't, and
        finds too much where the smaller group is the noisier. But flips are exact only for a mean. So where
        subjects are few enough to try every permutation, that exact test must agree."""
        flips = sign_flips(len(self.design), self.permutations, self.seed)
        exact = None if self.design.tests_the_mean else all_permutations(self.design, self.permutations)
        return [flips] if exact is None else [flips, exact]

    @property
    def least_p(self) -> float:
        return 1 / min(map(len, self.schemes)) if self.design.is_testable else 1

    def _shuffled(self, model: LinearModel, largest: Callable[[Array, int], float]) -> tuple[Array, Array]:
        """The data's t, and `largest` of every shuffle's t and its place among all shuffles."""
        observed, null = None, list[float]()
        for scheme in self.schemes:
            for number, t in enumerate(t for batch in model.statistics(scheme) for t in batch):
                observed = t.copy() if observed is None else observed
                null.append(largest(t if number else observed, len(null)))
        assert observed is not None
        return observed, np.array(null)

    def each(self, data: Array) -> PointTest:
        """Of (subjects, tests) or (subjects, tests, components)."""
        model = LinearModel(self.design, np.atleast_3d(data))
        return PointTest(*self._shuffled(model, lambda t, _: np.abs(t).max()))

    def clusters(
        self, data: Array, adjacency: sparse.csr_array, threshold: float, is_skewed: bool = False
    ) -> ClusterTest:
        """Of (subjects, points, steps, components). Points with an uncorrected p below `threshold` join."""
        model, shape = LinearModel(self.design, data.reshape(len(data), -1, data.shape[3])), data.shape[1:3]
        critical, label = model.critical_values(threshold), np.empty(model.n_tests, np.int32)
        gammas = np.zeros(sum(map(len, self.schemes)))
        if is_skewed and model.is_signed:
            gammas = np.concatenate([skewness(self.design, data.reshape(len(data), -1), s) for s in self.schemes])

        def masses(t: Array, shuffle: int) -> Array:
            return clusters(unskewed(t, float(gammas[shuffle])), critical, adjacency.indptr, adjacency.indices, label)

        t, null = self._shuffled(model, lambda t, shuffle: masses(t, shuffle).max(initial=0))
        sizes, heights = masses(t, 0), np.abs(unskewed(t, float(gammas[0])))
        return ClusterTest(t.reshape(shape), label.reshape(shape), sizes, null, heights.reshape(shape))

    def p_values(self, sizes: Array, null: Array) -> Array:
        """The share of shuffles that reach each size, in the scheme that is least favourable, and in whole
        shuffles of the last one."""
        nulls = np.split(null, np.cumsum([len(scheme) for scheme in self.schemes])[:-1])
        shares = [1 - np.searchsorted(np.sort(each), sizes * (1 - TIE)) / len(each) for each in nulls]
        return np.ceil(np.max(shares, axis=0) * len(nulls[-1]) - 1e-9) / len(nulls[-1])
