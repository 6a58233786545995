"""The priors beside MNE's methods, on the suites with known sources. Writes the table of docs/accuracy.md.

python benchmarks/accuracy.py CACHE_FOLDER [--suites real_heads ...] [--methods patches mne:eLORETA ...]

No method of eegloc is told the number of sources; dipole_fit and RAP-MUSIC, which need it, are. Cases on the heads that
the template is made from are solved with a template and a population that leave their head out.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
from measuring import write_row
from population import FOLDS, PAGE, leave_out
from setups import DATA

import eegloc
from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import local_maxima, peaks_of
from eegloc.analysis.places import coordinates
from eegloc.analysis.results import COLUMNS, source_row
from eegloc.api import Prepared
from eegloc.base.tables import read_results, write_table
from eegloc.config.priors import make_prior
from eegloc.export.estimates import as_stc
from eegloc.head import population

SUITES, WINDOW = ["real_heads", "widespread", "own_head", "by_name", "template"], [0.05, 0.25]
METHODS = ["patches", "dipoles", "dipole_fit", "eloreta", "sloreta", "smooth", "mne:eLORETA", "mne:RAP-MUSIC"]
FIGURES = ["mean_mm", "transport_mm", "coverage90", "mean_radius_mm", "confident", "confident_right", "false_sources"]


def prepared_suite(folder: Path) -> Prepared:
    trans = folder / "head-trans.fif"
    head = (
        {"subjects_dir": DATA / "subjects", "subject": "sample_ecog", "trans": trans} if trans.exists() else "template"
    )
    return eegloc.prepare(folder / "cases-ave.fif", head=head, noise=folder / "noise-cov.fif", window=WINDOW)


def our_rows(prepared: Prepared, kind: str, counts: Counter, maps: Path | None) -> list[dict]:
    """Linear priors share one regularisation between the cases, as they do between a recording's conditions."""
    problem, rows = prepared.analysis.problems[0], []
    problem = replace(problem, observations=[each for each in problem.observations if each.name in counts])
    if kind == "dipole_fit":
        estimates = [
            make_prior({"kind": kind, "n_sources": counts[each.name]}).fit(problem, each)
            for each in problem.observations
        ]
    else:
        estimates = make_prior(kind).infer(problem)
    for observation, estimate in zip(problem.observations, estimates):
        source_map = observation_map(problem, observation, estimate)
        rows += [source_row(source_map, rank, peak) for rank, peak in enumerate(peaks_of(source_map), 1)]
        if maps and not estimate.declined:
            as_stc(problem.space, source_map.summary[:, None]).save(maps / observation.name)
    return rows


def mne_rows(prepared: Prepared, folder: Path, method: str, counts: Counter, maps: Path | None) -> list[dict]:
    """MNE's defaults with SNR 3, on eegloc's lead field. RAP-MUSIC scans every eighth source, for speed."""
    evokeds = mne.read_evokeds(folder / "cases-ave.fif")
    evokeds = [
        each.apply_baseline((None, 0)).crop(*WINDOW).pick(prepared.forward.ch_names)
        for each in evokeds
        if each.comment in counts
    ]
    evokeds = [each.set_eeg_reference(projection=True) for each in evokeds]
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
        found = []
        for evoked, stc in zip(evokeds, stcs):
            found.append(space.positions[local_maxima(space, (stc.data**2).mean(axis=1))])
            if maps:
                ((stc**2).mean().sqrt()).save(maps / evoked.comment)
    return [
        {"condition": evoked.comment, "rank": rank, **coordinates(space, place)}
        for evoked, places in zip(evokeds, found)
        for rank, place in enumerate(places, 1)
    ]


def folds(folder: Path, cache: Path):
    """The suite as eegloc prepares it, and each case's number of sources; in parts, where heads must be left out."""
    truth, shipped = read_results(folder / "truth.tsv"), population.FILE
    if "head" not in truth[0]:
        yield prepared_suite(folder), Counter(row["condition"] for row in truth)
        return
    for fold in range(FOLDS):
        heads = [path.name.partition(".")[0] for path in leave_out(fold, cache)]
        yield prepared_suite(folder), Counter(row["condition"] for row in truth if row["head"] in heads)
    population.FILE = shipped


def scores(folder: Path, methods: list[str], cache: Path) -> dict[str, dict]:
    rows, seconds, found = defaultdict(list), Counter(), {}
    with tempfile.TemporaryDirectory() as scratch:
        for prepared, counts in folds(folder, cache):
            for method in methods:
                start, (_, peer, name) = time.process_time(), method.rpartition(":")
                maps = (
                    Path(scratch, method, "maps")
                    if (folder / "activity.npz").exists() and "MUSIC" not in name
                    else None
                )
                (maps or Path(scratch, method)).mkdir(parents=True, exist_ok=True)
                rows[method] += (
                    mne_rows(prepared, folder, name, counts, maps) if peer else our_rows(prepared, method, counts, maps)
                )
                seconds[method] += time.process_time() - start
        for method in methods:
            write_table(table := Path(scratch, method, "sources.tsv"), COLUMNS["sources"], rows[method])
            command = [sys.executable, DATA.parent / "tools" / "score.py", folder / "truth.tsv", table]
            found[method] = json.loads(subprocess.check_output(command))
            print(folder.name, method, found[method], f"{seconds[method]:.0f} s", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="for the solved heads")
    parser.add_argument("--suites", nargs="+", default=SUITES)
    parser.add_argument("--methods", nargs="+", default=METHODS)
    given = parser.parse_args()
    mne.set_log_level("ERROR")
    for suite in given.suites:
        for method, score in scores(DATA / "truth" / suite, given.methods, given.cache).items():
            name = f"MNE: {method[4:]}" if ":" in method else f"`{method}`"
            cells = [f"{score[key]:.{1 if 'mm' in key else 2}f}" if key in score else "" for key in FIGURES]
            write_row(PAGE, "suites", [f"`{suite}`", name], cells)


if __name__ == "__main__":
    main()
