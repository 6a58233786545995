"""Each region's total power against its baseline, and its phase locking, over time and frequency."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.analysis.signals import kept_pieces, region_components
from eegloc.analysis.wavelets import CLEAR, Morlet, durations, wavelet_frequencies
from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.base.tables import Row
from eegloc.inverse.prior import Prior
from eegloc.model.dynamics import TimeFrequency
from eegloc.model.recording import Recording, Trials
from eegloc.noise.estimation import estimate_noise
from eegloc.recordings.contrasts import power_changes
from eegloc.recordings.covariances import of_rhythms
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.rhythms import BandPower
from eegloc.recordings.settings import RecordingSettings

COLUMNS = ["condition", "window", "band", "region", "time", "frequency", "value", "phase_locking"]
MOST_TIMES, SHORTEST_STEP = 120, 0.01  # s
COMPONENTS = 4  # of a region's currents. One signed signal would miss a rhythm that lies across its direction
MICRO = 1e6  # keeps squares within float32


def _samples(recording: Recording) -> Array:
    """Evenly spaced, through the event."""
    step = max(1, round(SHORTEST_STEP * recording.sfreq), math.ceil((len(recording.times) - 1) / MOST_TIMES))
    return np.arange(int(np.abs(recording.times).argmin()) % step, len(recording.times), step)


def _baseline(settings: RecordingSettings, times: Array, frequencies: Array, clear: Array) -> Array:
    """(frequencies, times), true in the baseline. By default it ends a wavelet's SD before the event, since a wavelet
    spreads the response backwards."""
    given = [settings.baseline] if isinstance(settings.baseline, tuple) else []
    given += [each.reference for each in power_changes(settings.contrasts).values()]
    sds = durations(frequencies)[:, None]
    first, last = given[0] if given else (-np.inf, -sds)
    inside = clear & (times >= first - 1e-9) & (times <= last + 1e-9)
    if not inside.any(axis=1).all():
        start = math.floor(10 * (np.min(last) - CLEAR * sds[0, 0])) / 10 - 0.2
        raise InputError(
            f"time_frequency: at {frequencies[0]:g} Hz, no baseline is clear of the epoch's start. "
            f"Start the `epoch` at {start:.1f} s or earlier, or raise the lowest frequency."
        )
    return inside


def _whole_epoch(analysis: Analysis, dataset: Dataset, band: tuple[float, float]) -> Analysis:
    """The recording as one band over all of its epoch. An operator that was fitted to the window alone would treat
    the window and the baseline differently."""
    recording = analysis.recording
    meter = BandPower(recording.sfreq, {None: (0, len(recording.times))}, {"time_frequency": band})
    for _, _, data in kept_pieces(recording, dataset):
        meter.add("all", 0, data)
    rhythms = meter.rhythms()
    whole = replace(
        recording,
        windows={},
        bands={"time_frequency": band},
        averages={},
        contrasts={},
        rhythms=rhythms,
        intervals=[],
        covariances=of_rhythms(rhythms),
    )
    return replace(analysis, recording=whole, noise=estimate_noise(whole, Trials()))


def time_frequency(analysis: Analysis, prior: Prior, dataset: Dataset, settings: RecordingSettings) -> TimeFrequency:
    """With z the wavelet transform of a trial's currents in a region, a vector of a few components: power is the
    mean of |z|² over trials, and phase locking is |mean of z / |z||. The baseline is that power's geometric mean over
    time. Under a plain mean, one twitch in the baseline would show as a fall throughout the epoch."""
    assert settings.time_frequency is not None
    recording, samples = analysis.recording, _samples(analysis.recording)
    frequencies, times = wavelet_frequencies(*settings.time_frequency), recording.times[samples]
    morlet = Morlet(frequencies, len(recording.times), recording.sfreq, samples)
    baseline = _baseline(settings, times, frequencies, morlet.clear)
    whole = _whole_epoch(analysis, dataset, settings.time_frequency)
    regions, rows = region_components(whole, prior, whole.problems[0], COMPONENTS)
    shape = *rows.shape[:2], len(frequencies), len(times)
    powers = {name: np.zeros((len(regions), *shape[2:]), np.float32) for name in recording.kept}
    phases = {name: np.zeros(shape, np.complex64) for name in recording.kept}
    for condition, _, data in kept_pieces(recording, dataset):
        transform = morlet(MICRO * rows.reshape(-1, len(data)) @ data).reshape(shape)
        power = (transform.real**2 + transform.imag**2).sum(axis=1) + 1e-30
        powers[condition] += power
        phases[condition] += transform * power[:, None] ** -0.5
    hidden = np.where(morlet.clear, 0, np.nan).astype(np.float32)
    weights = (baseline / baseline.sum(axis=1, keepdims=True)).astype(np.float32)
    logs, used = {name: np.log10(each) for name, each in powers.items()}, times[baseline.any(axis=0)]
    return TimeFrequency(
        regions,
        times,
        frequencies,
        (float(used[0]), float(used[-1])),
        {name: each - (each * weights).sum(axis=2, keepdims=True) + hidden for name, each in logs.items()},
        {name: np.linalg.norm(each, axis=1) / len(recording.kept[name]) + hidden for name, each in phases.items()},
    )


@dataclass(frozen=True)
class TimeFrequencyRows:
    """Made as they are read, since a condition has over 100,000. Points too near the epoch's ends have no row."""

    result: TimeFrequency

    def __iter__(self) -> Iterator[Row]:
        result = self.result
        times, frequencies = result.times.round(4).tolist(), result.frequencies.tolist()
        for condition, power in result.power.items():
            where, locking = np.nonzero(np.isfinite(power)), result.phase_locking[condition]
            numbers = (each[where].astype(float).round(4).tolist() for each in (power, locking))
            for region, frequency, time, *values in zip(*(each.tolist() for each in where), *numbers):
                cells = condition, None, None, result.regions[region], times[time], frequencies[frequency], *values
                yield Row(zip(COLUMNS, cells))
