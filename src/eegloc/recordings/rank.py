"""The directions of sensor space that the data really fills."""

from itertools import accumulate

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.recordings.names import indices
from eegloc.recordings.survey import Survey

GAP = 100  # between neighbouring eigenvalues; real EEG's fall by under 10
CLIFF = 10 * GAP
MOST_CHOSEN = 12  # components. Ordinary cleaning often leaves 20 to 35, which are enough to fit within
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
    values, vectors = np.linalg.eigh(data @ data.T / data.shape[1])
    values, directions = np.maximum(values[::-1], 1e-16 * values[-1]), vectors[:, ::-1].T @ basis
    floor = ROUNDING_MARGIN * directions**2 @ survey.rounding[keep] + 1e-11 * values[0]
    fewest, falls = max(4, len(basis) // 5), values[:-1] / values[1:]
    rank = min([int((values > floor).sum()), *(fewest + np.flatnonzero(falls[fewest - 1 :] > GAP))])
    # Among the first few, an artefact or a strong source can leave a gap too, but a smaller one.
    cliffs = 1 + np.flatnonzero(falls[: fewest - 1] > CLIFF)
    if rank == len(basis) and len(cliffs):
        rank = int(cliffs[-1])
    if not 0 < rank < len(basis):
        return basis
    # A short or smooth recording fills few directions merely for lack of samples, but they fade gradually.
    sharp = falls[rank - 1] > CLIFF and data.shape[1] > rank + 2 * len(survey.blocks) + 2
    samples = accumulate(_independent_samples(block.data[keep]) for block in survey.blocks)
    return directions[:rank] if sharp or any(0.6 * count > rank for count in samples) else basis


def is_rebuilt(filled: Array, basis: Array) -> bool:
    """Whether the data was made from the components that a user chose, rather than cleaned of some. Each chosen
    component's scalp map is whole, so the directions that it leaves empty say as much about its source as those
    that it fills. They must stay: within three dimensions, a dipole anywhere fits any map."""
    return len(filled) <= min(MOST_CHOSEN, len(basis) / 3)


def _independent_samples(data: Array) -> int:
    power = (np.abs(np.fft.rfft(data * np.hanning(data.shape[1]))) ** 2).sum(axis=0)
    return 2 * int((power > 1e-4 * power.max()).sum())
