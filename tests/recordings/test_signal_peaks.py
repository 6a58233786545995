import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.signal import find_peaks

from eegloc.recordings.peaks import local_maxima, prominent_maxima, separate_maxima


@pytest.mark.filterwarnings("ignore:some peaks have a prominence of 0")
@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 400), st.floats(0.1, 2), st.floats(3, 80), st.booleans())
@example(0, 25, 1.0, np.nextafter(3, 4), True)
def test_peaks_are_scipys(seed, n, least, span, flat_tops):
    signal = np.convolve(np.random.default_rng(seed).standard_normal(n), np.hanning(3 + seed % 12))
    signal = signal.round() if flat_tops else signal
    assert list(local_maxima(signal, least)) == list(find_peaks(signal, least)[0])
    assert list(separate_maxima(signal, least, span)) == list(find_peaks(signal, least, distance=span)[0])
    widths = np.array([2.01, 9.01])
    expected = find_peaks(signal, least, prominence=least, width=widths, wlen=span)[0]
    assert prominent_maxima(signal, least, widths, span) == list(expected)
