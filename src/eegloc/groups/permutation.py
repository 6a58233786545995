"""Cluster tests over space and time (Maris and Oostenveld 2007), through MNE. Data is (subjects, points, steps)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import mne
import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from eegloc.base.arrays import Array
from eegloc.config.groups import Statistics

Statistic = Callable[..., Array]


@dataclass(frozen=True)
class ClusterTest:
    effect: Array  # (points, steps): the mean, or the first group's less the second's
    t: Array  # (points, steps)
    d: Array  # (points, steps) Cohen's
    label: Array  # (points, steps): an index into `masses`, or -1
    masses: Array  # (clusters,) sums of |t|
    nulls: Array  # (ways of shuffling, shuffles): the largest mass in each. One seed gives all maps the same shuffles


def p_values(masses: Array, nulls: Array) -> Array:
    """By whichever way of shuffling is least favourable. A shuffle that restores the data ties with it."""
    return (nulls[..., None] >= masses * (1 - 1e-4)).mean(axis=1).max(axis=0)


def in_both(test: ClusterTest, rival: ClusterTest) -> ClusterTest:
    """The overlaps of two tests' clusters of one sign, with the first's effects. An overlap weighs no more than
    either of its clusters and is held against the larger of both nulls, so its p is valid if either test's is."""
    shared = (test.label >= 0) & (rival.label >= 0) & (test.t * rival.t > 0)
    pairs, label = test.label.astype(np.int64) * len(rival.masses) + rival.label, np.full_like(test.label, -1)
    label[shared] = np.unique(pairs[shared], return_inverse=True)[1]
    masses = np.minimum(*(np.bincount(label[shared], np.abs(each.t[shared])) for each in (test, rival)))
    return replace(test, label=label, masses=masses, nulls=np.maximum(test.nulls, rival.nulls))


def along_main_axis(currents: Array, centre: bool) -> Array:
    """From (subjects, points, steps, 3), the component along which each point's currents vary most. That axis
    is the same however signs are flipped or, with `centre`, subjects are shuffled, so it can't bias a test."""
    mean = currents.mean(axis=0) if centre else 0
    scatter = sum((each - mean).transpose(0, 2, 1) @ (each - mean) for each in currents)
    axes = np.linalg.eigh(np.asarray(scatter, float))[1][..., -1].astype(currents.dtype)
    return np.einsum("sptx,px->spt", currents, axes)


def _moments(data: Array) -> tuple[Array, Array]:
    """The mean over subjects, and its variance."""
    n, mean = len(data), data.mean(axis=0)
    squares = np.einsum("s...,s...->...", data, data) / n
    return mean, np.maximum(squares - mean**2, 1e-6 * squares + 1e-30) / (n - 1)


def _t(data: Array) -> Array:
    mean, variance = _moments(data)
    return mean / np.sqrt(variance)


def _welch(first: Array, second: Array) -> Array:
    (a, a_variance), (b, b_variance) = _moments(first), _moments(second)
    return (a - b) / np.sqrt(a_variance + b_variance)


@dataclass(frozen=True)
class Tester:
    adjacency: sparse.csr_array
    options: Statistics
    seed: int

    def _shuffled(self, samples: list[Array], statistic: Statistic, freedom: int) -> tuple[Array, Array, Array]:
        """Labels, masses and the null distribution. MNE shuffles nothing if the data has no cluster, but other
        maps are corrected for this one too: one more point, with no neighbours, is always just a cluster."""
        threshold = float(stdtrit(freedom, 1 - self.options.cluster_threshold / 2))
        n_points, n_steps = samples[0].shape[1:]

        def marked(*data: Array) -> Array:
            values = statistic(*data).astype(float)
            values[n_points :: n_points + 1], values[-1] = 0, threshold * (1 + 1e-9)
            return values

        padded = [np.pad(each.transpose(0, 2, 1), [(0, 0), (0, 0), (0, 1)]).copy(order="C") for each in samples]
        test = mne.stats.permutation_cluster_test if len(samples) == 2 else mne.stats.permutation_cluster_1samp_test
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            t, clusters, _, null = test(
                padded if len(samples) == 2 else padded[0],
                threshold=threshold,
                n_permutations=self.options.permutations,
                tail=len(samples) - 1,  # for two samples MNE keeps only positive masses, so it is given |t|
                stat_fun=marked,
                adjacency=sparse.block_diag([self.adjacency, sparse.csr_array((1, 1))]),
                buffer_size=None,
                rng=np.random.default_rng(self.seed),
                verbose="ERROR",
            )
        clusters = [cluster for cluster in clusters if cluster[1][0] < n_points]
        label = np.full((n_points, n_steps), -1, np.int32)
        for number, (step, point) in enumerate(clusters):
            label[point, step] = number
        return label, np.array([abs(t[cluster].sum()) for cluster in clusters]), np.abs(null)

    def against_zero(self, data: Array, any_sign: bool = False) -> ClusterTest:
        """With `any_sign`, neighbours join whatever their signs, as a current's sign turns with the folds."""
        statistic: Statistic = (lambda each: np.abs(_t(each))) if any_sign else _t
        label, masses, null = self._shuffled([data], statistic, len(data) - 1)
        t = _t(data)
        return ClusterTest(data.mean(axis=0), t, t / np.float32(np.sqrt(len(data))), label, masses, null[None])

    def between(self, first: Array, second: Array) -> ClusterTest:
        """Welch's t. Shuffling subjects is exact for groups that are alike, but finds too much where one is
        noisier. Flipping the signs of residuals allows for that (Winkler et al. 2014). A cluster must pass both."""
        n, m = len(first), len(second)
        (a, a_variance), (b, b_variance) = _moments(first), _moments(second)
        weight = b_variance.mean() / (a_variance.mean() + b_variance.mean())
        residuals = np.concatenate([first, second]) - (b + weight * (a - b))
        label, masses, shuffled = self._shuffled(np.split(residuals, [n]), lambda *x: np.abs(_welch(*x)), n + m - 2)
        flipped = self._shuffled([residuals], lambda x: np.abs(_welch(x[:n], x[n:])), n + m - 2)[2]
        if len(flipped) < len(shuffled):  # there were few enough to try all
            flipped = np.resize(flipped, len(shuffled))
        pooled = (a_variance * n * (n - 1) + b_variance * m * (m - 1)) / (n + m - 2)
        t = (a - b) / np.sqrt(a_variance + b_variance)
        return ClusterTest(a - b, t, (a - b) / np.sqrt(pooled), label, masses, np.array([shuffled, flipped]))
