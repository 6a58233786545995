"""The cleaning steps in order, each recorded."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import listing
from eegloc.model.cap import Cap
from eegloc.model.checks import Change, Check
from eegloc.model.recording import Readout
from eegloc.recordings import eyes, names, rank, scalp_model
from eegloc.recordings.bad_trials import artefacts, silent
from eegloc.recordings.cap_fit import check_fit, check_front
from eegloc.recordings.channel_checks import check_channels
from eegloc.recordings.dataset import Dataset, Piece
from eegloc.recordings.electrodes import check_count, marked_bad
from eegloc.recordings.mains import find_mains
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.survey import Survey, take_survey

BATCH = 64  # pieces of a condition that are compared at a time where they are streamed


@dataclass(frozen=True)
class Sensors:
    cap: Cap
    basis: Array  # (rank, good channels) orthonormal rows: where the data is used
    amplitude: float  # V, of the median channel
    components: Array | None  # as in Recording
    readout: Readout
    checks: list[Check]


def _eog_channels(infos: list[mne.Info], settings: RecordingSettings) -> list[str]:
    bads, kinds = marked_bad(infos, settings), zip(infos[0].ch_names, infos[0].get_channel_types())
    found = [name for name, kind in kinds if kind == "eog" or (kind in ("eeg", "misc") and names.is_eog(name))]
    return [name for name in found if name not in bads]


def _sound_eog(survey: Survey, n_eeg: int) -> Array:
    """Those that aren't flat, in another unit, or NaN anywhere."""
    sizes = survey.data.std(axis=1)
    relative = sizes[n_eeg:] / max(float(np.median(sizes[:n_eeg])), 1e-30)
    return n_eeg + np.flatnonzero((relative > 0.1) & (relative < 50) & (survey.missing[n_eeg:] == 0))


def _mains(dataset: Dataset, channels: list[str], settings: RecordingSettings) -> float | None:
    if settings.notch or not settings.clean.mains or dataset.kind == "averages":
        return None
    bands = [*settings.frequency_ranges.values(), *([] if settings.bands else [(0, math.inf)])]
    passed = [(low, min(high, 1.2 * (dataset.filter.high or math.inf) - 3)) for low, high in bands]
    return find_mains((block.data for block in dataset.survey(channels)), dataset.sfreq, passed)


def _basis(
    dataset: Dataset,
    surveys: list[Survey],
    channels: list[str],
    parts: list[Array],
    settings: RecordingSettings,
    changes: list[Change],
) -> tuple[Array, Array | None]:
    """Where the data is used, and the components that it was rebuilt from, if it was. Each of the `parts`
    has its own reference."""
    referenced = rank.without(np.eye(len(channels)), [np.ones(len(channels)), *parts])
    basis = rank.without(referenced, rank.projector_vectors(dataset.infos, channels))
    if lost := len(referenced) - len(basis):
        changes.append(Change("rank", f"{lost} dimensions", "projected out", "the file's own projectors"))
    if dataset.kind == "averages" and settings.noise_is_covariance:
        return basis, None
    filled = basis
    for survey in surveys:
        filled = rank.filled(filled, survey, np.arange(len(channels)))
    if rank.is_rebuilt(filled, basis):
        return basis, filled
    if lost := len(basis) - len(filled):
        reason = "the data has nothing there, as after interpolation or ICA"
        changes.append(Change("rank", f"{lost} dimensions", "left out", reason))
    return filled, None


def _doubts(found: eyes.Eyes) -> Iterator[Check]:
    doubt = (
        "A step after the events has the scalp map of saccades, but the single trials can't tell it from a response "
        "in the floor of the frontal lobes."
    )
    if found.removed_in_doubt:
        advice = "It was removed. If you expect a response there, compare with `clean: {blinks: false}`."
        yield Check("Eyes or brain", "caution", f"{doubt} {advice}")
    elif found.kept_in_doubt:
        yield Check("Eyes or brain", "caution", f"{doubt} It was kept, so a source just behind the eyes may be theirs.")


def _without_eyes(
    survey: Survey, scalp: Array, places: Array, times: Array, basis: Array, changes: list[Change], checks: list[Check]
) -> tuple[Array, dict[str, Array], list[Array]] | None:
    """The matrix from EEG and EOG to the cleaned data, the maps that it removes, and further nuisance maps.

    Subtracting A W x also takes A W g from a brain source's map g, which a lead field knows nothing of. So the eyes
    are nuisance sources too: with a basis B for which B A = 0, the fit sees B (g - A W g) = B g."""
    n, n_eog, within = len(places), len(survey.data) - len(places), basis.T @ basis
    found = eyes.eye_filter(survey, scalp, places, times, basis)
    checks += _doubts(found)
    if not found.movements:
        return None
    for each in found.movements:
        learned = f"{len(each.moments)} of them" if each.moments else "their mean after the events"
        reason = f"by a spatial filter learned from {learned}"
        changes.append(Change("blinks", each.kind, "subtracted", f"{reason}, with the EOG" if n_eog else reason))
    removed = {each.kind: within @ each.topography[:n] for each in found.movements}
    matrix = within @ (np.eye(n, n + n_eog) - found.estimate[:n])
    return matrix, removed, [within @ each for each in found.further_maps]


