"""A group's subjects, each the mean of its recordings. One recording is in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.groups.parts import Contribution, Key, Part

Loader = Callable[[], Contribution]
SLACK = 0.015  # s by which windows may differ, as they do between sampling rates


def described(key: Key) -> str:
    return ", ".join(filter(None, key))


def _on_times(values: Array, part: Part, model: Part) -> Array:
    if part.times is None or model.times is None or np.array_equal(part.times, model.times):
        return values
    weights = np.array([np.interp(model.times, part.times, one) for one in np.eye(len(part.times))], np.float32)
    return np.moveaxis(np.moveaxis(values, 1, -1) @ weights, -1, 1)


def _meaning(each: Contribution, key: Key) -> tuple:
    part = each.parts[key]
    return part.kind, part.unit, part.compared, each.bands.get(key[2] or "")


def _ends(each: Contribution, key: Key) -> Array:
    times = each.parts[key].times
    return np.array(each.windows.get(key[1] or "", (0, 0))) if times is None else times[[0, -1]]


def _agree(first: Contribution, second: Contribution, key: Key) -> bool:
    gap = np.abs(_ends(first, key) - _ends(second, key)).max()
    return _meaning(first, key) == _meaning(second, key) and gap < SLACK


@dataclass(frozen=True)
class Cohort:
    name: str
    subjects: dict[str, list[Loader]]

    def contributions(self) -> Iterator[tuple[str, Contribution]]:
        return ((subject, load()) for subject, loaders in self.subjects.items() for load in loaders)

    @cached_property
    def outlines(self) -> list[tuple[str, Contribution]]:
        """The contributions without their maps."""
        return [
            (subject, replace(each, parts={key: part.outline for key, part in each.parts.items()}))
            for subject, each in self.contributions()
        ]

    def each(self, key: Key, model: Part, field: str) -> Iterator[Array]:
        """One array of Part for each subject, at the times of `model`."""
        for loaders in self.subjects.values():
            parts = (part for load in loaders if (part := load().parts.get(key)))
            yield np.mean([_on_times(getattr(part, field), part, model) for part in parts], axis=0)

    def stacked(self, key: Key, model: Part, field: str) -> Array:
        return np.array(list(self.each(key, model, field)), np.float32)

    def mean(self, key: Key, model: Part) -> Array:
        return np.asarray(sum(self.each(key, model, "values"))) / len(self.subjects)


def common_maps(cohorts: list[Cohort]) -> dict[Key, Part]:
    """An outline of each map, once it is certain that every subject has it and means the same by it."""
    outlines = [pair for cohort in cohorts for pair in cohort.outlines]
    first: dict[Key, Contribution] = {}
    for _, each in outlines:
        for key in each.parts:
            model = first.setdefault(key, each)
            if not _agree(each, model, key):
                raise InputError(
                    f"'{described(key)}' is not the same map in {model.recording} and {each.recording}. "
                    "Give them the same `window`, `bands` and `contrasts`."
                )
    for key, model in first.items():
        for cohort in cohorts:
            if lacking := cohort.subjects.keys() - {subject for subject, each in cohort.outlines if key in each.parts}:
                raise InputError(
                    f"{model.recording} has the map '{described(key)}', and {listing(sorted(lacking), 8)} in "
                    f"{cohort.name} not. Give all the same `events`, `window` and `bands`, or `exclude` them."
                )
    return {key: each.parts[key] for key, each in first.items()}
