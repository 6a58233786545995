"""Head error as noise: it follows a map's strength and roughness, and never its shape."""

from dataclasses import replace

import numpy as np
import pytest
from test_clean_data import UNLIKE, dense, firsts, mismatched  # noqa: F401

import eegloc
from eegloc.base.arrays import unit
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.model.head_error import EXACT


def whitened_maps(problem, gain_error, count=8):
    """Of equal volts, and far above the noise."""
    random = np.random.default_rng(0)
    fields = problem.gain[:, random.choice(len(problem.space), count), 0].T
    fields = fields - fields.mean(axis=1, keepdims=True)
    columns = fields * (1 + gain_error * random.standard_normal(fields.shape)) @ problem.whitener.T
    return 0.01 * unit(columns @ problem.unwhitener.T) @ problem.whitener.T


def test_the_error_is_no_larger_under_the_peak(small_problem):
    """Each map's SD at its own peak, against the other maps' there."""
    head, to_volts, maps = HeadNoise(small_problem), small_problem.unwhitener, whitened_maps(small_problem, 0)
    sds = unit(np.array([np.diag(to_volts @ head.covariance(each) @ to_volts.T) ** 0.5 for each in maps]))
    at_peaks = sds[:, np.abs(maps @ to_volts.T).argmax(axis=1)]
    assert np.median(at_peaks.diagonal() / np.median(at_peaks, axis=0)) < 1.1


def test_the_modelled_head_itself_adds_none(small_problem):
    column = whitened_maps(small_problem, 0.2)[0]
    assert np.abs(HeadNoise(replace(small_problem, head_error=EXACT)).covariance(column)).max() < 1e-6


@pytest.mark.parametrize("gain_error", [0.1, 0.3])
def test_the_electrodes_error_is_read_from_the_map(dense, gain_error):  # noqa: F811
    head = HeadNoise(dense)
    found = [head.gain_error(each, 0.01**2) for each in whitened_maps(dense, gain_error)]
    assert np.median(found) == pytest.approx(gain_error, rel=0.25)


@pytest.mark.parametrize("kind", ["sparse", "hierarchical"])
def test_a_clean_dipole_does_not_sink(dense, kind):  # noqa: F811
    problem, places = mismatched(dense, UNLIKE / np.sqrt(2), UNLIKE / np.sqrt(2))
    assert firsts(kind, problem, places)[1].mean() < firsts("dipole_fit", problem, places)[1].mean() + 0.003


def test_sparse_ranks_the_median_nerve_s_hand_area_first(data):
    windows = {str(start): [start, start + 0.01] for start in (0.022, 0.024, 0.026)}
    prepared = eegloc.prepare(data / "median_nerve" / "nerve-ave.fif", baseline=[-0.05, -0.005], window=windows)
    rows = prepared.localize("sparse").tables.sources
    places = [[row[axis] for axis in "xyz"] for row in rows if row["rank"] == 1]
    assert len(places) == 3 and (np.linalg.norm(np.subtract(places, [-40, -25, 55]), axis=1) < 20).all()
