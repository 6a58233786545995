"""What a linear prior makes of a recording's single trials."""

from eegloc.analysis.problems import Analysis
from eegloc.analysis.signals import write_signals
from eegloc.inverse.prior import Prior
from eegloc.pipeline.graph import Outputs
from eegloc.recordings.dataset import Dataset


def signals(analysis: Analysis, prior: Prior, dataset: Dataset) -> Outputs:
    yield "signals", lambda folder: write_signals(folder, analysis, prior, dataset)
