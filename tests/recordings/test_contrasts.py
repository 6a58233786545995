"""Weighted contrasts, against the same sums made by hand."""

import numpy as np
import pytest
from studies import simulated_epochs

import eegloc
from eegloc.analysis.maps import source_maps
from eegloc.base.errors import InputError
from eegloc.config.project import load_project

EVENTS = {"a": "a", "b": "b", "both": ["a", "b"]}


@pytest.fixture(scope="module")
def prepare(small_forward):
    epochs = simulated_epochs(small_forward, (2, 1), (10, 30), 0)
    return lambda **keys: eegloc.prepare(epochs, head=small_forward, clean=False, events=EVENTS, **keys)


def test_weights_give_that_sum_of_the_averages_and_its_noise(prepare):
    contrasts = {
        "pooled": {"weights": {"a": 0.25, "b": 0.75}},
        "wave": ["a", "b"],
        "shared": ["a", "both"],
        "nested": {"weights": {"wave": 2, "pooled": 4}},
    }
    seen = {each.name: each for each in prepare(contrasts=contrasts).analysis.problems[0].observations}
    assert seen["pooled"].data == pytest.approx(seen["both"].data, abs=1e-4)
    assert seen["pooled"].n_trials == pytest.approx(40)
    assert seen["nested"].data == pytest.approx(3 * seen["a"].data + seen["b"].data)
    assert seen["nested"].variance == pytest.approx(9 * seen["a"].variance + seen["b"].variance)
    assert seen["shared"].n_trials == pytest.approx(seen["wave"].n_trials / 0.75**2)  # it is 0.75 (a - b)


def test_weights_on_bands_sum_the_logs_of_power(prepare):
    contrasts = {"sum": {"weights": {"a": 2, "b": -1, "both": -1}}}
    fit = prepare(bands={"b": [15, 40]}, window=[0, 0.15], contrasts=contrasts).localize("sloreta")
    maps = {each.condition: each.values.astype(float) for each in source_maps(fit.analysis, fit.solution)}
    assert maps["sum"] == pytest.approx(np.log10(maps["a"] ** 2 / maps["b"] / maps["both"]), abs=1e-4)


FILES = {"open": "absent.edf", "closed": "missing.edf"}


@pytest.mark.parametrize(
    "keys",
    [
        {"contrasts": {"x": ["closed", "open"]}},
        {"contrasts": {"open": ["open/a", "open/b"], "closed": ["closed/a", "closed/b"], "x": ["closed", "open"]}},
        {"contrasts": {"x": ["open/a", "closed/a"]}, "events": ["a"]},
        {"contrasts": {"x": {"change": "open/a", "from": [-1, 0]}}, "bands": {"alpha": [8, 13]}, "window": [0, 1]},
    ],
)
def test_a_contrast_of_what_named_files_may_hold_is_taken(keys):
    project = load_project({"recordings": {"r": {"path": FILES, **keys}}})
    assert "x" in project.recordings["r"].contrasts


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"contrasts": {"quiet": ["a", "b"], "noisy": ["c", "d"], "x": ["quiet", "noisey"]}},
            "no contrast is 'noisey'",
        ),
        ({"contrasts": {"x": {"weights": {"a": 1, "c": -1}}}, "events": ["a", "b"]}, "no condition is 'c'"),
        ({"contrasts": {"x": ["shut", "opne"]}, "path": FILES}, "no condition is 'shut'"),
        ({"contrasts": {"x": ["closed/a", "opne/a"]}, "path": FILES}, "no condition is 'opne/a'"),
        ({"contrasts": {"x": ["a", "b"]}, "path": FILES, "events": ["a", "b"]}, "no condition is 'a'.*open/a"),
        ({"contrasts": {"x": ["y", "z"], "y": ["x", "z"], "z": ["a", "b"]}}, "made of itself"),
        ({"contrasts": {"y": ["a", "b"], "z": ["a", "b"], "x": ["y", "z"]}}, "comes to 0"),
        ({"contrasts": {"y": {"magnitude": ["a", "b"]}, "x": {"weights": {"y": 2}}}}, "can't be combined"),
        ({"contrasts": {"x": {"weights": {"a": 1, "b": 1}}}, "bands": {"alpha": [8, 13]}}, "add up to 2"),
        ({"contrasts": {"x": {"wieghts": {"a": 1}}}}, "Did you mean 'weights'"),
    ],
)
def test_a_contrast_that_cannot_be_made_is_refused_before_any_file_is_read(keys, message):
    with pytest.raises(InputError, match=message):
        load_project({"recordings": {"r": {"path": "absent.edf", **keys}}})
