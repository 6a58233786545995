"""Which prior the data supports, and the map averaged over priors."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.arrays import Array
from eegloc.base.tables import Row
from eegloc.inverse.likelihood.held_out import held_out_errors
from eegloc.inverse.prior import Prior
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem

COLUMNS = ["condition", "window", "band", "prior", "log_evidence", "model_probability", "heldout_error"]
CAVEAT = (
    "The prior that predicts best need not localise best: different sources can give the same scalp data. "
    "A model probability ranks only the priors that have one, all of which may be wrong."
)
# Set so that probabilities between regions are calibrated on simulated heads 0 and 1 of benchmarks/setups.py.
PER_TIME, PER_ENERGY = 0.5, 0.005

Key = tuple[str, str | None, str | None]  # condition, window and band
Scores = dict[Key, float | None]
Evidence = dict[Key, tuple[float | None, float]]  # its logarithm, and the temperature


def temperature(problem: Problem, observation: Observation) -> float:
    """What differences in log evidence are divided by. The evidence takes each of the m independent times for a
    fresh draw of the sources, where a response is a few patterns that last. And the head's error, which it leaves
    out, grows with the signal's energy."""
    if problem.is_rhythm:
        return 1
    data = problem.independent(observation)
    energy = np.maximum(np.linalg.svd(data, compute_uv=False) ** 2 - np.sqrt(data.shape).sum() ** 2, 0).sum()
    return float(max(1, PER_TIME * data.shape[1] + PER_ENERGY * energy))


def evidence_of(analysis: Analysis, solution: Solution) -> Evidence:
    return {
        (each.name, problem.window, problem.band): (estimates[each.name].log_evidence, temperature(problem, each))
        for problem, estimates in zip(analysis.problems, solution.estimates)
        for each in problem.observations
    }


def prediction_errors(prior: Prior, problem: Problem) -> list[float | None]:
    if getattr(prior, "sampler", None):  # the MAP estimate is what predicts
        prior = prior.model_copy(update={"sampler": None})
    return held_out_errors(prior, problem)


def held_out(
    analysis: Analysis,
    prior: Prior,
    earlier: Sequence[Analysis] = (),
    errors: Callable[[Problem], list[float | None]] | None = None,
) -> Scores:
    """Empty for a prior that doesn't apply. `errors` stands in for `prediction_errors` under this prior."""
    if analysis.obstacle(prior):
        return {}
    if prior.fits_excess and analysis.recording.rhythms:  # it doesn't try to explain the background
        return {(each.name, p.window, p.band): None for p in analysis.problems for each in p.observations}
    errors = errors or partial(prediction_errors, prior)
    return {
        (observation.name, problem.window, problem.band): error
        for problem in analysis.problems
        for observation, error in zip(problem.observations, errors(analysis.informed(problem, prior, earlier)))
    }


def model_probabilities(log_evidences: Mapping[str, float | None], temperature: float) -> dict[str, float]:
    """For models that are equally likely beforehand. One alone has none: it would be 1 whatever the data.
    Priors with the very same evidence are one model shown in different ways, and only the first counts."""
    known: dict[str, float] = {}
    for name, value in log_evidences.items():
        if value is not None and all(abs(value / temperature - other) > 1e-9 for other in known.values()):
            known[name] = value / temperature
    if len(known) < 2:
        return {}
    total = np.logaddexp.reduce(list(known.values()))
    return {name: float(np.exp(value - total)) for name, value in known.items()}


def comparison_rows(evidence: dict[str, Evidence], errors: dict[str, Scores], candidates: list[str]) -> list[Row]:
    """`candidates` are the priors whose evidence may become a probability."""
    rows = []
    for key in dict.fromkeys(key for scores in errors.values() for key in scores):
        logs = {name: scores[key][0] for name, scores in evidence.items() if key in scores}
        divisor = evidence[next(iter(logs))][key][1]
        probabilities = model_probabilities({name: logs.get(name) for name in candidates}, divisor)
        for name, log in logs.items():
            cells = *key, name, log, probabilities.get(name), errors[name][key]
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
            logs = {name: estimate.log_evidence for name, estimate in fits.items()}
            weights = model_probabilities(logs, temperature(problem, observation))
            if not weights:
                return Solution([], "fewer than two priors have a model probability")
            parts = [fits[name] for name in weights]
            if (key := tuple(id(part.spatial) for part in parts)) not in joined:
                joined[key] = _side_by_side(parts, len(problem.space))
            temporal = np.vstack([weight * fits[name].temporal for name, weight in weights.items()])
            averaged[number][observation.name] = Estimate(joined[key], temporal)
    return Solution(averaged)
