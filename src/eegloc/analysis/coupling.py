"""Measures of coupling that a source's leakage into other regions doesn't give, summed piece by piece.

Leakage is instantaneous: it adds to the real part of a cross-spectrum S = x y*, and never to the imaginary part.
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.dynamics import Links

MOST_BLOCKS = 32  # of successive pieces, whose signs the test flips. Neighbouring pieces may not be independent
FLIPS = 1000
SAME_SIGNAL = 1e-10  # the share of its power that a signal has apart from another, below which that is rounding


def skewness_of_sums(blocks: Array) -> float:
    """Of a pair's sum over its (blocks, pairs) values. One pair has too few to tell, so it is the mean of all."""
    centred, n = (blocks - blocks.mean(axis=0))[:, blocks.any(axis=0)], len(blocks)
    scaled = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return float((scaled**3).sum() / max(scaled.shape[1], 1) * np.sqrt(n * (n - 1)) / (n - 2))


def corrected_p(blocks: Array, random: np.random.Generator, skewness: float = 0) -> Array:
    """For (blocks, pairs) sums with a mean of 0 without coupling: how often random signs give any pair so large a
    z = Σ x / √(Σ x²). Random signs give a symmetric z, but x that is skewed to one side gives z a long tail on the
    other. Hall's (1992) transformation shortens that tail. The short tail stays as it is, and errs to the safe side."""
    scaled = (blocks / np.maximum(np.linalg.norm(blocks, axis=0), 1e-300)).astype(np.float32)
    signs = random.choice(np.array([-1, 1], np.float32), (FLIPS - 1, len(blocks)))
    largest = np.sort([np.abs(each @ scaled).max() for each in signs])
    z = scaled.sum(axis=0)
    lean = np.minimum(skewness * z / 3, 0)
    z = z * (1 + lean + lean**2 / 3)
    return (FLIPS - np.searchsorted(largest, np.abs(z) * (1 - 1e-5))) / FLIPS


def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.full(numerator.shape, np.nan), where=denominator > 0)


def _block(number: int, count: int) -> int:
    return number * min(count, MOST_BLOCKS) // count


class PhaseCoupling:
    """From each piece's Hann-tapered spectrum, at each frequency of the band, then averaged over them:

        wpli = |Σ Im S| / Σ |Im S|                            (Vinck et al. 2011)
        imaginary_coherence = |Σ Im S| / √(Σ |x|² Σ |y|²)     (Nolte et al. 2004)

    Chance alone makes both positive. The product of the signed ratios in the first and the second half of the pieces
    estimates the measure's square without that bias.
    """

    def __init__(self, n_regions: int, n_pieces: int, n_times: int, sfreq: float, band: tuple[float, float]) -> None:
        frequencies = np.fft.rfftfreq(n_times, 1 / sfreq)
        self.bins = np.flatnonzero((frequencies >= band[0] - 1e-9) & (frequencies <= band[1] + 1e-9))
        self.taper, self.n_pieces = np.hanning(n_times), n_pieces
        self.first, self.second = np.triu_indices(n_regions, 1)
        self.lagged = np.zeros((2, len(self.first), len(self.bins)))  # in each half, Σ Im S
        self.sizes = np.zeros_like(self.lagged)  # Σ |Im S|
        self.powers = np.zeros((2, n_regions, len(self.bins)))
        self.blocks = np.zeros((min(n_pieces, MOST_BLOCKS), len(self.first)))

    def add(self, number: int, signals: Array) -> None:
        spectra = np.fft.rfft((signals - signals.mean(axis=1, keepdims=True)) * self.taper)[:, self.bins]
        lagged, half = (spectra[self.first] * spectra.conj()[self.second]).imag, 2 * number // self.n_pieces
        self.lagged[half] += lagged
        self.sizes[half] += np.abs(lagged)
        self.powers[half] += np.abs(spectra) ** 2
        self.blocks[_block(number, self.n_pieces)] += lagged.sum(axis=1)

    def links(self, measure: str, random: np.random.Generator) -> Links:
        def signed(halves: list[int]) -> Array:
            lagged, sizes, powers = (each[halves].sum(axis=0) for each in (self.lagged, self.sizes, self.powers))
            both = np.sqrt(powers[self.first] * powers[self.second])
            return _ratio(lagged, (sizes if measure == "wpli" else both) * (sizes > SAME_SIGNAL**0.5 * both))

        value = np.abs(signed([0, 1])).mean(axis=1)
        p = corrected_p(self.blocks * np.isfinite(value), random)
        return Links(value, (signed([0]) * signed([1])).mean(axis=1), p + 0 * value)


