"""eegloc beside MNE, in one run: lead fields, whole jobs and eLORETA. Writes their table in docs/speed.md.

python benchmarks/speed.py [--agreement]

--agreement compares the lead fields on both heads at three skull ratios instead, which takes MNE ten minutes.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mne
import numpy as np
from measuring import SAMPLE, SPEED, measured, megabytes, workflow, write_row
from threadpoolctl import threadpool_limits

EVENTS = {"auditory": [1, 2], "left": [3], "right": [4]}
KEYS = {"events": EVENTS, "epoch": [-0.2, 0.4], "window": [0.07, 0.2]}
STUDY = 10  # recordings
METHODS = {"minimum_norm": "MNE", "dspm": "dSPM", "sloreta": "sLORETA", "eloreta": "eLORETA"}


def timed(step: Callable, *arguments, **options) -> tuple[object, float]:
    start = time.process_time()
    return step(*arguments, **options), time.process_time() - start


def write_head(folder: Path, subject: Path | None = None) -> None:
    """A head as MNE's files, with 64 and 256 electrodes on its scalp, in the MRI frame."""
    from eegloc.base import storage
    from eegloc.base.arrays import transformed
    from eegloc.head.building import build_anatomy
    from eegloc.head.forward_files import mne_hemisphere
    from eegloc.head.surface import project
    from eegloc.recordings.names import montage_positions

    anatomy = build_anatomy(subject)
    storage.save(folder / "anatomy.npz", anatomy)
    surfaces = [
        {"rr": each.points, "tris": each.triangles, "np": 2562, "ntri": 5120, "id": kind, "sigma": 1, "coord_frame": 5}
        for each, kind in zip(anatomy.layers, (4, 3, 1))
    ]
    mne.write_bem_surfaces(folder / "head-bem.fif", surfaces, overwrite=True)
    parts = [mne_hemisphere(anatomy, part, np.eye(4)) | {"coord_frame": 5} for part in (0, 1)]
    mne.SourceSpaces(parts).save(folder / "head-src.fif", overwrite=True)
    places = transformed(np.linalg.inv(anatomy.to_mni), np.array(list(montage_positions("fsaverage_1005").values())))
    for n in (64, 256):
        np.save(
            folder / f"{n}.npy",
            project(places[np.linspace(0, len(places) - 1, n).astype(int)], anatomy.layers[0]).points,
        )


def mne_bem(folder: Path, ratio: float) -> mne.bem.ConductorModel:
    surfaces = mne.read_bem_surfaces(folder / "head-bem.fif", patch_stats=True)
    return mne.make_bem_solution([each | {"sigma": sigma} for each, sigma in zip(surfaces, (0.3, 0.3 / ratio, 0.3))])


def mne_gain(folder: Path, model: mne.bem.ConductorModel, n: int) -> np.ndarray:
    names = [str(i) for i in range(n)]
    montage = mne.channels.make_dig_montage(dict(zip(names, np.load(folder / f"{n}.npy"))), coord_frame="head")
    info = mne.create_info(names, 100, "eeg").set_montage(montage)
    gain = mne.make_forward_solution(info, None, folder / "head-src.fif", model)["sol"]["data"]
    return gain - gain.mean(axis=0)


def our_gain(folder: Path, anatomy, geometry, skull, n: int) -> np.ndarray:
    from eegloc.head import bem, dipole_fields
    from eegloc.head.surface import project

    transfer = bem.transfer(geometry, skull, project(np.load(folder / f"{n}.npy"), anatomy.layers[0]))
    return dipole_fields.lead_field(transfer, anatomy.nodes, anatomy.space.positions).reshape(n, -1)


def step_our_lead_field(folder: Path) -> dict:
    from eegloc.base import storage
    from eegloc.head import bem

    anatomy, times = storage.load(folder / "anatomy.npz"), {}
    (geometry, coupling), assembly = timed(bem.assemble, anatomy.layers)
    skull, factorising = timed(bem.factorise, geometry, coupling, 50)
    for n in (64, 256):
        cap = timed(our_gain, folder, anatomy, geometry, skull, n)[1]
        times[str(n)] = {"first": assembly + factorising + cap, "recording": cap}
    return times


def mne_recording(folder: Path, model: mne.bem.ConductorModel, methods: list[str]) -> None:
    """The plain script, from a raw file to peaks. It is told the bad channel, and fits no cap and removes no blinks."""
    raw = mne.io.read_raw_fif(SAMPLE, preload=True).filter(0.1, 40).set_eeg_reference(projection=True)
    raw.info["bads"] = ["EEG 053"]
    epochs = mne.Epochs(raw, mne.find_events(raw), [1, 2, 3, 4], *KEYS["epoch"], preload=True).pick("eeg")
    covariance = mne.compute_covariance(epochs, tmax=0, method="empirical")
    forward = mne.make_forward_solution(epochs.info, "fsaverage", folder / "head-src.fif", model)
    inverse, peaks = mne.minimum_norm.make_inverse_operator(epochs.info, forward, covariance), []
    for method in methods:
        for codes in EVENTS.values():
            evoked = epochs[[str(code) for code in codes]].average().crop(*KEYS["window"])
            peaks.append(mne.minimum_norm.apply_inverse(evoked, inverse, method=method).get_peak())
    np.savetxt(folder / "peaks.tsv", peaks)


