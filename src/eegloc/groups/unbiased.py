"""Source power that neither noise nor the number of trials shifts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array
from eegloc.groups.operator import Operator
from eegloc.groups.timeline import steps
from eegloc.model.recording import Recording, Rhythm, Trials

JACKKNIFE_PARTS = 8
# Bounds on an average's noise, in multiples of its modelled power. The upper is set on benchmarks/null_studies.py.
LEAST_NOISE, MOST_NOISE = 0.5, 25


@dataclass(frozen=True)
class Evoked:
    name: str
    power: Array  # (sources, steps); for a strength, the first condition's less the second's
    average: Array | None = None  # (channels, steps) V; None for a strength
    half_gap: Array | None = None  # (channels, steps) V, as in Part
    stand_ins: tuple[Array, ...] = ()  # like `power`, as in Measure


@dataclass(frozen=True)
class Split:
    """Pairs of averages with independent noise, so that their product holds none."""

    halves: dict[str, Array]
    thirds: dict[str, Array]  # one third of the trials, and the other two


def split_trials(trials: Trials) -> Split | None:
    """None for averages, and for too few trials."""
    halves, thirds = trials.apart(2), trials.apart(3)
    return Split(halves, thirds) if 0 < len(trials.by_condition) == len(halves) == len(thirds) else None


def _noisiness(recording: Recording) -> dict[str, float]:
    """Each average's single-trial noise next to the others', as its baseline shows it."""
    span = slice(*recording.baseline or (0, 0))
    if span.stop - span.start < 5:
        return {}
    sizes = {name: a.data[:, span].var(axis=1).mean() * a.n_trials for name, a in recording.averages.items()}
    usable = min(sizes.values()) > 1e-12 * max((a.data**2).max() for a in recording.averages.values())
    return {name: float(size / np.mean(list(sizes.values()))) for name, size in sizes.items()} if usable else {}


def _from_trials(recording: Recording, split: Split, window: str, operator: Operator) -> Iterator[Evoked]:
    span = slice(*recording.windows[window])
    means = steps(recording.times[span])
    data = {name: average.data[:, span] @ means for name, average in recording.averages.items()}
    halves, powers = {name: pair[..., span] @ means for name, pair in split.halves.items()}, {}

    def response(name: str, average: Array, pair: Array) -> Evoked:
        powers[name] = operator.product(*pair)
        return Evoked(name, powers[name], average, (pair[0] - pair[1]) / 2)

    for name in data:
        yield response(name, data[name], halves[name])
    for name, contrast in recording.contrasts.items():
        if contrast.magnitude:
            a, b = contrast.weights
            # a² - b² as (a + b)(a - b), each from trials of its own. Unlike the difference of two powers, that
            # is symmetric about zero when only the noise differs, as a test that flips signs needs.
            first, second = (split.thirds[each][..., span] @ means for each in (a, b))
            tested = operator.product(first[0] + second[0], first[1] - second[1])
            yield Evoked(name, powers[a] - powers[b], stand_ins=(tested,))
        else:
            yield response(name, contrast.of(data), contrast.of(halves))


def _from_averages(analysis: Analysis, window: str, operator: Operator) -> Iterator[Evoked]:
    """With no trials, the modelled noise is taken off. A model is too rough for a test of strengths. The
    difference wave shows the noise exactly where the conditions have the same sources, and too much of it
    elsewhere. So the test is given what is left with the most noise that there can be, and with the least."""
    recording, noise = analysis.recording, analysis.noise
    span = slice(*recording.windows[window])
    means, noisiness = steps(recording.times[span]), _noisiness(recording)
    data = {name: average.data[:, span] @ means for name, average in recording.averages.items()}
    floor = operator.power(noise.covariance) * np.diag(means.T @ noise.temporal[window] @ means).astype(np.float32)
    variance = {name: noise.levels[name, window, None].variance * noisiness.get(name, 1) for name in data}
    plain = {name: operator.product(average, average) for name, average in data.items()}
    powers = {name: plain[name] - variance[name] * floor for name in data}
    for name in data:
        yield Evoked(name, powers[name], data[name])
    for name, contrast in recording.contrasts.items():
        wave, both = operator.product(contrast.of(data), contrast.of(data)), contrast.variance(variance)
        if contrast.magnitude:
            a, b = contrast.weights
            most, least = (
                plain[a] - plain[b] - (variance[a] - variance[b]) * np.minimum(wave / both, bound * floor)
                for bound in (MOST_NOISE, LEAST_NOISE)
            )
            yield Evoked(name, powers[a] - powers[b], stand_ins=(most, least))
        else:
            yield Evoked(name, wave - both * floor, contrast.of(data))


def evoked_maps(analysis: Analysis, split: Split | None, window: str, operator: Operator) -> Iterator[Evoked]:
    if split:
        return _from_trials(analysis.recording, split, window, operator)
    return _from_averages(analysis, window, operator)


def band_power(rhythm: Rhythm, operator: Operator) -> tuple[Array, Array]:
    """(sources, 1) power, and its log10. The log of a mean of few pieces is too low; the jackknife mends that.
    Where the prior allows no source, both are 0."""
    parts = np.array_split(np.arange(len(rhythm.sizes)), min(JACKKNIFE_PARTS, len(rhythm.sizes)))
    sums = np.hstack([operator.power(np.tensordot(rhythm.sizes[i], rhythm.blocks[i], 1)) for i in parts]).astype(float)
    reached, sizes = sums.any(axis=1, keepdims=True), np.array([rhythm.sizes[i].sum() for i in parts])
    sums, n = np.maximum(sums, 1e-30), sizes.sum()
    power = sums.sum(axis=1, keepdims=True) / n
    log = np.log10(power)
    if len(parts) > 1:
        without = np.log10(sums @ (1 - np.eye(len(parts))) / (n - sizes))
        log = len(parts) * log - without @ (1 - sizes / n)[:, None]
    return np.where(reached, power, 0), np.where(reached, log, 0)
