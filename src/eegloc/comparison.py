"""Which prior the data supports, and the map averaged over priors."""

from collections.abc import Mapping, Sequence

import numpy as np

from eegloc.analysis import Analysis, Solution
from eegloc.arrays import Array
from eegloc.inverse.estimate import Estimate
from eegloc.inverse.held_out import held_out_errors
from eegloc.inverse.prior import Prior
from eegloc.tables import Row

COLUMNS = ["condition", "window", "band", "prior", "log_evidence", "model_probability", "heldout_error"]
CAVEAT = (
    "The prior that predicts best need not localise best: different sources can give the same scalp data. "
    "A model probability ranks only the priors that have one, all of which may be wrong."
)
Scores = dict[tuple[str, str | None, str | None], float | None]  # by condition, window and band


def evidence_of(analysis: Analysis, solution: Solution) -> Scores:
    return {
        (name, problem.window, problem.band): estimate.log_evidence
        for problem, estimates in zip(analysis.problems, solution.estimates)
        for name, estimate in estimates.items()
    }


def held_out(analysis: Analysis, prior: Prior, earlier: Sequence[Analysis] = ()) -> Scores:
    """Empty for a prior that doesn't apply."""
    if prior.obstacle(analysis.problems[0]):
        return {}
    return {
        (observation.name, problem.window, problem.band): error
        for problem in analysis.problems
        for observation, error in zip(
            problem.observations, held_out_errors(prior, analysis.informed(problem, prior, earlier))
        )
    }


def model_probabilities(log_evidences: Mapping[str, float | None]) -> dict[str, float]:
    """For priors that are equally likely beforehand. One alone has none: it would be 1 whatever the data."""
    known = {name: value for name, value in log_evidences.items() if value is not None}
    if len(known) < 2:
        return {}
    total = np.logaddexp.reduce(list(known.values()))
    return {name: float(np.exp(value - total)) for name, value in known.items()}


def comparison_rows(evidence: dict[str, Scores], errors: dict[str, Scores], candidates: list[str]) -> list[Row]:
    """`candidates` are the priors whose evidence may become a probability."""
    rows = []
    for key in dict.fromkeys(key for scores in errors.values() for key in scores):
        probabilities = model_probabilities({name: evidence[name].get(key) for name in candidates})
        for name in (name for name in errors if key in errors[name]):
            cells = *key, name, evidence[name].get(key), probabilities.get(name), errors[name][key]
            rows.append(Row(zip(COLUMNS, cells)))
    return rows


def _side_by_side(estimates: list[Estimate], n_sources: int) -> Array:
    widths = [each.spatial.shape[2] for each in estimates]
    spatial = np.zeros((n_sources, max(each.spatial.shape[1] for each in estimates), sum(widths)), np.float32)
    for each, end, width in zip(estimates, np.cumsum(widths), widths):
        spatial[each.rows, : each.spatial.shape[1], end - width : end] = each.spatial
    return spatial


def model_average(analysis: Analysis, solutions: dict[str, Solution]) -> Solution:
    """The posterior mean current over priors: each one's, weighted by its model probability."""
    solutions = {name: solution for name, solution in solutions.items() if not solution.skipped}
    averaged: list[dict[str, Estimate]] = [{} for _ in analysis.problems]
    joined: dict[tuple[int, ...], Array] = {}  # conditions that share their operators share the result
    for number, problem in enumerate(analysis.problems):
        for observation in problem.observations:
            fits = {name: solution.estimates[number][observation.name] for name, solution in solutions.items()}
            weights = model_probabilities({name: estimate.log_evidence for name, estimate in fits.items()})
            if not weights:
                return Solution([], "fewer than two priors have a model probability")
            parts = [fits[name] for name in weights]
            if (key := tuple(id(part.spatial) for part in parts)) not in joined:
                joined[key] = _side_by_side(parts, len(problem.space))
            temporal = np.vstack([weight * fits[name].temporal for name, weight in weights.items()])
            averaged[number][observation.name] = Estimate(joined[key], temporal)
    return Solution(averaged)
