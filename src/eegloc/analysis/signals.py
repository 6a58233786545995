"""Signed time courses per region, under a linear prior."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import mne
import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array, square_root, unit
from eegloc.base.errors import InputError
from eegloc.base.file_names import safe
from eegloc.base.tables import write_table
from eegloc.inverse.beamformer import Beamformer
from eegloc.inverse.prior import Prior
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Problem
from eegloc.model.recording import Readout, Recording
from eegloc.model.space import SourceSpace
from eegloc.recordings.continuous import Continuous
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.filtering import stretches
from eegloc.recordings.prepare import offset_removed

SAMPLES_AT_ONCE, PART_SIZE = 100_000, "100MB"


@dataclass(frozen=True)
class RegionOperator:
    names: list[str]
    rows: Array  # (regions, channels) from V to each region's mean current in A m
    leakage: Array  # (regions, regions) each row's signal when the column's region has a unit current at every source


def _patterns(space: SourceSpace, kernel: Array) -> Iterator[tuple[str, Array, Array]]:
    """Each region's name, sources and (sources, components) signs. On a cortex these are the normals,
    flipped to agree with their dominant direction so that the two walls of a sulcus don't cancel."""
    for number, name in enumerate(space.region_names):
        inside = np.flatnonzero(space.region == number)
        if not kernel[inside].any():  # as outside `within`
            continue
        signs = np.zeros((len(inside), kernel.shape[1]))
        if space.on_surface[inside].all() or kernel.shape[1] == 1:
            along = space.frames[inside, 0] @ np.linalg.svd(space.frames[inside, 0], full_matrices=False)[2][0]
            signs[:, 0] = np.sign(along) * (np.sign(along.sum()) or 1)
        else:
            direction = np.linalg.svd(kernel[inside].mean(axis=0), full_matrices=False)[0][:, 0]
            signs[:] = direction * np.sign(direction[np.abs(direction).argmax()])
        yield name, inside, signs


def _principal_weights(problem: Problem, estimate: Estimate, inside: Array, count: int) -> Array:
    """(count, sources, components): the weights on a region's currents that give their leading principal components,
    as the prior's maps scale them."""
    assert problem.data_covariance is not None
    root = square_root(problem.whitener @ problem.data_covariance.matrix @ problem.whitener.T)
    scale = np.ones((len(inside), 1)) if estimate.scale is None else estimate.scale[inside, None].astype(float)
    outputs = (estimate.spatial[inside] * scale[..., None]).reshape(-1, len(root)) @ root
    axes = np.linalg.eigh(outputs.T @ outputs)[1][:, ::-1][:, :count]
    return unit((outputs @ axes).T).reshape(axes.shape[1], len(inside), -1) * scale


def _operator(analysis: Analysis, prior: Prior, problem: Problem) -> Estimate:
    if not problem.space.region_names:
        raise InputError("A bare forward has no regions to make signals of. Give the recording an `atlas`.")
    if obstacle := prior.obstacle(problem):
        raise InputError(f"This prior can't be used: {obstacle}. Give the recording other `priors`.")
    return prior.infer(analysis.informed(problem, prior))[0]


def region_components(analysis: Analysis, prior: Prior, problem: Problem, count: int) -> tuple[list[str], Array]:
    """Region names, and (regions, signals, channels) from V to the `count` components that hold most of each one's
    power, or to the outputs of a beamformer's own filter for the region. Each region has its own arbitrary unit."""
    estimate = _operator(analysis, prior, problem)
    regions = {name: inside for name, inside, _ in _patterns(problem.space, estimate.spatial)}
    if isinstance(prior, Beamformer):
        rows = prior.region_filters(problem, [*regions.values()])
    else:
        weights = ((_principal_weights(problem, estimate, inside, count), inside) for inside in regions.values())
        rows = np.array([np.tensordot(each, estimate.spatial[inside], 2) for each, inside in weights])
    in_volts = rows @ problem.whitener
    return [*regions], in_volts / np.linalg.norm(in_volts, axis=(1, 2), keepdims=True)


