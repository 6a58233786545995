"""Simulated set-ups with varied heads, caps and noise.

Signals come from stretched copies of two real heads. The solver gets that head or the template, and estimates
its noise from other stretches of the real EEG than those that are added to the signals.
"""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import mne
import nibabel
import numpy as np

import eegloc
from eegloc.api import Prepared
from eegloc.base.arrays import transformed
from eegloc.head.anatomy import Anatomy, clear_of_skull
from eegloc.head.building import build_anatomy
from eegloc.head.deep import own_deep, template_deep
from eegloc.head.model import BemHead
from eegloc.head.surface import Surface, project
from eegloc.model.cap import Cap
from eegloc.model.head_error import head_error
from eegloc.model.recording import Trials
from eegloc.recordings.names import canonical, standard_positions
from eegloc.simulation.cases import simulate_cases

DATA = Path(os.environ.get("EEGLOC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
SUBJECTS = ["S001", "S002", "S003", "S004", "S038", "S040"]
CAP_19 = ["FP1", "FP2", "F7", "F3", "FZ", "F4", "F8", "T7", "C3", "CZ", "C4", "T8", "P7", "P3", "PZ", "P4", "P8"]
CAP_19 += ["O1", "O2"]
CAP_32 = [*CAP_19, "AF3", "AF4", "FC5", "FC1", "FC2", "FC6", "CP5", "CP1", "CP2", "CP6", "PO3", "PO4", "OZ"]
TRIALS, EPOCH, WINDOW = 30, (-0.15, 0.3), [0.05, 0.25]
LANDMARK_ERROR = np.array([[3, 6, 10], [2, 2, 4], [3, 6, 10]]) / 1000


@dataclass(frozen=True)
class Setup:
    own_mri: bool
    digitised: bool
    channels: int = 64
    blinks: bool = False  # left in the noise
    kind: str = "small"  # of activity


def _second_head() -> Anatomy:
    """The MNE sample subject's skull and scalp. It comes with no cortex, so it gets the template's."""
    template, folder = build_anatomy(None), DATA / "subjects" / "sample"
    names = ("outer_skin", "outer_skull", "inner_skull")
    meshes = (nibabel.freesurfer.read_geometry(folder / "bem" / f"{name}.surf") for name in names)
    layers = [Surface(points / 1000, triangles.astype(np.int32)) for points, triangles in meshes]
    to_mni = mne.read_talxfm("sample", folder.parent)["trans"]
    back = np.linalg.inv(to_mni)
    space = replace(template.space, positions=transformed(back, template.space.positions))
    landmarks = project(transformed(back, template.landmarks), layers[0]).points
    space = clear_of_skull(space, layers[2])[0]
    return replace(
        template,
        deep=own_deep(transformed(back, template_deep().positions), to_mni, np.eye(4)),
        is_template=False,
        layers=layers,
        skin=layers[0],
        landmarks=landmarks,
        to_mni=to_mni,
        space=space,
    )


@lru_cache(maxsize=1)
def true_head(number: int) -> BemHead:
    head = _second_head() if number % 2 else build_anatomy(DATA / "subjects" / "sample_ecog")
    stretch = np.exp(0.04 * np.random.default_rng(number).standard_normal(3))
    layers = [Surface(each.points * stretch, each.triangles) for each in [*head.layers, head.skin]]
    return BemHead.solved(
        replace(
            head,
            layers=layers[:3],
            skin=layers[3],
            landmarks=head.landmarks * stretch,
            to_mni=head.to_mni @ np.diag([*1 / stretch, 1]),
            space=replace(head.space, positions=head.space.positions * stretch),
        ),
        34.6,
    )


def real_noise(subject: str, runs: tuple[int, ...] = (1, 2)) -> mne.EpochsArray:
    """Resting EEG, eyes open and closed, cut into epochs in random order."""
    pieces = []
    for run in runs:
        raw = mne.io.read_raw_edf(DATA / "eegbci" / subject / f"{subject}R{run:02d}.edf", preload=True).filter(0.1, 40)
        pieces.append(mne.make_fixed_length_epochs(raw.crop(0, raw.times[-1] - 1), EPOCH[1] - EPOCH[0]).get_data())
    info = mne.create_info([canonical(name) for name in raw.ch_names], raw.info["sfreq"], "eeg")
    return mne.EpochsArray(np.random.default_rng(0).permutation(np.concatenate(pieces)), info, tmin=EPOCH[0])


def _dense_noise(epochs: mne.EpochsArray, random: np.random.Generator) -> mne.EpochsArray:
    """There is no long recording with 256 channels: real EEG is interpolated, and sensor noise added."""
    names = mne.channels.make_standard_montage("fsaverage_1005").ch_names
    places = standard_positions(names)[1]
    keep = np.sort(random.choice(np.flatnonzero(places[:, 2] > -0.04), 256, replace=False))
    known = standard_positions(epochs.ch_names)[1]
    to_new, to_old = (np.exp(-np.linalg.norm(p[:, None] - known, axis=2) / 0.08) for p in (places[keep], known))
    data = to_new @ np.linalg.inv(to_old) @ epochs.get_data()
    white = mne.filter.filter_data(random.standard_normal(data.shape), epochs.info["sfreq"], None, 40)
    info = mne.create_info([names[i] for i in keep], epochs.info["sfreq"], "eeg")
    return mne.EpochsArray(data + 3e-6 * white, info, tmin=epochs.tmin)


def _prepared(setup: Setup, epochs: mne.EpochsArray, places: np.ndarray, landmarks: np.ndarray) -> Prepared:
    if setup.digitised:
        marks = dict(zip(("lpa", "nasion", "rpa"), landmarks))
        epochs = epochs.copy().set_montage(mne.channels.make_dig_montage(dict(zip(epochs.ch_names, places)), **marks))
    return eegloc.prepare(epochs, window=WINDOW, clean={"blinks": not setup.blinks, "trials": not setup.blinks})


def simulated(setup: Setup, number: int, n_cases: int):
    """A problem on head `number`, and each case's true places in the frame of the problem's sources."""
    random, head = np.random.default_rng([number, setup.channels]), true_head(number)
    epochs = real_noise(SUBJECTS[number % len(SUBJECTS)], (1,) if setup.blinks else (1, 2))
    if setup.channels == 256:
        epochs = _dense_noise(epochs, random)
    epochs.pick({19: CAP_19, 32: CAP_32}.get(setup.channels, epochs.ch_names))
    names, half = epochs.ch_names, len(epochs) // 2
    usual = standard_positions(names)
    named = Cap(names, usual[1], np.ones(len(names), bool), None, np.empty((0, 3)), "names", usual)
    places = head.lead_field(named).electrodes
    landmarks = head.anatomy.landmarks + LANDMARK_ERROR * random.standard_normal((3, 3))[[0, 1, 0]]
    prepared = _prepared(setup, epochs[:half], places + 0.001 * random.standard_normal(places.shape), landmarks)
    analysis, good = prepared.analysis, prepared.analysis.recording.cap.good
    actual = head.lead_field(replace(named, good=good))
    if setup.own_mri:
        actual = replace(actual, error=head_error(True, setup.digitised, anchored=True))
        analysis = replace(analysis, lead_field=actual)
    level = next(iter(analysis.noise.levels.items()))
    levels = {level[0]: replace(level[1], n_trials=TRIALS, variance=level[1].variance * level[1].n_trials / TRIALS)}
    analysis = replace(analysis, noise=replace(analysis.noise, levels=levels))
    readout = analysis.recording.readout
    rest = readout.matrix @ epochs[half:].apply_baseline((None, 0)).get_data(readout.channels)
    swings = np.ptp(analysis.recording.basis.T @ analysis.recording.basis @ rest, axis=2).max(axis=1)
    rest = rest if setup.blinks else rest[swings < 4 * np.median(swings)]
    error = replace(head_error(True, setup.digitised, anchored=True), position=0)
    true = replace(
        analysis.problems[0], space=actual.space, gain=actual.gain, electrodes=actual.electrodes, head_error=error
    )
    problem, cases = simulate_cases(analysis, Trials({"noise": rest}), n_cases, (0.5, 5), random, [setup.kind], true)
    to_solver = np.eye(4) if setup.own_mri else head.anatomy.to_mni
    return problem, [transformed(to_solver, case.places) for case in cases]
