"""A group's maps and its report."""

from eegloc.base.tables import Row
from eegloc.config.groups import Statistics
from eegloc.export.group_maps import write_maps
from eegloc.groups.connectivity import GroupLinks
from eegloc.groups.result import GroupResult
from eegloc.groups.template import template
from eegloc.pipeline.graph import Outputs
from eegloc.report.group import group_page
from eegloc.report.page import write_page
from eegloc.report.rhythms import with_group_links


def group_maps(result: GroupResult, prior: str) -> Outputs:
    yield "maps", lambda folder: write_maps(folder, result, template(deep=result.has_deep), prior)


def group_report(
    name: str, results: dict[str, GroupResult], links: dict[str, GroupLinks], members: list[Row], statistics: Statistics
) -> Outputs:
    surface = template(deep=next(iter(results.values())).has_deep)
    page = with_group_links(group_page(name, results, members, statistics, surface), links)
    yield "page", lambda path: write_page(path, page)
