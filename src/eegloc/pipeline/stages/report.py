"""A recording's report, and its card in the index."""

from eegloc.analysis.problems import Analysis, Solution
from eegloc.inverse.prior import Prior
from eegloc.model.dynamics import Connectivity, TimeFrequency
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import log
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.card import card_of
from eegloc.report.page import write_page
from eegloc.report.recording import Run, recording_page


def report(
    name: str,
    settings: RecordingSettings,
    analysis: Analysis,
    priors: dict[str, Prior],
    solutions: dict[str, Solution],
    comparison: list[dict[str, str]],
    spectra: dict[str, TimeFrequency],
    networks: dict[str, Connectivity],
) -> Outputs:
    run = Run(name, settings, analysis, priors, solutions, comparison, spectra, networks)
    page = recording_page(run)
    log.info("%s", " ".join(page.viewer.omissions))
    yield "page", lambda path: write_page(path, page)
    yield "card", card_of(run, page)
