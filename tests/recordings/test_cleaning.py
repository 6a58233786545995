import mne
import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS, cleaned, place, resting
from synthetic_eeg import RADIUS, cortex, electrodes, plus, simulated_rest

import eegloc
from eegloc.base.errors import InputError
from eegloc.recordings import filtering
from eegloc.recordings.methods import cleaning_sentences
from eegloc.recordings.names import standard_positions
from eegloc.recordings.split_reference import own_references

BIOSEMI32 = """
Fp1 Af3 F7 F3 Fc1 Fc5 T7 C3 Cp1 Cp5 P7 P3 Pz Po3 O1 Oz O2 Po4 P4 P8 Cp6 Cp2 C4 T8 Fc6 Fc2 F4 F8 Af4 Fp2 Fz Cz
"""


@pytest.fixture(params=["simulated", "recorded"])
def rest(request):
    """Makes a minute of EEG on 64 channels. The simulated kind needs no outside data."""
    if request.param == "simulated":
        return lambda subject="S001": simulated_rest(int(subject[1:]))
    return lambda subject="S001": resting(request.getfixturevalue("data"), subject)


def dropped(recording, step):
    return {change.item: change.reason for change in recording.changes if change.step == step}


def test_the_sample_s_unmarked_bad_channel_is_found_and_the_step_can_be_switched_off():
    assert list(dropped(cleaned(SAMPLE)[0], "channels")) == ["EEG 053"]
    assert not cleaned(SAMPLE, clean={"channels": False, "blinks": False, "trials": False}, **SAMPLE_KEYS)[0].changes


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda x: 0 * x, "flat"),
        (lambda x: 0 * x + 1e-3, "flat"),
        (lambda x: np.nan * x, "NaN"),
        (lambda x: x + 1e-4 * np.random.default_rng(0).standard_normal(len(x)), "noisy"),
        (lambda x: 0.1 * x, "neighbours"),
        (lambda x: np.where(np.arange(len(x)) < 0.85 * len(x), x, 0), "dead"),
        (lambda x: np.where(np.arange(len(x)) < 0.2 * len(x), 0.02 * x[::-1], x), "dead"),
        (lambda x: x.clip(*np.quantile(x, [0.1, 0.9])), "clipped"),
    ],
)
def test_bad_channels(rest, damage, reason):
    found = dropped(cleaned(rest().apply_function(damage, "P3.."))[0], "channels")
    assert list(found) == ["P3.."]
    assert reason in found["P3.."]


@pytest.mark.parametrize("channel", ["Fz..", "C3..", "T8..", "Oz.."])
def test_a_channel_with_a_tenth_of_its_gain_is_found_where_all_are_somewhat_noisy(channel):
    raw = simulated_rest(seconds=20)
    noisy = raw.get_data() + 8e-6 * np.random.default_rng(0).standard_normal((64, raw.n_times))
    faint = mne.io.RawArray(noisy, raw.info).apply_function(lambda x: 0.1 * x, channel)
    found = dropped(cleaned(faint, clean={"blinks": False, "trials": False})[0], "channels")
    assert list(found) == [channel] and "faint" in found[channel]


@pytest.mark.parametrize("reference", ["average", ["Cz.."], ["T9..", "T10."], ["C3..", "C4.."]])
def test_channels_beside_the_reference_are_small_but_good(rest, reference):
    changes = cleaned(rest("S038").set_eeg_reference(reference), clean={"blinks": False, "trials": False})[0].changes
    assert not [change for change in changes if change.step in ("channels", "reference")]


@pytest.mark.parametrize("reference", ["Afz.", "Fpz."])
@pytest.mark.parametrize("subject", ["S001", "S003"])
def test_in_a_sparse_cap_a_channel_beside_the_reference_stays_though_it_misses_the_blinks(data, subject, reference):
    sparse = ["Af3", "F7", "F3", "Fc5", "T7", "P7", "O1", "O2", "P8", "T8", "Fc6", "F4", "F8", "Af4"]
    raw = resting(data, subject).set_eeg_reference([reference]).pick([name.ljust(4, ".") for name in sparse])
    assert not dropped(cleaned(raw, clean={"blinks": False, "trials": False})[0], "channels")


