"""The quantity that a study shows, tabulates and tests for one map, and each subject's values of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.groups.parts import Key, Measure, Part, Quantity
from eegloc.groups.sensor_noise import levelled
from eegloc.groups.subjects import Sample


def quantity_of(sample: Sample, key: Key, compare: str) -> Quantity:
    """Between people, power is more sensitive than currents, as a source's direction varies. But only single
    trials tell it from noise well enough for a test."""
    measures = sample.maps[key].measures
    if sample.question.effect is None or len(measures) == 1:
        return next(iter(measures))
    if "log power" in measures:
        return "log power"
    averaged = [name for name, each in sample.outlines.items() if each.is_averaged]
    if compare == "power" and averaged:
        raise InputError(
            f"statistics > compare: `power` needs three single trials a condition, which {listing(averaged, 5)} "
            "lack. Give raw data or epochs, or compare `currents`."
        )
    by_power = compare == "power" or (compare == "auto" and not averaged and not sample.question.is_within)
    return "power" if by_power else "current"


@dataclass(frozen=True)
class Data:
    """What the design explains."""

    points: Array  # (subjects, points, steps, components)
    regions: Array  # (subjects, regions, components), NaN where a subject has no such region


class Estimates(NamedTuple):
    """What a test takes. The last two are as in Allowances."""

    data: Data
    bound: Data | None = None
    shown: Data | None = None


@dataclass(frozen=True)
class Values:
    sample: Sample
    key: Key
    quantity: Quantity

    @property
    def part(self) -> Part:
        return self.sample.maps[self.key]

    @property
    def unit(self) -> str:
        return self.part.measures[self.quantity].unit

    @property
    def is_skewed(self) -> bool:
        """Whether its test corrects for that: power between groups. A difference within a subject is made symmetric
        (see `tested`), and a slope keeps its rate of false alarms without, where correcting it costs power."""
        question = self.sample.question
        is_difference = question.is_within or any(
            part.measures[self.quantity].stand_ins for part in self._parts(self.key).values()
        )
        return self.quantity == "power" and not is_difference and not question.per

    def _parts(self, key: Key) -> dict[str, Part]:
        return {name: self.sample.outlines[name].parts[key] for name in self.sample.having(key)}

    @cached_property
    def _usual_noise(self) -> tuple[Array, Array]:
        """The mean over recordings, at the points and in the regions."""
        noises = {name: part.sensor_noise for name, part in self._parts(self.key).items() if part.sensor_noise}
        points = [self.sample.aligned(name, self.key, each.points) for name, each in noises.items()]
        regions = [self.sample.in_all_regions(name, each.regions) for name, each in noises.items()]
        return np.mean(points, axis=0), np.ma.masked_invalid(regions).mean(axis=0).filled(np.nan)

    def _of(self, name: str, in_regions: bool, stand_in: int | None = None) -> Array:
        """A recording's values at the study's points, or in its regions."""
        sample = self.sample
        part = (sample.outlines[name] if in_regions else sample.load(name)).parts[self.key]

        def read(measure: Measure) -> Array:
            if in_regions:
                return sample.in_all_regions(name, measure.regions)
            return sample.aligned(name, self.key, measure.points)

        measure = part.measures[self.quantity]
        if stand_in is None:
            return read(measure)
        if part.sensor_noise:
            power, noise = read(part.measures["power"]), read(part.sensor_noise)
            return levelled(read(measure), power, noise, self._usual_noise[in_regions])
        return read(measure.stand_ins[stand_in % len(measure.stand_ins)])  # trials give one, and averages two

    @cached_property
    def _directions(self) -> Array:
        """(regions, 3): the axis along which the recordings' currents are largest, pointing out of the head. It is
        the same however signs are flipped or subjects permuted, so it biases no test. A window's conditions share
        theirs, so that they can be compared."""
        sample, keys = self.sample, [self.key]
        if self.part.contrast is None:
            conditions = [key for key, part in sample.maps.items() if part.contrast is None]
            keys = [key for key in conditions if key[1:] == self.key[1:]]
        parts = [(name, part) for key in keys for name, part in self._parts(key).items()]
        currents = np.nan_to_num([sample.in_all_regions(n, part.measures["current"].regions) for n, part in parts])
        axes = np.linalg.eigh(np.einsum("nra,nrb->rab", currents, currents))[1][..., -1]
        outward = np.nansum([sample.in_all_regions(n, each.outward) for n, each in sample.outlines.items()], axis=0)
        return np.where((axes * outward).sum(axis=1, keepdims=True) < 0, -axes, axes)

    def in_regions(self, name: str, stand_in: int | None = None) -> Array:
        """(regions, 1) for one recording."""
        values = self._of(name, True, stand_in)
        return (values * self._directions).sum(axis=1, keepdims=True) if self.quantity == "current" else values

    def _data(self, stand_in: int | None = None) -> Data:
        points = self.sample.stacked(self.key, lambda name: self._of(name, False, stand_in))
        return Data(points, self.sample.stacked(self.key, lambda name: self.in_regions(name, stand_in)))

    @cached_property
    def data(self) -> Data:
        return self._data()

    @cached_property
    def typical(self) -> Array:
        """(points, steps, components): the model's intercept for the mean of each subject's cells."""
        subjects = self.sample.by_cell(self.key, lambda name: self._of(name, False))
        weights = self.sample.question.design.solver[0].astype(np.float32)
        return np.asarray(sum(weight * cells.mean(axis=0) for weight, cells in zip(weights, subjects)))

    @property
    def tested(self) -> Estimates:
        if count := max(len(part.measures[self.quantity].stand_ins) for part in self._parts(self.key).values()):
            return Estimates(self._data(0), self._data(1) if count > 1 else None, self.data)
        if self.part.sensor_noise:  # levelled between the recordings
            return Estimates(self._data(0), shown=self.data)
        if self.quantity == "power" and self.sample.question.is_within:
            return Estimates(self._symmetric(), shown=self.data)
        return Estimates(self.data)

    def _symmetric(self) -> Data:
        """A difference of two powers is skewed where one is noisier, and flips of its sign then mislead. With a and
        b the currents and g their half gaps, adding 2 (a g_b - b g_a), whose mean is zero, makes it a + b in the
        odd trials times a - b in the even ones. That is symmetric."""
        sample, within = self.sample, self.sample.question.within
        currents = sample.by_cell(self.key, lambda name: replace(self, quantity="current")._of(name, False))

        def half_gap(name: str) -> Array:
            gap = sample.load(name).parts[self.key].half_gap
            assert gap is not None
            return sample.aligned(name, self.key, gap)

        points, regions = self.data.points.copy(), self.data.regions.copy()
        for row, (current, gap) in enumerate(zip(currents, sample.by_cell(self.key, half_gap))):
            added = np.zeros_like(points[row])
            for a, b in combinations(range(within.shape[1]), 2):
                term = 2 * (current[a] * gap[b] - current[b] * gap[a]).sum(axis=-1, keepdims=True)
                added += term * (within[:, a] - within[:, b]) / within.shape[1]
            name = list(sample.question.cells.values())[row][0][0]
            own = sample.outlines[name]
            inside = own.point_regions[: len(added)] == np.arange(len(own.regions))[:, None]
            means = inside @ added.mean(axis=1) / np.maximum(inside.sum(axis=1, keepdims=True), 1)
            points[row] += added
            regions[row] += sample.in_all_regions(name, means)
        return Data(points, regions)
