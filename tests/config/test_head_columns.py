import pytest

from eegloc.base.errors import InputError
from eegloc.config.entries import Entry
from eegloc.config.recordings_table import table_rows


def head_of(tmp_path, title, cell, default):
    (tmp_path / "table.csv").write_text(f"subject,path,{title}\n01,a.edf,{cell}\n")
    (row,) = table_rows(tmp_path / "table.csv")
    return Entry(row.keys, row.facts).settings(row.name, {"head": default})["head"]


@pytest.mark.parametrize("title", ["mri", "MRI", "tissues"])
@pytest.mark.parametrize("default", ["template", {"subjects_dir": "fs", "subject": "x"}, {"mri": "b.nii"}])
def test_a_column_of_images_sets_the_head(tmp_path, title, default):
    assert head_of(tmp_path, title, r"scans\01.nii.gz", default) == {title.lower(): "scans/01.nii.gz"}


def test_a_row_keeps_the_defaults_that_suit_its_head(tmp_path):
    shared = {"labels": {"scalp": 1}, "trans": "a-trans.fif"}
    assert head_of(tmp_path, "tissues", "a.nii", shared | {"tissues": "b.nii"}) == shared | {"tissues": "a.nii"}
    assert head_of(tmp_path, "freesurfer_subject", "s", {"subjects_dir": "fs"}) == {
        "subjects_dir": "fs",
        "subject": "s",
    }


@pytest.mark.parametrize(("title", "cell"), [("MRI", "lesional"), ("mri", "1/2/2020"), ("T1", "12.5")])
def test_a_finding_or_a_score_is_no_head(tmp_path, title, cell):
    assert head_of(tmp_path, title, cell, "template") == "template"


@pytest.mark.parametrize(("title", "meant"), [("T1w", "mri"), ("MRI file", "mri"), ("segmentation", "tissues")])
def test_images_under_another_title_are_refused(tmp_path, title, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        head_of(tmp_path, title, "a.nii", "template")
