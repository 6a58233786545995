"""A head that stays in memory is never taken for another person's."""

import pytest

from eegloc.head.settings import Head
from eegloc.pipeline.stages import head as stage


@pytest.mark.parametrize(
    ("head", "file"),
    [
        ({"mri": "T1.nii"}, "T1.nii"),
        ({"tissues": "tissues.nii"}, "tissues.nii"),
        ({"subjects_dir": ".", "subject": "s"}, "s/surf/lh.white"),
    ],
)
def test_a_head_is_built_again_when_its_name_leads_to_other_contents(tmp_path, monkeypatch, head, file):
    built = []
    monkeypatch.setattr(stage, "build_head", lambda *_: built.append(image.read_text()) or built[-1])
    for person in "ab":
        image = tmp_path / person / file
        image.parent.mkdir(parents=True)
        image.write_text(person)
        monkeypatch.chdir(tmp_path / person)
        assert stage.head_model(Head(**head)) == stage.head_model(Head(**head)) == person
    image.write_text("corrected")
    assert stage.head_model(Head(**head)) == "corrected"
    assert built == ["a", "b", "corrected"]
