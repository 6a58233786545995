"""Noise to and from MNE's Covariance."""

from pathlib import Path

import mne
import numpy as np

from eegloc.base.arrays import Array, complement, leading_eigen
from eegloc.base.errors import InputError, listing, reading
from eegloc.model.noise import Noise
from eegloc.model.recording import Recording
from eegloc.recordings.names import indices
from eegloc.recordings.rank import GAP, projector_vectors, without


def read_covariance(path: str | Path) -> mne.Covariance:
    with reading(path):
        return mne.read_cov(path)


def within_recording(covariance: mne.Covariance, recording: Recording) -> tuple[Array, Array]:
    """The user's covariance in the part of the recording's basis that it fills, and that basis."""
    channels = recording.cap.good_names
    if recording.readout:  # exchanged leads were exchanged for the covariance too
        channels = recording.readout.channels[: len(channels)]
    picks = indices(channels, covariance.ch_names)
    marked = indices(channels, covariance["bads"])
    if missing := [name for name, pick, bad in zip(channels, picks, marked) if pick is None or bad is not None]:
        raise InputError(f"noise: the covariance lacks {listing(missing, 8)}. List those under `bads`, or use `auto`.")
    full = np.diag(covariance.data) if covariance["diag"] else covariance.data
    basis = without(recording.basis, projector_vectors([covariance], channels))
    matrix = basis @ full[np.ix_(np.array(picks), np.array(picks))] @ basis.T
    if not np.isfinite(matrix).all() or np.trace(matrix) <= 0:
        raise InputError("noise: the covariance is empty or holds NaN. Compute it again, or use `auto`.")
    values, vectors = leading_eigen(matrix, 1e-10)
    gaps = np.flatnonzero((values[:-1] > GAP * values[1:]) & (values[1:] < 1e-4 * values[0])) + 1
    rank = min([len(values), *gaps[gaps >= len(values) // 5]])
    return np.diag(values[:rank]), vectors[:, :rank].T @ basis


def projectors(channels: list[str], used: Array) -> list[mne.Projection]:
    """The average reference, and one projector for all else that lies outside the rows of `used`."""
    n = len(channels)
    made = [("Average EEG reference", 10, np.full((1, n), n**-0.5))]
    if len(used) < n - 1:
        made.append(("eegloc: eye filters and lost rank", 1, complement(np.vstack([used, np.ones(n)]))))
    return [
        mne.Projection(
            data={"nrow": len(rows), "ncol": n, "row_names": None, "col_names": channels, "data": rows},
            desc=description,
            kind=kind,
            active=True,
        )
        for description, kind, rows in made
    ]


def to_covariance(noise: Noise, recording: Recording) -> mne.Covariance:
    channels, trials = recording.cap.good_names, sum(map(len, recording.kept.values()))
    return mne.Covariance(
        noise.covariance, channels, [], projectors(channels, noise.whitener), trials * len(recording.times)
    )
