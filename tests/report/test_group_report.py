"""A model, from its config to its report and closing message."""

import re

import pytest
from studies import simulated_epochs

import eegloc
from eegloc.base.tables import write_table
from eegloc.groups.tables import TABLES
from eegloc.pipeline.group_closing import result_lines

pytest_plugins = ["browsing"]

DOSES = [0, 1, 2, 3, 4, 5, 6, 7.25]


@pytest.fixture(scope="module")
def study(small_forward, tmp_path_factory):
    table = tmp_path_factory.mktemp("study") / "people.csv"
    table.write_text("subject,dose\n" + "".join(f"s{i},{dose}\n" for i, dose in enumerate([*DOSES, 9])))
    keys = {"head": small_forward, "window": [0.08, 0.12], "clean": False}
    epochs = (simulated_epochs(small_forward, (1, (1 + dose) ** 0.5), (20, 20 + i), i) for i, dose in enumerate(DOSES))
    return eegloc.Study(
        {f"s{i}": eegloc.prepare(each, **keys) for i, each in enumerate(epochs)} | {"s8": {"path": "s8.edf"}},
        recordings_table=table,
        exclude=["s8"],
        priors=["sloreta"],
        groups={"all": "*"},
        models={"rise": {"group": "all", "formula": "dose", "test": "dose"}},
        statistics={"permutations": 128},
    )


def test_the_closing_message_names_the_quantity_and_quotes_the_table(study, tmp_path):
    for name, columns in TABLES.items():
        write_table(tmp_path / f"{name}.tsv", columns, study.table(f"groups/rise/sloreta/{name}.tsv"))
    best = next(row for row in study.table("groups/rise/sloreta/clusters.tsv") if row["significant"])
    first, *others = result_lines(tmp_path)
    assert f"b, 80 to 120 ms, slope of power: cluster 1, p = {best['p']:.3f}, larger in higher dose" in first
    assert best["region"] in first and "9 times in 10" in first
    assert "    no cluster is significant in a, 80 to 120 ms" in others


def test_a_cluster_s_number_leads_to_it_and_the_methods_are_whole(study, visit, tmp_path):
    tab = visit(study.write("groups/rise/report.html", tmp_path / "report.html"))
    tab.choose("[name=condition]", "a")
    tab.click("[data-goes-to]")
    best = next(row for row in study.table("groups/rise/sloreta/clusters.tsv") if row["significant"])
    assert tab.page.input_value("[name=condition]") == "b" and best["region"] in tab.text("#point")
    assert "cluster 1, p" in tab.text("#tables [aria-current=true]")
    methods = tab.text("#paragraph")
    assert re.search("Excluded .*s8.*average.*20–27 for b.*lead field.*sLORETA.*term dose.*128 flips", methods)
    assert "7.25" not in methods
