"""The rhythms of a recording's regions."""

from eegloc.analysis import connectivity as links
from eegloc.analysis import time_frequency as spectra
from eegloc.analysis.problems import Analysis
from eegloc.inverse.prior import Prior
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.settings import RecordingSettings


def time_frequency(analysis: Analysis, prior: Prior, dataset: Dataset, settings: RecordingSettings) -> Outputs:
    result = spectra.time_frequency(analysis, prior, dataset, settings)
    yield "result", result
    yield "table", Tsv(spectra.COLUMNS, spectra.TimeFrequencyRows(result))


def connectivity(analysis: Analysis, prior: Prior, dataset: Dataset, measures: list[str]) -> Outputs:
    result = links.connectivity(analysis, prior, dataset, measures)
    yield "result", result
    yield "table", Tsv(links.COLUMNS, links.connectivity_rows(result))
