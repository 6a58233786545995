"""Equalisers, against their definition."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eegloc.inverse.equalising import equalisers


@given(seed=st.integers(0, 1000), sources=st.integers(0, 4), components=st.sampled_from([1, 3]))
def test_equalised_fields_are_orthogonal_and_share_their_power_evenly(seed, sources, components):
    random = np.random.default_rng(seed)
    fields = random.standard_normal((sources, components, 20)) * random.uniform(0.1, 10, (sources, components, 1))
    equal = equalisers(fields) @ fields
    share = (fields**2).sum(axis=(1, 2), keepdims=True) / components
    assert np.allclose(equal @ equal.mT / share, np.eye(components), atol=1e-4)
