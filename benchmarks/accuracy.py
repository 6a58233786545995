"""Every prior beside MNE's methods, on the three suites with known sources. Prints the table of docs/accuracy.md.

python benchmarks/accuracy.py [--suites own_head ...] [--methods dipoles mne:eLORETA ...]

No method of eegloc is told the number of sources; dipole_fit and RAP-MUSIC, which need it, are.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
from setups import DATA

import eegloc
from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import local_maxima, peaks_of
from eegloc.analysis.places import coordinates
from eegloc.analysis.results import COLUMNS, source_row
from eegloc.api import Prepared
from eegloc.base.tables import read_results, write_table
from eegloc.config.priors import make_prior
from eegloc.inverse.priors import KINDS

SUITES, WINDOW = ["own_head", "by_name", "template"], [0.05, 0.25]
PEERS = ["mne:MNE", "mne:dSPM", "mne:sLORETA", "mne:eLORETA", "mne:RAP-MUSIC"]


def prepared_suite(folder: Path) -> Prepared:
    trans = folder / "head-trans.fif"
    head = (
        {"subjects_dir": DATA / "subjects", "subject": "sample_ecog", "trans": trans} if trans.exists() else "template"
    )
    return eegloc.prepare(folder / "cases-ave.fif", head=head, noise=folder / "noise-cov.fif", window=WINDOW)


def our_rows(prepared: Prepared, kind: str, counts: Counter) -> list[dict]:
    if kind != "dipole_fit":
        return prepared.localize(kind).tables.sources
    problem, rows = prepared.analysis.problems[0], []
    for observation in problem.observations:
        estimate = make_prior({"kind": kind, "n_sources": counts[observation.name]}).fit(problem, observation)
        source_map = observation_map(problem, observation, estimate)
        rows += [source_row(source_map, rank, peak) for rank, peak in enumerate(peaks_of(source_map), 1)]
    return rows


def mne_rows(prepared: Prepared, folder: Path, method: str, counts: Counter) -> list[dict]:
    """MNE's defaults with SNR 3, on eegloc's lead field. RAP-MUSIC scans every eighth source, for speed."""
    evokeds = [each.set_eeg_reference(projection=True) for each in mne.read_evokeds(folder / "cases-ave.fif")]
    evokeds = [each.apply_baseline((None, 0)).crop(*WINDOW) for each in evokeds]
    forward, space, covariance = (
        prepared.forward,
        prepared.analysis.lead_field.space,
        mne.read_cov(folder / "noise-cov.fif"),
    )
    if method == "RAP-MUSIC":
        kept = space.subset(np.arange(0, len(space), 8))
        stc = mne.SourceEstimate(np.zeros((len(kept), 1)), [kept.vertex[kept.part == part] for part in (0, 1)], 0, 1)
        forward, to_mri = (
            mne.forward.restrict_forward_to_stc(forward, stc),
            np.linalg.inv(forward["mri_head_t"]["trans"]),
        )
        fits = (mne.beamformer.rap_music(each, forward, covariance, counts[each.comment]) for each in evokeds)
        found = [[mne.transforms.apply_trans(to_mri, dipole.pos[0]) for dipole in fit] for fit in fits]
    else:
        inverse = mne.minimum_norm.make_inverse_operator(evokeds[0].info, forward, covariance)
        inverse = mne.minimum_norm.prepare_inverse_operator(inverse, evokeds[0].nave, 1 / 9, method)
        stcs = (mne.minimum_norm.apply_inverse(each, inverse, 1 / 9, method, prepared=True) for each in evokeds)
        everywhere = replace(space, cortical=np.ones(len(space), bool))
        found = [space.positions[local_maxima(everywhere, (stc.data**2).mean(axis=1))] for stc in stcs]
    return [
        {"condition": evoked.comment, "rank": rank, **coordinates(space, place)}
        for evoked, places in zip(evokeds, found)
        for rank, place in enumerate(places, 1)
    ]


def scored(rows: list[dict], truth: Path) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "sources.tsv"), COLUMNS["sources"], rows)
        command = [sys.executable, DATA.parent / "tools" / "score.py", truth, Path(folder, "sources.tsv")]
        return json.loads(subprocess.check_output(command))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", default=SUITES)
    parser.add_argument("--methods", nargs="+", default=[*(k for k in KINDS if k not in ("lcmv", "dics")), *PEERS])
    given = parser.parse_args()
    mne.set_log_level("ERROR")
    cells: dict[str, list[str]] = {method: [] for method in given.methods}
    for suite in given.suites:
        folder = DATA / "truth" / suite
        prepared, counts = (
            prepared_suite(folder),
            Counter(row["condition"] for row in read_results(folder / "truth.tsv")),
        )
        for method in given.methods:
            start, (_, peer, name) = time.process_time(), method.rpartition(":")
            rows = mne_rows(prepared, folder, name, counts) if peer else our_rows(prepared, method, counts)
            score = scored(rows, folder / "truth.tsv")
            print(suite, method, score, f"{time.process_time() - start:.0f} s", file=sys.stderr, flush=True)
            cells[method].append(f"{score['mean_mm']:.1f} ({score['mean_mm_k1']:.1f})")
    print("| method |", " | ".join(given.suites), "|\n| --- |" + " --- |" * len(given.suites))
    for method, row in cells.items():
        print("|", f"MNE: {method[4:]}" if ":" in method else f"`{method}`", "|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
