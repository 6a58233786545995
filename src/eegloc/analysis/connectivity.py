"""Coupling between every two regions, in each condition, window and band."""

from itertools import product

import numpy as np

from eegloc.analysis.coupling import BandSpectra, EnvelopeCoupling, PhaseCoupling
from eegloc.analysis.lagged import SensorSpectrum
from eegloc.analysis.link_signals import LinkSignals
from eegloc.analysis.problems import Analysis
from eegloc.analysis.signals import kept_pieces, region_operator
from eegloc.base.errors import InputError
from eegloc.base.tables import Row
from eegloc.inverse.prior import Prior
from eegloc.model.dynamics import Connectivity, LinkKey, Links
from eegloc.model.recording import Recording
from eegloc.recordings.dataset import Dataset

COLUMNS = ["condition", "window", "band", "region_a", "region_b", "measure", "value", "debiased", "p", "probability"]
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
    """Each window and band has its own signals, which all its conditions share. The data is read twice: to find the
    lagged sources, and then to measure."""
    recording, problems = analysis.recording, analysis.problems
    for condition, numbers in recording.kept.items():
        if len(numbers) < FEWEST_PIECES:
            raise InputError(
                f"connectivity: it needs {FEWEST_PIECES} trials or segments, and '{condition}' has {len(numbers)}. "
                "Leave the condition out, or give more data."
            )
    operators, whole = [region_operator(analysis, prior, problem) for problem in problems], (0, len(recording.times))
    spans = [slice(*recording.windows.get(problem.window or "", whole)) for problem in problems]
    spectral = [
        (span.stop - span.start, recording.sfreq, recording.bands[problem.band or ""])
        for problem, span in zip(problems, spans)
    ]
    spectra = [SensorSpectrum(problem.whitener, BandSpectra(*each)) for problem, each in zip(problems, spectral)]
    for condition, number, data in kept_pieces(recording, dataset):
        for spectrum, span in zip(spectra, spans):
            spectrum.add(number, len(recording.kept[condition]), data[:, span])
    signals = [
        LinkSignals.of(problem, operator, spectrum, analysis.seed)
        for problem, operator, spectrum in zip(problems, operators, spectra)
    ]
    kinds = dict.fromkeys(METERS[measure] for measure in measures)
    meters = {
        (condition, index, kind): kind(len(each.rows), len(numbers), *spectral[index])
        for condition, numbers in recording.kept.items()
        for index, each in enumerate(signals)
        for kind in kinds
    }
    for condition, number, data in kept_pieces(recording, dataset):
        for index, (each, span) in enumerate(zip(signals, spans)):
            courses = each.rows @ data[:, span]
            for kind in kinds:
                meters[condition, index, kind].add(number, courses)
    links: dict[LinkKey, Links] = {}
    for (index, problem), condition, measure in product(enumerate(problems), recording.kept, measures):
        measured = meters[condition, index, METERS[measure]].links(measure, np.random.default_rng(analysis.seed))
        links[condition, problem.window, problem.band, measure] = signals[index].between_regions(measured)
    return Connectivity(operators[0].names, links | _contrast_links(recording, links))


def connectivity_rows(result: Connectivity) -> list[Row]:
    """Within each map and measure, the strongest link is first. A contrast, which has no p, goes by `debiased`: its
    `value` favours the condition with fewer trials."""
    pairs, rows = result.pairs, []
    for (condition, window, band, measure), links in result.links.items():
        columns = links.value, links.debiased, links.p, links.probability
        for i in np.argsort(-np.abs(links.debiased if links.p is None else links.value)).tolist():
            numbers = (None if each is None else float(each[i]) for each in columns)
            rows.append(Row(zip(COLUMNS, (condition, window, band, *pairs[i], measure, *numbers))))
    return rows
