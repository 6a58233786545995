"""A study's recordings, as the subjects' values that its design explains. One recording is in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.groups.parts import Contribution, Key, Part, described
from eegloc.model.design import Question

SLACK = 0.015  # s by which windows may differ, as they do between sampling rates


def _meaning(each: Contribution, key: Key) -> tuple:
    part = each.parts[key]
    units = [(quantity, measure.unit) for quantity, measure in part.measures.items()]
    return units, part.contrast, each.bands.get(key[2] or "")


def _agree(first: Contribution, second: Contribution, key: Key) -> bool:
    gap = np.abs(np.subtract(first.parts[key].timeline.ends, second.parts[key].timeline.ends)).max()
    return _meaning(first, key) == _meaning(second, key) and gap < SLACK


@dataclass(frozen=True)
class Sample:
    question: Question
    load: Callable[[str], Contribution]  # by recording

    @cached_property
    def outlines(self) -> dict[str, Contribution]:
        """The contributions without their maps, by recording."""
        loaded = ((name, self.load(name)) for _, name in self.question.recordings)
        return {
            name: replace(each, parts={key: part.outline for key, part in each.parts.items()}) for name, each in loaded
        }

    @property
    def has_deep(self) -> bool:
        return all(each.has_deep for each in self.outlines.values())

    @cached_property
    def n_points(self) -> int:
        """That all share."""
        return min(len(each.point_regions) for each in self.outlines.values())

    @cached_property
    def regions(self) -> list[str]:
        """Those of any recording."""
        return list(dict.fromkeys(region for each in self.outlines.values() for region in each.regions))

    @cached_property
    def _region_rows(self) -> dict[str, Array]:
        rows = {name: {region: row for row, region in enumerate(own.regions)} for name, own in self.outlines.items()}
        return {name: np.array([own.get(region, -1) for region in self.regions]) for name, own in rows.items()}

    @cached_property
    def maps(self) -> dict[Key, Part]:
        """An outline of each map, once it is certain that every subject has it and means the same by it."""
        first: dict[Key, Contribution] = {}
        for each in self.outlines.values():
            for key in each.parts:
                if not _agree(each, first.setdefault(key, each), key):
                    raise InputError(
                        f"'{described(key)}' is not the same map in {first[key].recording} and {each.recording}. "
                        "Give them the same `window`, `bands` and `contrasts`."
                    )
        for key, model in first.items():
            having = set(self.having(key))
            if lacking := [cell[0] for cells in self.question.cells.values() for cell in cells if not having & {*cell}]:
                raise InputError(
                    f"{model.recording} has the map '{described(key)}', and {listing(lacking, 8)} not. "
                    "Give all the same `events`, `window` and `bands`, or `exclude` them."
                )
        return {key: each.parts[key] for key, each in first.items()}

    def having(self, key: Key) -> list[str]:
        return [name for name, each in self.outlines.items() if key in each.parts]

    def aligned(self, name: str, key: Key, points: Array) -> Array:
        """A recording's (points, steps, components), at the points and times of the study."""
        return self.outlines[name].parts[key].timeline.resampled(points[: self.n_points], self.maps[key].timeline)

    def in_all_regions(self, name: str, values: Array) -> Array:
        """A recording's (regions, components) in the study's regions, with NaN where it has none."""
        return np.vstack([values, np.full(values.shape[1], np.nan)])[self._region_rows[name]]

    def by_cell(self, key: Key, values: Callable[[str], Array]) -> Iterator[Array]:
        """Each subject's (cells, ...), from a function that gives a recording's values."""
        having = set(self.having(key))
        for cells in self.question.cells.values():
            yield np.array([np.mean([values(name) for name in cell if name in having], axis=0) for cell in cells])

    def combined(self, cells: Array) -> Array:
        """From a subject's (cells, ..., components) to (..., combinations x components)."""
        weighted = np.tensordot(self.question.within.astype(cells.dtype), cells, 1)
        return np.concatenate(list(weighted), axis=-1)

    def stacked(self, key: Key, values: Callable[[str], Array]) -> Array:
        """(subjects, ..., components)"""
        return np.array([self.combined(cells) for cells in self.by_cell(key, values)])
