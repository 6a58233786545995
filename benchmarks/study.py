"""Time, memory and disk of a whole study, next to an MNE script: python benchmarks/study.py

Each recording is a copy of the shipped one, on the template, taken up to sloreta's tables. Times are processor
time on one core. MNE's BEM is solved beforehand, on the template's surfaces, and has its 20,484 vertices.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import mne
import numpy as np
import yaml
from threadpoolctl import threadpool_limits

from eegloc.base import storage

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "config" / "data" / "sample_audvis_raw.fif"
KEYS = {"events": {"auditory": [1, 2], "visual": [3, 4]}, "epoch": [-0.2, 0.4], "window": [0.07, 0.2]}


def lay_out(folder: Path, count: int) -> list[str]:
    """A study with a group, and nothing made but the head. Returns the recordings' tables."""
    for old in (folder / "data", *folder.glob("results/s[0-9]*")):
        shutil.rmtree(old, ignore_errors=True)
    for name in ("data", "config"):
        (folder / name).mkdir(exist_ok=True)
    for number in range(count):
        (folder / "data" / f"s{number}_raw.fif").symlink_to(SAMPLE)
    config = {"defaults": KEYS | {"path": "data/{subject}_raw.fif"}, "priors": ["sloreta"], "groups": {"all": "*"}}
    (folder / "config" / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    return [f"results/s{number}/sloreta/sources.tsv" for number in range(count)]


def snakemake(folder: Path, *options: str) -> tuple[float, float]:
    """Seconds of all processes together, and the MB of the largest."""
    command = [sys.executable, "-m", "snakemake", *options, "--cores", "1", "--snakefile", str(ROOT / "Snakefile")]
    with (folder / "printed.txt").open("w") as printed:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=printed, stderr=printed).pid, 0)
    if status:
        sys.exit((folder / "printed.txt").read_text())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def print_jobs(folder: Path) -> None:
    jobs = defaultdict(list)
    for log in folder.glob("results/_logs/*/*.log"):
        if found := re.search(r"Done in ([\d.]+) s .* (\d+) MB", log.read_text(encoding="utf-8")):
            jobs[log.stem].append([float(number) for number in found.groups()])
    for name, values in sorted(jobs.items()):
        print(f"  {name:16}{np.median(values, axis=0)[0]:6.1f} s{np.max(values, axis=0)[1]:6.0f} MB")


def peer_head(folder: Path) -> tuple[mne.bem.ConductorModel, mne.SourceSpaces, list[mne.Label]]:
    anatomy, subject = storage.load(next(folder.glob("results/_heads/template-*"))).anatomy, folder / "fsaverage"
    names = "bem/outer_skin.surf", "bem/outer_skull.surf", "bem/inner_skull.surf", "surf/lh.white", "surf/rh.white"
    for name, surface in zip(names, anatomy.layers + anatomy.hemispheres):
        (subject / name).parent.mkdir(parents=True, exist_ok=True)
        mne.write_surface(subject / name, 1000 * surface.points, surface.triangles)
    model = mne.make_bem_model("fsaverage", ico=None, conductivity=(0.3, 0.3 / 34.6, 0.3), subjects_dir=folder)
    space, labels = anatomy.space, []
    for number, name in enumerate(space.region_names):
        labels.append(mne.Label(space.vertex[space.region == number], hemi=name[-2:], name=name))
    sources = mne.setup_source_space("fsaverage", "all", subjects_dir=folder, add_dist=False)
    return mne.make_bem_solution(model), sources, labels


def peer_recording(folder: Path, bem: mne.bem.ConductorModel, sources: mne.SourceSpaces, labels: list) -> float:
    """It is given the coregistration and the bad channel, which eegloc has to find."""
    trans = mne.transforms.Transform("head", "mri", storage.load(folder / "results/s0/_stages/lead_field.npz").to_mri)
    start = time.process_time()
    raw = mne.io.read_raw_fif(SAMPLE, preload=True)
    events = mne.find_events(raw)
    raw.pick("eeg").drop_channels("EEG 053").filter(0.1, 40).set_eeg_reference(projection=True)
    epochs = mne.Epochs(raw, events, [1, 2, 3, 4], *KEYS["epoch"], preload=True)
    covariance = mne.compute_covariance(epochs, tmax=0, method="empirical")
    forward = mne.make_forward_solution(raw.info, trans, sources, bem, meg=False)
    inverse = mne.minimum_norm.make_inverse_operator(raw.info, forward, covariance)
    for codes in KEYS["events"].values():
        evoked = epochs[[str(code) for code in codes]].average().crop(*KEYS["window"])
        estimate = mne.minimum_norm.apply_inverse(evoked, inverse, method="sLORETA")
        means = estimate.extract_label_time_course(labels, forward["src"], "mean").mean(axis=1)
        np.savetxt(folder / "peer.tsv", [*estimate.get_peak(), *means])
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--peer", type=int, default=2, help="how many recordings the MNE script does")
    given = parser.parse_args()
    mne.set_log_level("ERROR")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder, dry = Path(scratch), {}
        for count in (100, 1000):
            lay_out(folder, count)
            dry[count] = snakemake(folder, "--dry-run")[0]
        print(f"Dry run: {dry[100]:.1f} s for 100, {dry[1000]:.1f} s for 1,000: {dry[1000] / dry[100]:.1f} times")
        snakemake(folder, *lay_out(folder, 1))
        for count in given.sizes:
            seconds, memory = snakemake(folder, *lay_out(folder, count))
            disk = sum(path.stat().st_size for path in folder.glob("results/s[0-9]*/**/*")) / count / 1e6
            print(f"{count} recordings: {seconds / count:.2f} s and {disk:.0f} MB of disk each; peak {memory:.0f} MB")
        print_jobs(folder)
        if given.peer:
            head = peer_head(folder)
            peer = min(peer_recording(folder, *head) for _ in range(given.peer))
            print(f"MNE: {peer:.1f} s a recording at best, {peer * count / seconds:.1f} times as long")


if __name__ == "__main__":
    main()
