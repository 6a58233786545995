"""A group's mean maps, and which test each gets."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.groups.checks import checks_of
from eegloc.groups.operator import squared
from eegloc.groups.parts import Key, Part, shown
from eegloc.groups.permutation import ClusterTest, Tester, along_main_axis, in_both, p_values
from eegloc.groups.result import LEVEL, GroupMap, GroupResult, Tested
from eegloc.groups.spreading import spread
from eegloc.groups.subjects import Cohort, common_maps
from eegloc.groups.template import Template

DETECTION_SHUFFLES = 200  # enough to say whether a response is above the noise


@dataclass(frozen=True)
class Study:
    """One cohort, or two to compare. Two with the same subjects are paired."""

    cohorts: list[Cohort]
    template: Template
    tester: Tester

    @property
    def paired(self) -> bool:
        return len(self.cohorts) == 2 and self.cohorts[0].subjects.keys() == self.cohorts[1].subjects.keys()

    @cached_property
    def averaged(self) -> list[str]:
        return [each.recording for cohort in self.cohorts for _, each in cohort.outlines if each.is_averaged]

    @cached_property
    def by_power(self) -> bool:
        """Power is the more sensitive, as a source's direction varies between people. But only single trials
        tell it from noise well enough for a test."""
        asked = self.tester.options.compare
        if len(self.cohorts) == 1 or asked == "currents":
            return False
        if asked == "power" and self.averaged:
            raise InputError(
                "statistics > compare: `power` needs three single trials a condition, which "
                f"{listing(self.averaged, 5)} lack. Give raw data or epochs, or compare `currents`."
            )
        return asked == "power" or not (self.averaged or self.paired)

    def _mean(self, cohort: Cohort, key: Key, model: Part) -> Array:
        if model.kind == "strength" and model.compared:
            first, second = (cohort.mean((name, key[1], key[2]), model) for name in model.compared)
            return shown(model.kind, first, (first, second))
        mean = shown(model.kind, cohort.mean(key, model))
        return spread(self.template.space, mean) if model.kind == "posterior" and model.times is not None else mean

    def mean_map(self, key: Key, model: Part) -> GroupMap:
        means = [self._mean(cohort, key, model) for cohort in self.cohorts]
        if len(means) == 1:
            is_comparison = model.kind in ("strength", "ratio") or bool(means[0].min() < 0)
            return GroupMap(key, model.unit, model.times, means[0], is_comparison)
        if model.kind == "power":
            return GroupMap(key, "log10 ratio", None, np.log10((means[0] + 1e-30) / (means[1] + 1e-30)), True)
        return GroupMap(key, model.unit, model.times, means[0] - means[1], True)

    def _samples(self, key: Key, model: Part, field: str) -> list[Array]:
        """With subjects in the order of their names, so that neither pairs nor shuffles depend on the config's."""
        return [Cohort(c.name, dict(sorted(c.subjects.items()))).stacked(key, model, field) for c in self.cohorts]

    def _test(self, samples: list[Array]) -> ClusterTest:
        if len(samples) == 2 and not self.paired:
            return self.tester.between(*samples)
        return self.tester.against_zero(samples[0] - samples[1] if self.paired else samples[0])

    def _paired_power_test(self, key: Key, model: Part) -> ClusterTest:
        """A difference of two powers is skewed where one is noisier. The added term has a mean of zero, and makes
        it (a + b) of the odd trials times (a - b) of the even ones, which is symmetric."""
        (first, second), (a, b), (a_gap, b_gap) = (
            self._samples(key, model, field) for field in ("tested", "currents", "half_gap")
        )
        return self.tester.against_zero(first - second + 2 * (a * b_gap - b * a_gap).sum(axis=-1))

    def _values_test(self, key: Key, model: Part) -> ClusterTest:
        if model.kind in ("response", "wave") and self.paired:
            return self._paired_power_test(key, model)
        samples = self._samples(key, model, "tested")
        if not (model.times is None or self.averaged):
            return self._test(samples)
        rivals = self._samples(key, model, "rival_or_tested")
        if model.kind == "power":  # as the log does, but through zero; the scale is the same however they are shuffled
            typical = 10 ** np.concatenate(samples).mean(axis=0)
            rivals = [np.arcsinh(2 * each / typical) for each in rivals]
        return in_both(self._test(samples), self._test(rivals))

    def _currents_test(self, key: Key, model: Part, tester: Tester) -> ClusterTest:
        """Signed currents are linear in the data, so noise adds nothing to their mean. Signs are then set so
        that the effect is positive where the first cohort's mean current is the larger."""
        samples = self._samples(key, model, "currents")
        sizes = [np.linalg.norm(each.mean(axis=0), axis=-1) for each in samples]
        if len(samples) == 2 and not self.paired:
            test = tester.between(*np.split(along_main_axis(np.concatenate(samples), True), [len(samples[0])]))
        else:
            test = tester.against_zero(along_main_axis(samples[0] - (samples[1] if self.paired else 0), False), True)
        sign = np.where(sizes[0] >= sizes[-1], np.float32(1), np.float32(-1))
        return replace(test, effect=sign * np.abs(test.effect), t=sign * np.abs(test.t), d=sign * np.abs(test.d))

    def _tested(self, key: Key, model: Part, tester: Tester) -> Tested:
        sides = (self.cohorts[0].name, self.cohorts[1].name) if len(self.cohorts) == 2 else model.compared
        if model.kind in ("response", "wave") and not self.by_power:
            test, quantity, unit = self._currents_test(key, model, tester), "currents", model.unit
            sides = sides if len(self.cohorts) == 2 else None
        elif model.times is None:
            test, quantity, unit = self._values_test(key, model), "log power", "log10 ratio"
        else:
            test, quantity, unit = self._values_test(key, model), "power", squared(model.unit)
        p = p_values(test.masses, test.nulls)
        return Tested(test, quantity, unit, p, p, sides)

    def tests(self, models: dict[Key, Part]) -> dict[Key, Tested]:
        """Of every contrast in one cohort, or of every map between two."""
        if min(len(cohort.subjects) for cohort in self.cohorts) < 2:
            return {}
        tests = {
            key: self._tested(key, model, self.tester)
            for key, model in models.items()
            if model.kind != "posterior" and (model.compared or len(self.cohorts) == 2)
        }
        largest = np.max([each.test.nulls for each in tests.values()] or [np.zeros(1)], axis=0)
        return {key: replace(each, p=p_values(each.test.masses, largest)) for key, each in tests.items()}

    def _above_noise(self, key: Key, model: Part, tested: Tested | None) -> Array | None:
        if tested is None and model.kind == "response" and len(self.cohorts) == 1:
            options = self.tester.options.model_copy(update={"permutations": DETECTION_SHUFFLES})
            tested = self._tested(key, model, replace(self.tester, options=options))
        return None if tested is None else np.asarray(tested.significant.any(axis=1))

    def result(self) -> GroupResult:
        skipped = any(each.skipped for cohort in self.cohorts for _, each in cohort.outlines)
        models = {} if skipped else common_maps(self.cohorts)
        tests, sizes = self.tests(models), {cohort.name: len(cohort.subjects) for cohort in self.cohorts}
        enough = can_reach_level(list(sizes.values())[: 1 if self.paired else 2])
        maps = [
            replace(
                self.mean_map(key, model),
                tested=tests.get(key),
                above_noise=self._above_noise(key, model, tests.get(key)) if enough else None,
            )
            for key, model in models.items()
        ]
        n_subjects = len({subject for cohort in self.cohorts for subject in cohort.subjects})
        linear = all(model.kind != "posterior" for model in models.values())
        return GroupResult(sizes, n_subjects, linear, maps, checks_of(self.cohorts, models, enough))


def can_reach_level(sizes: list[int]) -> bool:
    """Whether there are enough ways to shuffle so few subjects."""
    if len(sizes) == 1:
        return 2 / 2 ** sizes[0] < LEVEL
    return min(sizes) > 1 and (1 + (sizes[0] == sizes[1])) / math.comb(sum(sizes), sizes[0]) < LEVEL
