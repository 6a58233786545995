"""Noise for band power: the sensors' own. A resting covariance would whiten the rhythms away."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.checks import Check
from eegloc.model.noise import Level, Noise, whitener_for
from eegloc.model.recording import Recording, Rhythm, Trials
from eegloc.noise.components import OF_POWER, equal_noise, rebuilt_from

RIDGE = 0.5  # of the median eigenvalue, so that a short recording doesn't seem to predict itself exactly


def _pooled(rhythms: list[Rhythm], basis: Array) -> dict[tuple[str | None, str | None], Array]:
    keys = dict.fromkeys((rhythm.window, rhythm.band) for rhythm in rhythms)
    return {
        key: basis @ np.mean([r.covariance for r in rhythms if (r.window, r.band) == key], axis=0) @ basis.T
        for key in keys
    }


def _sensor_noise(covariance: Array, basis: Array) -> Array:
    """Independent at each electrode, with the variance that the other electrodes can't predict."""
    values = np.linalg.eigvalsh(covariance)
    ridge = RIDGE * np.median(values[values > 1e-10 * values[-1]])
    precision = basis.T @ np.linalg.inv(covariance + ridge * np.eye(len(basis))) @ basis
    return (basis * (basis**2).sum(axis=0) / np.diag(precision)) @ basis.T


def rhythmic_noise(recording: Recording, trials: Trials, given: tuple[Array, Array] | None) -> Noise:
    basis = recording.basis if given is None else given[1]
    if trials.background_rhythms:
        description = "the band covariance of a noise recording"
        per_band = {
            key: 0.95 * measured + 0.05 * _sensor_noise(measured, basis)
            for key, measured in _pooled(trials.background_rhythms, basis).items()
        }
    elif recording.components is not None:
        description = f"equal noise at each electrode, for {rebuilt_from(recording.components)}"
        per_band = {key: equal_noise(pooled, OF_POWER) for key, pooled in _pooled(recording.rhythms, basis).items()}
    else:
        description = "independent sensor noise, shared by all conditions"
        per_band = {key: _sensor_noise(pooled, basis) for key, pooled in _pooled(recording.rhythms, basis).items()}
    covariance = np.mean([matrix for (_, band), matrix in per_band.items() if band is not None], axis=0)
    if given is not None:
        description, covariance = "a covariance supplied by the user, scaled to each band", given[0]
        sizes = {key: np.trace(np.linalg.solve(covariance, matrix)) / len(basis) for key, matrix in per_band.items()}
        per_band = {key: size * covariance for key, size in sizes.items()}
    whitener = whitener_for(covariance, basis)
    return Noise(
        description,
        basis.T @ covariance @ basis,
        whitener,
        temporal={},
        levels={(r.condition, r.window, r.band): Level(int(r.sizes.sum()), 1.0) for r in recording.rhythms},
        checks=[Check("Noise", "good", f"Rank {len(whitener)} of {basis.shape[1]} channels; {description}.")],
        band_whiteners={key: whitener_for(matrix, basis) for key, matrix in per_band.items()},
    )
