import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eegloc.base.errors import InputError
from eegloc.base.file_names import safe
from eegloc.base.tables import read_table
from eegloc.config.recordings_table import table_rows
from eegloc.config.yaml_traps import read_yaml

ROWS = [["onset", "label"], [1.005, "Gesichter übel"], [2, "é"], [950, 3]]


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "xlsx"])
def test_a_table_is_the_same_however_it_was_saved(tmp_path, saved):
    path = tmp_path / f"a.{saved}"
    if saved == "xlsx":
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append(row)
        book.save(path)
    else:
        path.write_bytes("\r\n".join("\t".join(map(str, row)) for row in ROWS).encode(saved))
    table = read_table(path, {"onset": ["onset"], "label": ["label"]})
    assert (table.numbers("onset"), table.texts("label")) == ([1.005, 2, 950], ["Gesichter übel", "é", "3"])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("bad_channels", "Did you mean 'bads'"),
        ("Electrode", "Did you mean 'electrodes'"),
        ("event file", "Did you mean 'events_file'"),
        ("event_shift_ms", "in seconds"),
        ("crop (min)", "in seconds"),
    ],
)
def test_a_column_that_would_be_ignored_or_misread_is_refused(tmp_path, column, message):
    (tmp_path / "a.csv").write_text(f"path,age,hand,n_trials,{column}\na.edf,30,left,80,1")
    with pytest.raises(InputError, match=message):
        table_rows(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1 # é".encode("cp1252"), "UTF-8"),
        ("seed: 1".encode("utf-16"), "UTF-8"),
        (b"recordings:\n  a:\n    path: x\n   notch: 50", "line 2 or 4.*Indent"),
        (b"recordings:\n\ta: 1", "line 2.*Indent"),
        (b"a: " + b"[" * 5000 + b"]" * 5000, "nested"),
        (b"a: &a {b: *a}", "nested"),
        (b"a: {path: {subject}.edf}", "line 1"),
        (b"", "no keys"),
        (None, "can't be opened"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_config_that_cannot_be_read_gets_a_few_lines(tmp_path, content, message):
    if content is not None:
        (tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "config.yaml")


@given(st.sets(st.sampled_from(["a", "A", "go", "Go", "GO", "con", "NUL", "é", "É", "e\u0301", "a.", "ß", "ss"])))
def test_names_stay_apart_on_windows_and_macos(names):
    files = {safe(name, names).casefold() for name in names}
    assert len(files) == len(names)
    assert not files & {"con", "nul"}


def test_the_padding_of_a_fixed_width_export_is_no_part_of_a_label(tmp_path):
    (tmp_path / "a.csv").write_text("onset,label\n1,go\0\0\n2,go\n")
    assert read_table(tmp_path / "a.csv", {"label": ["label"]}).texts("label") == ["go", "go"]
