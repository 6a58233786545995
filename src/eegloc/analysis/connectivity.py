"""Coupling between every two regions, in each condition, window and band."""

import numpy as np

from eegloc.analysis.coupling import EnvelopeCoupling, PhaseCoupling
from eegloc.analysis.problems import Analysis
from eegloc.analysis.signals import kept_pieces, region_operator
from eegloc.base.errors import InputError
from eegloc.base.tables import Row
from eegloc.inverse.prior import Prior
from eegloc.model.dynamics import Connectivity, LinkKey, Links
from eegloc.model.recording import Recording
from eegloc.recordings.dataset import Dataset

COLUMNS = ["condition", "window", "band", "region_a", "region_b", "measure", "value", "debiased", "p"]
METERS: dict[str, type[PhaseCoupling | EnvelopeCoupling]] = {
    "wpli": PhaseCoupling,
    "imaginary_coherence": PhaseCoupling,
    "envelope": EnvelopeCoupling,
}
FEWEST_PIECES = 4


def _contrast_links(recording: Recording, links: dict[LinkKey, Links]) -> dict[LinkKey, Links]:
    """A `change` has none: it isn't made of conditions."""
    contrasts = {}
    for name, contrast in recording.contrasts.items():
        for where in (
            dict.fromkeys(key[1:] for key in links) if contrast.weights.keys() <= recording.kept.keys() else ()
        ):
            terms = {condition: links[condition, *where] for condition in contrast.weights}
            value = contrast.of({condition: each.value for condition, each in terms.items()})
            debiased = contrast.of({condition: each.debiased for condition, each in terms.items()})
            contrasts[name, *where] = Links(value, debiased)
    return contrasts


def connectivity(analysis: Analysis, prior: Prior, dataset: Dataset, measures: list[str]) -> Connectivity:
    """Each window and band has its own operator, which all its conditions share."""
    recording, problems = analysis.recording, analysis.problems
    for condition, numbers in recording.kept.items():
        if len(numbers) < FEWEST_PIECES:
            raise InputError(
                f"connectivity: it needs {FEWEST_PIECES} trials or segments, and '{condition}' has {len(numbers)}. "
                "Leave the condition out, or give more data."
            )
    operators = [region_operator(analysis, prior, problem) for problem in problems]
    regions, whole = operators[0].names, (0, len(recording.times))
    spans = [recording.windows.get(problem.window or "", whole) for problem in problems]
    meters = {
        (condition, index, kind): kind(
            len(regions), len(numbers), stop - start, recording.sfreq, recording.bands[problem.band or ""]
        )
        for condition, numbers in recording.kept.items()
        for index, (problem, (start, stop)) in enumerate(zip(problems, spans))
        for kind in dict.fromkeys(METERS[measure] for measure in measures)
    }
    for condition, number, data in kept_pieces(recording, dataset):
        for index, (operator, span) in enumerate(zip(operators, spans)):
            signals = operator.rows @ data[:, slice(*span)]
            for kind in {METERS[measure] for measure in measures}:
                meters[condition, index, kind].add(number, signals)
    links: dict[LinkKey, Links] = {
        (condition, problem.window, problem.band, measure): meters[condition, index, METERS[measure]].links(
            measure, np.random.default_rng(analysis.seed)
        )
        for index, problem in enumerate(problems)
        for condition in recording.kept
        for measure in measures
    }
    return Connectivity(regions, links | _contrast_links(recording, links))


def connectivity_rows(result: Connectivity) -> list[Row]:
    """Within each map and measure, the strongest link is first. A contrast, which has no p, goes by `debiased`: its
    `value` favours the condition with fewer trials."""
    pairs, rows = result.pairs, []
    for (condition, window, band, measure), links in result.links.items():
        for i in np.argsort(-np.abs(links.debiased if links.p is None else links.value)).tolist():
            numbers = float(links.value[i]), float(links.debiased[i]), None if links.p is None else float(links.p[i])
            rows.append(Row(zip(COLUMNS, (condition, window, band, *pairs[i], measure, *numbers))))
    return rows
