"""Comparing a recording's priors."""

from eegloc.analysis import comparison as compared
from eegloc.analysis.problems import Analysis, Solution
from eegloc.inverse.prior import Prior
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv
from eegloc.pipeline.stages.inverse import solution_tables


def held_out(analysis: Analysis, prior: Prior, earlier: list[Analysis]) -> Outputs:
    yield "errors", compared.held_out(analysis, prior, earlier)


def comparison(
    evidence: dict[str, compared.Evidence], errors: dict[str, compared.Scores], candidates: list[str]
) -> Outputs:
    yield "table", Tsv(compared.COLUMNS, compared.comparison_rows(evidence, errors, candidates))


def averaged_posterior(analysis: Analysis, solutions: dict[str, Solution]) -> Outputs:
    yield "posterior", compared.model_average(analysis, solutions)


def model_average(analysis: Analysis, solution: Solution) -> Outputs:
    yield from solution_tables(analysis, solution)
