"""The directions of sensor space that the data really fills."""

import mne
import numpy as np

from eegloc.arrays import Array, leading_eigen
from eegloc.recordings.names import indices
from eegloc.recordings.survey import Survey

GAP = 100  # between neighbouring eigenvalues; real EEG's fall by under 10
ROUNDING_MARGIN = 2


def projector_vectors(infos: list[mne.Info], channels: list[str]) -> list[Array]:
    """The files' own SSP vectors over these channels."""
    vectors = []
    for projector in (projector["data"] for info in infos for projector in info["projs"]):
        where = [-1 if i is None else i for i in indices(channels, projector["col_names"])]
        vectors += [np.append(row, 0)[where] for row in projector["data"]]
    return [vector for vector in vectors if vector.any()]


def without(basis: Array, vectors: list[Array]) -> Array:
    """Orthonormal rows for the part of `basis` that is orthogonal to the vectors."""
    if not vectors:
        return basis
    within = np.array([basis @ vector / np.linalg.norm(vector) for vector in vectors])
    _, sizes, directions = np.linalg.svd(within)
    return directions[(sizes > 1e-2).sum() :] @ basis


def filled(basis: Array, survey: Survey, keep: Array) -> Array:
    """The part of `basis` that is left after interpolation or ICA, where that can be told."""
    data = basis @ survey.joined(keep)
    values, vectors = leading_eigen(data @ data.T / data.shape[1], 1e-11)
    directions = vectors.T @ basis
    floor = ROUNDING_MARGIN * directions**2 @ survey.rounding[keep]
    rank = int((values > floor).sum())
    fewest = max(4, len(basis) // 5)
    gaps = np.flatnonzero(values[:-1] > GAP * values[1:]) + 1
    rank = min([rank, *gaps[gaps >= fewest]])
    # A short or smooth recording fills few directions merely for lack of samples.
    samples = sum(_independent_samples(block.data[keep]) for block in survey.blocks)
    return directions[:rank] if fewest <= rank < min(len(basis), 0.6 * samples) else basis


def _independent_samples(data: Array) -> int:
    power = (np.abs(np.fft.rfft(data * np.hanning(data.shape[1]))) ** 2).sum(axis=0)
    return 2 * int((power > 1e-4 * power.max()).sum())
