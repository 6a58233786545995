"""A model, from its config to its report and closing message."""

import csv
import re
from functools import partial

import pytest
from studies import simulated_epochs

import eegloc
from eegloc.base.tables import write_table
from eegloc.groups import peak_region
from eegloc.groups.tables import TABLES
from eegloc.pipeline.group_closing import result_lines

pytest_plugins = ["browsing"]

DOSES = [0, 1, 2, 3, 4, 5, 6, 7.25]


@pytest.fixture(scope="module")
def new_study(small_forward, tmp_path_factory):
    table = tmp_path_factory.mktemp("study") / "people.csv"
    table.write_text("subject,dose\n" + "".join(f"s{i},{dose}\n" for i, dose in enumerate([*DOSES, 9])))
    keys = {"head": small_forward, "window": [0.08, 0.12], "clean": False}
    epochs = (simulated_epochs(small_forward, (1, (1 + dose) ** 0.5), (20, 20 + i), i) for i, dose in enumerate(DOSES))
    return partial(
        eegloc.Study,
        {f"s{i}": eegloc.prepare(each, **keys) for i, each in enumerate(epochs)} | {"s8": {"path": "s8.edf"}},
        recordings_table=table,
        exclude=["s8"],
        priors=["sloreta"],
        groups={"all": "*"},
        models={"rise": {"group": "all", "formula": "dose", "test": "dose"}},
        statistics={"permutations": 128},
    )


@pytest.fixture(scope="module")
def study(new_study):
    return new_study()


def test_the_closing_message_names_the_quantity_and_quotes_the_table(study, tmp_path):
    for name, columns in TABLES.items():
        write_table(tmp_path / f"{name}.tsv", columns, study.table(f"groups/rise/sloreta/{name}.tsv"))
    best = next(row for row in study.table("groups/rise/sloreta/clusters.tsv") if row["significant"])
    first, *others = result_lines(tmp_path)
    assert f"b, 80 to 120 ms, slope of power: cluster 1, p = {best['p']:.3f}, larger in higher dose" in first
    assert f"{best['radius90_mm']:.0f} mm, 9 times in 10: {best['likely_regions'].split()[0]} (" in first
    assert "    no cluster is significant in 'a, 80 to 120 ms'" in others


def test_a_cluster_s_number_leads_to_it_and_the_methods_are_whole(study, visit, tmp_path):
    tab = visit(study.write("groups/rise/report.html", tmp_path / "report.html"))
    tab.choose("[name=condition]", "a")
    tab.click("[data-goes-to]")
    best = next(row for row in study.table("groups/rise/sloreta/clusters.tsv") if row["significant"])
    assert tab.page.input_value("[name=condition]") == "b" and best["region"] in tab.text("#point")
    card = tab.text("#tables [aria-current=true]")
    assert "cluster 1, p" in card and card.count("9 times in 10") == 1
    methods = tab.text("#paragraph")
    assert re.search("(?s)Excluded .*s8.*average.*20–27 for b.*lead field.*sLORETA.*term dose.*128 flips", methods)
    assert "7.25" not in methods


def test_the_viewer_names_no_region_for_a_peak_that_is_not_located(new_study, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(peak_region, "WIDEST", -1)
    tab = visit(new_study().write("groups/rise/report.html", tmp_path / "report.html"))
    tab.click("[data-goes-to]")
    assert "Not located" in tab.text("#tables [aria-current=true]")
    assert not re.search("-[lr]h", tab.text("#tables") + tab.text("#point"))


def test_users_text_stays_text(small_forward, visit, tmp_path):
    markup, formula, column = "</script><i id=typed>'$x^$", "=SUM(A:A)", "<i/id=typed>$x^$"
    with (tmp_path / "people.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["subject", column], *([f"s{i}", [markup, formula][i % 2]] for i in range(8))])
    keys = {"head": small_forward, "window": {"@<i id=typed>": [0.08, 0.12]}, "clean": False}
    keys["contrasts"] = {f"+{markup}": ["a", "b"]}
    epochs = [simulated_epochs(small_forward, (1 + 3 * (i % 2), 1), (20, 20), i) for i in range(8)]
    study = eegloc.Study(
        {f"s{i}": eegloc.prepare(each, **keys) for i, each in enumerate(epochs)},
        recordings_table=tmp_path / "people.csv",
        priors=["sloreta"],
        groups={"all": "*"},
        models={"m": {"group": "all", "formula": f"`{column}`", "test": f"`{column}`"}},
    )
    for name in TABLES:
        text = study.write(f"groups/m/sloreta/{name}.tsv", tmp_path / f"{name}.tsv").read_text(encoding="utf-8")
        assert not re.search(r"(?m)(^|\t)\"?[=+@]", text)
    assert f"larger in {formula}" in "".join(result_lines(tmp_path))
    assert list(study.write("groups/m/sloreta/maps", tmp_path / "maps").glob("*.png"))
    tab = visit(study.write("groups/m/report.html", tmp_path / "report.html"))
    tab.click("[data-goes-to]")
    assert "corrected for skewness" in tab.text("#paragraph")
    tab.choose("[name=condition]", f"+{markup}")
    assert tab.text("#case-note") == f"a minus b; {markup} - {formula} in all (n = 8)"
    assert markup in tab.text("body") and column in tab.text("#paragraph") and not tab.page.locator("#typed").count()
