"""From a Dataset to a cleaned Recording."""

from collections import Counter
from dataclasses import replace

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.checks import Change, Check, graded
from eegloc.model.recording import Contrast, Recording, Trials
from eegloc.recordings.averaging import Averager, trials_that_fit
from eegloc.recordings.background import background_pieces, open_noise
from eegloc.recordings.cleaning import BATCH, Sensors, clean_pieces, clean_sensors
from eegloc.recordings.contrasts import resolved
from eegloc.recordings.covariances import TrialCovariances, of_rhythms
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.electrodes import find_cap
from eegloc.recordings.intervals import IntervalPower
from eegloc.recordings.rhythms import BandPower, padded_length, spectra
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.timing import Span, find_baseline, find_windows

MOST_CONDITIONS = 5000
ENOUGH_RESIDUALS = 20  # with fewer trials than this to spare, noise is also taken from between the events
SPECTRUM_PIECES = 100
AMPLITUDES, AMPLITUDES_OF_AVERAGES = (1e-7, 2e-3), (1e-8, 5e-4)  # V. EEG that is wrong by 1,000 lies outside


def _bands(dataset: Dataset, settings: RecordingSettings) -> dict[str | None, tuple[float, float]]:
    if settings.bands and dataset.kind == "averages":
        raise InputError("bands: an average has lost the power of its trials. Give raw data or epochs.")
    broad = max(1, dataset.filter.low or 1), min(40, dataset.filter.high or 40, dataset.sfreq / 2)
    if settings.time_frequency and dataset.kind != "trials":
        raise InputError("time_frequency: it needs single trials. Give raw data with `events`, or epochs.")
    for name, (low, high) in settings.frequency_ranges.items():
        if high > dataset.sfreq / 2:
            raise InputError(f"{name} goes past half the sampling rate of {dataset.sfreq:g} Hz.")
        if any(low >= info["lowpass"] or high <= info["highpass"] for info in dataset.infos):
            raise InputError(f"{name} was filtered out of the file before it was saved.")
    bands: dict[str | None, tuple[float, float]] = {}
    bands.update(settings.bands.items() or ([("broadband", broad)] if dataset.kind == "continuous" else []))
    return bands | {None: broad} if bands and settings.region_signals else bands


def _contrasts(settings: RecordingSettings, conditions: list[str], of_power: bool) -> dict[str, Contrast]:
    if settings.contrasts and settings.trials == "each":
        raise InputError("contrasts: they compare averages. Remove them or `trials: each`.")
    return resolved(settings.contrasts, conditions, of_power)


def offset_removed(data: Array, baseline: Span | None) -> Array:
    return data if baseline is None else data - data[..., slice(*baseline)].mean(axis=-1, keepdims=True)


def _checks(dataset: Dataset, sensors: Sensors, kept: dict[str, list[int]]) -> list[Check]:
    good, total = int(sensors.cap.good.sum()), len(sensors.cap.names)
    channels = graded("Channels", 1 - good / total, 0.1, 0.25, f"{good} of {total} were kept.")
    if good < 19 and channels.verdict == "good":
        channels = Check("Channels", "caution", f"{good} channels can place a source only roughly.")
    worst = min(kept, key=lambda name: len(kept[name]) / dataset.counts[name])
    used, offered = sum(map(len, kept.values())), sum(dataset.counts.values())
    lost = 1 - len(kept[worst]) / dataset.counts[worst]
    noun = {"continuous": "Segments", "trials": "Trials", "averages": "Averages"}[dataset.kind]
    detail = f"{used} of {offered} were kept." + (
        f" The worst condition, {worst}, lost {lost:.0%}." if lost and len(kept) > 1 else ""
    )
    checks = [channels, graded(noun, lost, 0.25, 0.5, detail), *sensors.checks]
    if sensors.cap.sides_assumed:
        detail = (
            "No 10-05 names, landmarks or stated axes say which side is which. It is assumed that x points to the "
            "right and y to the nose; if not, left and right are exchanged. Add the nasion, LPA and RPA."
        )
        checks.append(Check("Left and right", "caution", detail))
    least, most = AMPLITUDES_OF_AVERAGES if dataset.kind == "averages" else AMPLITUDES
    if sensors.amplitude and not least < sensors.amplitude < most:
        detail = f"The median channel has {sensors.amplitude:.2g} V. The file's unit is wrong, and so are strengths."
        checks.append(Check("Amplitude", "bad", detail))
    return checks


def _drop_empty(dataset: Dataset, kept: dict[str, list[int]], changes: list[Change]) -> dict[str, list[int]]:
    for name in (name for name, numbers in kept.items() if not numbers):
        reasons = Counter(change.reason.split(" by ")[0] for change in changes if change.condition == name)
        why = "; ".join(f"{count}: {reason}" for reason, count in reasons.items()) or "the data is too short"
        if dataset.named_by_user or not any(kept.values()):
            raise InputError(
                f"The condition '{name}' has no trials left of {dataset.counts[name]} ({why}). "
                "Check `epoch`, `segment`, `crop` and the bad spans, or leave the condition out."
            )
        changes.append(Change("trials", name, "left out", "it has no trials left", name))
    return {name: numbers for name, numbers in kept.items() if numbers}


