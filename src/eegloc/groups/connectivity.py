"""A study's test of the coupling between every two regions, corrected over the pairs by the largest t."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.base.tables import Row
from eegloc.groups.permutation import Tester
from eegloc.groups.study import effect_of
from eegloc.model.design import Question
from eegloc.model.dynamics import Connectivity, LinkKey

COLUMNS = ["condition", "window", "band", "region_a", "region_b", "measure", "value", "t", "p"]


@dataclass(frozen=True)
class LinkTest:
    """Each is (pairs,), and NaN for a pair that some subject has no value for."""

    effect: Array  # on the subjects' Links.debiased
    t: Array
    p: Array


@dataclass(frozen=True)
class GroupLinks:
    pairs: list[tuple[str, str]]
    tests: dict[LinkKey, LinkTest]
    effect: str  # in words


def _among(own: Connectivity, key: LinkKey, regions: list[str]) -> Array:
    """A recording's values for the pairs of these regions."""
    matrix, places = np.zeros((len(own.regions),) * 2), [own.regions.index(region) for region in regions]
    matrix[np.triu_indices(len(matrix), 1)] = own.links[key].debiased
    return (matrix + matrix.T)[np.ix_(places, places)][np.triu_indices(len(regions), 1)]


def _subject_values(question: Question, recordings: dict[str, Connectivity], key: LinkKey, regions: list[str]) -> Array:
    """(subjects, pairs, combinations of cells)"""
    values = {name: _among(own, key, regions) for name, own in recordings.items() if key in own.links}
    if lacking := [cell[0] for cells in question.cells.values() for cell in cells if not values.keys() & cell]:
        raise InputError(
            f"connectivity: {listing(lacking, 8)} lack '{', '.join(filter(None, key))}'. "
            "Give all the same `events`, `window`, `bands` and `connectivity`, or `exclude` them."
        )
    means = [
        [np.mean([values[name] for name in cell if name in values], axis=0) for cell in cells]
        for cells in question.cells.values()
    ]
    return np.einsum("kc,scp->spk", question.within, np.array(means))


def link_test(tester: Tester, values: Array) -> LinkTest:
    """Of (subjects, pairs, components)."""
    known, (effect, t, p) = np.isfinite(values).all(axis=(0, 2)), np.full((3, values.shape[1]), np.nan)
    effect[known] = effect_of(tester.design, values[:, known]).size
    if tester.design.is_testable and known.any():
        test = tester.each(values[:, known])
        t[known], p[known] = test.t, tester.p_values(test.sizes, test.null)
    return LinkTest(effect, t, p)


def group_links(question: Question, recordings: dict[str, Connectivity], tester: Tester) -> GroupLinks:
    first = next(iter(recordings.values()))
    regions = [region for region in first.regions if all(region in own.regions for own in recordings.values())]
    keys = dict.fromkeys(key for own in recordings.values() for key in own.links)
    tests = {key: link_test(tester, _subject_values(question, recordings, key, regions)) for key in keys}
    return GroupLinks(Connectivity(regions, {}).pairs, tests, question.effect or "mean")


def link_rows(result: GroupLinks) -> list[Row]:
    """Within each map and measure, the largest effect is first."""
    rows = []
    for (condition, window, band, measure), test in result.tests.items():
        for i in np.argsort(-np.abs(test.effect)).tolist():
            numbers = float(test.effect[i]), float(test.t[i]), float(test.p[i])
            rows.append(Row(zip(COLUMNS, (condition, window, band, *result.pairs[i], measure, *numbers))))
    return rows
