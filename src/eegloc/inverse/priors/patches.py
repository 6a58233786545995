"""The posterior over sources of any size, in any head that the recording may have. docs/patches.md has the model."""

from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from eegloc.inverse.prior import with_progress
from eegloc.inverse.weighting import Oriented
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Excess, Observation, Problem

SAMPLED = (
    "that allows for a diffuse response and for how real heads, caps and electrodes differ from the modelled ones, "
    "sampled by reversible-jump Markov chain Monte Carlo"
)


class Patches(Oriented):
    method: ClassVar[str] = f"a posterior over the number, places and sizes of active patches of cortex {SAMPLED}"
    citation: ClassVar[str] = "Green 1995"
    honours: ClassVar[tuple[str, ...]] = ("within", "context", "after")
    needs_time_courses: ClassVar[bool] = False
    fits_excess: ClassVar[bool] = True
    considers_deep: ClassVar[bool] = True
    small_only: ClassVar[bool] = False

    max_sources: int = Field(8, ge=1, le=10, description="The most sources that a window may hold.")

    def clauses(self, problem: Problem) -> list[str]:
        is_loose = self.orientation_in(problem) == "loose"
        normal = ["currents near the cortical normal as far as that is known"] if is_loose else super().clauses(problem)
        return [*normal, f"at most {self.max_sources} sources"]

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fit_all(replace(problem, observations=[observation]))[0]

    def fit_all(self, problem: Problem) -> list[Estimate]:
        from eegloc.inverse.sampling.posterior import Posterior
        from eegloc.inverse.sampling.rhythms import rhythm_estimate

        posterior = Posterior(problem, self.orientation_in(problem), self.max_sources, self.small_only)
        return [
            rhythm_estimate(posterior, each) if isinstance(each, Excess) else posterior.estimate(each)
            for each in with_progress(problem.observations)
        ]
