"""From a formula and a table to a design."""

import numpy as np
import pytest

from eegloc.base.errors import InputError
from eegloc.config.project import load_project

AGES = [23, 61, 35, 70, 44, 60, 28, 66, 52, 39, 75, 31]
PEOPLE = {"Age (years)": AGES, "sex": list("FM" * 6), "site": [1, 2, 3] * 4, "arm": ["drug"] * 6 + ["Placebo"] * 6}


@pytest.fixture
def project(tmp_path):
    def loaded(formula="age", test="age", columns=None, sessions=("",), **config):
        table = PEOPLE | (columns or {})
        lines = ["\t".join(["subject", "path", "session", *table])]
        for i, cells in enumerate(zip(*table.values())):
            lines += ["\t".join(map(str, [f"s{i:02}", f"{i}{each}.edf", each, *cells])) for each in sessions]
        (tmp_path / "t.tsv").write_text("\n".join(lines), encoding="utf-8")
        model = {"models": {"m": {"group": "all", "formula": formula, "test": test}}, "groups": {"all": "*"}}
        return load_project({"recordings_table": str(tmp_path / "t.tsv"), **model} | config)

    return loaded


def effect(question, values):
    """Of (subjects, cells)."""
    return (question.design.estimator @ np.reshape(values, (len(question.cells), -1)) @ question.within.T).squeeze()


def test_each_term_s_effect_is_the_one_that_was_planted(project):
    age, female = np.array(AGES) - np.mean(AGES), np.tile([1, 0], 6)
    values = 7 + 2 * age + 5 * female + 0.5 * age * female
    expected = {"age": 2.25, "sex": 5, "sex:age": 0.5, "intercept": 9.5}
    questions = {test: project("Age * sex", test).question("m") for test in expected}
    assert {test: effect(question, values) for test, question in questions.items()} == pytest.approx(expected)
    assert [(each.effect, each.per, each.sides) for each in questions.values()] == [
        ("age", "age", ("higher age", "lower age")),
        ("F − M", "", ("F", "M")),
        ("age × (F − M)", "age", None),
        (None, "", None),
    ]


def test_numbers_are_categories_only_when_asked(project):
    assert len(project("site", "site").question("m").design.contrast) == 1
    assert len(project("C(site)", "site").question("m").design.contrast) == 2


def test_a_column_that_changes_within_subjects_is_each_subject_s_own_effect(project):
    drug = np.repeat([1, 0], 6)
    values = 100 * np.array(AGES)[:, None] + np.column_stack([1 + 4 * drug, np.zeros(12)])  # post, then pre
    asked = [
        project("session * arm", test, sessions=("pre", "post")).question("m") for test in ("session", "arm:session")
    ]
    assert [effect(question, values) for question in asked] == pytest.approx([3, 4])
    assert asked[0].is_within and asked[0].cells["s00"] == [["s00_post"], ["s00_pre"]]
    with pytest.raises(InputError, match="s03 has no recording with session pre"):
        project("session", "session", sessions=("pre", "post"), exclude=["s03_pre"])


@pytest.mark.parametrize(
    ("formula", "test", "columns", "message"),
    [
        ("agee", "agee", {}, "no column or placeholder is 'agee'. Did you mean 'age'"),
        ("age + sex", "arm", {}, "'arm' is not one term of the formula"),
        ("age + sex", "age + sex", {}, "not one term"),
        ("age + iq", "age", {"iq": [100, "", "n/a", *range(9)]}, "iq is empty for s01, s02"),
        ("age + iq", "age", {"iq": ["1O0", *range(11)]}, "s00's cell under iq is not a plain number"),
        ("age + sex + days", "sex", {"days": [round(365.25 * a) for a in AGES]}, "age, days are collinear"),
        ("rt", "rt", {"rt": [*range(980, 991), "1,034"]}, "s11's cell under rt is not a plain number"),
        ("age + x", "age", {"x": ["same"] * 12}, "x is the same for everyone"),
        ("arm * x", "arm", {"x": list("aaabbbaaaaaa")}, "no subject has arm 'Placebo' and x 'b'"),
        ("x", "x", {"x": [*"FM" * 5, "F", "Male"]}, "only one subject has x 'Male'"),
        ("age:sex", "age:sex", {}, r"Write `age \* sex`"),
        ("age - 1", "age", {}, "needs its intercept"),
        ("log(age)", "age", {}, "is not a column"),
        ("y ~ age", "age", {}, "can't be read"),
        ("age +", "age", {}, "can't be read"),
        ("C(age)", "intercept", {}, "12 subjects are too few"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_by_name(project, formula, test, columns, message):
    with pytest.raises(InputError, match=message):
        project(formula, test, columns)


def test_above_and_below_leave_out_their_bounds(project):
    groups = {"all": "*", "old": {"where": {"age": {"above": 60}}}}
    groups["middle"] = {"where": {"age": {"above": 35, "below": 60}, "sex": "F"}}
    loaded = project(groups=groups)
    assert (loaded.members("old"), loaded.members("middle")) == (["s01", "s03", "s07", "s10"], ["s04", "s08"])
    with pytest.raises(InputError, match="cell under sex is not a plain number"):
        project(groups={"all": {"where": {"sex": {"below": 1}}}})


@pytest.mark.parametrize("sign", ",.")
def test_a_covariate_that_may_have_thousands_is_not_read_as_a_fraction(project, sign):
    with pytest.raises(InputError, match="s11's cell under rt .* thousands separator"):
        project("rt", "rt", {"rt": [*range(900, 911), f"1{sign}034"]})
    question = project("rt", "rt", {"rt": [*range(1, 11), f"0{sign}5", f"1{sign}034"]}).question("m")
    assert effect(question, [*range(1, 11), 0.5, 1.034]) == pytest.approx(1)
