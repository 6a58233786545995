"""`dipoles` on heads from a segmentation or a T1, and on hippocampal sources. Prints the figures of docs/heads.md.

python benchmarks/own_heads.py [tissues] [mri] [deep] [neocortex] [--cases N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np

import eegloc
from eegloc.analysis.places import MNI305, NATIVE
from eegloc.analysis.results import Tables
from eegloc.base.arrays import unit
from eegloc.base.tables import write_table

DATA = Path(os.environ.get("EEGLOC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
WINDOW = [0.05, 0.25]
OWN_HEAD, TRANS = DATA / "truth" / "own_head", DATA / "truth" / "own_head" / "head-trans.fif"
FROM_T1 = {"mri": DATA / "subjects" / "sample_ecog" / "mri" / "T1.mgz", "trans": TRANS}
FREESURFER = {"subjects_dir": DATA / "subjects", "subject": "sample_ecog", "trans": TRANS}
LABELS = {"scalp": 1, "skull": 2, "csf": 3, "grey": 4, "white": 5}


def prepared(path: Path, cases: int | None, **keys):
    evokeds = mne.read_evokeds(path)[:cases]
    return eegloc.prepare(evokeds, noise=path.parent / "noise-cov.fif", window=WINDOW, **keys)


def score(suite: Path, rows: list[dict], *options: str) -> None:
    done = {row["condition"] for row in rows}
    header, *truth = (suite / "truth.tsv").read_text().splitlines()
    with tempfile.TemporaryDirectory() as folder:
        found, known = Path(folder, "sources.tsv"), Path(folder, "truth.tsv")
        write_table(found, Tables(rows).columns("sources"), rows)
        known.write_text("\n".join([header, *(line for line in truth if line.split("\t")[0] in done)]))
        subprocess.run([sys.executable, DATA.parent / "tools" / "score.py", known, found, *options], check=True)


def tissues(cases: int | None) -> None:
    suite, rows = DATA / "truth" / "own_tissues", []
    for path in sorted(suite.glob("*-ave.fif")):
        head = {"tissues": DATA / "heads" / path.name.replace("-ave.fif", ".nii.gz"), "labels": LABELS}
        rows += prepared(path, cases, head=head).localize("dipoles").tables.sources
    score(suite, rows, "--native")


def mri(cases: int | None) -> None:
    for head in (FROM_T1, FREESURFER):
        score(OWN_HEAD, prepared(OWN_HEAD / "cases-ave.fif", cases, head=head).localize("dipoles").tables.sources)


def planted(recording, fields: list[np.ndarray]) -> None:
    """In place of its conditions, with gains 3% wrong and SNRs of 2 to 20."""
    problem, random = recording.analysis.problems[0], np.random.default_rng(1)
    variances, modes = problem.temporal_modes
    for index, field in enumerate(fields):
        signal = np.outer(problem.whitener @ (field * random.normal(1, 0.03, len(field))), np.hanning(len(modes)))
        signal *= np.exp(random.uniform(np.log(2), np.log(20))) / signal.std()
        noise = random.standard_normal((len(signal), len(variances))) * np.sqrt(variances) @ modes.T
        each = problem.observations[index]
        problem.observations[index] = replace(each, data=np.sqrt(each.variance) * (signal + noise))


def deep(cases: int | None) -> None:
    """Patches of 6 mm radius in FreeSurfer's hippocampus, through its three layers at a ratio of 25. They are sought
    by default, without `deep`, on three kinds of head. With it `dipoles` gives the same places, radii and regions."""
    true = prepared(OWN_HEAD / "cases-ave.fif", 1, head=FREESURFER, skull_ratio=25).analysis.lead_field.deep
    random, space = np.random.default_rng(0), true.space
    centres = random.choice(np.flatnonzero(np.isin(space.part, [0, 2])), cases or 60)
    patches = [
        (np.linalg.norm(space.native - space.native[c], axis=1) < 6) & (space.part == space.part[c]) for c in centres
    ]
    fields = [true.gain[:, patch].sum(axis=1) @ unit(random.standard_normal(3)) for patch in patches]
    for label, head, columns, places in [
        ("T1", FROM_T1, NATIVE, space.native),
        ("FreeSurfer", FREESURFER, NATIVE, space.native),
        ("template", "template", MNI305, space.mni),
    ]:
        recording = prepared(OWN_HEAD / "cases-ave.fif", len(patches), head=head)
        planted(recording, fields)
        first, results = {row["condition"]: row for row in reversed(recording.localize("dipoles").tables.sources)}, []
        for observation, patch, centre in zip(recording.analysis.problems[0].observations, patches, centres):
            row, name = first.get(observation.name), space.region_names[space.part[centre]]
            if not row or row["radius90_mm"] is None:
                results.append([np.nan, np.nan, False, False])
                continue
            error = np.linalg.norm([row[column] for column in columns] - places[patch].mean(axis=0))
            results.append([error, row["radius90_mm"], error <= row["radius90_mm"], name in row["likely_regions"]])
        print(f"{label}: error, radius, coverage, named:", np.nanmean(results, axis=0).round(2), flush=True)


def neocortex(cases: int | None) -> None:
    """What `deep` costs the other priors where all sources are cortical."""
    recordings = [prepared(OWN_HEAD / "cases-ave.fif", cases, head=FREESURFER, deep=each) for each in (False, True)]
    for prior in ("sloreta", "eloreta", "sparse"):
        for recording in recordings:
            print(prior, recording.analysis.lead_field.space.kind, end=" ", flush=True)
            score(OWN_HEAD, recording.localize(prior).tables.sources)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tissues", "mri", "deep", "neocortex"])
    parser.add_argument("--cases", type=int, help="only the first so many of each file")
    arguments = parser.parse_args()
    mne.set_log_level("ERROR")
    for part in arguments.parts:
        {"tissues": tissues, "mri": mri, "deep": deep, "neocortex": neocortex}[part](arguments.cases)
