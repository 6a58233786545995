"""Morphing a recording's maps to the template."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eegloc.analysis.maps import SourceMap, source_maps
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.groups.operator import Operator, squared
from eegloc.groups.parts import Contribution, Key, Measure, Part, Quantity, Resolution, described
from eegloc.groups.peak_region import breadths, landings
from eegloc.groups.sensor_noise import levelled, sensor_noise
from eegloc.groups.spreading import spread
from eegloc.groups.template import Template, has_deep, morph_sources, turn_to_template
from eegloc.groups.timeline import Course, Whole, steps
from eegloc.groups.unbiased import Split, band_power, evoked_maps, split_trials
from eegloc.head.lead_field import LeadField
from eegloc.model.problem import Problem
from eegloc.model.recording import Recording, Trials

Parts = Iterator[tuple[Key, Part]]


@dataclass(frozen=True)
class Morph:
    """From a recording's sources to the template's points, and to its own regions or else the template's."""

    lead_field: LeadField
    template: Template

    @cached_property
    def source(self) -> Array:
        """(vertices,)"""
        return morph_sources(self.lead_field)

    @cached_property
    def points(self) -> Array:
        return self.source[self.template.tested]

    @cached_property
    def axes(self) -> Array:
        """(sources, components, 3) along MNI's axes."""
        space = self.lead_field.space
        return (space.frames @ turn_to_template(space)).astype(np.float32)

    def region_means(self, values: Array) -> Array:
        """From (sources, components) to (regions, components)."""
        space = self.lead_field.space
        if not space.region_names:
            space, values = self.template.space, values[self.source]
        return np.column_stack([space.region_means(column) for column in values.T])

    def scalar(self, values: Array, unit: str) -> Measure:
        """Of (sources, steps)."""
        means = self.region_means(values.mean(axis=1, keepdims=True, dtype=float))
        return Measure(values[self.points, :, None].astype(np.float32), means, unit)

    def vector(self, currents: Array, unit: str) -> Measure:
        """Of (sources, components, steps)."""
        turned = currents.transpose(0, 2, 1) @ self.axes[:, : currents.shape[1]]
        return Measure(turned[self.points], self.region_means(turned.mean(axis=1, dtype=float)), unit)


def _evoked(analysis: Analysis, split: Split | None, window: str, operator: Operator, morph: Morph) -> Parts:
    times, unit = analysis.recording.times[slice(*analysis.recording.windows[window])], operator.unit
    for each in evoked_maps(analysis, split, window, operator):
        stand_ins = [morph.scalar(values, squared(unit)) for values in each.stand_ins]
        measures: dict[Quantity, Measure] = {}
        if each.average is not None:
            measures["current"] = morph.vector(operator(each.average), unit)
        measures["power"] = replace(morph.scalar(each.power, squared(unit)), stand_ins=stand_ins)
        half_gap = None if each.half_gap is None else morph.vector(operator(each.half_gap), unit).points
        n_trials = analysis.noise.levels[each.name, window, None].n_trials
        yield (each.name, window, None), Part(n_trials, Course.of_samples(times), measures, half_gap=half_gap)


def _log10(power: Array) -> Array:
    """0 where the prior allows no source."""
    return np.log10(np.where(power == 0, 1, power))


def _whole(recording: Recording, window: str | None) -> Whole:
    if window not in recording.windows:
        return Whole()
    start, stop = recording.windows[str(window)]
    return Whole((recording.times[start], recording.times[stop - 1]))


def _rhythmic(analysis: Analysis, where: tuple[str | None, str | None], operator: Operator, morph: Morph) -> Parts:
    recording, sensors, unit = analysis.recording, sensor_noise(analysis, operator), squared(operator.unit)
    powers, logs, noises, counts = {}, {}, {}, {}
    whole = _whole(recording, where[0])
    for name, rhythm in recording.rhythms_in(*where).items():
        powers[name], logs[name] = band_power(rhythm, operator)
        noises[name], counts[name] = sensors.power(rhythm.covariance), int(rhythm.sizes.sum())
    for name in (each.condition for each in recording.rhythms if (each.window, each.band) == where):
        power, log_power = morph.scalar(powers[name], unit), morph.scalar(logs[name], "log10 ratio")
        # The log of a region's mean, with the jackknife's correction: a mean of logs can't have its noise levelled.
        correction = morph.region_means(logs[name] - _log10(powers[name]))
        log_power = replace(log_power, regions=_log10(power.regions) + correction)
        measures: dict[Quantity, Measure] = {"power": power, "log power": log_power}
        yield (name, *where), Part(counts[name], whole, measures, sensor_noise=morph.scalar(noises[name], unit))
    for name, contrast in recording.contrasts.items():
        usual = np.mean([noises[each] for each in contrast.weights], axis=0)
        level = contrast.of({c: levelled(logs[c], powers[c], noises[c], usual) for c in contrast.weights})
        ratio = replace(morph.scalar(contrast.of(logs), "log10 ratio"), stand_ins=[morph.scalar(level, "log10 ratio")])
        yield (name, *where), Part(contrast.n_trials(counts), whole, {"log power": ratio})


