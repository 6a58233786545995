"""One prior on one recording."""

from typing import Any

from eegloc.analysis.comparison import evidence_of
from eegloc.analysis.problems import Analysis, Solution
from eegloc.analysis.results import COLUMNS, tables_of
from eegloc.head.lead_field import LeadField
from eegloc.inverse.prior import Prior
from eegloc.model.noise import Noise
from eegloc.model.recording import Recording
from eegloc.pipeline.fits import Refitting, StoredSolution, packed, unpacked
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


def posterior(analysis: Analysis, stored: Solution) -> Outputs:
    yield "posterior", unpacked(analysis, stored)


def invert(
    analysis: Analysis, prior: Prior, earlier: list[Analysis], optional: bool, last_run: list[StoredSolution] | None
) -> Outputs:
    if last_run is None:
        solution = analysis.solve(prior, optional, earlier)
        yield "posterior", solution
    else:
        known = {key: list(each.values()) for run in last_run for key, each in zip(run.digests, run.estimates)}
        fits = Refitting(prior.infer, known)
        solution = unpacked(analysis, analysis.solve(prior, optional, earlier, fits))
        yield "posterior", packed(analysis, solution, list(fits.by_problem))
    yield "evidence", evidence_of(analysis, solution)
    yield from solution_tables(analysis, solution)
