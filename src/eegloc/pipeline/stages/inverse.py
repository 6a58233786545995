"""One prior on one recording."""

from functools import partial
from typing import Any

from eegloc.analysis.comparison import evidence_of
from eegloc.analysis.problems import Analysis, Solution
from eegloc.analysis.results import COLUMNS, tables_of
from eegloc.base import storage
from eegloc.base.tables import write_table
from eegloc.config.priors import make_prior
from eegloc.head.lead_field import LeadField
from eegloc.inverse.learned.prior import Learned
from eegloc.inverse.prior import Prior
from eegloc.model.problem import Skulls
from eegloc.pipeline.jobs import log


def _load_skulls(path: str, lead_field: LeadField) -> Skulls:
    return lead_field.with_skulls(storage.load(path))


def load_analysis(files: Any, seed: int = 0) -> Analysis:
    """From inputs named as by Plan.analysis and Plan.skulls."""
    recording, lead_field, noise = (storage.load(files[name]) for name in ("recording", "lead_field", "noise"))
    skulls = partial(_load_skulls, files["skulls"], lead_field) if files.get("skulls") else None
    return Analysis(recording, lead_field, noise, seed, skulls)


def load_earlier(job: Any) -> list[Analysis]:
    """From inputs named as by PriorPlan.inputs."""
    names = "recording", "lead_field", "noise", "skulls"
    numbers = range(len(job.params.job["earlier"]))
    return [load_analysis({name: job.input.get(f"{name}_{number}") for name in names}) for number in numbers]


def load_prior(job: Any) -> Prior:
    prior = make_prior(job.params.job["prior"])
    return prior.with_model(storage.load(job.input.model)) if isinstance(prior, Learned) else prior


def invert(job: Any) -> None:
    told = job.params.job
    analysis = load_analysis(job.input, told["seed"])
    solution = analysis.solve(load_prior(job), told["optional"], load_earlier(job))
    storage.save(job.output.evidence, evidence_of(analysis, solution))
    write_solution(job, analysis, solution)


def write_solution(job: Any, analysis: Analysis, solution: Solution) -> None:
    if solution.skipped:
        log.info("Skipped: %s.", solution.skipped)
    tables = tables_of(analysis, solution)
    storage.save(job.output.posterior, solution)
    for name in reversed(COLUMNS):  # sources.tsv last: where it is, the rest is too
        write_table(job.output[name], tables.columns(name), getattr(tables, name))
