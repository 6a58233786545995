"""The cleaning steps in order, each recorded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.model.cap import Cap
from eegloc.model.checks import Change
from eegloc.recordings import rank
from eegloc.recordings.bad_channels import bad_channels, missing_channels
from eegloc.recordings.bad_trials import artefacts
from eegloc.recordings.blinks import blink_topography
from eegloc.recordings.dataset import Dataset, Piece
from eegloc.recordings.electrodes import check_count
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.survey import take_survey

BATCH = 64  # pieces of a condition that are compared at a time where they are streamed


@dataclass(frozen=True)
class Sensors:
    cap: Cap
    basis: Array  # (rank, good channels) orthonormal rows: where the data is used
    amplitude: float  # V, of the median channel
    components: Array | None = None  # as in Recording


def clean_sensors(
    dataset: Dataset, noise: Dataset | None, cap: Cap, settings: RecordingSettings, changes: list[Change]
) -> Sensors:
    """A channel or direction is used only if it is good in the noise recording too."""
    names, positions, averaged = cap.good_names, cap.positions[cap.good], dataset.kind == "averages"
    check_count(names)
    survey = take_survey(dataset.survey(names), dataset.sfreq)
    surveys = [survey] + ([take_survey(noise.survey(names), noise.sfreq)] if noise else [])
    # In a few components, as in an average, a focal source looks like a noisy channel.
    rebuilt = rank.is_rebuilt(rank.filled(np.eye(len(names)), survey, np.arange(len(names))), np.eye(len(names)))
    bad: dict[int, str] = {}
    for each in surveys:
        if not any(np.ptp(block.data, axis=0).any() for block in each.blocks):
            raise InputError("Every EEG channel is flat, NaN or the same as the rest. Export the recording again.")
        bad |= (
            bad_channels(each, positions, (averaged or rebuilt) and each is survey)
            if settings.clean.channels
            else missing_channels(each)
        )
    changes += [Change("channels", names[i], "dropped", reason) for i, reason in bad.items()]
    keep = np.array([i not in bad for i in range(len(names))])
    cap = replace(cap, good=np.isin(cap.names, np.array(names)[keep]))
    check_count(cap.good_names)
    referenced = rank.without(np.eye(keep.sum()), [np.ones(keep.sum())])
    basis = rank.without(referenced, rank.projector_vectors(dataset.infos, cap.good_names))
    if lost := len(referenced) - len(basis):
        changes.append(Change("rank", f"{lost} dimensions", "projected out", "the file's own projectors"))
    components = None
    if not (averaged and settings.noise_is_covariance):
        filled = basis
        for each in surveys:
            filled = rank.filled(filled, each, keep)
        if rank.is_rebuilt(filled, basis):
            components = filled
        elif lost := len(basis) - len(filled):
            reason = "the data has nothing there, as after interpolation or ICA"
            changes.append(Change("rank", f"{lost} dimensions", "left out", reason))
            basis = filled
    if settings.clean.blinks and not averaged and components is None:
        topography, count = blink_topography(survey, keep, positions[keep], dataset.times)
        if topography is not None:
            basis = rank.without(basis, [topography])
            changes.append(Change("blinks", "1 dimension", "projected out", f"the topography of {count} blinks"))
    amplitude = float(np.median((referenced.T @ referenced @ survey.joined(keep)).std(axis=1)))
    return Sensors(cap, basis, amplitude, components)


def clean_pieces(dataset: Dataset, sensors: Sensors, settings: RecordingSettings, batch: float) -> Iterator[Piece]:
    """Every piece, projected into the basis, in order within its condition. Bad ones have no data."""
    projector, names = sensors.basis.T @ sensors.basis, sensors.cap.good_names
    waiting: dict[str, list[Piece]] = {name: [] for name in dataset.counts}

    def judged(pieces: list[Piece]) -> Iterator[Piece]:
        usable = [(i, piece.data) for i, piece in enumerate(pieces) if piece.data is not None]
        if settings.clean.trials and dataset.kind != "averages":
            for i, (channel, swing) in artefacts([data for _, data in usable], dataset.kind == "trials").items():
                reason = f"it swings by {1e6 * swing:.0f} µV at {names[channel]}"
                pieces[usable[i][0]] = replace(pieces[usable[i][0]], data=None, reason=reason)
        yield from pieces

    for piece in dataset.pieces(names):
        if piece.data is not None:
            piece = replace(piece, data=(projector @ piece.data).astype(np.float32))
        pieces = waiting[piece.condition]
        pieces.append(piece)
        left = dataset.counts[piece.condition] - piece.number
        if left == 0 or (len(pieces) >= batch and left >= batch / 2):
            yield from judged(pieces)
            waiting[piece.condition] = []
