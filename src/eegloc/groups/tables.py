"""A group's tables, as rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from eegloc.analysis.peaks import Peak, local_maxima
from eegloc.analysis.places import MNI152, MNI305
from eegloc.analysis.results import BETWEEN_PROBLEMS, COLUMNS, KEY, peak_columns
from eegloc.analysis.wording import worded_regions
from eegloc.base.arrays import Array
from eegloc.base.tables import Row
from eegloc.groups.result import LEVEL, GroupMap, GroupResult, Tested, over_window
from eegloc.groups.study import Study
from eegloc.groups.subjects import Sample
from eegloc.groups.template import Template

STATISTICS = ["t", "cohens_d", "effect", "unit", "quantity", "n_subjects"]
SOURCE = ["radius90_mm", "likely_regions"]
CLUSTERS = [
    *[*KEY, "cluster", "p", "significant", "p_map", "larger", *MNI305, "region", "time", "start", "end", "area_cm2"],
    *["mass", *STATISTICS, *MNI152, *SOURCE, "problems", "caveat", "located"],
]
TABLES = {
    "sources": [*COLUMNS["sources"], "n_subjects", "quantity", "cluster", "problems", "caveat", "located"],
    "regions": [*KEY, "group", "subject", "recording", "region", "value", "unit", "n_trials", "power", "quantity"],
    "clusters": CLUSTERS,
    "responses": CLUSTERS,
    "region_tests": [*KEY, "region", "p", "significant", "larger", *STATISTICS, "problems"],
    "members": [*KEY, "group", "subject", "recording", "status", "n_trials"],
    "checks": [*KEY, "name", "verdict", "detail"],
}
MOST_CLUSTERS = 10  # of a map, besides the significant ones
NOT_LOCATED, SPREAD = "not located", "may be the spread of the highest peak"


def _peak(point: int, template: Template, course: Array) -> Peak:
    vertex = int(template.tested[point])
    return Peak(vertex, template.space.positions[vertex], np.abs(course), None, None)


def _with_region(peak: Peak, each: GroupMap, template: Template) -> Peak:
    """With what the data says of its source. The highest peak's radius holds a source even if there are several."""
    if each.tested is None or (region := each.peak_region) is None:
        return peak
    point = template.nearest[peak.index]
    if point == each.peak and each.tested.significant[point].any():
        peak = replace(peak, radius90=region.radius90, regions=region.regions)
    if region.doubt:
        return replace(peak, regions=None, caveat=f"{NOT_LOCATED}: {region.doubt}")
    is_lower = point != each.peak and each.summary[point] * each.summary[each.peak] > 0
    return replace(peak, caveat=SPREAD) if is_lower and region.explained is not None else peak


def _located(each: GroupMap) -> bool | None:
    return None if each.peak_region is None else not each.doubt


def _cluster_at(tested: Tested, point: int) -> int | None:
    """The number of the largest significant cluster that reaches a point."""
    reached = set(tested.test.label[point])
    return next((n for n, own in enumerate(tested.ranked, 1) if own in reached and tested.p[own] < LEVEL), None)


def peaks_of(result: GroupResult, each: GroupMap, template: Template) -> list[Peak]:
    """Of the map over the window, of either sign."""
    sizes, peaks = np.zeros(len(template.space)), []
    sizes[template.tested] = np.abs(each.summary)
    for point in template.nearest[local_maxima(template.space, sizes)]:
        course = np.maximum(each.effect.size[point] * np.sign(each.summary[point]), 0)
        peak = _with_region(_peak(point, template, course), each, template)
        if each.tested is not None and result.can_detect:
            peak = replace(peak, above_noise=_cluster_at(each.tested, point) is not None)
        peaks.append(peak)
    return peaks


def source_rows(result: GroupResult, template: Template) -> list[Row]:
    return [
        {
            **each.columns,
            "rank": rank,
            **peak_columns(template.space, peak),
            "time": each.timeline.time_of(peak.moment),
            "strength": float(each.effect.size[template.nearest[peak.index], peak.moment]),
            "unit": each.unit,
            "n_subjects": result.n_subjects,
            "quantity": each.name,
            "cluster": each.tested and _cluster_at(each.tested, template.nearest[peak.index]),
            "located": _located(each),
        }
        for each in result.maps
        for rank, peak in enumerate(peaks_of(result, each, template), 1)
    ]


def cluster_peak(each: GroupMap, tested: Tested, cluster: int, template: Template) -> Peak:
    """Where the cluster's effect over the window is largest. The largest t is as high in a source's outskirts."""
    inside = each.effect.size * (tested.test.label == cluster)
    reached = np.flatnonzero((tested.test.label == cluster).any(axis=1))
    point = reached[np.abs(each.summary[reached]).argmax()]
    if each.is_signed:  # over the window, a cluster of the other sign may outweigh it
        point = reached[np.abs(over_window(inside[reached], True)).argmax()]
    peak = replace(_peak(point, template, inside[point]), above_noise=bool(tested.p[cluster] < LEVEL))
    return _with_region(peak, each, template)


def cluster_peaks(each: GroupMap, template: Template) -> list[Peak]:
    """Of the significant clusters, in the order of their numbers."""
    if (tested := each.tested) is None:
        return []
    return [cluster_peak(each, tested, cluster, template) for cluster in tested.ranked if tested.p[cluster] < LEVEL]


def _larger(each: GroupMap, direction: int) -> str | None:
    return None if each.sides is None else each.sides[int(direction < 0)] or None


