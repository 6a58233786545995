import csv
import subprocess
import sys

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SAMPLE, cleaned

from eegloc.base import storage
from eegloc.base.errors import InputError
from eegloc.base.file_names import safe
from eegloc.base.tables import read_results, read_table, write_table
from eegloc.config.project import load_project
from eegloc.config.reference import reference
from eegloc.config.yaml_traps import read_yaml
from eegloc.pipeline.plan import Plan


def test_a_recording_s_key_at_the_top_is_told_where_it_belongs():
    with pytest.raises(InputError, match="window: this is a recording's key"):
        load_project({"recordings": {"a": str(SAMPLE)}, "window": [0.1, 0.2]})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("widow: [0, 1]", "recordings > a: unknown key 'widow'. Did you mean 'window'?"),
        ("clean: {blink: false}", "a > clean: unknown key 'blink'. Did you mean 'blinks'?"),
        ("path: nowhere.edf", "a > path: nowhere.edf doesn't exist"),
        ("window: [0.3, 0.1]", "a > window: write the smaller number first"),
        ("window: [0,1, 0,3]", "two numbers with decimal points"),
        ("epoch: [-200, 800]", "seconds, not milliseconds"),
        ("window: [-0.1, 0.1], baseline: [-0.2, 0]", "overlaps the window"),
        ("bands: {gamma: [30, 80]}, filter: [1, 40]", "gamma is outside the filter"),
        ("skull_ratio: 0.02", "between 2 and 200"),
        ("head: {subject: me}", "both `subjects_dir` and `subject`"),
        ("priors: [sloretta]", "Did you mean 'sloreta'?"),
        ("priors: {p: {kind: eloreta, depth: 1}}", "priors > p: unknown key 'depth'"),
        ("priors: [sparse], bands: {alpha: [8, 13]}", "needs time courses"),
        ("priors: {../p: {kind: eloreta}}", "can't be the name of a folder"),
    ],
)
def test_mistakes_name_the_entry_and_the_fix(keys, message):
    with pytest.raises(InputError) as error:
        Plan(
            load_project({"recordings": {"a": {"path": str(SAMPLE)} | yaml.safe_load(f"{{{keys}}}")}})
        ).checked_with_files()
    assert message in str(error.value)
    assert len(str(error.value).splitlines()) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"events": {"a": 7}}, "events > a: there is no event '7'. Choices: 1, 2, 3"),
        ({"bads": ["EEG 99"]}, "there is no channel 'EEG 99'"),
        ({"epoch": [-0.1, 0.3], "window": [0.2, 0.5]}, "outside the data"),
        ({"contrasts": {"c": ["1", "nine"]}}, "no condition is 'nine'"),
        ({"bands": {"gamma": [60, 90]}}, "half the sampling rate"),
        ({"electrodes": "biosemi65"}, "Did you mean 'biosemi64'"),
    ],
)
def test_mistakes_that_only_the_file_can_show(keys, message):
    with pytest.raises(InputError, match=message):
        cleaned(SAMPLE, **keys)


def test_a_recording_s_value_replaces_the_default_whole():
    recordings = {"a": {"path": "a"}, "b": {"path": "b", "clean": {"trials": False}}}
    found = load_project({"defaults": {"clean": {"blinks": False}}, "recordings": recordings}).recordings
    assert (found["a"].clean.blinks, found["b"].clean.blinks, found["b"].clean.trials) == (False, True, False)


@pytest.mark.parametrize("text", ["a: 1\na: 2", "events: {no: 1}", "subject: 010", "crop: [1:30, 2:00]"])
def test_what_yaml_would_silently_change_is_refused(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match="line [12]"):
        read_yaml(tmp_path / "config.yaml")


def test_the_reference_is_current():
    assert (ROOT / "config" / "README.md").read_text(encoding="utf-8") == reference(), "see config/reference.py"


def test_parsing_the_workflow_imports_nothing_slow():
    code = (
        "import sys, eegloc.pipeline.rules as p, yaml; p.Rules(yaml.safe_load(open('config/config.yaml')), [], True);"
    )
    code += "print(*{'mne', 'scipy', 'numba', 'matplotlib', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == ""


