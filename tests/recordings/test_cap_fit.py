from functools import cache

import mne
import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS, cleaned, resting
from synthetic_eeg import (
    CHANNELS,
    NAMES,
    SFREQ,
    bumps,
    electrodes,
    eye_field,
    fields,
    placed_info,
    plus,
    simulated_rest,
)

from eegloc.base.arrays import distances, unit
from eegloc.base.errors import InputError
from eegloc.recordings import wiring


def rewired(raw, order):
    return mne.io.RawArray(raw.get_data()[order], raw.info)


def exchanged(*names):
    order, where = np.arange(64), [CHANNELS.index(name.ljust(4, ".")) for name in names]
    order[where] = np.roll(where, 1)
    return order


@pytest.fixture(params=["simulated", "recorded"])
def raw(request):
    if request.param == "simulated":
        return simulated_rest(seconds=20)
    return resting(request.getfixturevalue("data"), run=2).crop(0, 20)


@pytest.mark.parametrize(
    "order",
    [
        exchanged("C3", "C4"),
        exchanged("Fp1", "O2"),
        exchanged("P3", "F4", "C5"),
        np.roll(np.arange(64), 32),
        np.r_[0:16, 48:64, 32:48, 16:32],
        np.r_[0:32, 63:31:-1],
    ],
)
def test_exchanged_leads_and_cables_give_the_clean_data(raw, order):
    expected, found = (cleaned(each)[0] for each in (raw, rewired(raw, order)))
    assert np.allclose(found.rhythms[0].covariance, expected.rhythms[0].covariance, rtol=1e-3, atol=1e-15)
    assert [any(change.step == "electrodes" for change in each.changes) for each in (expected, found)] == [False, True]


def test_an_exchange_is_mended_beside_a_bad_channel():
    raw = mne.io.read_raw_fif(SAMPLE, preload=True)
    expected = cleaned(raw, **SAMPLE_KEYS)[0].averages["visual_left"].data
    raw.apply_function(lambda x: x[::-1], ["EEG 027", "EEG 033"], channel_wise=False)
    assert np.allclose(cleaned(raw, **SAMPLE_KEYS)[0].averages["visual_left"].data, expected, rtol=0, atol=1e-9)


def test_a_shuffled_cap_is_refused(raw):
    with pytest.raises(InputError, match="doesn't fit the cap"):
        cleaned(rewired(raw, np.random.default_rng(0).permutation(64)))


@pytest.mark.parametrize(("first", "step"), [(0, 1), (0, -1), (20, 1)])
def test_names_that_are_one_row_off_are_refused(raw, first, step):
    with pytest.raises(InputError, match="one row off"):
        cleaned(rewired(raw, np.r_[:first, np.roll(np.arange(first, 64), step)]))


def test_one_inverted_channel_moves_no_other(raw):
    inverted = raw.apply_function(np.negative, ["C3.."])
    assert "electrodes" not in [change.step for change in cleaned(inverted)[0].changes]


def test_hjorth_s_laplacian_is_refused(raw):
    data, neighbours = raw.get_data(), distances(electrodes(), electrodes()).argsort(axis=1)[:, 1:5]
    with pytest.raises(InputError, match="surface Laplacian"):
        cleaned(mne.io.RawArray(data - data[neighbours].mean(axis=1), raw.info))


@pytest.mark.parametrize("factor", [1e-3, 1, 1e3])
def test_a_unit_that_is_wrong_by_a_thousand_is_a_problem(factor):
    raw = simulated_rest(seconds=20).rescale(factor)
    for data in (raw, mne.make_fixed_length_epochs(raw, 0.6).average().shift_time(-0.2)):
        assert ("Amplitude" in [check.name for check in cleaned(data)[0].checks]) == (factor != 1)


def test_a_cap_that_is_back_to_front_is_refused():
    raw = simulated_rest()
    raw = plus(raw, 150e-6 * eye_field(np.array([0, 0.6, 0.8])), bumps(raw, np.arange(2, 58, 4), 0.06))
    opposite = distances(electrodes() * [-1, -1, 1], electrodes()).argmin(axis=1)
    turned = rewired(raw, opposite).pick(np.flatnonzero(opposite[opposite] == np.arange(64)))
    with pytest.raises(InputError, match="back to front"):
        cleaned(turned)


@pytest.mark.parametrize("smoothing", [1e-5, 1e-4, "typed"])
def test_a_surface_laplacian_is_refused(raw, smoothing):
    placed = mne.io.RawArray(raw.get_data(), placed_info())
    density = mne.preprocessing.compute_current_source_density(
        placed, (0, 0, 0, 0.095), 1e-5 if smoothing == "typed" else smoothing
    )
    with pytest.raises(InputError, match="surface Laplacian"):
        cleaned(density if smoothing == "typed" else mne.io.RawArray(1e-3 * density.get_data(), raw.info))


@pytest.mark.parametrize("damage", ["pop", "noise", "drift", "none"])
def test_an_average_loses_a_popping_electrode_and_keeps_a_focal_response(raw, damage):
    average = mne.make_fixed_length_epochs(raw, 0.6).average().shift_time(-0.2)
    wave = np.exp(-0.5 * ((average.times - 0.1) / 0.02) ** 2)
    average.data += 30e-6 * np.outer(fields([0.75 * electrodes()[12]], [electrodes()[12]]), wave)
    noise = 2e-5 * np.random.default_rng(0).standard_normal(len(wave))
    average.data[31] += {"pop": 30e-6 * np.roll(wave, 20), "noise": noise, "drift": 1e-4 * average.times, "none": 0}[
        damage
    ]
    dropped = [change.item for change in cleaned(average)[0].changes if change.step in ("channels", "electrodes")]
    assert dropped == ([] if damage == "none" else ["F3.."])


