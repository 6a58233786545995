"""What MAP estimates under a penalty share: how strong the penalty is, and how much a context eases it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import Field, model_validator

from eegloc.base.arrays import Array
from eegloc.base.settings import Settings, one_of
from eegloc.inverse.focal import Focal
from eegloc.inverse.knowledge import context_share, place_prior
from eegloc.inverse.learned.extra import require_extra
from eegloc.inverse.likelihood.condensed import Condensed, condensed
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.inverse.prior import recorded
from eegloc.inverse.regularization import RULES, rule_name
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem

if TYPE_CHECKING:
    from eegloc.inverse.learned.mcmc.convex import Convex

PATH = (8, 4, 2, 1, 0.5, 0.25)  # penalties that `discrepancy` tries
EASINGS = (1, 1.1, 1.3, 2)  # the penalty inside a context is divided by one of these
SAMPLERS = {
    "nuts": "the No-U-Turn sampler (Hoffman and Gelman 2014)",
    "langevin": "the Metropolis-adjusted Langevin algorithm",
}
Rule = Literal["noise", "discrepancy"]


class FixedPenalty(Settings):
    penalty: float = Field(ge=0.1, le=1000, description="As a multiple of the one that `noise` gives.")


class Solver(Protocol):
    def __call__(self, data: Condensed, observation: Observation, strength: Array) -> tuple[Estimate, Array]:
        """With the penalty at each source `strength` times what keeps noise out. Also returns columns whose
        outer product is the signal's covariance behind the data's whitener."""


class Penalised(Focal):
    regularization: Annotated[Rule | FixedPenalty, one_of(mapping=FixedPenalty, other=Rule)] = Field(
        "noise", description="`noise`, the penalty that noise alone rarely passes; `discrepancy`; or `{penalty: 2}`."
    )
    reweightings: int = Field(5, ge=0, le=50, description="Each moves the penalty towards L0. With 0 it is convex.")
    sampler: Literal["nuts", "langevin"] | None = Field(
        None, description="`nuts` or `langevin` also samples the convex penalty's posterior."
    )

    @model_validator(mode="before")
    @classmethod
    def _convex_when_sampled(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and given.get("sampler")):
            return given
        require_extra("`sampler`")
        if given.get("reweightings") or given.get("after"):
            option = "reweightings" if given.get("reweightings") else "after"
            raise ValueError(f"`sampler` draws under the convex penalty, on one recording. Leave out `{option}`.")
        return given | {"reweightings": 0}

    @abstractmethod
    def convex(self, problem: Problem, data: Condensed, strength: Array) -> "Convex":
        """What the solver minimises before any reweighting."""

    @abstractmethod
    def solver(self, problem: Problem) -> Solver: ...

    def clauses(self, problem: Problem) -> list[str]:
        reweighted = [f"up to {self.reweightings} reweightings"] if self.reweightings else []
        return [*super().clauses(problem), *reweighted]

    def sentences(self, estimates: list[Estimate]) -> list[str]:
        level = "the level that noise alone rarely passes"
        if self.regularization != "noise":
            rule = RULES["discrepancy"] if self.regularization == "discrepancy" else "the user"
            level = f"{recorded(estimates, 'penalty')} times {level}, as set by {rule}"
        sampled = [f"Its posterior was drawn by {SAMPLERS[self.sampler]}."] if self.sampler else []
        return [f"Its penalty was {level}.", *super().sentences(estimates), *sampled]

    def fitter(self, problem: Problem) -> Callable[[Observation], Estimate]:
        return partial(self._fit, problem, self.solver(problem), HeadNoise(problem))

    def _fit(self, problem: Problem, solve: Solver, head: HeadNoise, observation: Observation) -> Estimate:
        data, everywhere = condensed(problem, observation, head, self.positive), np.ones(len(problem.space))
        fixed = self.regularization.penalty if isinstance(self.regularization, FixedPenalty) else 1
        for strength in PATH if self.regularization == "discrepancy" else [fixed]:
            fit = solve(data, observation, strength * everywhere)
            residual = data.full - data.whitener @ fit[0].predicted(problem.lead_field)
            if (residual**2).mean() <= observation.variance:
                break
        details = {"regularization": rule_name(self.regularization), "penalty": strength}
        if problem.context is not None:
            fits = {1.0: fit}
            for easing in EASINGS[1:]:
                fits[easing] = solve(data, observation, _eased(strength, easing, problem.context))
            details["context_weight"] = best = max(fits, key=lambda each: _support(problem, data, *fits[each]))
            fit = fits[best]
            strength = _eased(strength, best, problem.context)
        estimate = replace(fit[0], details=details | fit[0].details)
        if self.sampler is None:
            return estimate
        from eegloc.inverse.learned.mcmc.posterior import with_posterior

        convex = self.convex(problem, data, strength * everywhere)
        return with_posterior(estimate, problem, observation, data, convex, self.positive, self.sampler)


def _eased(strength: Any, easing: float, context: Array) -> Any:
    return strength / (1 + (easing - 1) * np.sqrt(context))


def _support(problem: Problem, data: Condensed, estimate: Estimate, columns: Array) -> float:
    """The log evidence for these sources, and the log prior of their places."""
    places = np.array([source.index for source in estimate.sources or []], int)
    return data.evidence(columns) + np.log(place_prior(problem, context_share(problem, places))[places] + 1e-300).sum()
