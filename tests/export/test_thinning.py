import mne
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eegloc.export.estimates import thinned


@given(st.integers(1, 3000))
def test_a_thinned_map_keeps_each_value_at_its_own_time(n):
    times = 0.1 + np.arange(n) / 2000
    saved = thinned(mne.SourceEstimate(np.array([times, -times]), [[0], [0]], 0.1, 1 / 2000))
    assert np.allclose(saved.data[0], saved.times)
    assert len(saved.times) == n if n <= 200 else 100 < len(saved.times) <= 200
