"""Noise for averages, as it is within their windows."""

from itertools import permutations

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.checks import Check, graded
from eegloc.model.noise import Level, Noise, whitener_for
from eegloc.model.recording import Identity, Recording, Trials
from eegloc.noise import spatial, temporal

FOLDS = 10
FEWEST_RESIDUALS = 4
MOST_RESIDUALS = 1000
SAMPLES_PER_SECOND = 30  # roughly, independent ones


def _residuals(trials: Trials, basis: Array) -> tuple[Array, Array]:
    """(pieces, rank, times) of noise alone, and the condition that each came from. Helmert contrasts
    remove the response and, unlike differences from the mean, leave pieces that are independent."""
    groups, seen = {}, set[Identity]()
    for name, data in ({} if trials.background_only else trials.by_condition).items():
        groups[name] = [trial for trial, identity in zip(data, trials.identities[name]) if identity not in seen]
        seen.update(trials.identities[name])
    stride = 1 + sum(map(len, groups.values())) // MOST_RESIDUALS
    pieces, owners = [], []
    for name, group in groups.items():
        total = np.zeros(1)
        for k, trial in enumerate(group):
            if k and (k - 1) % stride == 0:
                pieces.append((basis @ (trial - total / k) * np.sqrt(k / (k + 1))).astype(np.float32))
                owners.append(name)
            total = total + trial
    background = [] if trials.background is None else list(basis.astype(np.float32) @ trials.background)
    return np.array(pieces + background), np.array(owners + [""] * len(background))


def _quiet_interval(recording: Recording) -> tuple[int, int]:
    first_window = min(start for start, _ in recording.windows.values())
    return recording.baseline or (0, min(first_window, int(np.searchsorted(recording.times, 0))))


def _baselines(recording: Recording, basis: Array) -> Array:
    """(averages, rank, times) scaled to single trials; empty where there is no noise to be seen."""
    start, stop = _quiet_interval(recording)
    pieces = np.array([basis @ a.data[:, start:stop] * np.sqrt(a.n_trials) for a in recording.averages.values()])
    if stop - start < 5 or pieces.std(axis=2).max() < 1e-7 * _peak(recording):
        return pieces[:0]
    return pieces - pieces.mean(axis=2, keepdims=True)


def _from_trials(residuals: Array, in_windows: Array, guess: Array, sfreq: float) -> Array:
    folds = [residuals[i::FOLDS] for i in range(min(FOLDS, len(residuals)))]
    targets = np.array([spatial.scatter(fold[..., in_windows]) for fold in folds])
    shapes = np.array([spatial.scatter(fold) for fold in folds]) + targets
    return spatial.cross_validated(shapes, targets, guess, residuals[:, 0].size / sfreq * SAMPLES_PER_SECOND)


def _from_baselines(baselines: Array, guess: Array, sfreq: float) -> Array:
    folds = [baselines[i::FOLDS] for i in range(min(FOLDS, len(baselines)))]
    if len(folds) == 1:  # each half loses its own mean, or it would be the other's mirror image
        folds = [half - half.mean(axis=2, keepdims=True) for half in np.array_split(baselines, 2, axis=2)]
    scatters = np.array([spatial.scatter(fold) for fold in folds])
    n_samples = max(2, baselines[:, 0].size / sfreq * SAMPLES_PER_SECOND)
    covariance = spatial.cross_validated(scatters, scatters, guess, n_samples)
    return covariance * (baselines**2).mean() / np.mean([(fold**2).mean() for fold in folds])


def _modelled_windows(noise: Array, recording: Recording) -> dict[str, Array]:
    """From whitened (pieces, rank, times): each window's covariance, over the variance within a piece."""
    series = noise.reshape(-1, noise.shape[2])
    variogram = temporal.fitted_variogram(series, recording.sfreq, len(recording.times)) / series.var(axis=1).mean()
    offset = recording.baseline or (0, len(recording.times))
    return {name: temporal.window_covariance(variogram, span, offset) for name, span in recording.windows.items()}


def _measured_windows(whitened: Array, recording: Recording) -> dict[str, Array]:
    series, covariances = whitened.reshape(-1, whitened.shape[2]), {}
    for name, span in recording.windows.items():
        inside = series[:, slice(*span)].astype(float)
        covariances[name] = inside.T @ inside / len(series)
        if len(series) < 4 * inside.shape[1]:  # too few to measure every pair of times
            modelled = _modelled_windows(whitened, recording)[name]
            covariances[name] = modelled * np.trace(covariances[name]) / np.trace(modelled)
    return covariances


def _condition_factors(energies: Array, owners: Array) -> dict[str, float]:
    """How much noisier each condition is than all together, shrunk to 1 unless the trials show a difference."""
    names = [name for name in dict.fromkeys(owners.tolist()) if name]
    if len(names) < 2:
        return {}
    relative = energies / energies.mean()
    means = np.array([relative[owners == name].mean() for name in names])
    spread = np.concatenate([relative[owners == name] / mean - 1 for name, mean in zip(names, means)])
    errors = (spread**2).sum() / max(1, len(spread) - len(names)) / [(owners == name).sum() for name in names]
    between = max(0.0, (np.log(means) ** 2).mean() - 2 * errors.mean())
    return dict(zip(names, means ** (between / (between + errors + 1e-12))))


