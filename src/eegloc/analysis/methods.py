"""The methods paragraph's sentences on a solution: its prior's own, and how its maps and sources were read."""

from collections.abc import Iterable

from eegloc.analysis.comparison import evidence_of, model_probabilities
from eegloc.analysis.peaks import MOST_PEAKS, SEPARATION
from eegloc.analysis.problems import Analysis, Solution
from eegloc.analysis.significance import TESTS_PER_RANK
from eegloc.base.prose import joined, spanned
from eegloc.inverse.prior import Prior
from eegloc.model.estimate import LIKELY, Estimate


def _estimates(solution: Solution) -> list[Estimate]:
    return [estimate for each in solution.estimates for estimate in each.values()]


def _knowledge(prior: Prior) -> list[str]:
    given = {
        "within": f"sources confined to {joined(list(prior.within or []))}",
        "context": "a preference for places that the user gave, whose weight the data set",
        "positive": "outward currents only",
        "after": f"the posterior of the recording {prior.after} as its start",
    }
    return [clause for option, clause in given.items() if getattr(prior, option)]


def reading_sentences(analysis: Analysis, solutions: Iterable[Solution]) -> list[str]:
    """Which sources are reported."""
    estimates = [each for solution in solutions for each in _estimates(solution)]
    tests = TESTS_PER_RANK * len(analysis.problems[0].whitener)
    sentences = []
    if any(each.sources is None for each in estimates):
        read = "a map" if analysis.recording.rhythms else "a map's root mean square over the window"
        sentences.append(
            f"Peaks are the highest maxima of {read}, up to {MOST_PEAKS} and at least {1000 * SEPARATION:g} mm apart."
        )
    if any(each.count_probability is None for each in estimates):
        sentences.append(
            f"A peak was called above the noise at p < 0.05, with a Bonferroni correction for {tests} tests in a map."
        )
    if any(source.probability is not None for each in estimates for source in each.sources or []):
        sentences.append(f"A source that has a posterior probability was reported if that was {LIKELY:g} or more.")
    return sentences


def prior_sentences(analysis: Analysis, name: str, prior: Prior, solution: Solution) -> list[str]:
    """The first names the method and its options."""
    estimates, problem = _estimates(solution), analysis.problems[0]
    cited = f"{prior.method} ({prior.citation})".replace(") (", "; ") if prior.citation else prior.method
    settings = joined([*prior.clauses(problem), *_knowledge(prior)])
    sentences = [f"The results named {name} are from {cited}{settings and f', with {settings}'}."]
    sentences += prior.sentences(estimates)
    if analysis.recording.bands and estimates[0].linear and estimates[0].scale is None:
        sentences.append("The power that the electrodes' own noise adds was taken off each condition's map.")
    if solution.excesses:
        sentences.append(
            "It was fitted to the scalp maps that a band had beyond a background: for a contrast its other side, and "
            "for a condition the frequencies beside the band (Nikulin et al. 2011). These were found by a generalised "
            "eigendecomposition, and kept if a wild bootstrap over parts of the data gave p < 0.05."
        )
    if prior.considers_deep and problem.deep and not prior.within:
        sentences.append(
            "Sources could lie in hippocampus and amygdala too; maps show those on the cortex around them."
        )
    return sentences


def average_sentences(analysis: Analysis, priors: dict[str, Prior], solutions: dict[str, Solution]) -> list[str]:
    """Of the map that is averaged over priors: which of them it holds, and how their evidence was tempered."""
    candidates = [name for name, prior in priors.items() if prior.marginal_evidence and name in solutions]
    evidence = {name: evidence_of(analysis, solutions[name]) for name in candidates}
    temperatures = {key: temperature for key, (_, temperature) in evidence[candidates[0]].items()}
    weighted = {
        name
        for key, temperature in temperatures.items()
        for name in model_probabilities({name: evidence[name][key][0] for name in candidates}, temperature)
    }
    return [
        f"The model average weights the currents of {joined([name for name in candidates if name in weighted])} by "
        f"their posterior probabilities, from log evidences that were divided by {spanned(temperatures.values())} "
        "to allow for error in the model."
    ]
