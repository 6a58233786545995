"""A recording's share of its groups, and each group's results."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

from eegloc.base import storage
from eegloc.base.tables import write_table
from eegloc.config.groups import Statistics
from eegloc.config.priors import make_prior
from eegloc.groups import tables
from eegloc.groups.contribution import linear_contribution, posterior_contribution
from eegloc.groups.operator import group_operator
from eegloc.groups.permutation import Tester
from eegloc.groups.study import Study
from eegloc.groups.subjects import Cohort
from eegloc.groups.template import template
from eegloc.pipeline.jobs import log
from eegloc.pipeline.stages.inverse import load_analysis


def contribution(job: Any) -> None:
    told, name = job.params.job, job.wildcards.recording
    analysis, solution = load_analysis(job.input, told["seed"]), storage.load(job.input.posterior)
    if job.input.get("trials") and not solution.skipped:
        operator = group_operator(analysis, make_prior(told["prior"]))
        made = linear_contribution(name, analysis, storage.load(job.input.trials), operator, template())
    else:
        made = posterior_contribution(name, analysis, solution, template())
    if not told["half_gaps"]:  # they are large, and only a paired test of power reads them
        made = replace(made, parts={key: replace(part, half_gap=None) for key, part in made.parts.items()})
    storage.save(job.output[0], made)


def group(job: Any) -> None:
    told, surface = job.params.job, template()
    cohorts = [
        Cohort(name, {subject: [partial(storage.load, path) for path in paths] for subject, paths in subjects})
        for name, subjects in told["cohorts"]
    ]
    tester = Tester(surface.adjacency, Statistics.model_validate(told["statistics"]), told["seed"])
    result = Study(cohorts, surface, tester).result()
    for check in result.checks:
        log.info("%s: %s", check.name, check.detail)
    storage.save(job.output.result, result)
    members = (row for cohort, left in zip(cohorts, told["excluded"]) for row in tables.member_rows(cohort, left))
    write_table(job.output.members, tables.MEMBERS, members)
    write_table(job.output.checks, tables.CHECKS, map(asdict, result.checks))
    write_table(job.output.regions, tables.REGIONS, (row for cohort in cohorts for row in tables.region_rows(cohort)))
    write_table(job.output.clusters, tables.CLUSTERS, tables.cluster_rows(result, surface))
    write_table(job.output.sources, tables.SOURCES, tables.source_rows(result, surface))
