"""What priors with few sources share: their set-up, and the way from currents to a list of sources."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.prior import Prior, with_progress
from eegloc.model.estimate import Estimate, Source
from eegloc.model.problem import Observation, Problem
from eegloc.model.space import SourceSpace

SAME_SOURCE = 0.018  # m. A patch is often fitted by a few points this close; set on simulated patches


class Focal(Prior):
    honours: ClassVar[tuple[str, ...]] = ("within", "context", "positive", "after")

    @abstractmethod
    def fitter(self, problem: Problem) -> Callable[[Observation], Estimate]:
        """Do the work that all conditions share."""

    def sentences(self, estimates: list[Estimate]) -> list[str]:
        return ["Error in the head model was counted as noise, in proportion to the signal."]

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fitter(problem)(observation)

    def fit_all(self, problem: Problem) -> list[Estimate]:
        return list(map(self.fitter(problem), with_progress(problem.observations)))


def clusters(places: Array, strengths: Array) -> list[Array]:
    """Indices of the points around each of the strongest, in order of their total strength."""
    left, groups = np.argsort(-strengths), []
    while len(left):
        near = np.linalg.norm(places[left] - places[left[0]], axis=1) < SAME_SOURCE
        groups.append(left[near])
        left = left[~near]
    return sorted(groups, key=lambda group: -strengths[group].sum())


def source_of(space: SourceSpace, support: Array, spatial: Array, temporal: Array, area: bool = False) -> Source:
    """Currents in one place, as a source at their centre. Its course is that of their strongest pattern,
    summed over the sources, and positive where it flows outward."""
    axes, root = np.linalg.qr(spatial.reshape(-1, spatial.shape[2]))
    patterns, sizes, courses = np.linalg.svd(root @ temporal, full_matrices=False)
    pattern = (axes @ patterns[:, 0]).reshape(spatial.shape[:2])
    weights = np.linalg.norm(pattern, axis=1)
    offsets = weights @ space.positions[support] / weights.sum() - space.positions[support]
    nearest = (offsets**2).sum(axis=1).argmin()
    course = np.copysign(sizes[0] * weights.sum(), pattern[:, 0].sum()) * courses[0]
    source = Source(int(support[nearest]), offsets[nearest], course)
    return replace(source, area=float(space.areas[support].sum())) if area else source
