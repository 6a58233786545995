"""Measures of coupling that a source's leakage into other regions doesn't give, summed piece by piece.

Leakage is instantaneous: it adds to the real part of a cross-spectrum S = x y*, and never to the imaginary part.
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.dynamics import Links

MOST_BLOCKS = 32  # of successive pieces, whose signs the test flips. Neighbouring pieces may not be independent
FLIPS = 1000
TILT = 0.5  # for sources that burst together, 0.25 and 0.5 both gave up to twice the z that 0 gave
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


class BandSpectra:
    """A piece's Hann-tapered Fourier coefficients within a band. Their squares sum to its variance there."""

    def __init__(self, n_times: int, sfreq: float, band: tuple[float, float]) -> None:
        frequencies = np.fft.rfftfreq(n_times, 1 / sfreq)
        self.bins = np.flatnonzero((frequencies >= band[0] - 1e-9) & (frequencies <= band[1] + 1e-9))
        self.taper = np.hanning(n_times) * np.sqrt(2 / n_times / (np.hanning(n_times) ** 2).sum())

    def __call__(self, signals: Array) -> Array:
        """From (signals, times) to (signals, bins)."""
        return np.fft.rfft((signals - signals.mean(axis=1, keepdims=True)) * self.taper)[:, self.bins]


class PhaseCoupling:
    """From each piece's Hann-tapered spectrum, at each frequency of the band, then averaged over them:

        wpli = |Σ Im S| / Σ |Im S|                            (Vinck et al. 2011)
        imaginary_coherence = |Σ Im S| / √(Σ |x|² Σ |y|²)     (Nolte et al. 2004)

    Chance alone makes both positive. The product of the signed ratios in the first and the second half of the pieces
    estimates the measure's square without that bias.
    """

    def __init__(self, n_regions: int, n_pieces: int, n_times: int, sfreq: float, band: tuple[float, float]) -> None:
        self.spectra, self.n_pieces = BandSpectra(n_times, sfreq, band), n_pieces
        self.first, self.second = np.triu_indices(n_regions, 1)
        self.lagged = np.zeros((2, len(self.first), len(self.spectra.bins)))  # in each half, Σ Im S
        self.sizes = np.zeros_like(self.lagged)  # Σ |Im S|
        self.powers = np.zeros((2, n_regions, len(self.spectra.bins)))
        self.blocks = np.zeros((min(n_pieces, MOST_BLOCKS), len(self.first)))

    def add(self, number: int, signals: Array) -> None:
        spectra = self.spectra(signals)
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
    together, as envelopes change slowly.

    That is free of leakage only for Gaussian sources: one that comes in bursts correlates the regions it leaks into.
    So `debiased` and `p` are of another statistic. Let x = Σ a_k s_k and y = Σ b_k s_k, with real a and b and sources
    of unrelated phases. With w_kl = (a_k b_l - a_l b_k)², and R the mean of Re (x, y)' (x, y)*:

        2 mean Im(y x*)² = Σ_k<l w_kl mean(|s_k|² |s_l|²)
        det R            = Σ_k<l w_kl mean |s_k|² mean |s_l|²      (Cauchy and Binet)

    No source meets itself there, so their ratio is 1 unless two sources' powers covary. `debiased` is its log.

    A few bursts would rule those means. So each piece has the weight exp(-TILT × its power in x and y), which is a
    product over the sources and leaves them independent. For that, each signal must have a variance of 1 in the band.
    """

    def __init__(self, n_regions: int, n_pieces: int, n_times: int, sfreq: float, band: tuple[float, float]) -> None:
        from scipy.signal import firwin

        (low, high), self.n_pieces = band, n_pieces
        length = max(3, min(n_times // 2, round(3.3 * sfreq / min(low, (high - low) / 2))))  # 3.3: Hamming's slope
        carrier = np.exp(-1j * np.pi * (low + high) * np.arange(length) / sfreq)
        self.kernel = firwin(length, (high - low) / 2, fs=sfreq) * carrier
        self.step = max(1, int(sfreq / (high - low)))
        self.n_samples = 0
        self.logs = np.zeros((5, n_regions, n_regions))  # with u and v those two logs: Σ of u, v, u², v² and u v
        self.sums = np.zeros((4, min(n_pieces, MOST_BLOCKS), n_regions, n_regions))  # 1, |x|², Re(y x*), 2 Im(y x*)²

    def analytic(self, signals: Array) -> Array:
        """(regions, samples), only where the filter lies wholly within the piece: its edges are the same moments in
        every region, and would correlate them."""
        centred = signals - signals.mean(axis=1, keepdims=True)
        stretches = np.lib.stride_tricks.sliding_window_view(centred, len(self.kernel), axis=1)[:, :: self.step]
        return stretches @ self.kernel.real + 1j * (stretches @ self.kernel.imag)

    def add(self, number: int, signals: Array) -> None:
        analytic, block = self.analytic(signals), _block(number, self.n_pieces)
        lagged = (analytic.conj()[:, None] * analytic).imag
        real, n = (analytic @ analytic.conj().T).real, analytic.shape[1]
        tilts = np.exp(-TILT * 2 * real.diagonal() / n)  # these analytic signals have half the variance
        terms = n, real.diagonal()[:, None], real, 2 * np.einsum("abt,abt->ab", lagged, lagged)
        self.sums[:, block] += np.outer(tilts, tilts) * np.broadcast_arrays(*terms)
        self.n_samples += n
        own = np.log(np.abs(analytic) + 1e-150)
        apart = np.log(np.abs(lagged) + 1e-300) - own[:, None]
        self.logs[0] += own.sum(axis=1)[:, None]
        self.logs[1] += apart.sum(axis=2)
        self.logs[2] += (own**2).sum(axis=1)[:, None]
        self.logs[3] += np.einsum("abt,abt->ab", apart, apart)
        self.logs[4] += np.einsum("at,abt->ab", own, apart)

    def links(self, measure: str, random: np.random.Generator) -> Links:
        first, second = np.triu_indices(self.logs.shape[1], 1)
        u, v, uu, vv, uv = self.logs / self.n_samples
        correlations = _ratio(uv - u * v, np.sqrt(np.maximum((uu - u**2) * (vv - v**2), 0)))
        (counts, xx, xy, lagged), yy = self.sums[..., first, second], self.sums[1][:, second, first]
        total = counts.sum(axis=0)
        # Each block's share of det R, from its products with the other blocks: those with itself would bias it.
        products = (xx * (yy.sum(axis=0) - yy) + yy * (xx.sum(axis=0) - xx)) / 2 - xy * (xy.sum(axis=0) - xy)
        products = _ratio(products, total - counts)
        determinant = products.sum(axis=0)
        distinct = determinant > SAME_SIGNAL * xx.sum(axis=0) * yy.sum(axis=0) / total
        centred = lagged - 2 * products + counts / total * determinant
        blocks = _ratio(centred, determinant * distinct)
        ratio, known = np.maximum(1 + blocks.sum(axis=0), 1e-30), np.nan_to_num(blocks)
        variance = len(blocks) * blocks.var(axis=0, ddof=1)
        debiased = np.log(ratio**2 + variance) / 2  # the log of a noisy ratio is too low, by variance / 2 ratio²
        value = (correlations[first, second] + correlations[second, first]) / 2 + 0 * debiased
        return Links(value, debiased, corrected_p(known, random, skewness_of_sums(known)) + 0 * debiased)
