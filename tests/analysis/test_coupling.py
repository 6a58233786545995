"""The measures of connectivity and the wavelets, against MNE's and against chance."""

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oscillations import SFREQ, rhythm
from scipy import stats

from eegloc.analysis.connectivity import METERS
from eegloc.analysis.coupling import BandSpectra, EnvelopeCoupling, corrected_p, skewness_of_sums
from eegloc.analysis.wavelets import Morlet, durations, wavelet_frequencies

BAND, LENGTH = (8, 13), 2 * SFREQ


def measured(measure, signals):
    """From continuous (regions, times)."""
    pieces = signals.reshape(len(signals), -1, LENGTH).swapaxes(0, 1)
    spectra = np.hstack([BandSpectra(LENGTH, SFREQ, BAND)(piece) for piece in pieces])
    pieces = pieces * np.sqrt(len(pieces)) / np.linalg.norm(spectra, axis=1)[:, None]
    meter = METERS[measure](len(signals), len(pieces), LENGTH, SFREQ, BAND)
    for number, piece in enumerate(pieces):
        meter.add(number, piece)
    return meter.links(measure, np.random.default_rng(0))


def coupled(random, n_pieces=20):
    """Four regions, of which the first two share a rhythm a quarter of a cycle apart."""
    shared = rhythm(random, n_pieces * LENGTH)
    return random.standard_normal((4, len(shared))) + [shared.real, shared.imag, 0 * shared.real, 0 * shared.real]


@pytest.mark.parametrize(("ours", "theirs"), [("wpli", "wpli"), ("imaginary_coherence", "imcoh")])
def test_phase_measures_equal_mne_connectivity_s(ours, theirs):
    library, signals = pytest.importorskip("mne_connectivity"), coupled(np.random.default_rng(0))
    pieces, pairs = signals.reshape(4, -1, LENGTH).swapaxes(0, 1), np.triu_indices(4, 1)
    expected = library.spectral_connectivity_epochs(
        pieces, method=theirs, indices=pairs, sfreq=SFREQ, mode="fourier", fmin=8, fmax=13, verbose="error"
    )
    assert np.allclose(measured(ours, signals).value, np.abs(expected.get_data()).mean(axis=1))


def test_envelope_correlation_equals_mne_connectivity_s():
    library, signals = pytest.importorskip("mne_connectivity"), coupled(np.random.default_rng(0))
    meter = EnvelopeCoupling(4, 20, LENGTH, SFREQ, BAND)
    analytic = np.hstack([meter.analytic(piece) for piece in np.split(signals, 20, axis=1)])
    expected = library.envelope_correlation([analytic], log=True, absolute=False).get_data("dense")[0, ..., 0]
    assert np.allclose(measured("envelope", signals).value, expected[np.triu_indices(4, 1)])


@pytest.mark.parametrize("measure", METERS)
def test_a_lagged_pair_is_the_only_link(measure):
    links = measured(measure, coupled(np.random.default_rng(1), 60))
    assert links.value.argmax() == links.debiased.argmax() == 0
    assert links.p[0] < 0.01 and links.p[1:].min() > 0.05


@pytest.mark.parametrize("n_sources", [1, 2])
@pytest.mark.parametrize("measure", METERS)
def test_leakage_gives_a_link_one_time_in_twenty_and_no_bias(measure, n_sources):
    random, found, means = np.random.default_rng(n_sources), 0, []
    for _ in range(60):
        sources = [rhythm(random, 16 * LENGTH).real for _ in range(n_sources)]
        signals = random.standard_normal((6, n_sources)) @ sources + random.standard_normal((6, 16 * LENGTH))
        links = measured(measure, signals)
        found += links.p.min() < 0.05
        means.append(links.debiased.mean())
    assert found <= 7  # passed 99 times in 100 at a rate of 0.05
    assert abs(np.mean(means)) < 3 * np.std(means) / np.sqrt(len(means))


def test_bursting_sources_correlate_envelopes_only_if_they_burst_together():
    """Hipp's correlation itself is above zero in both cases."""
    random, n, found = np.random.default_rng(0), 60 * LENGTH, {False: [], True: []}
    for together in [False] * 30 + [True] * 5:
        bursts = np.exp([0.7 * rhythm(random, n, 0, 0.5).real for _ in range(1 if together else 2)])
        sources = bursts * [rhythm(random, n).real for _ in range(2)]
        signals = np.array([[1, 1], [0.3, -1], [1, 0], [1, 0]]) @ sources + 2 * random.standard_normal((4, n))
        found[together].append(measured("envelope", signals))
    values, debiased = (np.array([getattr(each, key) for each in found[False]]) for key in ("value", "debiased"))
    assert stats.ttest_1samp(values, 0).pvalue.min() < 1e-6 and stats.ttest_1samp(debiased, 0).pvalue.min() > 0.002
    assert sum(each.p.min() < 0.05 for each in found[False]) <= 5  # passed 99 times in 100 at a rate of 0.05
    assert stats.ttest_ind([each.debiased[0] for each in found[True]], debiased[:, 0], alternative="greater")[1] < 0.01


@pytest.mark.parametrize("side", [1, -1])
def test_skewed_blocks_give_no_more_false_links_among_many_pairs(side):
    random, found = np.random.default_rng(0), 0
    for _ in range(100):
        blocks = side * (random.gamma(8, size=(30, 500)) - 8)
        found += corrected_p(blocks, random, skewness_of_sums(blocks)).min() < 0.05
    assert found <= 10  # passed 99 times in 100 at a rate of 0.05


@pytest.mark.parametrize("measure", METERS)
def test_copies_of_one_signal_have_no_value(measure):
    links = measured(measure, np.outer([1, -0.3, 7], rhythm(np.random.default_rng(0), 8 * LENGTH).real))
    assert np.isnan(links.value).all() and np.isnan(links.p).all()


@given(st.sampled_from(list(METERS)), st.permutations(range(4)), st.integers(0, 99))
def test_neither_order_nor_sign_nor_size_matters(measure, order, seed):
    random = np.random.default_rng(seed)
    signals, before = coupled(random, 4), np.zeros((4, 4))
    before[np.triu_indices(4, 1)] = measured(measure, signals).value
    after = measured(measure, signals[order] * 1e-9 * random.standard_normal((4, 1))).value
    assert np.allclose(after, (before + before.T)[np.ix_(order, order)][np.triu_indices(4, 1)], atol=1e-6)


def test_wavelets_equal_mne_s_clear_of_the_ends():
    signals, frequencies = np.random.default_rng(0).standard_normal((3, 4 * SFREQ)), wavelet_frequencies(4, 30)
    cycles = 2 * np.pi * frequencies * durations(frequencies)
    expected = mne.time_frequency.tfr_array_morlet(signals[None], SFREQ, frequencies, cycles, zero_mean=False, decim=5)
    morlet = Morlet(frequencies, 4 * SFREQ, SFREQ, np.arange(0, 4 * SFREQ, 5))
    for ours, theirs, clear in zip(morlet(signals).swapaxes(0, 1), expected[0].swapaxes(0, 1), morlet.clear):
        ours, theirs = (each[:, clear] / np.linalg.norm(each[:, clear]) for each in (ours, theirs))
        assert np.linalg.norm(ours - theirs) < 0.01
