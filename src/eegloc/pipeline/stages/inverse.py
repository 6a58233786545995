"""One prior on one recording."""

from typing import Any

from eegloc.analysis.comparison import evidence_of
from eegloc.analysis.problems import Analysis, Solution
from eegloc.analysis.results import COLUMNS, tables_of
from eegloc.head.lead_field import LeadField
from eegloc.inverse.prior import Prior
from eegloc.model.noise import Noise
from eegloc.model.recording import Recording
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv, log


def analysis(recording: Recording, lead_field: LeadField, noise: Noise, seed: int) -> Outputs:
    yield "analysis", Analysis(recording, lead_field, noise, seed)


def ready_prior(prior: Any, model: Any = None) -> Outputs:
    yield "prior", prior if model is None else prior.with_model(model)


def solution_tables(analysis: Analysis, solution: Solution) -> Outputs:
    if solution.skipped:
        log.info("Skipped: %s.", solution.skipped)
    tables = tables_of(analysis, solution)
    for name in COLUMNS:
        yield name, Tsv(tables.columns(name), getattr(tables, name))


def invert(analysis: Analysis, prior: Prior, earlier: list[Analysis], optional: bool) -> Outputs:
    solution = analysis.solve(prior, optional, earlier)
    yield "posterior", solution
    yield "evidence", evidence_of(analysis, solution)
    yield from solution_tables(analysis, solution)