@pytest.mark.parametrize("kind", ["coarse", "coarse epochs", "gap of zeros", "gap that holds"])
def test_what_storage_does_to_all_channels_makes_none_clipped_or_faint(kind):
    raw = simulated_rest(seconds=40).set_eeg_reference(["Fcz.", "Fc1."])
    signals = raw.get_data()
    if kind.startswith("coarse"):
        signals = np.round(signals / 8e-6) * 8e-6
    else:
        signals += np.random.default_rng(0).normal(0, 1e-4, (64, 1))
        signals[:, 4000:5500] = signals[:, [4000]] if kind == "gap that holds" else 0
    stored = mne.io.RawArray(signals, raw.info)
    if kind == "coarse epochs":
        stored = mne.make_fixed_length_epochs(stored, 0.5, preload=True)
    recording = cleaned(stored, bands={"alpha": [8, 13]}, clean={"blinks": False, "trials": False})[0]
    assert not dropped(recording, "channels")


@pytest.mark.parametrize("part", ["first bank", "second bank", "left"])
def test_part_of_a_cap_on_another_reference_changes_nothing_that_the_fit_sees(rest, part):
    raw, sockets = rest(), np.arange(64)
    own = {"first bank": sockets < 32, "second bank": sockets >= 32, "left": electrodes()[:, 0] < -0.005}[part]
    sound = raw.get_data()
    beside_pz = raw.get_data("Pz..") + 1e-6 * np.random.default_rng(0).standard_normal(raw.n_times)
    split = sound - np.outer(own, beside_pz)
    recording = cleaned(mne.io.RawArray(split, raw.info), clean={"blinks": False, "trials": False})[0]
    assert len(dropped(recording, "reference")) == 1
    assert "their own average reference" in " ".join(cleaning_sentences(recording))
    assert np.allclose(recording.basis @ (split - sound)[recording.cap.good], 0, atol=1e-12)


def test_the_lead_field_loses_a_second_reference_as_the_data_does():
    raw, own = simulated_rest(seconds=20), np.arange(64) < 32
    split = mne.io.RawArray(raw.get_data() - np.outer(own, raw.get_data("Pz..")) * 0.9, raw.info)
    problem = eegloc.prepare(split, bands={"alpha": [8, 13]}).analysis.problems[0]
    assert problem.lead_field.shape[0] == 62
    assert np.abs(problem.whitener @ own).max() < 1e-6 * np.abs(problem.whitener).max()


def test_a_rhythm_of_a_whole_medial_wall_is_no_second_reference(data):
    raw = resting(data, run=2).pick([name.ljust(4, ".") for name in BIOSEMI32.split()])
    lead_field = eegloc.prepare(raw, bands={"delta": [1, 4]}, clean=False).analysis.lead_field
    x, _, z = lead_field.space.mni.T
    for side in -1, 1:
        field = lead_field.gain[:, (side * x > 0) & (side * x < 12) & (z > 10), 0].sum(axis=1)
        for size in 50e-6, 70e-6, 100e-6, 200e-6:
            ill = plus(raw, size * field / np.abs(field).max(), np.sin(2 * np.pi * 3 * raw.times))
            assert not dropped(cleaned(ill, clean={"blinks": False, "trials": False})[0], "reference")


def test_strong_sources_under_a_border_are_no_second_reference():
    places = electrodes() / RADIUS
    assert not any(
        own_references(np.outer(field, field) + 1e-6 * np.eye(64), np.arange(64), places) for field in cortex()[1].T
    )


def marked(raw, onsets, label="x"):
    return raw.set_annotations(raw.annotations + mne.Annotations(onsets, 0, label, raw.info["meas_date"]))


def test_bad_spans_nan_and_artefacts_cost_only_their_own_trials(rest):
    raw = marked(rest("S038"), np.arange(2, 58, 2))
    clean = cleaned(raw, epoch=[-0.2, 0.5], clean={"blinks": False})[0]
    signal = raw.get_data()
    signal[:, 4 * 160 : 4 * 160 + 20] += 0.1 * np.random.default_rng(0).standard_normal((64, 20))
    signal[5, 8 * 160] = np.nan
    signal[20, 12 * 160 + 10 : 12 * 160 + 30] += 1e-3
    damaged = mne.io.RawArray(signal, raw.info).set_annotations(raw.annotations)
    damaged.annotations.append(3.95, 0.3, "BAD_movement")
    found = cleaned(damaged, epoch=[-0.2, 0.5], clean={"blinks": False})[0]
    assert set(clean.kept["x"]) - set(found.kept["x"]) == {2, 4, 6}
    reasons = dropped(found, "trials")
    assert ["marked bad" in reasons["number 2"], "NaN" in reasons["number 4"], "swings" in reasons["number 6"]] == [
        True
    ] * 3
    assert np.abs(found.averages["x"].data - clean.averages["x"].data).max() < 3e-5


