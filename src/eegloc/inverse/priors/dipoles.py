"""A few sources: the full posterior over their number and places. docs/dipoles.md has the model."""

from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from eegloc.inverse.knowledge import place_prior
from eegloc.inverse.prior import with_progress
from eegloc.inverse.weighting import Oriented
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem


class Dipoles(Oriented):
    method: ClassVar[str] = (
        "a posterior over the number and places of dipoles that allows for error in the head model, "
        "sampled by reversible-jump Markov chain Monte Carlo with parallel tempering"
    )
    citation: ClassVar[str] = "Green 1995; Geyer 1991"
    uses_skulls: ClassVar[bool] = True
    honours: ClassVar[tuple[str, ...]] = ("within", "context", "after")

    max_sources: int = Field(5, ge=1, le=10, description="The most sources that a window may hold.")

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fit_all(replace(problem, observations=[observation]))[0]

    def fit_all(self, problem: Problem) -> list[Estimate]:
        from eegloc.inverse.sampling.posterior import DipolePosterior

        posterior = DipolePosterior(problem, place_prior(problem), self.orientation_in(problem), self.max_sources)
        return [posterior.estimate(observation) for observation in with_progress(problem.observations)]
