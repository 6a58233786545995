"""Training the learned priors."""

from pathlib import Path

from eegloc.analysis.problems import Analysis
from eegloc.inverse.learned.prior import Learned
from eegloc.pipeline.graph import Outputs


def train_for_recording(analysis: Analysis, prior: Learned, progress: Path | None) -> Outputs:
    analysis.require_fit_for(prior)
    yield "model", prior.train(analysis.problems, progress)


def train_diffusion(files: list[Path], steps: int, seed: int, progress: Path | None) -> Outputs:
    from eegloc.inverse.learned.diffusion.fitting import train

    yield "model", train(files, steps, seed, progress)
