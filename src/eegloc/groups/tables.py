"""A group's tables, as rows."""

from collections.abc import Iterator

import numpy as np

from eegloc.analysis.peaks import Peak, local_maxima
from eegloc.analysis.results import COLUMNS, KEY
from eegloc.base.tables import Row
from eegloc.groups.parts import shown
from eegloc.groups.result import LEVEL, GroupMap, GroupResult, Tested
from eegloc.groups.subjects import Cohort
from eegloc.groups.template import Template

SOURCES = [*COLUMNS["sources"], "n_subjects"]
REGIONS = [*KEY, "group", "subject", "recording", "region", "value", "unit", "n_trials", "power"]
CLUSTERS = [
    *[*KEY, "cluster", "p", "significant", "p_map", "larger", *"xyz", "region", "time", "start", "end", "area_cm2"],
    *["mass", "t", "cohens_d", "effect", "unit", "quantity", "n_subjects"],
]
MEMBERS = [*KEY, "group", "subject", "recording", "status", "n_trials"]
CHECKS = [*KEY, "name", "verdict", "detail"]
MOST_CLUSTERS = 10  # of a map, besides the significant ones


def _place(template: Template, vertex: int) -> Row:
    space = template.space
    place = dict(zip("xyz", (1000 * space.positions[vertex]).round(1).tolist()))
    return {**place, "region": space.region_names[space.region[vertex]]}


def _time(each: GroupMap, step: int) -> float | None:
    return None if each.times is None else round(float(each.times[step]), 4)


def peaks_of(result: GroupResult, each: GroupMap, template: Template) -> list[Peak]:
    """Between two groups, of either sign."""
    summary = np.abs(each.summary) if len(result.sizes) == 2 else each.summary
    return [
        Peak(
            vertex,
            template.space.positions[vertex],
            each.values[vertex] * np.sign(each.summary[vertex]),
            None,
            None if each.above_noise is None else bool(each.above_noise[template.nearest[vertex]]),
            is_comparison=each.is_comparison,
        )
        for vertex in local_maxima(template.space, summary)
    ]


def source_rows(result: GroupResult, template: Template) -> list[Row]:
    return [
        {
            **each.columns,
            "rank": rank,
            **_place(template, peak.index),
            "time": _time(each, peak.moment),
            "strength": float(each.values[peak.index, peak.moment]),
            "unit": each.unit,
            "above_noise": peak.above_noise,
            "n_subjects": result.n_subjects,
        }
        for each in result.maps
        for rank, peak in enumerate(peaks_of(result, each, template), 1)
    ]


def _cluster_row(each: GroupMap, tested: Tested, number: int, template: Template) -> Row:
    """The peak is the largest effect, not the largest t, which is as high in a source's faint outskirts."""
    test = tested.test
    points, steps = np.nonzero(test.label == number)
    best = np.abs(test.effect[points, steps]).argmax()
    peak = points[best], steps[best]
    return {
        "p": float(tested.p[number]),
        "significant": bool(tested.p[number] < LEVEL),
        "p_map": float(tested.p_map[number]),
        "larger": tested.sides and tested.sides[int(test.effect[peak] < 0)],
        **_place(template, template.tested[peak[0]]),
        "time": _time(each, peak[1]),
        "start": _time(each, steps.min()),
        "end": _time(each, steps.max()),
        "area_cm2": round(1e4 * float(template.space.areas[np.isin(template.nearest, points)].sum()), 1),
        "mass": round(float(test.masses[number]), 1),
        "t": round(float(test.t[peak]), 2),
        "cohens_d": round(float(test.d[peak]), 2),
        "effect": float(test.effect[peak]),
        "unit": tested.unit,
        "quantity": tested.quantity,
    }


def cluster_rows(result: GroupResult, template: Template) -> list[Row]:
    return [
        {**each.columns, "cluster": rank, **_cluster_row(each, tested, number, template)}
        | {"n_subjects": result.n_subjects}
        for each in result.maps
        if (tested := each.tested)
        for rank, number in enumerate(np.argsort(-tested.test.masses, kind="stable"), 1)
        if rank <= MOST_CLUSTERS or tested.p_map[number] < LEVEL
    ]


def region_rows(cohort: Cohort) -> Iterator[Row]:
    for subject, each in cohort.contributions():
        who = {"group": cohort.name, "subject": subject, "recording": each.recording}
        for key, part in each.parts.items():
            means = each.region_values
            pair = part.compared if part.kind == "strength" else None
            compared = pair and (means[pair[0], *key[1:]], means[pair[1], *key[1:]])
            powers = means[key] * (np.nan if part.kind in ("ratio", "posterior") else 1)
            shared = {**dict(zip(KEY, key)), **who, "unit": part.unit, "n_trials": part.n_trials}
            for region, value, power in zip(each.regions, shown(part.kind, means[key], compared), powers):
                yield {**shared, "region": region, "value": value, "power": power}


def member_rows(cohort: Cohort, excluded: list[str]) -> list[Row]:
    rows: list[Row] = [
        {**dict(zip(KEY, key)), "subject": subject, "recording": each.recording, "n_trials": part.n_trials}
        for subject, each in cohort.outlines
        for key, part in each.parts.items()
    ]
    left_out: list[Row] = [{"recording": name, "status": "excluded"} for name in excluded]
    return [{"group": cohort.name, "status": "included"} | row for row in left_out + rows]