def region_operator(analysis: Analysis, prior: Prior, problem: Problem) -> RegionOperator:
    """A beamformer's filters find their own orientations, and those of places with no source pass mostly noise. So its
    mean over a region is weighted by the first principal component."""
    estimate, space = _operator(analysis, prior, problem), problem.space
    kernel, names, rows, fields = estimate.spatial, [], [], []
    for name, inside, signs in _patterns(space, kernel):
        weights = signs * space.areas[inside, None] / space.areas[inside].sum()
        if prior.adaptive:
            weights = _principal_weights(problem, estimate, inside, 1)[0]
            weights *= (np.sign((weights * signs).sum()) or 1) / np.linalg.norm(weights, axis=1).sum()
        names.append(name)
        rows.append(np.tensordot(weights, kernel[inside], 2))
        fields.append(np.tensordot(problem.gain[:, inside, : kernel.shape[1]], signs, 2))
    in_volts = np.array(rows) @ problem.whitener
    return RegionOperator(names, in_volts, in_volts @ np.array(fields).T)


def _readout(recording: Recording, dataset: Dataset) -> Readout:
    """How cleaning read the file. The dataset is told of the mains that cleaning found."""
    assert recording.readout is not None
    dataset.filter = replace(dataset.filter, mains=recording.readout.mains)
    return recording.readout


def kept_pieces(recording: Recording, dataset: Dataset) -> Iterator[tuple[str, int, Array]]:
    """Each trial or segment that was used: its condition, its place among those from 0, and its data."""
    places = {name: {number: i for i, number in enumerate(numbers)} for name, numbers in recording.kept.items()}
    readout = _readout(recording, dataset)
    for piece in dataset.pieces(readout.channels):
        if piece.data is not None and piece.number in places.get(piece.condition, ()):
            yield piece.condition, places[piece.condition][piece.number], readout.matrix @ piece.data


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


def _write_epochs(path: Path, store: Path, numbers: list[int], start: float, info: mne.Info) -> None:
    """From a file of float32 (trials, times, regions). MNE holds one part of a split file in memory at a time."""
    n_regions, sfreq, joined = info["nchan"], info["sfreq"], store.with_name(f"{store.name}-raw.fif")
    with store.open("rb") as file:
        blocks = iter(lambda: file.read(4 * n_regions * SAMPLES_AT_ONCE), b"")
        chunks = (np.frombuffer(block, np.float32).reshape(-1, n_regions).T for block in blocks)
        _write_continuous(joined, chunks, [], np.eye(n_regions), info)
    raw, first = mne.io.read_raw_fif(joined), round(start * sfreq)
    length, kept = raw.n_times // len(numbers), set(numbers)
    events = np.array([[place * length - first, 0, 1] for place in range(len(numbers))])
    epochs = mne.Epochs(raw, events, tmin=first / sfreq, tmax=(first + length - 1) / sfreq, baseline=None).drop_bad()
    epochs.selection = np.array(numbers) - 1
    epochs.drop_log = tuple(() if number in kept else ("dropped",) for number in range(1, max(numbers) + 1))
    epochs.save(path, split_size=PART_SIZE)


def write_signals(folder: Path, analysis: Analysis, prior: Prior, dataset: Dataset) -> None:
    recording, readout = analysis.recording, _readout(analysis.recording, dataset)
    regions = region_operator(analysis, prior, analysis.problem(next(iter(recording.windows), None), None))
    names, operator, leakage = regions.names, regions.rows, regions.leakage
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
            chunks, flaws = dataset.chunks(name, readout.channels), dataset.flaws(name, kept)
            _write_continuous(
                folder / f"{safe(name, recording.kept)}-raw.fif", chunks, flaws, operator @ readout.matrix, info
            )
        return
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        stores = {name: Path(scratch, str(number)) for number, name in enumerate(recording.kept)}
        for condition, _, data in kept_pieces(recording, dataset):
            with stores[condition].open("ab") as file:
                (operator @ offset_removed(data, recording.baseline)).T.astype(np.float32).tofile(file)
        for name, store in stores.items():
            _write_epochs(
                folder / f"{safe(name, recording.kept)}-epo.fif", store, recording.kept[name], recording.times[0], info
            )
