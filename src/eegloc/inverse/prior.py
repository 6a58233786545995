"""The base of every prior. A prior's fields are its options in the config."""

from abc import abstractmethod
from typing import ClassVar

from tqdm import tqdm

from eegloc.config.base import Settings
from eegloc.inverse.estimate import Estimate
from eegloc.inverse.problem import Observation, Problem


class Prior(Settings):
    method: ClassVar[str] = "a prior supplied by the user"  # a phrase for the methods paragraph
    citation: ClassVar[str] = ""
    needs_mesh: ClassVar[bool] = False
    needs_time_courses: ClassVar[bool] = True  # false if it can map band power too
    uses_skulls: ClassVar[bool] = False
    linear: ClassVar[bool] = False  # one operator serves all conditions, and region signals

    @abstractmethod
    def fit(self, problem: Problem, observation: Observation) -> Estimate: ...

    def fit_all(self, problem: Problem) -> list[Estimate]:
        """One estimate per observation. Override it to share work between them."""
        return [self.fit(problem, observation) for observation in with_progress(problem.observations)]

    def obstacle(self, problem: Problem) -> str | None:
        """Why this prior can't be used here, if it can't."""
        if self.needs_time_courses and problem.times is None:
            return "it needs time courses, and this recording gives band power"
        if self.needs_mesh and problem.space.triangles is None:
            return "it needs a cortical mesh, and this forward has none"
        return None


def with_progress(observations: list[Observation]) -> tqdm:
    return tqdm(observations, unit="condition", delay=5, mininterval=2, leave=False)
