"""The one permutation loop: p values corrected by the largest cluster (Maris and Oostenveld 2007) or the largest t."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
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
class Allowances:
    """For data that noise may bias, or that is skewed. The arrays are other estimates of the same quantity, shaped
    like the data.

    Where they differ from the data by a bias, a flip of signs leaves that as it is. So if the bias lets an effect
    count in one direction only, the shuffles count in that direction too, and the test keeps its level."""

    bound: Array | None = None  # with the other extreme of the noise taken off. The smaller t counts
    shown: Array | None = None  # the one that the map shows. t counts where it has the same sign
    is_biased: bool = False  # those two are; else they differ by chance, and flip with the data
    is_skewed: bool = False


NO_ALLOWANCES = Allowances()


@dataclass(frozen=True)
class PointTest:
    t: Array  # (tests,)
    sizes: Array  # (tests,) |t|, after any correction for skewness
    null: Array  # (shuffles,) the largest size in each


@dataclass(frozen=True)
class ClusterTest:
    t: Array  # (points, steps)
    label: Array  # (points, steps): an index into `sizes`, or -1
    sizes: Array  # (clusters,) their masses, the sums of |t| after any correction for skewness
    null: Array  # (shuffles,) the largest mass in each


class Statistic:
    """t with its allowances. Each array is (subjects, ..., components)."""

    def __init__(self, design: Design, data: Array, allowances: Allowances) -> None:
        self.data = data.reshape(len(data), -1, data.shape[-1])
        self.model = LinearModel(design, self.data)
        self.is_skewed = allowances.is_skewed and self.model.is_signed

        def model_of(other: Array | None) -> LinearModel | None:
            if other is None:
                return None
            other = other.reshape(self.data.shape)
            if allowances.is_biased:
                return LinearModel(design, self.data, offset=other - self.data)
            return LinearModel(design, other)

        self.bound, self.shown = model_of(allowances.bound), model_of(allowances.shown)

    def _guarded(self, shuffles: Shuffles) -> Iterator[Array]:
        bounds, shown = (each and each.statistics(shuffles) for each in (self.bound, self.shown))
        for t in self.model.statistics(shuffles):
            if bounds:
                t = np.clip(next(bounds), np.minimum(t, 0), np.maximum(t, 0))
            if shown:
                t = t * (t * next(shown) > 0)
            yield from t

    def of(self, shuffles: Shuffles) -> Iterator[tuple[Array, Array]]:
        """Each shuffle's (tests,) t, before and after any correction for skewness."""
        gammas = np.zeros(len(shuffles))
        if self.is_skewed:
            gammas = skewness(self.model.design, self.model.null_residual_maker @ self.data[..., 0], shuffles)
        return ((t, unskewed(t, float(gamma))) for t, gamma in zip(self._guarded(shuffles), gammas))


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

    def _shuffled(self, statistic: Statistic, largest: Callable[[Array], float]) -> tuple[Array, Array, Array]:
        """The data's t before and after its correction, and `largest` of the latter for every shuffle."""
        observed, null = None, list[float]()
        for scheme in self.schemes:
            for number, pair in enumerate(statistic.of(scheme)):
                observed = observed or (pair[0].copy(), pair[1].copy())
                null.append(largest(pair[1] if number else observed[1]))
        assert observed is not None
        return *observed, np.array(null)

    def each(self, data: Array, allowances: Allowances = NO_ALLOWANCES) -> PointTest:
        """Of (subjects, tests) or (subjects, tests, components)."""
        statistic = Statistic(self.design, np.atleast_3d(data), allowances)
        t, corrected, null = self._shuffled(statistic, lambda t: np.abs(t).max())
        return PointTest(t, np.abs(corrected), null)

    def clusters(
        self, data: Array, adjacency: sparse.csr_array, threshold: float, allowances: Allowances = NO_ALLOWANCES
    ) -> ClusterTest:
        """Of (subjects, points, steps, components). Points with an uncorrected p below `threshold` join."""
        statistic, shape = Statistic(self.design, data, allowances), data.shape[1:3]
        critical, label = statistic.model.critical_values(threshold), np.empty(statistic.model.n_tests, np.int32)

        def masses(t: Array) -> Array:
            return clusters(t, critical, adjacency.indptr, adjacency.indices, label)

        t, corrected, null = self._shuffled(statistic, lambda t: masses(t).max(initial=0))
        sizes = masses(corrected)
        return ClusterTest(t.reshape(shape), label.reshape(shape), sizes, null)

    def p_values(self, sizes: Array, null: Array) -> Array:
        """The share of shuffles that reach each size, in the scheme that is least favourable, and in whole
        shuffles of the last one."""
        nulls = np.split(null, np.cumsum([len(scheme) for scheme in self.schemes])[:-1])
        shares = [1 - np.searchsorted(np.sort(each), sizes * (1 - TIE)) / len(each) for each in nulls]
        return np.ceil(np.max(shares, axis=0) * len(nulls[-1]) - 1e-9) / len(nulls[-1])