def test_the_one_exchange_among_the_real_averages_is_found(data):
    """In p23, C4 resembles C6, FT8 and TP8, and T8 resembles C2, FC4 and CP2."""
    changes = {path.name[:3]: cleaned(path)[0].changes for path in sorted(data.glob("n400/*-ave.fif"))}
    found = [
        (name, c.item) for name, each in changes.items() for c in each if c.step == "electrodes" and "taken" in c.action
    ]
    assert found == [("p23", "C4"), ("p23", "T8")]


CAP_19 = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"
CAP_32 = f"{CAP_19} Af3 Af4 Fc1 Fc2 Fc5 Fc6 Cp1 Cp2 Cp5 Cp6 Po3 Po4 Oz"


@pytest.mark.parametrize("pair", [("C3", "C4"), ("P3", "P4"), ("T7", "T8"), ("Fz", "Pz"), ("F7", "O1")])
def test_exchanged_leads_are_mended_among_19(raw, pair):
    picks = [NAMES.index(name) for name in CAP_19.split()]
    changes = cleaned(rewired(raw, exchanged(*pair)).pick(picks))[0].changes
    assert {change.item.strip(".") for change in changes if change.step == "electrodes"} == set(pair)


def test_the_gain_of_an_exchange_is_the_fall_of_the_determinant():
    model, covariance = (each @ each.T for each in np.random.default_rng(0).standard_normal((2, 64, 80)))
    order = exchanged("C3", "O2")
    before, after = (np.linalg.slogdet(model + each)[1] for each in (covariance, covariance[np.ix_(order, order)]))
    assert wiring._gains(model, covariance)[NAMES.index("C3"), NAMES.index("O2")] == pytest.approx(before - after)


@cache
def shallow_fields():
    random = np.random.default_rng(5)
    beneath = electrodes()[random.integers(0, 64, 200)] + 0.005 * random.standard_normal((200, 3))
    return fields(0.078 * unit(beneath), random.standard_normal((200, 3)))


def focal_average(rest, random, gain_error):
    """One to three shallow dipoles, at 10 to 200 times the noise of 30 trials."""
    noise = np.mean([rest[:, start : start + 96] for start in random.integers(0, rest.shape[1] - 96, 30)], axis=0)
    n, times = random.integers(1, 4), np.arange(96) / SFREQ - 0.2
    waves = np.exp(-0.5 * ((times - random.uniform(0.05, 0.25, (n, 1))) / 0.025) ** 2)
    signal = shallow_fields()[:, random.integers(0, 200, n)] @ waves * noise.std(axis=1).mean()
    gains = 1 + gain_error * random.standard_normal((64, 1))
    data = gains * (noise + 10 * 20 ** random.random() * signal)
    return mne.EvokedArray(data, mne.create_info(CHANNELS, SFREQ, "eeg"), times[0], nave=30)


@pytest.mark.parametrize("cap", [NAMES, CAP_32.split(), CAP_19.split()], ids=len)
def test_strong_focal_sources_and_wrong_gains_are_no_exchange_and_no_laplacian(raw, cap):
    random, rest = np.random.default_rng(0), raw.get_data()
    for gain_error in [0, 0.15, 0.15] * 10:
        average = focal_average(rest, random, gain_error).pick([NAMES.index(name) for name in cap])
        changes = cleaned(average)[0].changes
        assert not [change for change in changes if change.step == "electrodes"]


def test_a_strong_focal_rhythm_and_wrong_gains_are_no_exchange_in_raw_data(raw):
    random = np.random.default_rng(0)
    for field in shallow_fields().T[:6]:
        data = plus(raw, 500e-6 * field, np.sin(2 * np.pi * 20 * raw.times)).get_data()
        wrong = mne.io.RawArray(data * (1 + 0.15 * random.standard_normal((64, 1))), raw.info)
        assert "electrodes" not in [change.step for change in cleaned(wrong)[0].changes]


def test_an_exchange_is_mended_in_an_average_that_one_source_rules():
    average = mne.make_fixed_length_epochs(simulated_rest(), 0.6).average().shift_time(-0.2)
    wave = np.exp(-0.5 * ((average.times - 0.1) / 0.04) ** 2)
    average.data += 60e-6 * np.outer(fields([0.6 * electrodes()[12]], [electrodes()[12]]), wave)
    expected = cleaned(average)[0].averages
    average.data = average.data[exchanged("C3", "C4")]
    assert all(
        np.allclose(each.data, expected[name].data, 0, 1e-10) for name, each in cleaned(average)[0].averages.items()
    )


@pytest.mark.parametrize("person", ["p02", "p06", "p10"])
def test_the_laplacian_of_an_average_that_ica_cleaned_is_refused(data, person):
    average = mne.read_evokeds(data / "n400" / f"{person}-ave.fif", 0).pick("eeg")
    average.data = 1e-3 * mne.preprocessing.compute_current_source_density(average, lambda2=1e-4).data
    with pytest.raises(InputError, match="surface Laplacian"):
        cleaned(average)
