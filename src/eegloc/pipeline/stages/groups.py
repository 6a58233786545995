"""A recording's share of its groups, and each group's results."""

from dataclasses import asdict, replace

from eegloc.analysis.problems import Analysis, Solution
from eegloc.config.groups import Statistics
from eegloc.groups import tables
from eegloc.groups.contribution import linear_contribution, posterior_contribution
from eegloc.groups.operator import group_operator
from eegloc.groups.permutation import Tester
from eegloc.groups.study import Study
from eegloc.groups.subjects import Cohort, Loader
from eegloc.groups.template import template
from eegloc.inverse.prior import Prior
from eegloc.model.recording import Trials
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv, log_checks


def contribution(
    name: str, analysis: Analysis, solution: Solution, prior: Prior, trials: Trials | None, half_gaps: bool
) -> Outputs:
    """`trials` are given where the prior has an operator."""
    if trials is not None and not solution.skipped:
        made = linear_contribution(name, analysis, trials, group_operator(analysis, prior), template())
    else:
        made = posterior_contribution(name, analysis, solution, template())
    if not half_gaps:  # they are large, and only a paired test of power reads them
        made = replace(made, parts={key: replace(part, half_gap=None) for key, part in made.parts.items()})
    yield "contribution", made


def group_tests(
    subjects: dict[str, dict[str, list[Loader]]], excluded: dict[str, list[str]], statistics: Statistics, seed: int
) -> Outputs:
    """`subjects` and `excluded` are by group."""
    cohorts, surface = [Cohort(name, members) for name, members in subjects.items()], template()
    result = Study(cohorts, surface, Tester(surface.adjacency, statistics, seed)).result()
    log_checks(result.checks)
    yield "result", result
    members = [row for cohort in cohorts for row in tables.member_rows(cohort, excluded[cohort.name])]
    yield "members", Tsv(tables.MEMBERS, members)
    yield "checks", Tsv(tables.CHECKS, [asdict(check) for check in result.checks])
    yield "regions", Tsv(tables.REGIONS, [row for cohort in cohorts for row in tables.region_rows(cohort)])
    yield "clusters", Tsv(tables.CLUSTERS, tables.cluster_rows(result, surface))
    yield "sources", Tsv(tables.SOURCES, tables.source_rows(result, surface))
