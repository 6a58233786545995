"""What several test files share."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import mne
import numpy as np
import yaml
from scipy.spatial import ConvexHull

from eegloc.base.tables import read_results
from eegloc.head.lead_field import along_frames
from eegloc.head.population import population
from eegloc.head.template import joined, template_space, template_surfaces
from eegloc.model.problem import Observation
from eegloc.recordings.opening import dataset_of, open_dataset
from eegloc.recordings.prepare import prepare
from eegloc.recordings.settings import RecordingSettings

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "config" / "data" / "sample_audvis_raw.fif"
SAMPLE_KEYS = {
    "events": {"auditory": [1, 2], "visual_left": 3, "visual_right": 4},
    "epoch": [-0.2, 0.4],
    "window": [0.07, 0.13],
}


@dataclass
class Workspace:
    folder: Path

    @property
    def results(self):
        return self.folder / "results"

    def configure(self, **config):
        (self.folder / "config").mkdir(exist_ok=True)
        (self.folder / "config" / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def command(self, *options):
        return [sys.executable, "-m", "snakemake", *map(str, options), "--snakefile", str(ROOT / "Snakefile")]

    def run(self, *options, succeeds=True):
        """Everything that it printed."""
        done = subprocess.run(
            self.command(*options), cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    def table(self, path):
        return read_results(self.results / path)


def place(row):
    return np.array([float(row[axis]) for axis in "xyz"])


def ico_triangles(n):
    """The mesh on the first n (42, 162, 642 or 2562) vertices of fsaverage's sphere."""
    points = template_surfaces("sphere")[0].points[:n]
    triangles = ConvexHull(points).simplices
    inward = np.linalg.det(points[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return triangles


def problem_on(problem, n):
    """A template problem on the first n vertices of each hemisphere, as a closed mesh."""
    white, triangles = joined(*template_surfaces("white")), ico_triangles(n)
    whole = template_space(white, white.areas)
    space = whole.subset(np.flatnonzero(whole.vertex < n))
    space = replace(space, triangles=np.vstack([triangles, triangles + n]), areas=space.areas * 10242 / n)
    gain = along_frames(population().gain(problem.electrodes, space.positions, 34.6), space.frames)
    return replace(problem, space=space, gain=gain, deep=None)


def coarse_forward(forward, n=642):
    kept, triangles = [side["vertno"][side["vertno"] < n] for side in forward["src"]], ico_triangles(n)
    coarse = mne.forward.restrict_forward_to_stc(
        forward, mne.SourceEstimate(np.zeros((sum(map(len, kept)), 1)), kept, 0, 1)
    )
    for hemisphere, vertices in zip(coarse["src"], kept):
        whole = triangles[np.isin(triangles, vertices).all(axis=1)]
        hemisphere.update(use_tris=whole, nuse_tri=len(whole))
    return coarse


def planted(problem, sources, snr, seed=0):
    """The problem with one observation: normal dipoles at `sources` in the problem's own noise. `snr` is
    each source's whitened RMS amplitude."""
    random, n = np.random.default_rng(seed), len(problem.times)
    variances, modes = np.linalg.eigh(problem.temporal_noise)
    data = problem.white_noise(random, n) @ (modes * np.sqrt(np.maximum(variances, 0))) @ modes.T
    for k, source in enumerate(sources):
        signal = np.outer(problem.lead_field[:, source, 0], np.sin(np.linspace(0, np.pi * (k + 1), n)))
        data += snr * signal / np.sqrt((signal**2).mean())
    return replace(problem, observations=[Observation("planted", data / np.sqrt(30), 1 / 30, 30)])


def cleaned(source, **keys):
    """The Recording and Trials of a path or MNE data, with no head."""
    parts = source if isinstance(source, list) else [source]
    settings = RecordingSettings(path=[part if isinstance(part, Path) else "memory" for part in parts], **keys)
    if isinstance(parts[0], Path):
        return prepare(open_dataset(settings), settings)
    files = [(None, parts)] if isinstance(parts[0], mne.Evoked) else [(None, part) for part in parts]
    return prepare(dataset_of(files, settings), settings)


def resting(data, subject="S001", run=1):
    """A minute of real EEG on 64 channels, with no events."""
    raw = mne.io.read_raw_edf(data / "eegbci" / subject / f"{subject}R{run:02d}.edf", preload=True)
    return raw.crop(0, 60, include_tmax=False).set_annotations(None)
