"""The base of every prior. A prior's fields are its options in the config."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator
from tqdm import tqdm

from eegloc.base.prose import spanned
from eegloc.base.settings import Names, Settings
from eegloc.inverse.deep import on_cortex, with_deep
from eegloc.inverse.knowledge import Context, in_regions, restricted, unrestricted
from eegloc.inverse.sequential import fit_after
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem

KNOWLEDGE = {  # options, and kinds that honour each
    "within": "eloreta or sparse",
    "context": "eloreta, smooth or hierarchical",
    "positive": "sparse or total_variation",
    "after": "smooth or hierarchical",
}


class Prior(Settings):
    method: ClassVar[str] = "a prior supplied by the user"  # a phrase for the methods paragraph
    citation: ClassVar[str] = ""
    needs_mesh: ClassVar[bool] = False
    needs_time_courses: ClassVar[bool] = True  # false if it can map band power too
    needs_normals: ClassVar[bool] = False  # it knows only currents across a cortex, so no source in a volume
    considers_deep: ClassVar[bool] = False  # it allows for hippocampus and amygdala even where they aren't mapped
    linear: ClassVar[bool] = False  # one operator serves all conditions, and region signals
    fits_excess: ClassVar[bool] = False  # for a band, its observations are Excesses, of contrasts too
    adaptive: ClassVar[bool] = False  # that operator is made from Problem.data_covariance
    marginal_evidence: ClassVar[bool] = False  # no hyperparameter in its evidence was fitted to the data
    # Which of KNOWLEDGE it accepts. `infer` sees to these two; `fit` must read Problem.context and self.positive.
    honours: ClassVar[tuple[str, ...]] = ("within", "after")

    within: Names | None = Field(None, min_length=1, description="Sources lie in these regions and nowhere else.")
    context: Context | None = Field(
        None, description="Where sources are likely: `{map: fmri.nii.gz}` or `{regions: [precentral]}`."
    )
    positive: bool = Field(False, description="Current flows out of the cortex, never in.")
    after: str | None = Field(None, description="A recording whose posterior is the prior, condition by condition.")

    @model_validator(mode="after")
    def _honoured(self) -> Self:
        from eegloc.inverse.priors import kind_of

        for option in KNOWLEDGE:
            if getattr(self, option) and option not in self.honours:
                raise ValueError(f"{kind_of(self)} can't honour `{option}`. Leave it out, or use {KNOWLEDGE[option]}.")
        return self

    def infer(self, problem: Problem) -> list[Estimate]:
        """`fit_all`, with what is known from outside the recording."""
        if self.context and self.context.regions:
            problem = replace(problem, context=in_regions(problem.space, self.context.regions, "context") * 1.0)
        if self.considers_deep and not self.within and all(each.deep for each in (problem, *problem.earlier)):
            whole = with_deep(problem)
            return [on_cortex(estimate, whole.space) for estimate in self._in_sequence(whole)]
        if not self.within:
            return self._in_sequence(problem)
        keep = np.flatnonzero(in_regions(problem.space, self.within, "within"))
        return unrestricted(self._in_sequence(restricted(problem, keep)), keep, len(problem.space))

    def _in_sequence(self, problem: Problem) -> list[Estimate]:
        return fit_after(self.fit_all, problem) if problem.earlier else self.fit_all(problem)

    @abstractmethod
    def fit(self, problem: Problem, observation: Observation) -> Estimate: ...

    def fit_all(self, problem: Problem) -> list[Estimate]:
        """One estimate per observation. Override it to share work between them."""
        return [self.fit(problem, observation) for observation in with_progress(problem.observations)]

    def clauses(self, problem: Problem) -> list[str]:
        """For the methods paragraph, after "with": its options, as they apply to this problem."""
        return []

    def sentences(self, estimates: list[Estimate]) -> list[str]:
        """For the methods paragraph: what its fits chose."""
        return []

    @property
    def needs_training(self) -> bool:
        return False

    def shared_model(self) -> tuple[str, dict[str, Any]] | None:
        """If one trained model serves every recording: its name, and what it is trained with."""
        return None

    def obstacle(self, problem: Problem) -> str | None:
        """Why this prior can't be used here, if it can't."""
        if self.needs_time_courses and problem.is_rhythm:
            return "it needs time courses, and this recording gives band power"
        if self.needs_mesh and problem.space.triangles is None:
            return "it needs a cortical mesh, and this forward has none"
        if (self.needs_normals or self.positive) and problem.space.kind == "mixed":
            return "it needs the cortex's normal, and the sources of `deep` or of a mixed forward have none"
        if self.positive and problem.space.kind != "surface":
            return f"`positive` needs a cortex to flow out of, and this forward is a {problem.space.kind} one"
        return None


def recorded(estimates: list[Estimate], detail: str) -> str:
    """The range of one of their details, in words."""
    return spanned(float(value) for each in estimates if isinstance(value := each.details[detail], float | int))


def with_progress(observations: list[Observation]) -> tqdm:
    return tqdm(observations, unit="condition", delay=5, mininterval=2, leave=False)