def clean_sensors(
    dataset: Dataset, noise: Dataset | None, cap: Cap, settings: RecordingSettings, changes: list[Change]
) -> Sensors:
    """A channel or direction is used only if it is good in the noise recording too."""
    eeg, averaged = cap.good_names, dataset.kind == "averages"
    check_count(eeg)
    datasets = [dataset, noise] if noise else [dataset]
    infos = [info for each in datasets for info in each.infos]
    surveyed = eeg + (_eog_channels(infos, settings) if settings.clean.blinks and not averaged else [])
    surveys = [take_survey(each.survey(surveyed), dataset.sfreq) for each in datasets]
    found = check_channels(
        [each.picked(slice(len(eeg))) for each in surveys], cap, averaged, settings.clean.channels, changes
    )
    cap = replace(cap, good=np.isin(np.arange(len(cap.names)), found.electrodes))
    check_count(cap.good_names)
    survey, rows, places = surveys[0], found.rows, scalp_model.directions(cap.positions)[cap.good]
    scalp = [each.picked(rows) for each in surveys]
    checks = check_fit(found.fit, len(rows)) if found.fit else []
    if found.fit and found.fit.is_smooth and not averaged:
        ends = (
            eyes.find_blinks(scalp[0], scalp[0].above_median, places * [1, side, 1], dataset.times) for side in (1, -1)
        )
        front, back = (len(blinks.moments) if blinks else 0 for blinks in ends)
        checks += check_front(scalp[0], places, (front, back), cap.sides_assumed)
    if mains := _mains(dataset, [eeg[i] for i in rows], settings):
        changes.append(Change("mains", f"{mains:g} Hz", "removed", "it stands out within the frequencies analysed"))
        for each in datasets:
            each.filter = replace(each.filter, mains=mains)
    basis, components = _basis(dataset, scalp, [eeg[i] for i in rows], found.own_references, settings, changes)
    amplitude = float(np.median((scalp[0].data - scalp[0].data.mean(axis=0)).std(axis=1)))

    matrix, removed, modelled = basis.T @ basis, dict[str, Array](), list[Array]()
    if settings.clean.blinks and not averaged and components is None:
        eog = _sound_eog(survey, len(eeg))
        with_eog = survey.picked(np.concatenate([rows, eog])) if len(eog) else scalp[0]
        if found_eyes := _without_eyes(with_eog, scalp[0].above_median, places, dataset.times, basis, changes, checks):
            (matrix, removed, modelled), rows = found_eyes, np.concatenate([rows, eog])
    if found_artefacts := [*removed, *([f"mains at {mains:g} Hz"] if mains else [])]:
        checks.append(Check("Artefacts", "good", f"Subtracted: {listing(found_artefacts)}."))
    readout = Readout([surveyed[i] for i in rows], matrix, mains, removed, modelled)
    return Sensors(cap, rank.without(basis, list(readout.nuisance_maps)), amplitude, components, readout, checks)


def clean_pieces(dataset: Dataset, sensors: Sensors, settings: RecordingSettings, batch: float) -> Iterator[Piece]:
    """Every piece, projected into the basis, in order within its condition. Bad ones have no data."""
    readout, electrodes = sensors.readout, sensors.cap.good_names
    waiting: dict[str, list[Piece]] = {name: [] for name in dataset.counts}

    def judged(pieces: list[Piece]) -> Iterator[Piece]:
        usable = [(i, piece.data) for i, piece in enumerate(pieces) if piece.data is not None]
        if settings.clean.trials and dataset.kind != "averages":
            for i in reversed(silent([data for _, data in usable])):
                at = usable.pop(i)[0]
                pieces[at] = replace(pieces[at], data=None, reason="all its channels are flat")
            for i, (channel, swing) in artefacts([data for _, data in usable], dataset.kind == "trials").items():
                reason = f"it swings by {1e6 * swing:.0f} µV at {electrodes[channel]}"
                pieces[usable[i][0]] = replace(pieces[usable[i][0]], data=None, reason=reason)
        yield from pieces

    for piece in dataset.pieces(readout.channels):
        if piece.data is not None:
            piece = replace(piece, data=(readout.matrix @ piece.data).astype(np.float32))
        pieces = waiting[piece.condition]
        pieces.append(piece)
        left = dataset.counts[piece.condition] - piece.number
        if left == 0 or (len(pieces) >= batch and left >= batch / 2):
            yield from judged(pieces)
            waiting[piece.condition] = []
