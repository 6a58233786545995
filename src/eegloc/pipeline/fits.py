"""Fits as the workflow stores them: small, and labelled with their problems, so that a window or band that hasn't
changed isn't fitted again."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from eegloc.analysis.comparison import Scores
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base import storage
from eegloc.base.arrays import Array
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Problem
from eegloc.pipeline.stages import log

Fit = TypeVar("Fit")


@dataclass(frozen=True)
class StoredSolution(Solution):
    """An estimate that has `factors` has lost its `spatial`, which is as large as the lead field."""

    digests: list[str] = field(default_factory=list)  # of the problem of each of `estimates`


@dataclass(frozen=True)
class HeldOut:
    scores: Scores
    by_problem: dict[str, list[float | None]] = field(default_factory=dict)


class Refitting(Generic[Fit]):
    """Calls `fit`, but for a problem that is byte for byte one of the last run's."""

    def __init__(self, fit: Callable[[Problem], Fit], last_run: dict[str, Fit]) -> None:
        self.fit, self.last_run, self.by_problem = fit, last_run, dict[str, Fit]()

    def __call__(self, problem: Problem) -> Fit:
        key, name = storage.digest(problem), ", ".join(filter(None, [problem.window, problem.band]))
        log.info("%s: %s.", name, "unchanged, and kept" if key in self.last_run else "fitted")
        self.by_problem[key] = self.last_run[key] if key in self.last_run else self.fit(problem)
        return self.by_problem[key]


def _packed(problem: Problem, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
    """A prior may have changed the kernel since it was factored, or have factored that of another problem."""
    is_rebuilt: dict[tuple[int, int], bool] = {}
    packed = {}
    for name, each in estimates.items():
        if (key := (id(each.factors), id(each.spatial))) not in is_rebuilt:
            is_rebuilt[key] = each.factors is not None and each.factors.give(each.spatial, problem.lead_field)
        packed[name] = replace(each, spatial=np.empty(0)) if is_rebuilt[key] else replace(each, factors=None)
    return packed


def packed(analysis: Analysis, solution: Solution, digests: list[str]) -> StoredSolution:
    estimates = [_packed(problem, each) for problem, each in zip(analysis.problems, solution.estimates)]
    return StoredSolution(**vars(replace(solution, estimates=estimates)), digests=digests)


def _with_kernels(problem: Problem, estimates: dict[str, Estimate]) -> dict[str, Estimate]:
    """Conditions that shared a kernel share it again."""
    kernels: dict[tuple[int, ...], Array] = {}
    whole = dict(estimates)
    for name, each in estimates.items():
        if each.factors is not None and not each.spatial.size:
            if (key := tuple(map(id, vars(each.factors).values()))) not in kernels:
                kernels[key] = each.factors.kernel(problem.lead_field)
            whole[name] = replace(each, spatial=kernels[key])
    return whole


def unpacked(analysis: Analysis, solution: Solution) -> Solution:
    estimates = [_with_kernels(problem, each) for problem, each in zip(analysis.problems, solution.estimates)]
    return replace(solution, estimates=estimates)
