"""A study's tests of links."""

import numpy as np
import pytest
from scipy import stats

from eegloc.base.errors import InputError
from eegloc.groups import permutation
from eegloc.groups.connectivity import group_links, link_rows
from eegloc.model.design import Question
from eegloc.model.dynamics import Connectivity, Links

KEY = "rest", None, "alpha", "wpli"


def recording(random, lift, regions="abcde"):
    """The link between b and d is lifted."""
    pairs = Connectivity(list(regions), {}).pairs
    values = 0.05 * random.standard_normal(len(pairs)) + lift * np.array([set(pair) == {"b", "d"} for pair in pairs])
    return Connectivity(list(regions), {KEY: Links(values + 1, values)})


def rows_of(question, recordings):
    return link_rows(group_links(question, recordings, permutation.Tester(question.design)))


def test_the_lifted_link_alone_differs_between_groups_whatever_their_regions_order():
    random = np.random.default_rng(0)
    recordings = {f"p{i}": recording(random, 0.3, "edcbaf") for i in range(8)}
    recordings |= {f"c{i}": recording(random, 0.1) for i in range(8)}
    sides = {side: {name: [name] for name in recordings if name[0] == side} for side in "pc"}
    first, *others = rows_of(Question.difference_of(sides), recordings)
    assert {first["region_a"], first["region_b"]} == {"b", "d"} and len(others) == 9
    assert first["p"] < 0.01 < 0.05 < min(row["p"] for row in others)
    values = [
        [own.links[KEY].debiased[[set(p) for p in own.pairs].index({"b", "d"})] for own in map(recordings.get, side)]
        for side in sides.values()
    ]
    assert first["value"] == pytest.approx(np.mean(values[0]) - np.mean(values[1]))
    assert first["t"] == pytest.approx(stats.ttest_ind(*values, equal_var=False).statistic, rel=1e-4)


def test_a_pair_that_one_subject_lacks_is_not_tested_and_a_missing_map_is_refused():
    random = np.random.default_rng(0)
    recordings = {f"s{i}": recording(random, 0.3) for i in range(8)}
    question = Question.mean_of("all", {name: [name] for name in recordings})
    recordings["s3"].links[KEY].debiased[0] = np.nan
    rows = rows_of(question, recordings)
    assert rows[0]["p"] == 2 / 2**8 and np.isnan(rows[-1]["p"])
    recordings["s5"].links.clear()
    with pytest.raises(InputError, match="s5 lack 'rest, alpha, wpli'"):
        rows_of(question, recordings)
