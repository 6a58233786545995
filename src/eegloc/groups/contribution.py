"""Carrying a recording's maps to the template."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eegloc.analysis.maps import source_maps
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.groups.operator import Operator, squared
from eegloc.groups.parts import Contribution, Key, Part, steps
from eegloc.groups.sensor_noise import sensor_noise
from eegloc.groups.subjects import described
from eegloc.groups.template import Template, carried, turn_to_template
from eegloc.groups.unbiased import Split, band_power, evoked_maps, split_trials
from eegloc.model.recording import Trials

Parts = Iterator[tuple[Key, Part]]  # whose `values` are still on the recording's own sources


def _evoked(analysis: Analysis, split: Split | None, operator: Operator, points: Array) -> Parts:
    recording, space = analysis.recording, analysis.lead_field.space
    axes = space.frames[points, : operator.kernel.shape[1]] @ turn_to_template(space)
    on_points = replace(operator, kernel=(axes.transpose(0, 2, 1) @ operator.kernel[points]).astype(np.float32))
    for window, span in recording.windows.items():
        times = recording.times[slice(*span)] @ steps(recording.times[slice(*span)])
        for each in evoked_maps(analysis, split, window, operator):
            currents, half_gap = (
                None if data is None else on_points(data).transpose(0, 2, 1) for data in (each.average, each.half_gap)
            )
            rival = None if each.rival is None else each.rival[points]
            n_trials = analysis.noise.levels[each.name, window, None].n_trials
            part = Part(each.kind, operator.unit, n_trials, times, each.power, each.tested[points], currents)
            yield (each.name, window, None), replace(part, rival=rival, half_gap=half_gap)


def _rhythmic(analysis: Analysis, operator: Operator, points: Array) -> Parts:
    """A rival is made of the power that is left without the sensors' noise. That can be negative, so has no log."""
    recording, noise = analysis.recording, sensor_noise(analysis, operator)
    for problem in analysis.problems:
        where, logs, counts, left = (problem.window, problem.band), {}, {}, {}
        for rhythm in (each for each in recording.rhythms if (each.window, each.band) == where):
            name = rhythm.condition
            (power, logs[name]), counts[name] = band_power(rhythm, operator), int(rhythm.sizes.sum())
            left[name], unit = (power - noise.power(rhythm.covariance))[points], squared(operator.unit)
            yield (name, *where), Part("power", unit, counts[name], None, power, logs[name][points], rival=left[name])
        for name, contrast in recording.contrasts.items():
            ratio = contrast.of(logs)
            n_trials = contrast.n_trials(counts)
            rival = contrast.of(left) / (sum(np.abs(left[each]) for each in contrast.weights) + 1e-30)
            yield (name, *where), Part("ratio", "log10 ratio", n_trials, None, ratio, ratio[points], rival=rival)


def _posteriors(analysis: Analysis, solution: Solution) -> Parts:
    for each in source_maps(analysis, solution):
        key = each.condition, each.problem.window, each.problem.band
        if each.declined:
            raise InputError(
                f"Its group needs the map '{described(key)}', and this prior gives none: {each.declined}. "
                "Use another prior for the group, or `exclude` the recording."
            )
        values, times = each.values if each.is_comparison else np.abs(each.values), each.problem.times
        if times is not None:
            values, times = values @ steps(times), times @ steps(times)
        yield key, Part("posterior", each.unit, each.n_trials, times, values)


def _gathered(name: str, analysis: Analysis, own: Parts, template: Template, source: Array) -> Contribution:
    recording, space, parts, regions = analysis.recording, analysis.lead_field.space, {}, {}
    for key, part in own:
        mean, values = part.values.mean(axis=1, dtype=float), part.values[source].astype(np.float32)
        regions[key] = space.region_means(mean) if space.region_names else template.space.region_means(mean[source])
        if part.kind == "posterior":  # a source that stands for several vertices is still one source
            values /= np.bincount(source)[source, None] if part.times is not None else 1
        contrast = recording.contrasts.get(key[0])
        parts[key] = replace(part, values=values, compared=(contrast.side(1), contrast.side(-1)) if contrast else None)
    names = space.region_names or template.space.region_names
    windows = {window: (recording.times[a], recording.times[b - 1]) for window, (a, b) in recording.windows.items()}
    return Contribution(name, parts, names, regions, recording.bands, windows, len(analysis.lead_field.channels), False)


def linear_contribution(
    name: str, analysis: Analysis, trials: Trials, operator: Operator, template: Template
) -> Contribution:
    source, split = carried(analysis.lead_field), split_trials(trials)
    points = source[template.tested]
    if analysis.recording.rhythms:
        own = _rhythmic(analysis, operator, points)
    else:
        own = _evoked(analysis, split, operator, points)
    return replace(_gathered(name, analysis, own, template, source), has_trials=bool(split))


def posterior_contribution(name: str, analysis: Analysis, solution: Solution, template: Template) -> Contribution:
    gathered = _gathered(name, analysis, _posteriors(analysis, solution), template, carried(analysis.lead_field))
    poor = any(each.caveat for estimates in solution.estimates for each in estimates.values())
    return replace(gathered, skipped=solution.skipped, fits_poorly=poor)
