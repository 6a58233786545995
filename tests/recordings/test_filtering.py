import mne
import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from eegloc.recordings.filtering import Filter


@settings(max_examples=150)
@given(
    st.sampled_from([100, 128, 150.15, 160, 250, 512, 600.615, 1000, 2048]),
    st.sampled_from([None, 0.1, 0.3, 0.5, 1, 3, 8, 13, 30]),
    st.sampled_from([None, 4, 13, 30, 40, 48, 70, 200]),
    st.sampled_from([3, 10, 77, 500, 4000, 30000]),
)
def test_the_filter_is_mne_s(sfreq, low, high, n):
    assume((low or high) and (low or 0) < (high or 49) < sfreq / 2)
    data = np.random.default_rng(n).standard_normal((2, n)).cumsum(axis=1)
    data -= data.mean(axis=1, keepdims=True)
    ours = Filter(sfreq, low, high)(data)
    assert np.allclose(ours, mne.filter.filter_data(data, sfreq, low, high), rtol=0, atol=1e-10)
    start, stop = sorted(np.random.default_rng(int(sfreq)).choice(n + 1, 2, replace=False))
    assert np.allclose(Filter(sfreq, low, high)(data, start, stop), ours[:, start:stop], rtol=0, atol=1e-10)