def prepare(
    dataset: Dataset, settings: RecordingSettings, forward: mne.Forward | None = None
) -> tuple[Recording, Trials]:
    each, times, sfreq = settings.trials == "each", dataset.times, dataset.sfreq
    if each and dataset.kind == "averages":
        raise InputError("trials: `each` needs single trials, and the file holds averages.")
    if (sum(dataset.counts.values()) if each else len(dataset.counts)) > MOST_CONDITIONS:
        raise InputError(f"There are over {MOST_CONDITIONS} conditions or single trials. Use `events` or `crop`.")
    bands = _bands(dataset, settings)
    _contrasts(settings, list(dataset.counts), bool(bands))
    windows = {} if dataset.kind == "continuous" else find_windows(times, sfreq, settings)
    baseline = find_baseline(times, sfreq, windows, settings) if windows and not bands else None
    spans: dict[str | None, Span] = dict(windows.items()) or {None: (0, len(times))}
    power = BandPower(sfreq, spans, bands, flanked=() if each else settings.bands)
    noise_power = BandPower(sfreq, spans, bands)
    intervals = IntervalPower(settings, times, sfreq, windows)
    noise = open_noise(dataset, settings)
    datasets = [dataset, noise] if noise else [dataset]
    own = [] if forward or settings.electrodes else [each for part in datasets for each in part.own_positions()]
    cap, changes = find_cap([info for part in datasets for info in part.infos], settings, forward, own)
    changes += dataset.changes
    sensors = clean_sensors(dataset, noise, cap, settings, changes)

    kept: dict[str, list[int]] = {name: [] for name in dataset.counts}
    n_channels, identities = len(sensors.cap.good_names), list[tuple[int, int]]()
    averager, of_trials = Averager(dataset, n_channels, each), TrialCovariances(windows, sfreq)
    batch = BATCH if bands else max(BATCH / 2, trials_that_fit(n_channels, len(times)) / len(dataset.counts))
    densities, stride = list[Array](), 1 + sum(dataset.counts.values()) // SPECTRUM_PIECES
    for piece in clean_pieces(dataset, sensors, settings, batch):
        name, number = piece.condition, piece.number
        if piece.data is None:
            changes.append(Change("trials", f"number {number}", "dropped", piece.reason, name))
            continue
        if len(kept[name]) % stride == 0 and len(densities) < 2 * SPECTRUM_PIECES and len(times) > 2:
            densities.append(piece.n_trials * (np.abs(spectra(piece.data)) ** 2).sum(axis=1))
        kept[name].append(number)
        identities.append((dataset.files[piece.identity[0]].identity, piece.identity[1]))
        if bands:
            power.add(f"{name}/{number}" if each else name, (number - 1) / dataset.counts[name], piece.data)
            intervals.add(name, (number - 1) / dataset.counts[name], piece.data)
        else:
            data = offset_removed(piece.data, baseline)
            averager.add(name, number, piece.identity, data, piece.n_trials)
            if dataset.kind == "trials":
                of_trials.add(data)
    kept = _drop_empty(dataset, kept, changes)

    trials = averager.trials()
    to_spare = sum(len(data) - 1 for data in trials.by_condition.values())
    few = not bands and not settings.noise and to_spare < ENOUGH_RESIDUALS
    background = background_pieces(dataset, noise, sensors, settings.clean.trials) if noise or few else []
    for piece_data in background if bands else ():
        noise_power.add("noise", 0, piece_data)
    quiet = offset_removed(np.array(background, np.float32), baseline) if background and not bands else None

    padded = padded_length(len(times))
    frequencies = np.fft.rfftfreq(padded, 1 / sfreq)
    order = {name: i for i, name in enumerate(kept)}
    rhythms = sorted(power.rhythms(), key=lambda rhythm: order.get(rhythm.condition, 0))
    recording = Recording(
        kind=dataset.kind,
        cap=sensors.cap,
        basis=sensors.basis,
        sfreq=sfreq,
        times=times,
        pass_band=(dataset.filter.low, dataset.filter.high),
        windows=windows,
        baseline=baseline,
        bands={name: band for name, band in bands.items() if name is not None},
        averages=averager.averages(),
        rhythms=rhythms,
        contrasts=_contrasts(settings, list(kept), bool(bands)),
        kept=kept,
        changes=changes,
        checks=_checks(dataset, sensors, kept),
        frequencies=frequencies,
        spectrum=np.mean(densities or np.zeros((1, 1, len(frequencies))), axis=0) * padded / sfreq,
        components=sensors.components,
        readout=sensors.readout,
        identities=np.array(identities, np.int64),
        intervals=intervals.rhythms(),
        covariances=of_rhythms(rhythms + intervals.baselines()) if bands else of_trials.covariances(),
    )
    return recording, replace(
        trials, background=quiet, background_rhythms=noise_power.rhythms(), background_only=noise is not None
    )
