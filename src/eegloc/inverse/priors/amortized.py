"""A neural posterior over source places, trained on simulations of the recording. See docs/learned-priors.md."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from eegloc.inverse.knowledge import in_regions, restricted
from eegloc.inverse.learned.prior import Learned
from eegloc.model.problem import Problem

if TYPE_CHECKING:
    from eegloc.inverse.learned.amortized.model import Model
    from eegloc.inverse.learned.amortized.posterior import NeuralPosterior


class Amortized(Learned):
    method: ClassVar[str] = (
        "a neural posterior over the number and places of sources, trained on simulations of this head, cap and noise"
    )
    citation: ClassVar[str] = "Papamakarios and Murray 2016"

    examples: int = Field(20_000, ge=200, le=200_000, description="How many simulated averages it is trained on.")

    def clauses(self, problem: Problem) -> list[str]:
        return [f"{self.examples:,} training examples"]

    def train(self, problems: list[Problem], progress: Path | None = None) -> "Model":
        from eegloc.inverse.learned.amortized.fitting import train

        if self.within:
            keep = np.flatnonzero(in_regions(problems[0].space, self.within, "within"))
            problems = [restricted(problem, keep) for problem in problems]
        return train(problems, self.examples, progress)

    def posterior(self, problem: Problem, model: "Model") -> "NeuralPosterior":
        from eegloc.inverse.learned.amortized.posterior import NeuralPosterior

        return NeuralPosterior(problem, model)
