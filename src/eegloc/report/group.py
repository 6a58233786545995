"""A group's report, in the same viewer as a recording's."""

from dataclasses import replace

import numpy as np

from eegloc.analysis.places import worded_place
from eegloc.analysis.results import KEY
from eegloc.base.errors import listing
from eegloc.base.tables import Row
from eegloc.config.groups import Statistics
from eegloc.export.group_maps import direction_of, on_vertices, subject_of
from eegloc.groups.result import LEVEL, GroupMap, GroupResult, worded
from eegloc.groups.tables import cluster_peaks, cluster_rows, is_located, peaks_of, region_test_rows, worded_region
from eegloc.groups.template import Template
from eegloc.groups.timeline import Course
from eegloc.model.checks import Check
from eegloc.report.group_methods import study_methods
from eegloc.report.page import Listing, Page
from eegloc.report.viewer import Case, Layer, Shown, Viewer

CLUSTER_COLUMNS = ["prior", *KEY, "cluster", "p", "quantity", "larger", "region", "peak", "its_source"]
CLUSTER_COLUMNS += ["start", "end", "cohens_d"]
CLUSTER_NOTE = (
    "p is corrected over space, time and maps. It says that there is an effect, not that every part of the cluster "
    "has one. A source is given for a map's highest peak, where one source accounts for the map. "
    "Cohen's d is read at the peak, so it is too large on average."
)
REGION_COLUMNS = ["prior", "region", "p", "quantity", "effect", "unit", "larger", "t", "cohens_d"]
REGION_NOTE = (
    "Of the map on the brain. Each p is for that region's mean over the window, corrected over regions and maps. "
    "A source reaches the estimates of other regions too, even distant ones, so these are not a list of sources."
)


def _shown(result: GroupResult, each: GroupMap, template: Template) -> Shown:
    label, maps = each.name[0].upper() + each.name[1:], on_vertices(each, template)
    layers = [Layer(label, each.unit, template.everywhere(each.summary))]
    if isinstance(each.timeline, Course):
        layers.append(Layer(f"{label}, in time", each.unit, maps["effect"]))
    else:
        maps = {name: values[:, 0] for name, values in maps.items()}
    if each.tested is None or not result.can_detect:  # nothing speaks against the highest peak
        highest = [replace(peak, above_noise=True) for peak in peaks_of(result, each, template)[:1]]
        return Shown(layers, highest, ["Not tested"], is_located=not each.doubt)
    if np.any(maps["clusters"]):
        layers.append(Layer("Significant clusters", each.unit, maps["clusters"], role="masked"))
    layers.append(Layer("Cohen's d", "d", maps["d"], "Not corrected for the search."))
    peaks, p = cluster_peaks(each, template), each.tested.p[each.tested.ranked]
    remarks = [f"cluster {number}, {worded(own)}" for number, own in enumerate(p[: len(peaks)], 1)]
    return Shown(layers, peaks, remarks, "No cluster is significant.", is_located=not each.doubt)


def _viewer(results: dict[str, GroupResult], template: Template) -> Viewer:
    cases: dict[tuple, Case] = {}
    for prior, result in results.items():
        for each in sorted(result.maps, key=lambda each: each.is_response):
            new = Case(each.columns, None, note=direction_of(result, each), is_contrast=not each.is_response)
            case = cases.setdefault(each.key, new)
            if isinstance(each.timeline, Course):  # under another prior, the same map may have no steps
                case = cases[each.key] = replace(case, times=each.timeline.times)
            case.maps[prior] = _shown(result, each, template)
    viewer = Viewer(template.space, template.cortex)
    for case in cases.values():
        viewer.add(case)
    return viewer


def _case(row: Row) -> Row:
    return {column: row[column] for column in KEY}


def _clusters(results: dict[str, GroupResult], template: Template, of_responses: bool) -> list[Listing]:
    maps = [each for result in results.values() for each in result.maps if each.is_response == of_responses]
    if not any(each.tested for each in maps):
        return []
    rows = [
        row
        | {
            "prior": prior,
            "region": row["region"] if is_located(row) else None,
            "peak": worded_place(row),
            "its_source": worded_region(row),
            "source": [_case(row), prior, row["cluster"]],
        }
        for prior, result in results.items()
        for row in cluster_rows(result, template, of_responses)
        if row["significant"]
    ]
    title, table = ("Responses", "responses.tsv") if of_responses else ("Significant clusters", "clusters.tsv")
    note = CLUSTER_NOTE if rows else f"No cluster is significant. {table} lists the largest."
    if of_responses:
        note = f"Each condition against zero. {note}"
    return [Listing(title, note, CLUSTER_COLUMNS, rows, link="cluster")]


def _regions(results: dict[str, GroupResult]) -> list[Listing]:
    rows = [
        row | {"prior": prior, "case": _case(row)}
        for prior, result in results.items()
        for row in region_test_rows(result)
    ]
    significant = [row for row in rows if row["significant"]]
    note = REGION_NOTE if significant else f"No region has p < {LEVEL:g}. region_tests.tsv lists them all."
    return [Listing("Significant regions", note, REGION_COLUMNS, significant, follows_case=True)] if rows else []


def group_page(
    name: str, results: dict[str, GroupResult], members: list[Row], options: Statistics, template: Template
) -> Page:
    """`results` are by prior."""
    checks = list(dict.fromkeys(check for result in results.values() for check in result.checks))
    if left_out := [f"{row['recording']} ({row['status']})" for row in members if row["status"] != "included"]:
        checks.insert(0, Check("Left out", "caution", f"The config leaves out {listing(left_out)}."))
    listings = [
        *_clusters(results, template, of_responses=False),
        *_regions(results),
        *_clusters(results, template, of_responses=True),
        Listing("Recordings", "", ["group", "subject", "recording", "status"], members),
    ]
    who, methods = subject_of(next(iter(results.values()))), study_methods(list(results.values()), members, options)
    return Page(name, who, _viewer(results, template), listings, checks, methods, home="../../index.html")