def test_a_condition_with_no_trials_left_says_why(rest):
    raw = marked(rest(), [10, 20])
    raw.annotations.append(9, 15, "bad")
    with pytest.raises(InputError, match=r"'a' has no trials left of 2 \(2: it overlaps a span marked bad"):
        cleaned(raw, events={"a": "x"})


@pytest.mark.parametrize(("count", "width"), [(1, 0.015), (12, 0.015), (12, 0.06)])
def test_a_marked_frontopolar_spike_survives_and_is_localised(data, count, width):
    raw = resting(data)
    head = eegloc.prepare(raw, bands={"any": [1, 30]}).analysis.lead_field
    source = np.linalg.norm(head.space.mni - [-22, 62, 0], axis=1).argmin()
    field = head.gain[:, source, 0] / np.abs(head.gain[:, source, 0]).max()
    onsets = 5 + 4.3 * np.arange(count)
    course = 300e-6 * np.exp(-0.5 * ((raw.times[:, None] - onsets) / width) ** 2).sum(axis=1)
    spiking = marked(mne.io.RawArray(raw.get_data() + np.outer(field, course), raw.info), onsets, "spike")
    prepared = eegloc.prepare(spiking, epoch=[-0.6, 0.2], baseline=[-0.6, -0.2], window=[-0.02, 0])
    assert len(prepared.analysis.recording.kept["spike"]) == count
    for prior, limit in {"eloreta": 20, "dipoles": 12}.items():
        top = prepared.localize(prior).tables.sources[0]
        assert top["above_noise"]
        assert np.linalg.norm(place(top) - head.space.mni[source]) < limit
    assert top["strength"] == pytest.approx(3e5 / np.abs(head.gain[:, source, 0]).max(), rel=0.5)


@pytest.mark.parametrize(("copy", "original"), [("C3..", "Oz.."), ("O2..", "Fz.."), ("T8..", "T7..")])
def test_a_channel_that_holds_another_s_signal_is_dropped(rest, copy, original):
    raw = rest("S002")
    raw[copy] = raw.get_data(original)
    assert list(dropped(cleaned(raw, clean={"blinks": False, "trials": False})[0], "channels")) == [copy]


def test_blinks_do_not_become_frontal_sources(data):
    def frontal_share(**keys):
        result = eegloc.localize(resting(data, "S002"), bands={"slow": [1, 4]}, **keys)
        power, space = result.map().summary, result.analysis.lead_field.space
        return power[space.mni[:, 1] > 45].mean() / power.mean()

    assert frontal_share() < frontal_share(clean={"blinks": False}) / 2
    assert frontal_share() < 2


@pytest.mark.parametrize("stored", ["memory", "a_raw.fif", "a.edf"])
@pytest.mark.parametrize("step", ["interpolated", "components removed"])
def test_lost_rank_is_found_however_the_data_was_stored(tmp_path, rest, step, stored):
    raw = rest("S038").rename_channels(lambda name: name.strip(".")).filter(1, 40)
    raw.set_montage("fsaverage_1005", match_case=False).set_eeg_reference()
    if step == "interpolated":
        raw.info["bads"] = ["C3", "Pz", "F4"]
        raw.interpolate_bads(origin=(0, 0, 0.04))
    else:
        mixing = np.random.default_rng(0).standard_normal((64, 3))
        unmixing = np.linalg.pinv(mixing) + 0.01
        raw.apply_function(lambda x: x - mixing @ np.linalg.solve(unmixing @ mixing, unmixing @ x), channel_wise=False)
    exact = np.linalg.matrix_rank(raw.get_data() - raw.get_data().mean(axis=0))
    if stored != "memory":
        (raw.save if stored.endswith("fif") else raw.export)(tmp_path / stored)
    recording = cleaned(raw if stored == "memory" else tmp_path / stored, clean=False)[0]
    assert len(recording.basis) == exact <= 61


def test_chunks_join_without_a_seam(monkeypatch):
    keys = SAMPLE_KEYS | {"filter": [2, 40]}
    whole = cleaned(SAMPLE, **keys)[0].averages["auditory"].data
    monkeypatch.setattr(filtering, "CHUNK_VALUES", 1)
    assert np.abs(cleaned(SAMPLE, **keys)[0].averages["auditory"].data - whole).max() < 2e-3 * np.abs(whole).max()


