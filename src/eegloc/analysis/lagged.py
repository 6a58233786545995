"""The parts of sensor space that hold the scalp maps of lagged sources.

Sources that are independent, or in step, add nothing to the imaginary part A of the sensors' cross-spectrum. A lagged
pair with the maps a and b adds a multiple of a b' - b a'. Once whitened by the real part, A's singular values come in
twos, each two is an imaginary coherence, and its vectors span a and b (Ewald et al. 2012).
"""

from dataclasses import dataclass

import numpy as np

from eegloc.analysis.coupling import MOST_BLOCKS, BandSpectra
from eegloc.base.arrays import Array

MOST_PAIRS, RANK_PER_PAIR = 3, 8
# Whatever passes this test goes on to be a link, so it has only a small share of the links' 0.05.
FLIPS, LEVEL = 300, 0.01
# Times the error of the real part's eigenvalues. For pairs planted in resting EEG, 1 to 10 do equally well.
LOADING = 3
APART = 3  # standard errors. Two pairs whose singular values are closer are mixed, and share one subspace


@dataclass(frozen=True)
class LaggedSubspace:
    """All is whitened. `filters @ maps` is the identity, and the filters' outputs are nearly uncorrelated."""

    maps: Array  # (rank, k): mixtures of the sources' maps
    filters: Array  # (k, rank)
    noise: Array  # (rank, rank) the covariance of each map's error


def _stands_out(blocks: Array, size: float, random: np.random.Generator) -> bool:
    """Whether at most LEVEL of random signs give the blocks' sum a singular value of this size."""
    reached = 1
    for signs in random.choice([-1.0, 1.0], (FLIPS - 1, len(blocks))):
        flipped = np.tensordot(signs, blocks, 1)
        reached += np.linalg.eigvalsh(flipped @ flipped.T)[-1] >= size**2 * (1 - 1e-9)
        if reached > LEVEL * FLIPS:
            return False
    return True


def _map_noise(own: Array, maps: Array, sizes: Array, real: Array, errors: Array) -> Array:
    """Of the singular vectors `own`. `real`, and the variances `errors` of A's entries, are along all the vectors.

    To first order, an error δ in A turns one vector towards another by δ over the difference of their singular values.
    δ has the shape of the real part."""
    others = np.delete(np.arange(len(sizes)), own)
    shape = real[np.ix_(others, others)] + 1e-9 * real.trace() * np.eye(len(others))
    covariance = shape / shape.trace() * (errors[np.ix_(own, others)].sum() / len(own) + 1e-9)
    towards = maps[:, others] / np.sqrt((sizes[own].mean() - sizes[others]) ** 2 + covariance.diagonal())
    noise = towards @ covariance @ towards.T
    return noise + 1e-3 * noise.diagonal().mean() * np.eye(len(noise))


class SensorSpectrum:
    """A band's whitened cross-spectrum, pooled over conditions piece by piece."""

    def __init__(self, whitener: Array, spectra: BandSpectra) -> None:
        self.whitener, self.spectra, self.n_samples = whitener, spectra, 0
        self.real = np.zeros((len(whitener),) * 2)
        self.imaginary = np.zeros((MOST_BLOCKS, *self.real.shape))

    def add(self, number: int, count: int, data: Array) -> None:
        """The piece that is `number`, from 0, among its condition's `count`."""
        coefficients = self.whitener @ self.spectra(data)
        products = coefficients @ coefficients.conj().T
        self.real += products.real
        self.imaginary[number * MOST_BLOCKS // count] += products.imag
        self.n_samples += coefficients.shape[1]

    def variances(self, rows: Array) -> Array:
        """In the band, of the signals that these rows make of whitened data."""
        return (rows @ self.real * rows).sum(axis=1) * len(self.spectra.bins) / self.n_samples

    def lagged_subspaces(self, random: np.random.Generator) -> list[LaggedSubspace]:
        """Of the lags that stand out, strongest first. One's filters pass none of another's maps."""
        variances, axes = np.linalg.eigh(self.real / self.n_samples)
        loaded = variances + LOADING * np.sqrt(len(variances) / self.n_samples) * variances.mean()
        inverse_root = axes / np.sqrt(loaded)
        blocks = inverse_root.T @ self.imaginary[self.imaginary.any(axis=(1, 2))] @ inverse_root / self.n_samples
        vectors, sizes, _ = np.linalg.svd(blocks.sum(axis=0))
        blocks, most, k = vectors.T @ blocks @ vectors, 2 * min(MOST_PAIRS, len(sizes) // RANK_PER_PAIR), 0
        while k < most and _stands_out(blocks[:, k:, k:], sizes[k], random):
            k += 2
        if not k:
            return []
        maps, filters = axes * np.sqrt(loaded) @ vectors, (inverse_root @ vectors).T
        real, errors = filters @ self.real @ filters.T, len(blocks) * blocks.var(axis=0, ddof=1)
        starts = [
            i for i in range(2, k, 2) if (sizes[i - 1] - sizes[i]) ** 2 > APART**2 * errors[i - 2 : i, i : i + 2].mean()
        ]
        return [
            LaggedSubspace(maps[:, own], filters[own], _map_noise(own, maps, sizes, real, errors))
            for own in np.split(np.arange(k), starts)
        ]
