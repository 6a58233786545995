"""The base of priors that are trained before they are used."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr, model_validator

from eegloc.inverse.learned.extra import require_extra
from eegloc.inverse.prior import Prior, with_progress
from eegloc.inverse.priors import kind_of
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem


class Learned(Prior):
    """Without a model, `fit_all` trains one on the spot."""

    honours: ClassVar[tuple[str, ...]] = ("within",)
    _model: Any = PrivateAttr(None)

    @model_validator(mode="after")
    def _installed(self) -> Self:
        require_extra(kind_of(self))
        return self

    @abstractmethod
    def train(self, problems: list[Problem], progress: Path | None = None) -> Any:
        """A model that storage.save can write. The folder `progress` keeps what a killed training had done."""

    @abstractmethod
    def posterior(self, problem: Problem, model: Any) -> Any:
        """Something with a method `estimate(observation)`."""

    @property
    def needs_training(self) -> bool:
        return self._model is None

    def with_model(self, model: Any) -> Self:
        copy = self.model_copy()
        copy._model = model
        return copy

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fit_all(replace(problem, observations=[observation]))[0]

    def fit_all(self, problem: Problem) -> list[Estimate]:
        posterior = self.posterior(problem, self._model or self.train([problem]))
        return [posterior.estimate(observation) for observation in with_progress(problem.observations)]