def with_frontal_waves(raw, onsets, heights, labels):
    """Waves as wide and as frontal as blinks, 150 ms after each mark, in white noise."""
    places = standard_positions(raw.ch_names)[1]
    field = np.exp(-np.linalg.norm(places - [0, 0.09, 0], axis=1) / 0.03)
    course = np.exp(-0.5 * ((raw.times[:, None] - onsets - 0.15) / 0.06) ** 2) @ heights
    noise = 5e-6 * np.random.default_rng(0).standard_normal((64, raw.n_times))
    return marked(mne.io.RawArray(noise + np.outer(field, course), raw.info), onsets, labels)


@pytest.mark.parametrize("case", ["after the epoch", "under another label", "seldom large"])
def test_what_is_locked_to_any_event_is_not_taken_for_blinks(rest, case):
    onsets, labels = np.arange(2, 58, 2.3), ["a", "b" if case == "under another label" else "a"] * 13
    heights = np.random.default_rng(1).uniform(6e-5, 1.6e-4, 25) if case == "seldom large" else np.full(25, 3e-4)
    raw = with_frontal_waves(rest(), onsets, heights, labels[:25])
    keys = {"events": ["a"], "epoch": [-0.5, 0.1 if case == "after the epoch" else 0.5]}
    assert not dropped(cleaned(raw, **keys)[0], "blinks")
    assert dropped(cleaned(raw.set_annotations(None))[0], "blinks")


def test_a_short_average_s_lost_rank_is_found(rest):
    raw = rest().rename_channels(lambda name: name.strip(".")).filter(1, 40)
    evoked = mne.make_fixed_length_epochs(raw.set_montage("fsaverage_1005", match_case=False), 0.7).average()
    assert len(cleaned(evoked.copy())[0].basis) == 63
    evoked.info["bads"] = ["C3", "Pz", "F4"]
    assert len(cleaned(evoked.interpolate_bads(origin=(0, 0, 0.04)))[0].basis) == 60


def test_each_average_has_its_own_channels(rest):
    first = mne.make_fixed_length_epochs(rest(), 1).average()
    second = first.copy().reorder_channels(first.ch_names[::-1]).drop_channels("Oz..")
    second.comment, second.info["bads"], second.data[3, 7] = "other", ["Cz.."], np.nan
    recording = cleaned([first, second])[0]
    assert np.allclose(*(average.data for average in recording.averages.values()), atol=1e-12)
    assert len(recording.cap.good_names) == 61


def test_a_recording_of_zeros_is_refused(rest):
    with pytest.raises(InputError, match="Every EEG channel is flat"):
        cleaned(rest().apply_function(lambda x: 0 * x))


@pytest.mark.parametrize("covariance", [False, True])
def test_an_average_gains_no_source_from_ica(tmp_path, data, covariance):
    raw, random = resting(data).filter(1, 40), np.random.default_rng(0)
    head = eegloc.prepare(raw, bands={"any": [1, 30]}).analysis.lead_field
    source = np.linalg.norm(head.space.mni - [-40, -25, 55], axis=1).argmin()
    field = head.gain[:, source, 0] / np.abs(head.gain[:, source, 0]).max()
    trials = raw.get_data().reshape(64, 100, 96)
    signal = 30e-6 * np.outer(field, np.exp(-0.5 * ((np.arange(96) / 160 - 0.35) / 0.03) ** 2))
    # Seven components of the background, each with the filter that passes it and the least of all else.
    everything = np.cov((trials + signal[:, None]).reshape(64, -1))
    maps = np.cov(raw.get_data()) @ np.linalg.svd(field[None])[2][1:].T @ random.standard_normal((63, 7))
    filters = np.linalg.solve(everything, maps).T
    ica = np.eye(64) - maps @ np.linalg.solve(filters @ maps, filters)
    keys = {"window": [0.1, 0.2]}
    if covariance:
        noise = np.cov(raw.get_data())  # from before the ICA
        mne.Covariance(noise, raw.ch_names, [], [], 9600).save(tmp_path / "a-cov.fif")
        keys["noise"] = tmp_path / "a-cov.fif"
    average = mne.EvokedArray(ica @ (trials.mean(axis=1) + signal), raw.info, -0.2, nave=100)
    found = [row for row in eegloc.localize(average, "dipoles", **keys).tables.sources if row["above_noise"]]
    assert len(found) == 1
    assert np.linalg.norm(place(found[0]) - head.space.mni[source]) < 12