@given(st.text(min_size=1), st.text(min_size=1))
def test_file_names_are_safe_and_distinct(first, second):
    assert not set(safe(first)) & set('/\\.:*?"<>|+ \0')
    assert len(safe(first).encode()) <= 70
    assert (safe(first) == safe(second)) == (first == second)


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0'"), min_size=1) | st.sampled_from(["=1+1", "@a", "-a"])
)
def test_text_in_tables_comes_back_and_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "a.tsv"
    write_table(path, ["name", "value"], [{"name": text, "value": -1.5}])
    assert read_results(path) == [{"name": text, "value": "-1.5"}]
    assert path.read_bytes().split(b"\n")[1].lstrip(b'"')[:1] not in (b"=", b"@")


def test_a_thousands_separator_is_not_guessed_at(tmp_path):
    (tmp_path / "a.csv").write_text("onset;label\n1,234;a\n12.5;b")
    with pytest.raises(InputError, match="line 2: '1,234'"):
        read_table(tmp_path / "a.csv", {"onset": ["onset"]}).numbers("onset")


@pytest.mark.parametrize("name", ["a.npz", f"a-34.6{storage.MAPPED}"])
def test_what_is_stored_comes_back_and_can_be_changed_in_memory_alone(tmp_path, name):
    matrix = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    storage.save(tmp_path / name, {"old": np.zeros(2), "older": np.ones(2)})
    storage.save(tmp_path / name, {"matrix": matrix, "names": ("a", 1)})
    storage.load(tmp_path / name)["matrix"][:] = 0
    loaded = storage.load(tmp_path / name)
    assert np.array_equal(loaded["matrix"], matrix) and loaded["matrix"].flags.f_contiguous
    assert loaded.keys() == {"matrix", "names"} and loaded["names"] == ("a", 1)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.tsv").write_text("old")
    with pytest.raises(OSError), storage.whole(tmp_path / "a.tsv") as scratch:
        scratch.write_text("half")
        raise OSError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.tsv", "old")]


@pytest.mark.parametrize("delimiter", "\t;,|")
@pytest.mark.parametrize("title", ["Onset (s)", "onset [s, from the start]", "onset (s) in file"])
def test_a_unit_in_a_title_hides_no_column(tmp_path, title, delimiter):
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [[title, "label (text)", "note"], [1, "spike", "two\nlines, a, b"]]
        )
    assert read_table(tmp_path / "a.csv", {"onset": ["onset"]}).rows == [
        {"onset": "1", "label": "spike", "note": "two\nlines, a, b"}
    ]


@pytest.mark.parametrize("rows", ['1,"spike\n2,spike\n3,spike', '1,"spike\n2,"spike\n3,spike'])
def test_an_open_quote_hides_no_row(tmp_path, rows):
    (tmp_path / "a.csv").write_text(f"onset,label\n{rows}")
    with pytest.raises(InputError, match="quote before 'spike' isn't closed"):
        read_table(tmp_path / "a.csv", {"onset": ["onset"]})


@pytest.mark.parametrize(
    ("row", "message"),
    [("#REF!,spike", "not a plain number"), ("2,Spike.", "Spell them alike"), ("#2,spike", "label or the start of a")],
)
def test_no_row_of_an_events_table_is_lost_silently(tmp_path, row, message):
    (tmp_path / "a.csv").write_text(f"onset,label\n# a comment\n1,spike\n{row}")
    with pytest.raises(InputError, match=f"line 4.*{message}"):
        cleaned(SAMPLE, events_file=tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["con", "AUX", "nul.1", "com1", "Lpt9"])
def test_a_name_that_windows_keeps_for_a_device_is_refused(name):
    assert load_project({"recordings": {f"a{name}": str(SAMPLE), "control": str(SAMPLE)}}).recordings
    for config in {"recordings": {name: str(SAMPLE)}}, {"recordings": {"a": str(SAMPLE)}, "groups": {name: "*"}}:
        with pytest.raises(InputError, match="Windows can't"):
            load_project(config)
