"""Comparing a recording's priors."""

from functools import partial

from eegloc.analysis import comparison as compared
from eegloc.analysis.problems import Analysis, Solution
from eegloc.inverse.prior import Prior
from eegloc.pipeline.fits import HeldOut, Refitting
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv
from eegloc.pipeline.stages.inverse import solution_tables


def held_out(analysis: Analysis, prior: Prior, earlier: list[Analysis], last_run: list[HeldOut] | None) -> Outputs:
    errors = Refitting(partial(compared.prediction_errors, prior), last_run[0].by_problem if last_run else {})
    yield "errors", HeldOut(compared.held_out(analysis, prior, earlier, errors), errors.by_problem)


def comparison(evidence: dict[str, compared.Evidence], errors: dict[str, HeldOut], candidates: list[str]) -> Outputs:
    scores = {name: each.scores for name, each in errors.items()}
    yield "table", Tsv(compared.COLUMNS, compared.comparison_rows(evidence, scores, candidates))


def averaged_posterior(analysis: Analysis, solutions: dict[str, Solution]) -> Outputs:
    yield "posterior", compared.model_average(analysis, solutions)


def model_average(analysis: Analysis, solution: Solution) -> Outputs:
    yield from solution_tables(analysis, solution)
