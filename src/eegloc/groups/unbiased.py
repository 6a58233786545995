"""Source power that neither noise nor the number of trials shifts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eegloc.analysis import Analysis
from eegloc.arrays import Array
from eegloc.groups.operator import Operator
from eegloc.groups.parts import Kind, steps
from eegloc.recordings.recording import Recording, Rhythm, Trials

JACKKNIFE_PARTS = 8
MOST_NOISE = 25  # times the modelled power; a difference wave past that is not noise. Set on benchmarks/null_studies.py


@dataclass(frozen=True)
class Evoked:
    name: str
    kind: Kind
    power: Array  # (sources, steps); for a strength, the first condition's less the second's
    tested: Array  # the same quantity, as a test takes it
    average: Array | None = None  # (channels, steps) V


@dataclass(frozen=True)
class Split:
    """Pairs of averages with independent noise, so that their product holds none."""

    halves: dict[str, Array]
    thirds: dict[str, Array]  # one third of the trials, and the other two


def _apart(trials: Trials, every: int) -> dict[str, Array]:
    """(2, channels, times) for each condition: the average of one trial in `every`, and that of the rest.
    A trial that is in two conditions is on the same side in both."""
    sides, averages = dict[bytes, bool](), {}
    for name, data in trials.by_condition.items():
        side = np.array([sides.setdefault(trial[:, -1].tobytes(), len(sides) % every == 0) for trial in data])
        if side.all() or not side.any():
            return {}
        averages[name] = np.array([data[chosen].mean(axis=0, dtype=float) for chosen in (side, ~side)])
    return averages


def split_trials(trials: Trials) -> Split | None:
    """None for averages, and for too few trials."""
    halves, thirds = _apart(trials, 2), _apart(trials, 3)
    return Split(halves, thirds) if halves and thirds else None


def _noisiness(recording: Recording) -> dict[str, float]:
    """Each average's single-trial noise next to the others', as its baseline shows it."""
    span = slice(*recording.baseline or (0, 0))
    if span.stop - span.start < 5:
        return {}
    sizes = {name: a.data[:, span].var(axis=1).mean() * a.n_trials for name, a in recording.averages.items()}
    usable = min(sizes.values()) > 1e-12 * max((a.data**2).max() for a in recording.averages.values())
    return {name: float(size / np.mean(list(sizes.values()))) for name, size in sizes.items()} if usable else {}


def _from_halves(recording: Recording, halves: dict[str, Array], operator: Operator) -> dict[str, Array]:
    powers = {name: operator.product(*pair) for name, pair in halves.items()}
    for name, contrast in recording.contrasts.items():
        a, b = contrast.first, contrast.second
        powers[name] = powers[a] - powers[b] if contrast.magnitude else operator.product(*(halves[a] - halves[b]))
    return powers


def _from_averages(analysis: Analysis, window: str, data: dict[str, Array], operator: Operator) -> dict[str, Array]:
    """With no trials, the modelled noise is taken off. A model is too rough for a test of strengths, so there
    the noise is read from the difference wave, which needs only the ratio of the conditions' noise."""
    recording, noise = analysis.recording, analysis.noise
    means, noisiness = steps(recording.times[slice(*recording.windows[window])]), _noisiness(recording)
    floor = operator.power(noise.covariance) * np.diag(means.T @ noise.temporal[window] @ means).astype(np.float32)
    variance = {name: noise.levels[name, window, None].variance * noisiness.get(name, 1) for name in data}
    plain = {name: operator.product(average, average) for name, average in data.items()}
    powers = {name: plain[name] - variance[name] * floor for name in data}
    for name, contrast in recording.contrasts.items():
        a, b = contrast.first, contrast.second
        wave, both = operator.product(data[a] - data[b], data[a] - data[b]), variance[a] + variance[b]
        surplus = (variance[a] - variance[b]) * np.minimum(wave / both, MOST_NOISE * floor)
        powers[name] = plain[a] - plain[b] - surplus if contrast.magnitude else wave - both * floor
    return powers


def evoked_maps(analysis: Analysis, split: Split | None, window: str, operator: Operator) -> Iterator[Evoked]:
    recording = analysis.recording
    span = slice(*recording.windows[window])
    means = steps(recording.times[span])
    data = {name: average.data[:, span] @ means for name, average in recording.averages.items()}
    if split:
        powers = _from_halves(recording, {n: pair[..., span] @ means for n, pair in split.halves.items()}, operator)
    else:
        powers = _from_averages(analysis, window, data, operator)
    for name, average in data.items():
        yield Evoked(name, "response", powers[name], powers[name], average)
    for name, contrast in recording.contrasts.items():
        if not contrast.magnitude:
            yield Evoked(name, "wave", powers[name], powers[name], data[contrast.first] - data[contrast.second])
        elif not split:
            yield Evoked(name, "strength", powers[name], powers[name])
        else:
            # a² - b² as (a + b)(a - b), each from trials of its own. Unlike the difference of two powers, that
            # is symmetric about zero when only the noise differs, as a test that flips signs needs.
            a, b = (split.thirds[each][..., span] @ means for each in (contrast.first, contrast.second))
            yield Evoked(name, "strength", powers[name], operator.product(a[0] + b[0], a[1] - b[1]))


def band_power(rhythm: Rhythm, operator: Operator) -> tuple[Array, Array]:
    """(sources, 1) power, and its log10. The log of a mean of few pieces is too low; the jackknife mends that."""
    parts = np.array_split(np.arange(len(rhythm.sizes)), min(JACKKNIFE_PARTS, len(rhythm.sizes)))
    sums = np.hstack([operator.power(np.tensordot(rhythm.sizes[i], rhythm.blocks[i], 1)) for i in parts]).astype(float)
    sums, sizes, n = np.maximum(sums, 1e-30), np.array([rhythm.sizes[i].sum() for i in parts]), rhythm.sizes.sum()
    power = sums.sum(axis=1, keepdims=True) / n
    if len(parts) == 1:
        return power, np.log10(power)
    without = np.log10(sums @ (1 - np.eye(len(parts))) / (n - sizes))
    return power, len(parts) * np.log10(power) - without @ (1 - sizes / n)[:, None]
