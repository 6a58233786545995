from itertools import product

import edfio
import mne
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample, resample_poly
from support import cleaned
from synthetic_eeg import CHANNELS, SFREQ, simulated_rest

from eegloc.base.errors import InputError
from eegloc.recordings.triggers import decode, read_triggers

KEYS = {"epoch": [-0.2, 0.5], "clean": False}


@settings(max_examples=200)
@given(
    codes=st.lists(st.integers(1, 15), min_size=6, max_size=20).filter(lambda codes: all(np.diff(codes))),
    width=st.sampled_from([1, 2, 10, 40, "held"]),
    rest=st.sampled_from(["zero", "stuck bits", "all on"]),
    settling=st.integers(0, 3),
)
def test_a_port_gives_its_codes_however_it_holds_rests_and_settles(codes, width, rest, settling):
    idle = 0 if width == "held" else {"zero": 0, "stuck bits": 0xFF00, "all on": 255}[rest]
    port, starts = np.full(300 * len(codes) + 300, idle), 150 + 300 * np.arange(len(codes))
    for at, code in zip(starts, codes):
        value = code | (idle if rest == "stuck bits" else 0)
        if width not in (1, 2):  # the lowest bit changes early
            port[at - settling : at] = port[at - 10] & ~1 | value & 1
        port[at : None if width == "held" else at + width] = value
    if width == "held" and len(set(codes)) < 4:
        return  # a port that keeps coming back to one code can't be told from one that rests there
    found = decode(port, 500)
    assert [label for _, label, _ in found] == list(map(str, codes))
    assert np.abs([at for at, _, _ in found] - starts).max() <= settling


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 5, 3, 0, 3, 1, 0], ["5", "3", "3", "1"]),
        ([0, 1, 3, 2, 1, 3, 1, 2, 3, 2, 0], list("132131232")),
        ([0, 3, 0, 256, 259, 256, 0, 3, 259, 256, 0], ["3", "256", "3", "3", "256"]),
    ],
)
def test_codes_that_follow_or_overlap_one_another(values, expected):
    assert [label for _, label, _ in decode(np.repeat(values, 50), 500)] == expected


def pulses(codes, width, apart=1200):
    starts = apart * np.arange(1, len(codes) + 1) + np.random.default_rng(0).integers(0, 100, len(codes))
    port = np.zeros(apart * (len(codes) + 2))
    for at, code in zip(starts, codes):
        port[at : None if width == "held" else at + width] = code
    return port, starts


