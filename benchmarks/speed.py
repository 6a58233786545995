"""eegloc beside MNE, in one run: lead fields, whole jobs, eLORETA and patches. Prints the tables of docs/speed.md.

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
from measuring import measured

ROOT = Path(__file__).parents[1]
SAMPLE, EVENTS = ROOT / "config" / "data" / "sample_audvis_raw.fif", {"auditory": [1, 2], "left": [3], "right": [4]}
METHODS = {"minimum_norm": "MNE", "dspm": "dSPM", "sloreta": "sLORETA", "eloreta": "eLORETA"}


def timed(step: Callable, *arguments, **options) -> tuple[object, float]:
    start = time.perf_counter()
    return step(*arguments, **options), time.perf_counter() - start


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
    gain = mne.make_forward_solution(info, None, folder / "head-src.fif", model, n_jobs=-1)["sol"]["data"]
    return gain - gain.mean(axis=0)


def our_gain(folder: Path, anatomy, geometry, skull, n: int) -> np.ndarray:
    from eegloc.head import bem, dipole_fields
    from eegloc.head.surface import project

    transfer = bem.transfer(geometry, skull, project(np.load(folder / f"{n}.npy"), anatomy.layers[0]))
    return dipole_fields.lead_field(transfer, anatomy.nodes, anatomy.space.positions).reshape(n, -1)


def step_mne_lead_field(folder: Path) -> dict:
    model, solving = timed(mne_bem, folder, 50)
    return {str(n): solving + timed(mne_gain, folder, model, n)[1] for n in (64, 256)}


def step_our_lead_field(folder: Path) -> dict:
    from eegloc.base import storage
    from eegloc.head import bem

    anatomy, times = storage.load(folder / "anatomy.npz"), {}
    (geometry, coupling), assembly = timed(bem.assemble, anatomy.layers)
    skull, factorising = timed(bem.factorise, geometry, coupling, 50)
    for n in (64, 256):
        cap = timed(our_gain, folder, anatomy, geometry, skull, n)[1]
        times[str(n)] = {"first": assembly + factorising + cap, "skull": factorising + cap, "recording": cap}
    return times


def step_mne_job(folder: Path) -> dict:
    """The plain script: raw file to the peaks of four methods."""
    raw = mne.io.read_raw_fif(SAMPLE, preload=True).filter(0.1, 40).set_eeg_reference(projection=True)
    raw.info["bads"] = ["EEG 053"]
    epochs = mne.Epochs(raw, mne.find_events(raw), [1, 2, 3, 4], -0.2, 0.4, preload=True).pick("eeg")
    covariance = mne.compute_covariance(epochs, tmax=0, method="shrunk")
    forward = mne.make_forward_solution(
        epochs.info, "fsaverage", folder / "head-src.fif", mne_bem(folder, 35), n_jobs=-1
    )
    inverse, peaks = mne.minimum_norm.make_inverse_operator(epochs.info, forward, covariance), []
    for method in METHODS.values():
        for codes in EVENTS.values():
            evoked = epochs[[str(code) for code in codes]].average().crop(0.07, 0.2)
            peaks.append(mne.minimum_norm.apply_inverse(evoked, inverse, method=method).get_peak())
    np.savetxt(folder / "peaks.tsv", peaks)
    return {}


def our_job(folder: Path) -> dict:
    recording = {"path": str(SAMPLE), "events": EVENTS, "epoch": [-0.2, 0.4], "window": [0.07, 0.2]}
    (folder / "config.json").write_text(json.dumps({"recordings": {"a": recording}, "priors": list(METHODS)}))
    targets = [f"results/a/{kind}/sources.tsv" for kind in METHODS]
    options = ["--snakefile", ROOT / "Snakefile", "--configfile", "config.json", "--quiet", "all"]
    return measured([sys.executable, "-m", "snakemake", *targets, *options], folder)


def solvers() -> list[tuple[str, float, float]]:
    import eegloc
    from eegloc.config.priors import make_prior

    prepared = eegloc.prepare(SAMPLE, events=EVENTS, epoch=[-0.2, 0.4], window=[0.07, 0.2])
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

    eloreta = timed(make_prior({"kind": "eloreta", "regularization": {"snr": 3}}).infer, problem)[1]
    prepared.localize("patches")  # compiles the sampler
    dipoles = timed(prepared.localize, "patches")[1] / len(evokeds)
    music = np.mean([timed(mne.beamformer.rap_music, each, prepared.forward, covariance)[1] for each in evokeds])
    return [("eLORETA's operator", timed(mne_eloreta)[1], eloreta), ("`patches`, against RAP-MUSIC", music, dipoles)]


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
    rows = solvers()  # first, so that the compiled code is cached
    ours, theirs, script = (
        measured([sys.executable, __file__, step, folder]) for step in ("our_lead_field", "mne_lead_field", "mne_job")
    )
    names = {"first": "First lead field", "skull": "Each further skull", "recording": "Each further recording"}
    rows[:0] = [
        (f"{name}, {n} electrodes", theirs[n], ours[n][key]) for n in ("64", "256") for key, name in names.items()
    ]
    rows.append(("Raw file to four methods' sources, cold", script["wall"], our_job(folder)["wall"]))
    print("| step | MNE, s | eegloc, s | times faster |\n| --- | --- | --- | --- |")
    for name, peer, own in rows:
        print(f"| {name} | {peer:.1f} | {own:.2f} | {peer / own:.1f} |")
    print(f"Peak memory for the lead fields: {ours['peak_gb']:.1f} GB, against MNE's {theirs['peak_gb']:.1f} GB.")


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    if len(sys.argv) == 3:
        print(json.dumps(globals()[f"step_{sys.argv[1]}"](Path(sys.argv[2]))))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            (agreement if "--agreement" in sys.argv else compare)(Path(scratch))
