"""A group's maps and its report."""

from eegloc.base.tables import Row
from eegloc.config.groups import Statistics
from eegloc.export.group_maps import write_maps
from eegloc.groups.result import GroupResult
from eegloc.groups.template import template
from eegloc.inverse.prior import Prior
from eegloc.pipeline.graph import Outputs
from eegloc.report.group import UnderPrior, group_page
from eegloc.report.page import write_page


def group_maps(result: GroupResult, prior: str) -> Outputs:
    yield "maps", lambda folder: write_maps(folder, result, template(), prior)


def group_report(
    name: str, priors: dict[str, Prior], results: dict[str, GroupResult], members: list[Row], statistics: Statistics
) -> Outputs:
    under = [UnderPrior(each, prior, results[each]) for each, prior in priors.items()]
    yield "page", lambda path: write_page(path, group_page(name, under, members, statistics, template()))
