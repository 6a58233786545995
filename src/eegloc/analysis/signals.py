"""Signed time courses per region, under a linear prior."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import mne
import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.base.file_names import safe
from eegloc.base.tables import write_table
from eegloc.inverse.prior import Prior
from eegloc.model.space import SourceSpace
from eegloc.recordings.continuous import Continuous
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.filtering import stretches
from eegloc.recordings.prepare import offset_removed


def _patterns(space: SourceSpace, kernel: Array) -> Iterator[tuple[str, Array, Array]]:
    """Each region's name, sources and (sources, components) signs. On a cortex these are the normals,
    flipped to agree with their dominant direction so that the two walls of a sulcus don't cancel."""
    for number, name in enumerate(space.region_names):
        inside = np.flatnonzero(space.region == number)
        if not len(inside):
            continue
        signs = np.zeros((len(inside), kernel.shape[1]))
        if space.kind == "surface" or kernel.shape[1] == 1:
            along = space.frames[inside, 0] @ np.linalg.svd(space.frames[inside, 0], full_matrices=False)[2][0]
            signs[:, 0] = np.sign(along) * (np.sign(along.sum()) or 1)
        else:
            direction = np.linalg.svd(kernel[inside].mean(axis=0), full_matrices=False)[0][:, 0]
            signs[:] = direction * np.sign(direction[np.abs(direction).argmax()])
        yield name, inside, signs


def region_operator(analysis: Analysis, prior: Prior) -> tuple[list[str], Array, Array]:
    """Region names; (regions, channels) from V to each region's mean current in A m; and (regions, regions),
    what each row's signal shows when the column's region alone carries a unit current at every source."""
    space = analysis.lead_field.space
    if not space.region_names:
        raise InputError("region_signals: a bare forward has no regions. Give an `atlas`.")
    problem = analysis.problem(next(iter(analysis.recording.windows), None), None)
    kernel = prior.infer(analysis.informed(problem, prior))[0].spatial
    names, rows, fields = [], [], []
    for name, inside, signs in _patterns(space, kernel):
        names.append(name)
        rows.append(np.tensordot(signs * space.areas[inside, None] / space.areas[inside].sum(), kernel[inside], 2))
        fields.append(np.tensordot(problem.lead_field[:, inside, : kernel.shape[1]], signs, 2))
    return names, np.array(rows) @ problem.whitener, np.array(rows) @ np.array(fields).T


def _write_continuous(
    path: Path, chunks: Iterator[Array], marks: list[tuple[int, int, str]], operator: Array, info: mne.Info
) -> None:
    """Through a scratch file per chunk, which MNE then joins without loading them."""
    at, parts = 0, []
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        for number, data in enumerate(chunks):
            bad = np.isnan(data[0])
            marks += [(at + start, stop - start, "BAD_span") for start, stop in stretches(bad, np.empty(0, int))]
            part = Path(scratch, f"{number}-raw.fif")
            mne.io.RawArray(np.where(bad, 0, operator @ data), info).save(part)
            parts.append(mne.io.read_raw_fif(part))
            at += data.shape[1]
        onsets, lengths = (np.array([mark[i] for mark in marks]) / info["sfreq"] for i in (0, 1))
        joined = mne.concatenate_raws(parts)
        joined.set_annotations(mne.Annotations(onsets, lengths, [mark[2] for mark in marks])).save(path)


def write_signals(folder: Path, analysis: Analysis, prior: Prior, dataset: Dataset) -> None:
    recording, channels = analysis.recording, analysis.recording.cap.good_names
    names, operator, leakage = region_operator(analysis, prior)
    info = mne.create_info(names, recording.sfreq, "misc")
    folder.mkdir()
    rows = [
        {"region": name, "source_region": other, "leakage": leakage[i, j] / leakage[j, j]}
        for i, name in enumerate(names)
        for j, other in enumerate(names)
    ]
    write_table(folder / "leakage.tsv", ["condition", "window", "band", "region", "source_region", "leakage"], rows)
    if isinstance(dataset, Continuous) and dataset.kind == "continuous":
        for name, kept in recording.kept.items():
            chunks, flaws = dataset.chunks(name, channels), dataset.flaws(name, kept)
            _write_continuous(folder / f"{safe(name)}-raw.fif", chunks, flaws, operator, info)
        return
    trials: dict[str, list[Array]] = {name: [] for name in recording.kept}
    for piece in dataset.pieces(channels):
        if piece.data is not None and piece.number in recording.kept.get(piece.condition, ()):
            trials[piece.condition].append(operator @ offset_removed(piece.data, recording.baseline))
    for name, signals in trials.items():
        numbers = np.array(recording.kept[name])
        events = np.column_stack([numbers * len(recording.times), 0 * numbers, np.ones_like(numbers)])
        epochs = mne.EpochsArray(
            np.array(signals),
            info,
            events,
            recording.times[0],
            selection=numbers - 1,
            drop_log=tuple(() if n in numbers else ("dropped",) for n in range(1, numbers.max() + 1)),
        )
        epochs.save(folder / f"{safe(name)}-epo.fif")
