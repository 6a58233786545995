"""More and cleaner data never makes it worse: one strong dipole, whose map is a fifth unlike a dense forward's."""

from dataclasses import replace

import mne
import numpy as np
import pytest

import eegloc
from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import peaks_of
from eegloc.base.arrays import unit
from eegloc.config.priors import make_prior
from eegloc.head.population import drawn_heads
from eegloc.model.head_error import BARE_FORWARD, EXACT
from eegloc.model.problem import Average

CASES, SNR, UNLIKE = 6, 100, 0.2


@pytest.fixture(scope="module")
def dense():
    montage = mne.channels.make_standard_montage("biosemi128")
    noise = 1e-5 * np.random.default_rng(0).standard_normal((40, 128, 40))
    epochs = mne.EpochsArray(noise, mne.create_info(montage.ch_names, 200, "eeg"), tmin=-0.1)
    clean = dict.fromkeys(["channels", "trials", "blinks"], False)
    problem = eegloc.prepare(epochs, electrodes="biosemi128", window=[0.02, 0.08], clean=clean).analysis.problems[0]
    return replace(problem, head_error=BARE_FORWARD, deep=None)


def mismatched(problem, gains, conductor, count=CASES):
    """The cases, and their true places. `gains` and `conductor` are the shares of the map that each gets wrong."""
    random, wave, cases = np.random.default_rng(1), np.hanning(len(problem.times)), []
    sources = random.choice(np.flatnonzero(problem.space.positions[:, 2] > 0), count)
    heads = drawn_heads(problem.electrodes, problem.space, replace(EXACT, anatomy=1), count, random)
    for source, head in zip(sources, heads):
        field = unit(problem.gain[:, source, 0])
        field = (
            field + conductor * unit(head @ field - field) + gains * unit(field * random.standard_normal(len(field)))
        )
        signal = np.outer(problem.whitener @ field, wave)
        data = SNR * signal / signal.std() + problem.white_noise(random, len(wave))
        cases.append(Average(str(source), data, 1))
    return replace(problem, observations=cases), problem.space.positions[sources]


def firsts(kind, problem, places):
    """Each case's sources, and the first one's error."""
    fits = zip(problem.observations, make_prior(kind).infer(problem))
    found = [peaks_of(observation_map(problem, *fit)) for fit in fits]
    return found, np.linalg.norm([peaks[0].position for peaks in found] - places, axis=1)


@pytest.mark.parametrize("shares", [(1, 0), (0, 1), (0.5**0.5, 0.5**0.5)], ids=["gains", "conductor", "both"])
def test_one_dipole_stays_one_and_in_place(dense, shares):
    """A posterior may be wrong one time in ten, so one case may have a second source, and one miss its radius."""
    problem, places = mismatched(dense, *UNLIKE * np.array(shares))
    plain = firsts("dipole_fit", problem, places)[1].mean()
    for kind in ("patches", "dipoles"):
        found, errors = firsts(kind, problem, places)
        counts = sorted(sum(bool(peak.above_noise) for peak in peaks) for peaks in found)
        assert counts[:-1] == [1] * (CASES - 1) and counts[-1] <= 2
        assert errors.mean() < plain + 0.003
        assert (errors < [peaks[0].radius90 or 0 for peaks in found]).sum() >= CASES - 1
    problem, places = mismatched(dense, *UNLIKE * np.array(shares), count=48)
    for kind in ("sloreta", "eloreta"):
        assert firsts(kind, problem, places)[1].mean() < 0.015