def _cluster_row(each: GroupMap, tested: Tested, cluster: int, template: Template) -> Row:
    space, peak = template.space, cluster_peak(each, tested, cluster, template)
    points, steps = np.nonzero(tested.test.label == cluster)
    at = template.nearest[peak.index], peak.moment
    return {
        "p": float(tested.p[cluster]),
        "significant": peak.above_noise,
        "p_map": float(tested.p_map[cluster]),
        "larger": _larger(each, each.effect.direction[at]),
        **{column: cell for column, cell in peak_columns(space, peak).items() if column in CLUSTERS},
        "time": each.timeline.time_of(peak.moment),
        "start": each.timeline.time_of(steps.min()),
        "end": each.timeline.time_of(steps.max()),
        "area_cm2": round(1e4 * float(space.areas[np.isin(template.nearest, points)].sum()), 1),
        "mass": round(float(tested.test.sizes[cluster]), 1),
        "t": round(float(tested.test.t[at]), 2),
        "cohens_d": round(float(each.effect.d[at]), 2),
        "effect": float(each.effect.size[at]),
        "located": _located(each),
    }


def is_located(row: Mapping[str, Any]) -> bool:
    """Unless its map was found not to be. The row may have been read back."""
    return row.get("located") not in (False, "false")


def worded_region(row: Mapping[str, Any]) -> str | None:
    """Where the source of a cluster's peak lies, or why that isn't known. The row may have been read back."""
    radius, likely, caveat = (None if row.get(column) == "n/a" else row.get(column) for column in [*SOURCE, "caveat"])
    if caveat or radius is None:
        return caveat
    return f"within {float(radius):.0f} mm, 9 times in 10" + (f": {worded_regions(likely)}" if likely else "")


def cluster_rows(result: GroupResult, template: Template, of_responses: bool = False) -> list[Row]:
    return [
        {**each.columns, "cluster": number, **_cluster_row(each, tested, cluster, template)}
        | {"unit": each.unit, "quantity": each.name, "n_subjects": result.n_subjects}
        for each in result.maps
        if (tested := each.tested) and each.is_response == of_responses
        for number, cluster in enumerate(tested.ranked, 1)
        if number <= MOST_CLUSTERS or tested.p_map[cluster] < LEVEL
    ]


def region_test_rows(result: GroupResult) -> Iterator[Row]:
    """Each map's regions, the surest first. A region's current is signed, so no side is the larger."""
    for each, regions in ((each, each.tested.regions) for each in result.maps if each.tested):
        for i in np.argsort(-regions.test.sizes, kind="stable"):
            yield {
                **each.columns,
                "region": regions.names[i],
                "p": float(regions.p[i]),
                "significant": bool(regions.p[i] < LEVEL),
                "larger": None if each.quantity == "current" else _larger(each, regions.effect.direction[i]),
                "t": round(float(regions.test.t[i]), 2),
                "cohens_d": round(float(regions.effect.d[i]), 2),
                "effect": float(regions.effect.size[i]),
                "unit": each.unit,
                "quantity": each.name.removeprefix("size of the "),
                "n_subjects": result.n_subjects,
            }


def region_rows(study: Study, result: GroupResult) -> Iterator[Row]:
    sample, values = study.sample, {each.key: study.values(each.key) for each in result.maps}
    for subject, name in sample.question.recordings:
        who = {"group": sample.question.groups[name], "subject": subject, "recording": name}
        own = sample.outlines[name]
        for key, part in (pair for pair in own.parts.items() if pair[0] in values):
            shared = {**dict(zip(KEY, key)), **who, "n_trials": part.n_trials, "quantity": values[key].quantity}
            shared["unit"] = values[key].unit.removesuffix(" ratio") if part.sensor_noise else values[key].unit
            by_region = dict(zip(sample.regions, values[key].in_regions(name)[:, 0]))
            powers = part.measures["power"].regions[:, 0] if "power" in part.measures else [None] * len(own.regions)
            for region, power in zip(own.regions, powers):
                yield {**shared, "region": region, "value": by_region[region], "power": power}


def member_rows(sample: Sample, excluded: dict[str, list[str]]) -> Iterator[Row]:
    """`excluded` holds each group's recordings that the config leaves out."""
    for group, names in excluded.items():
        for name in names:
            yield {"group": group, "recording": name, "status": "excluded"}
    for subject, name in sample.question.recordings:
        who = {"group": sample.question.groups[name], "subject": subject, "recording": name, "status": "included"}
        for key, part in sample.outlines[name].parts.items():
            yield {**dict(zip(KEY, key)), **who, "n_trials": part.n_trials}


def tables_of(study: Study, result: GroupResult, excluded: dict[str, list[str]]) -> dict[str, list[Row]]:
    """The rows of each of TABLES. Those that hold findings name every check that the report calls a Problem."""
    problems = BETWEEN_PROBLEMS.join(f"{each.name}: {each.detail}" for each in result.checks if each.verdict == "bad")

    def flagged(rows: Iterable[Row]) -> list[Row]:
        return [row | {"problems": problems or None} for row in rows]

    return {
        "sources": flagged(source_rows(result, study.template)),
        "regions": list(region_rows(study, result)),
        "clusters": flagged(cluster_rows(result, study.template)),
        "responses": flagged(cluster_rows(result, study.template, of_responses=True)),
        "region_tests": flagged(region_test_rows(result)),
        "members": list(member_rows(study.sample, excluded)),
        "checks": [dict(vars(check)) for check in result.checks],
    }
