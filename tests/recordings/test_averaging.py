import mne
import numpy as np
import pytest
from support import cleaned
from synthetic_eeg import simulated_rest

from eegloc.noise.estimation import estimate_noise
from eegloc.recordings import averaging

KEYS = {"events": ["a", "b", "c"], "epoch": [-0.1, 0.2]}


def test_holding_only_a_sample_of_the_trials_changes_no_average_and_little_of_the_noise(monkeypatch):
    labels = [*"ab" * 60, *"c" * 7]
    raw = simulated_rest().set_annotations(mne.Annotations(1 + 0.45 * np.arange(len(labels)), 0, labels))
    whole, every = cleaned(raw, **KEYS)
    monkeypatch.setattr(averaging, "MOST_VALUES", every.by_condition["a"].size * 0.75)
    recording, sample = cleaned(raw, **KEYS)
    assert {name: len(data) for name, data in sample.by_condition.items()} == {"a": 20, "b": 20, "c": 7}
    for name, data in every.by_condition.items():
        assert np.allclose(recording.averages[name].data, data.mean(axis=0, dtype=float), 0, 1e-12)
        assert sorted(sample.identities[name]) == every.identities[name]
    for n in (2, 3):
        trials, first = every.by_condition["a"], np.arange(60) % n == 0
        assert np.allclose(sample.apart(n)["a"], [trials[side].mean(axis=0) for side in (first, ~first)], 0, 1e-10)
    (key, covariance), *_ = whole.covariances.items()
    assert np.allclose(recording.covariances[key].matrix, covariance.matrix, 1e-9, 0)
    noises = [np.trace(estimate_noise(*each).covariance) for each in ((recording, sample), (whole, every))]
    assert noises[0] == pytest.approx(noises[1], rel=0.15, abs=0)