def step_mne(folder: Path) -> dict:
    """One solution of the head serves every row."""
    model, solving = timed(mne_bem, folder, 35)
    mne_recording(folder, model, list(METHODS.values()))
    cold = time.process_time()
    further = timed(mne_recording, folder, model, ["sLORETA"])[1]
    caps = {str(n): timed(mne_gain, folder, model, n)[1] for n in (64, 256)}
    return {"solving": solving, "cold": cold, "further": further, **caps}


def our_cold_job(folder: Path) -> tuple[float, float]:
    """Seconds, and MB of disk."""
    config = {"recordings": {"a": {"path": str(SAMPLE), **KEYS}}, "priors": list(METHODS)}
    return workflow(folder, config, *(f"a/{kind}/sources.tsv" for kind in METHODS))["cpu"], megabytes(
        folder / "results"
    )


def our_study(folder: Path) -> float:
    """Seconds for each recording, with its share of starting up."""
    recordings = {f"s{number}": {"path": str(SAMPLE), **KEYS} for number in range(STUDY)}
    targets = [f"{name}/sloreta/sources.tsv" for name in recordings]
    return workflow(folder, {"recordings": recordings, "priors": ["sloreta"]}, *targets)["cpu"] / STUDY


def eloreta() -> tuple[float, float]:
    import eegloc
    from eegloc.config.priors import make_prior

    prepared = eegloc.prepare(SAMPLE, **KEYS)
    recording, problem = prepared.analysis.recording, prepared.analysis.problems[0]
    info, covariance = mne.create_info(recording.cap.good_names, recording.sfreq, "eeg"), prepared.noise_cov
    evokeds = [
        mne.EvokedArray(each.data, info, recording.times[0], nave=each.n_trials)
        .add_proj(covariance["projs"])
        .crop(0.07, 0.2)
        for each in recording.averages.values()
    ]

    def mne_eloreta() -> None:
        inverse = mne.minimum_norm.make_inverse_operator(evokeds[0].info, prepared.forward, covariance)
        mne.minimum_norm.prepare_inverse_operator(inverse, 1, 1 / 9, "eLORETA")

    own = make_prior({"kind": "eloreta", "regularization": {"snr": 3}})
    return timed(mne_eloreta)[1], timed(own.infer, problem)[1]


def agreement(folder: Path) -> None:
    from setups import DATA

    from eegloc.base import storage
    from eegloc.head import bem

    for subject in (None, DATA / "subjects" / "sample_ecog"):
        write_head(folder, subject)
        anatomy = storage.load(folder / "anatomy.npz")
        geometry, coupling = bem.assemble(anatomy.layers)
        for ratio in (15, 50, 80):
            ours = our_gain(folder, anatomy, geometry, bem.factorise(geometry, coupling, ratio), 64)
            theirs = mne_gain(folder, mne_bem(folder, ratio), 64)
            print(
                anatomy.space.subject,
                ratio,
                f"{np.linalg.norm(ours - theirs) / np.linalg.norm(theirs):.1e}",
                flush=True,
            )


def compare(folder: Path) -> None:
    write_head(folder)
    theirs, ours = (measured([sys.executable, __file__, step, folder]) for step in ("mne", "our_lead_field"))
    cold, disk = our_cold_job(folder)
    rows = {"Raw file to four minimum-norm tables, cold": (theirs["cold"], cold)}
    rows["Each recording of a study, to sLORETA's tables"] = theirs["further"], our_study(folder)
    for n in ("64", "256"):
        rows[f"An own head's first lead field, {n} electrodes"] = theirs["solving"] + theirs[n], ours[n]["first"]
        rows[f"Each further recording on it, {n} electrodes"] = theirs[n], ours[n]["recording"]
    rows["eLORETA's operator"] = eloreta()
    for name, (peer, own) in rows.items():
        write_row(SPEED, "peers", [name], [f"{peer:.3g}", f"{own:.2g}", f"{peer / own:.1f}"])
    write_row(SPEED, "costs", ["Four minimum-norm tables: disk"], [f"{disk:.0f} MB"])


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    threadpool_limits(1)
    if len(sys.argv) == 3:
        print(json.dumps(globals()[f"step_{sys.argv[1]}"](Path(sys.argv[2]))))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            (agreement if "--agreement" in sys.argv else compare)(Path(scratch))