def _spread_strength(values: Array, unit: str, morph: Morph) -> Measure:
    """Of (sources, steps). A source that stands for several vertices is still one source."""
    space = morph.template.space
    counts = np.maximum(np.bincount(morph.source, space.cortical), 1)
    shares = values[morph.source] * (space.cortical / counts[morph.source])[:, None]
    return replace(morph.scalar(values, unit), points=spread(space, shares)[morph.template.tested, :, None])


def _posterior_part(each: SourceMap, whole: Whole, morph: Morph) -> Part:
    if each.estimate is not None and each.estimate.activity is not None:
        return Part(each.n_trials, whole, {"activity": morph.scalar(each.estimate.activity[:, None], "probability")})
    values = each.values if each.is_comparison else np.abs(each.values)
    if each.problem.is_rhythm:
        return Part(each.n_trials, whole, {"strength": morph.scalar(values, each.unit)})
    times = each.problem.sample_times
    strength = _spread_strength(values @ steps(times), each.unit, morph)
    return Part(each.n_trials, Course.of_samples(times), {"strength": strength})


def _posteriors(analysis: Analysis, solution: Solution, morph: Morph) -> Parts:
    for each in source_maps(analysis, solution):
        key = each.condition, each.problem.window, each.problem.band
        if each.declined:
            raise InputError(
                f"Its group needs the map '{described(key)}', and this prior gives none: {each.declined}. "
                "Use another prior for the group, or `exclude` the recording."
            )
        yield key, _posterior_part(each, _whole(analysis.recording, each.problem.window), morph)


def _gathered(name: str, analysis: Analysis, own: Parts, morph: Morph) -> Contribution:
    recording, space, template, parts = analysis.recording, analysis.lead_field.space, morph.template, {}
    for key, part in own:
        if contrast := recording.contrasts.get(key[0]):
            sides = ("the window", "the baseline") if contrast.reference else (contrast.side(1), contrast.side(-1))
            part = replace(part, contrast=contrast.worded, sides=sides)
        parts[key] = part
    return Contribution(
        name,
        parts,
        space.region_names or template.space.region_names,
        space.region[morph.points] if space.region_names else template.space.region[template.tested],
        morph.region_means((space.positions - space.positions.mean(axis=0)) @ turn_to_template(space)),
        recording.bands,
        len(analysis.lead_field.channels),
        recording.identities,
        has_deep(analysis.lead_field),
        checks=tuple(analysis.checks),
    )


def linear_contribution(
    name: str, analysis: Analysis, trials: Trials, operator_for: Callable[[Problem], Operator], morph: Morph
) -> Contribution:
    split, parts = split_trials(trials), list[tuple[Key, Part]]()
    for problem in analysis.problems:
        operator = operator_for(problem)
        if analysis.recording.rhythms:
            parts += _rhythmic(analysis, (problem.window, problem.band), operator, morph)
        else:
            parts += _evoked(analysis, split, str(problem.window), operator, morph)
    return replace(_gathered(name, analysis, iter(parts), morph), has_trials=bool(split))


def posterior_contribution(name: str, analysis: Analysis, solution: Solution, morph: Morph) -> Contribution:
    gathered = _gathered(name, analysis, _posteriors(analysis, solution, morph), morph)
    estimates = [each for by_name in solution.estimates for each in by_name.values()]
    checks = (*gathered.checks, *(check for each in estimates for check in each.checks))
    poor = any(each.caveat for each in estimates)
    return replace(gathered, skipped=solution.skipped, fits_poorly=poor, checks=checks)


def resolution_of(operator: Operator, morph: Morph) -> Resolution:
    assert operator.typical is not None
    typical = operator.typical[morph.points]
    weights = np.divide(1, typical, out=np.zeros_like(typical), where=typical > 0)
    kernel, fields = operator.kernel[morph.points] * weights[:, None, None], morph.lead_field.gain[:, morph.points, 0]
    peaks, places = landings(kernel, fields), morph.template.space.positions[morph.template.tested]
    return Resolution(weights, places[peaks].astype(np.float32), breadths(kernel, fields, peaks))