@pytest.mark.parametrize("codes", [[1, 2, 3], [11, 12, 21, 22], [1, 255, 100, 7]])
@pytest.mark.parametrize("method", ["fft", "polyphase", "whole numbers"])
def test_a_resampled_port_gives_its_codes_or_none(codes, method):
    codes = np.random.default_rng(1).permutation(6 * codes)
    codes = codes[np.diff(codes, prepend=0) != 0]
    for width, (up, down) in product([1, 3, 10, 25, 100, "held"], [(1, 4), (1, 2), (2, 5), (2, 1)]):
        port, starts = pulses([*codes, 0], width)
        signal = resample_poly(port, up, down) if method == "polyphase" else resample(port, len(port) * up // down)
        if method == "whole numbers" and (signal := signal.round()).max() <= 3 and width in (1, 3, 10):
            continue  # rounding has left little but square pulses of lower codes, as a port might send
        found = read_triggers(signal, "Trigger", 1000 * up / down, [])
        if found is None:
            assert width not in (100, "held")
        else:
            assert [label for _, label, _ in found] == list(map(str, codes)), (width, up, down)
            assert np.abs([at for at, _, _ in found] - starts[:-1] * up / down).max() <= 2


@pytest.mark.parametrize("hump", [[1, 2, 1], [2, 1], [4, 6, 4], [-1, 2, 4, -1], [1, -2, 18, 7, -2, 1]])
def test_the_top_of_a_hump_is_no_code(hump):
    port, starts = pulses([3] * 24, 1)
    for at in starts[::2]:
        port[at : at + len(hump)] = hump
    assert read_triggers(port, "Trigger", 250, []) is None


@pytest.mark.parametrize("width", [2, 50])
def test_an_analogue_line_gives_one_code(width):
    port, starts = pulses([3.3] * 12, width)
    found = read_triggers(port + np.random.default_rng(0).normal(0, 0.02, len(port)), "Trigger", 1000, [])
    assert [(at, label) for at, label, _ in found] == [(at, "3") for at in starts]


@pytest.mark.parametrize("stuck", [(0.1, 1), (0.5, 1), (0.8, 1), (0, 0.5), (0, 0.9), (0.3, 0.6)])
@pytest.mark.parametrize(("codes", "bit"), [([1, 2, 3], 64), ([3, 5, 9], 1), ([4, 8], 2), ([1, 2], 48), ([2, 3, 4], 1)])
def test_a_bit_that_sticks_for_a_part_of_the_run_makes_no_code(stuck, codes, bit):
    sent = 12 * codes
    port, starts = pulses(sent, 20)
    first, last = (round(share * (len(sent) + 1)) * 1200 + 600 if share % 1 else share * len(port) for share in stuck)
    port = port.astype(int)
    port[first:last] |= bit
    ambiguous = {code for code in codes if code ^ bit in codes}
    expected = [(at, str(code)) for at, code in zip(starts, sent) if not (first < at < last and code in ambiguous)]
    changes = []
    assert [(at, label) for at, label, _ in read_triggers(port, "Status", 1000, changes)] == expected
    assert ("left out" in changes[0].reason) == bool(ambiguous)


def test_codes_sent_back_to_back_are_not_taken_for_ringing():
    port = np.repeat(8 * [0, 7, 200, 31] + [0], 8 * [300, 3, 3, 3] + [300])
    changes = []
    assert [label for _, label, _ in read_triggers(port, "Status", 250, changes)] == 8 * ["7", "200", "31"]
    assert not changes


def test_a_port_whose_codes_are_lost_is_refused_unless_they_are_not_needed():
    port = resample_poly(pulses([1, 2, 3, 4] * 2, 2, 8 * SFREQ)[0], 1, 4)
    raw = with_port(simulated_rest(seconds=20), port)
    with pytest.raises(InputError, match="STI 014 can't be read: it was resampled"):
        cleaned(raw, clean=False)
    assert cleaned(raw, clean=False, bands={"alpha": [8, 12]})[0].kind == "continuous"


def test_an_empty_main_channel_does_not_hide_another_port():
    ports = np.zeros((2, 20 * SFREQ))
    ports[1, SFREQ * np.arange(2, 18, 2)] = 3
    raw = simulated_rest(seconds=20)
    raw.add_channels([mne.io.RawArray(ports, mne.create_info(["Status", "Trigger"], SFREQ, "stim"))])
    assert len(cleaned(raw, **KEYS)[0].kept["3"]) == 8


def with_port(raw, port):
    return raw.add_channels([mne.io.RawArray(port[None], mne.create_info(["STI 014"], SFREQ, "stim"))])


def marked(marks):
    onsets, durations, labels = zip(*marks)
    return simulated_rest(seconds=20).set_annotations(mne.Annotations(onsets, durations, labels))


def test_a_channel_of_noise_is_no_trigger():
    raw = with_port(simulated_rest(seconds=20), np.random.default_rng(0).integers(0, 4, 20 * SFREQ))
    recording = cleaned(raw, clean=False)[0]
    assert (recording.kind, recording.changes[0].action) == ("continuous", "ignored")


def test_several_ports_without_a_sum_are_all_read():
    ports = np.zeros((3, 20 * SFREQ))
    ports[1, SFREQ * np.arange(2, 18, 2)], ports[2, SFREQ * np.arange(3, 18, 4)] = 3, 3
    raw = simulated_rest(seconds=20)
    raw.add_channels([mne.io.RawArray(ports, mne.create_info(["UDIO001", "UPPT001", "UPPT002"], SFREQ, "stim"))])
    kept = cleaned(raw, events={"seen": 3, "pressed": "UPPT002/3", "first": "UPPT001"}, **KEYS)[0].kept
    assert [len(each) for each in kept.values()] == [8, 4, 8]


def test_a_code_that_is_annotated_and_on_the_port_counts_once():
    port = np.zeros(20 * SFREQ)
    port[SFREQ * np.arange(2, 18, 2)] = 3
    raw = with_port(marked([(at + 0.02, 0, "Stimulus/S  3") for at in range(2, 18, 2)]), port)
    assert [len(kept) for kept in cleaned(raw, **KEYS)[0].kept.values()] == [8]


@pytest.mark.parametrize("keys", [{}, KEYS])
def test_housekeeping_and_notes_are_no_conditions_and_reach_nothing(keys):
    others = ["impedance", "Recording starts", "Comment/John Smith", "pt. turns to Mrs Jones", "Eyes Closed", "Miller"]
    others += ["EyeBlink", "LeadOff", "QRS", "REM"]
    raw = marked([(at + i / 10, 0, label) for at in range(2, 18, 2) for i, label in enumerate(["go", "B7", *others])])
    raw.annotations.append([5.5, 6.5], 0, ["Garcia", "drowsy"])
    raw.info["subject_info"] = {"last_name": "Miller"}
    recording = cleaned(raw, **keys)[0]
    assert list(recording.kept) == ["B7", "go"]
    assert not any(word in str(recording.changes) for word in ("Smith", "Jones", "Miller", "Garcia"))
    assert list(cleaned(raw, events=["impedance"], **KEYS)[0].kept) == ["impedance"]


def test_a_mark_that_bounces_counts_once():
    raw = marked([(at + delay, 0, "go") for at in range(2, 18, 2) for delay in (0, 0.007, 0.018, 1)])
    assert len(cleaned(raw, **KEYS)[0].kept["go"]) == 16


def test_a_file_that_is_listed_twice_is_refused(tmp_path):
    simulated_rest(seconds=20).save(path := tmp_path / "a_raw.fif")
    with pytest.raises(InputError, match="listed twice"):
        cleaned([path, path])


@pytest.mark.parametrize("held", [0, 1])
def test_trials_in_which_nothing_was_recorded_are_dropped(held):
    raw = marked([(at, 0, "go") for at in range(1, 19)])
    data = raw.get_data()
    raw[:, round(8.6 * SFREQ) :] = held * data[:, [round(8.6 * SFREQ)]]
    assert cleaned(raw, epoch=[-0.2, 0.4], clean={"channels": False})[0].kept["go"] == list(range(1, 9))


def test_bad_news_is_a_condition_and_a_bad_span_is_not():
    labels = ["good_news", "bad_news", "badge", "edges"]
    raw = marked([(1 + 3 * k + 0.7 * i, 0.3, label) for k in range(6) for i, label in enumerate(labels)])
    raw.annotations.append([1, 4.7], 0.1, ["bad_muscle", "BADblink"])
    kept = cleaned(raw, epoch=[-0.1, 0.3], clean=False)[0].kept
    assert {name: len(each) for name, each in kept.items()} == {"bad_news": 5, "badge": 6, "edges": 6, "good_news": 5}


@pytest.mark.parametrize(("title", "scale"), [("onset", 1), ("Onset (ms)", 1000), ("onset_ms", 1000), ("time [s]", 1)])
def test_an_events_table_with_units_bad_spans_and_gaps(tmp_path, title, scale):
    rows = [(2, 0, "a"), (4, 0, "n/a"), (6, 0, "a"), (7, 2, "BAD_move"), (8, 0, "a"), (12, 0, "a"), (14, 0, "a")]
    lines = [f"{title},duration,label", *(f"{scale * at},{scale * length},{label}" for at, length, label in rows)]
    (tmp_path / "events.csv").write_text("\n".join(lines))
    raw = marked([(12.2, 0, "boundary"), (3, 0, "a")])
    assert cleaned(raw, events_file=tmp_path / "events.csv", **KEYS)[0].kept == {"a": [1, 2, 5]}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("onset (min),label\n0.1,a", "unit of 'onset"),
        ("onset (samples),label\n10,a", "unit of 'onset"),
        ('onset (ms),label\n950,a\n"1,005",a', "may be 1005"),
        ("onset (ms);label\n950;a\n1.005;a", "may be 1005"),
    ],
)
def test_onsets_that_could_be_misread_are_refused(tmp_path, table, message):
    (tmp_path / "events.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        cleaned(simulated_rest(seconds=20), events_file=tmp_path / "events.csv")


def write_edf(path, data, onsets, extra=()):
    signals = [
        edfio.EdfSignal(1e6 * row, SFREQ, label=name, physical_dimension="uV") for name, row in zip(CHANNELS, data)
    ]
    edfio.Edf([*signals, *extra], annotations=[edfio.EdfAnnotation(at, None, "a") for at in onsets]).write(path)
    return path


def average(source, **keys):
    return cleaned(source, filter=None, **KEYS | keys)[0].averages["a"]


@pytest.mark.parametrize("events", ["own", "table"])
def test_pauses_in_an_edf_leave_each_event_on_its_samples(tmp_path, events):
    onsets = [2.5, 5.9, 7.5, 11.25, 17.5, 19.2]  # the second runs into the pause, and the third lies in it
    raw, path = marked([(at, 0, "a") for at in onsets]), tmp_path / "a.edf"
    content = write_edf(path, raw.get_data(), onsets).read_bytes()
    start = int(content[184:192])
    size = (len(content) - start) // 20
    records = [content[start + size * i :][:size] for i in range(20) if i not in (6, 7, 8, 14)]
    path.write_bytes(b"".join([content[:192], b"EDF+D".ljust(44), b"16".ljust(8), content[244:start], *records]))
    (tmp_path / "events.tsv").write_text("\n".join(["onset\tlabel", *(f"{at}\ta" for at in onsets)]))
    found = average(path, **{"events_file": tmp_path / "events.tsv"} if events == "table" else {})
    raw.annotations.delete([1, 2])
    assert found.n_trials == 4
    assert np.abs(found.data - average(raw).data).max() < 2e-8


@pytest.mark.parametrize(("label", "rate"), [("ECG", 2 * SFREQ), ("Mic", 5 * SFREQ), ("SpO2", 1)])
def test_a_channel_at_another_rate_does_not_disturb_the_eeg(tmp_path, label, rate):
    raw = marked([(at, 0, "a") for at in (2.5, 7.5, 11.25)])
    other = edfio.EdfSignal(np.sin(np.arange(20 * rate)), rate, label=label)
    path = write_edf(tmp_path / "a.edf", raw.get_data(), raw.annotations.onset, [other])
    assert np.abs(average(path, crop=[1.3, None]).data - average(raw).data).max() < 2e-8


def test_a_trial_in_two_conditions_is_known_as_one_even_where_trials_are_alike():
    raw = marked([(at, 0, "ab"[at % 2]) for at in range(2, 10)])
    identities = cleaned(raw, events={"a": "a", "both": ["a", "b"]}, **KEYS)[1].identities
    assert len(set(identities["both"])) == 8
    assert identities["a"] == identities["both"][::2]
