"""A study's answer for every map: the effect, its tests, and where its peak's source may lie."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array
from eegloc.config.groups import Statistics
from eegloc.groups.checks import carriers, checks_of
from eegloc.groups.nuisance import is_weighted
from eegloc.groups.parts import Key, Quantity, Resolution
from eegloc.groups.peak_region import PeakRegion, peak_region
from eegloc.groups.permutation import Allowances, Tester
from eegloc.groups.result import LEVEL, Effect, GroupMap, GroupResult, RegionTest, Tested
from eegloc.groups.subjects import Sample
from eegloc.groups.template import Template
from eegloc.groups.values import Data, Values, quantity_of
from eegloc.model.design import Design, Question

MEANS: dict[Quantity, str] = {
    "current": "size of the mean current",
    "power": "mean power",
    "log power": "mean log power",
    "strength": "mean strength",
    "activity": "probability of being active",
}


def effect_of(design: Design, data: Array, typical: Array | None = None) -> Effect:
    """Of (subjects, ..., components). A vector has no sign, but it makes the `typical` one longer or shorter."""
    flat, shape = data.reshape(len(data), -1), data.shape[1:]
    effect = (design.estimator.astype(data.dtype) @ flat).reshape(-1, *shape)
    residuals = (design.residual_maker.astype(data.dtype) @ flat).reshape(data.shape)
    freedom = max(len(design) - design.matrix.shape[1], 1)
    deviation = np.sqrt(np.einsum("s...c,s...c->...", residuals, residuals) / freedom)
    is_signed = len(effect) == shape[-1] == 1
    size = effect[0, ..., 0] if is_signed else np.sqrt(np.einsum("q...c,q...c->...", effect, effect))
    direction = size if typical is None else (effect[0] * typical).sum(axis=-1)
    d = np.divide(design.step * size, deviation, out=np.zeros_like(size), where=deviation > 0)
    return Effect(size, d, np.where(direction < 0, -1, 1).astype(np.int8))


def _name(question: Question, values: Values) -> str:
    quantity, size = values.quantity, "size of the " if values.quantity == "current" else ""
    if question.effect is not None:
        return f"{size}{'slope of' if question.per else 'difference in'} {quantity}"
    if values.part.contrast is not None and quantity in ("power", "log power", "strength"):
        return f"mean difference in {quantity}"
    return MEANS[quantity]


@dataclass(frozen=True)
class Study:
    sample: Sample
    template: Template
    options: Statistics
    seed: int = 0

    @property
    def question(self) -> Question:
        return self.sample.question

    @cached_property
    def tester(self) -> Tester:
        return Tester(self.question.design, self.options.permutations, self.seed)

    def values(self, key: Key) -> Values:
        return Values(self.sample, key, quantity_of(self.sample, key, self.options.compare))

    def tested(self, values: Values) -> Tested:
        """Corrected over this map alone."""
        tester, (data, bound, shown) = self.tester, values.tested
        shared = np.flatnonzero(np.isfinite(values.data.regions).all(axis=(0, 2)))
        is_biased = bound is not None or values.quantity == "log power"

        def allowances(part: Callable[[Data], Array]) -> Allowances:
            others = [None if each is None else part(each) for each in (bound, shown)]
            return Allowances(others[0], others[1], is_biased, values.is_skewed)

        at_points, in_regions = allowances(lambda each: each.points), allowances(lambda each: each.regions[:, shared])
        test = tester.clusters(data.points, self.template.adjacency, self.options.cluster_threshold, at_points)
        p = tester.p_values(test.sizes, test.null)
        by_region = tester.each(data.regions[:, shared], in_regions)
        effect = effect_of(tester.design, values.data.regions[:, shared])
        regions = RegionTest(
            [self.sample.regions[i] for i in shared],
            effect,
            by_region,
            tester.p_values(by_region.sizes, by_region.null),
        )
        return Tested(test, p, p, regions)

    def _peak_region(self, each: GroupMap, values: Values) -> PeakRegion:
        """A ratio of powers is free of the prior's bias, which is in both."""
        known = [own.resolution for own in self.sample.outlines.values() if own.resolution]
        own = Resolution.mean_of(known, self.sample.n_points) if known and each.quantity != "log power" else None
        peak, is_power = self.template.space.positions[self.template.tested[each.peak]], each.quantity == "power"
        return peak_region(peak, self.question.design, values.data.points, is_power, own, self.template, self.seed)

    def map(self, key: Key) -> GroupMap:
        question, values = self.question, self.values(key)
        design, part, quantity, points = question.design, values.part, values.quantity, values.data.points
        is_mean, is_one_number = question.effect is None, len(design.contrast) == points.shape[3] == 1
        sides = question.sides if not is_mean else part.sides if quantity in ("power", "log power") else None
        each = GroupMap(
            key,
            quantity,
            _name(question, values),
            f"{values.unit} per {question.per}" if question.per else values.unit,
            part.timeline,
            effect_of(design, points, values.typical if sides and quantity == "current" else None),
            is_signed=is_one_number and (quantity != "strength" or bool(points.min() < 0)),
            sides=sides,
            is_response=is_mean and part.contrast is None,
            contrast=part.contrast,
            is_skewed=values.is_skewed and is_one_number,
        )
        if self.tester.least_p < LEVEL:
            names = carriers(design, points[:, each.peak], each.is_signed, list(question.cells))
            each = replace(each, carriers=names)
        # A non-linear prior finds more in cleaner data, and any band has some power.
        untestable = quantity in ("strength", "activity") or (each.is_response and quantity == "power")
        if untestable or not design.is_testable:
            return each
        return replace(each, tested=self.tested(values), peak_region=self._peak_region(each, values))

    def _corrected(self, each: GroupMap, maps: list[GroupMap]) -> GroupMap:
        """Over its family. A map that may be noise gets no region."""
        if each.tested is None:
            return each
        family = [other.tested for other in maps if other.tested and other.is_response == each.is_response]
        own, p_values = each.tested, self.tester.p_values
        p = p_values(own.test.sizes, np.max([other.test.null for other in family], axis=0))
        by_region = p_values(own.regions.test.sizes, np.max([other.regions.test.null for other in family], axis=0))
        tested = replace(own, p=p, regions=replace(own.regions, p=by_region))
        return replace(each, tested=tested, peak_region=each.peak_region if tested.significant.any() else None)

    def result(self) -> GroupResult:
        question, skipped = self.question, any(each.skipped for each in self.sample.outlines.values())
        maps = [] if skipped else [self.map(key) for key in self.sample.maps]
        maps = [self._corrected(each, maps) for each in maps]
        can_detect = self.tester.least_p < LEVEL
        return GroupResult(
            question.sizes,
            len(question.cells),
            question.effect,
            question.model,
            [len(scheme) for scheme in self.tester.schemes],
            can_detect,
            maps,
            checks_of(self.sample, maps, can_detect),
            {name: each.methods for name, each in self.sample.outlines.items()},
            self.sample.has_deep,
            is_weighted(question.design),
        )