def _levels(recording: Recording, trials: Trials, sizes: dict[str, float], factors: dict[str, float]) -> dict:
    per_trial = {name: factors.get(average.parent, 1.0) for name, average in recording.averages.items()}
    levels = {name: Level(a.n_trials, per_trial[name] / a.n_trials) for name, a in recording.averages.items()}
    for name, contrast in recording.contrasts.items():
        members = {c: set(trials.identities.get(c, [])) for c in contrast.weights}
        counts = {c: levels[c].n_trials for c in members}
        # A trial that is in two conditions partly cancels, or counts twice.
        shared = sum(
            contrast.weights[a] * contrast.weights[b] * len(members[a] & members[b]) / (counts[a] * counts[b])
            for a, b in permutations(members, 2)
        )
        apart = max(1e-3, 1 + shared * contrast.n_trials(counts))
        variance = contrast.variance({c: levels[c].variance for c in members})
        levels[name] = Level(contrast.n_trials(counts) / apart, apart * variance)
    return {
        (name, window, None): Level(level.n_trials, level.variance * size)
        for window, size in sizes.items()
        for name, level in levels.items()
    }


def _imbalances(recording: Recording, trials: Trials) -> dict[str, Array]:
    found = {
        name: (first - second) / 2
        for name, (first, second) in trials.apart(2).items()
        if name in recording.averages and len(trials.identities[name]) >= FEWEST_RESIDUALS
    }
    contrasts = {name: each for name, each in recording.contrasts.items() if each.weights.keys() <= found.keys()}
    return found | {name: each.of(found) for name, each in contrasts.items() if not each.magnitude}


def _baseline_check(recording: Recording, whitener: Array, expected: float | None) -> list[Check]:
    baselines = _baselines(recording, whitener)
    if not len(baselines) or not expected:
        return []
    ratio = float((baselines**2).mean() / expected)
    detail = f"Its variance is {ratio:.2f} times what the noise model expects there."
    return [graded("Whitened baseline", max(ratio, 0.5 / ratio), 2, 4, detail)]


def evoked_noise(recording: Recording, trials: Trials, given: tuple[Array, Array] | None) -> Noise:
    basis = recording.basis if given is None else given[1]
    guess = basis @ spatial.smooth_guess(recording.cap.positions[recording.cap.good]) @ basis.T
    in_windows = np.unique(np.concatenate([np.arange(*span) for span in recording.windows.values()]))
    (residuals, owners), baselines = _residuals(trials, basis), _baselines(recording, basis)
    varying = len(residuals) >= FEWEST_RESIDUALS and residuals.std() > 1e-6 * _peak(recording)
    if given is not None:
        description, covariance = "a covariance supplied by the user", given[0]
    elif varying:
        source = "a noise recording" if trials.background_only else "single trials less their condition's response"
        if trials.background is not None and not trials.background_only:
            source += ", and of stretches between the events"
        description = f"a cross-validated shrunk covariance of {source}"
        covariance = _from_trials(residuals, in_windows, guess, recording.sfreq)
    elif len(baselines):
        description = "a cross-validated shrunk covariance of the baseline, extrapolated to the window"
        covariance = _from_baselines(baselines, guess, recording.sfreq)
    else:
        raise InputError(
            "noise: there are no single trials, and no noise in a baseline, to estimate it from. "
            "Give a -cov.fif under `noise`, or data that starts before the event."
        )
    within = whitener_for(covariance, np.eye(len(basis)))
    factors, excess, quiet = {}, {}, None
    if varying:
        whitened = within.astype(np.float32) @ residuals
        windows, energies = (
            _measured_windows(whitened, recording),
            (whitened[..., in_windows] ** 2).mean(axis=(1, 2)),
        )
        factors = {} if given else _condition_factors(energies, owners)
        overall, quiet = energies.mean(), whitened[..., slice(*_quiet_interval(recording))]
        to_volts = basis.T @ np.linalg.pinv(within)
        for name, span in recording.windows.items():
            by_mode = temporal.mode_excess(whitened[..., slice(*span)], windows[name], min(1, overall))
            excess[name] = (to_volts @ by_mode @ to_volts.T).astype(np.float32)
    elif len(baselines):
        windows = _modelled_windows(within @ baselines, recording)
        overall = np.concatenate([np.diag(window) for window in windows.values()]).mean()
        covariance = covariance if given else covariance * overall
    else:
        windows = {n: temporal.typical_covariance(b - a, recording.sfreq) for n, (a, b) in recording.windows.items()}
        overall = 1.0
    sizes = {name: float(np.diag(window).mean()) for name, window in windows.items()}
    whitener = whitener_for(covariance, basis)
    checks = [Check("Noise", "good", f"Rank {len(whitener)} of {basis.shape[1]} channels; {description}.")]
    if quiet is not None and quiet.size:
        checks += _baseline_check(recording, whitener, quiet.var(axis=2).mean() / overall)
    elif given is not None:
        checks += _baseline_check(recording, whitener, 1 / overall)
    elif not varying and baselines[:, 0].size / recording.sfreq * SAMPLES_PER_SECOND < len(basis):
        checks = [
            Check(
                "Noise",
                "caution",
                f"{checks[0].detail} The baseline is short: give single trials if you can.",
            )
        ]
    relative = {name: 1.0 if given else size / overall for name, size in sizes.items()}
    return Noise(
        description,
        basis.T @ covariance @ basis,
        whitener,
        {name: window / sizes[name] for name, window in windows.items()},
        _levels(recording, trials, relative, factors),
        checks,
        excess,
        _imbalances(recording, trials),
    )


def _peak(recording: Recording) -> float:
    return max(np.abs(average.data).max() for average in recording.averages.values())