class EnvelopeCoupling:
    """With analytic signals x and y, the correlation of log |x| with log |Im(y x*) / |x||, which is the part of y that
    is out of phase with x; averaged with the same for y and x (Hipp et al. 2012). It is taken over all the pieces
    together, as envelopes change slowly. Chance doesn't bias it."""

    def __init__(self, n_regions: int, n_pieces: int, n_times: int, sfreq: float, band: tuple[float, float]) -> None:
        from scipy.signal import firwin

        (low, high), self.n_pieces = band, n_pieces
        length = max(3, min(n_times // 2, round(3.3 * sfreq / min(low, (high - low) / 2))))  # 3.3: Hamming's slope
        carrier = np.exp(-1j * np.pi * (low + high) * np.arange(length) / sfreq)
        self.kernel = firwin(length, (high - low) / 2, fs=sfreq) * carrier
        self.step = max(1, int(sfreq / (high - low)))
        self.sums = np.zeros((min(n_pieces, MOST_BLOCKS), 6, n_regions, n_regions))  # of 1, u, v, u², v² and u v

    def analytic(self, signals: Array) -> Array:
        """(regions, samples), only where the filter lies wholly within the piece: its edges are the same moments in
        every region, and would correlate them."""
        centred = signals - signals.mean(axis=1, keepdims=True)
        stretches = np.lib.stride_tricks.sliding_window_view(centred, len(self.kernel), axis=1)[:, :: self.step]
        return stretches @ self.kernel.real + 1j * (stretches @ self.kernel.imag)

    def add(self, number: int, signals: Array) -> None:
        analytic = self.analytic(signals)
        sizes = np.abs(analytic) + 1e-150
        own = np.log(sizes)
        apart = np.log(np.abs(((analytic.conj() / sizes)[:, None] * analytic).imag) + 1e-150)
        sums = self.sums[_block(number, self.n_pieces)]
        sums[0] += own.shape[1]
        sums[1] += own.sum(axis=1)[:, None]
        sums[2] += apart.sum(axis=2)
        sums[3] += (own**2).sum(axis=1)[:, None]
        sums[4] += np.einsum("abt,abt->ab", apart, apart)
        sums[5] += np.einsum("at,abt->ab", own, apart)

    def links(self, measure: str, random: np.random.Generator) -> Links:
        counts, u, v, _, _, uv = self.sums.swapaxes(0, 1)
        _, mean_u, mean_v, mean_uu, mean_vv, _ = self.sums.sum(axis=0) / counts.sum(axis=0)
        products = uv - mean_v * u - mean_u * v + counts * mean_u * mean_v
        spread = np.sqrt(np.maximum((mean_uu - mean_u**2) * (mean_vv - mean_v**2), 0)) * counts.sum(axis=0)
        distinct = mean_v - mean_u.T > np.log(SAME_SIGNAL) / 2
        shares, (first, second) = _ratio(products, spread * distinct), np.triu_indices(len(spread), 1)
        blocks = (shares[:, first, second] + shares[:, second, first]) / 2
        value = blocks.sum(axis=0)
        known = np.nan_to_num(blocks)  # log envelopes have deep troughs, so their products are skewed
        return Links(value, value, corrected_p(known, random, skewness_of_sums(known)) + 0 * value)
