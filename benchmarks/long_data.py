"""Large recordings of 128 channels, through the workflow. Writes their rows in docs/speed.md.

python benchmarks/long_data.py [trials] [window] [rhythms]
"""

import sys
import tempfile
from pathlib import Path

import mne
import numpy as np
from measuring import SPEED, megabytes, workflow, write_row

HEADER = """Brain Vision Data Exchange Header File Version 1.0
[Common Infos]
DataFile=long.eeg
MarkerFile=long.vmrk
DataFormat=BINARY
DataOrientation=MULTIPLEXED
NumberOfChannels=128
SamplingInterval={interval:g}
[Binary Infos]
BinaryFormat=INT_16
[Channel Infos]
"""
RHYTHMS = {
    "epoch": [-2, 3.99],
    "window": [0.5, 3.5],
    "bands": {"mu": [8, 13], "beta": [13, 30]},
    "contrasts": {"erd": {"change": "go", "from": [-1.5, -0.3]}},
    "time_frequency": [4, 40],
    "connectivity": ["wpli", "imaginary_coherence", "envelope"],
    "region_signals": True,
}


def write_recording(folder: Path, trials: int, seconds: float, rate: int = 1000) -> dict:
    """Trials that are `seconds` apart, in noise that is smooth over the scalp, with a response 0.1 s after each
    event. Returns the recording's keys."""
    cap, random = mne.channels.make_standard_montage("biosemi128"), np.random.default_rng(0)
    places = np.array(list(cap.get_positions()["ch_pos"].values()))
    channels = "".join(f"Ch{number}={name},,0.1,uV\n" for number, name in enumerate(cap.ch_names, 1))
    (folder / "long.vhdr").write_text(HEADER.format(interval=1e6 / rate) + channels)
    (folder / "long.vmrk").write_text("Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n")
    onsets = (np.arange(trials) + 0.4) * seconds
    (folder / "events.tsv").write_text("onset\tlabel\n" + "".join(f"{onset:.4f}\tgo\n" for onset in onsets))
    mixing = np.exp(-np.linalg.norm(places[:, None] - places, axis=2) / 0.04)
    times, away = np.arange(round(seconds * rate)) / rate - 0.4 * seconds, places - [0.02, -0.04, 0.03]
    field = away[:, 1] / np.linalg.norm(away, axis=1) ** 3
    response = np.outer(np.exp(-(((times - 0.1) / 0.03) ** 2)), 20 * field / np.abs(field).max())
    noise = 100 * random.standard_normal((60 * rate, len(places))) @ mixing
    with (folder / "long.eeg").open("wb") as file:
        for start in random.integers(len(noise) - len(times), size=trials):
            file.write((noise[start : start + len(times)] + response).astype("<i2").tobytes())
    return {"path": "long.vhdr", "electrodes": "biosemi128", "events_file": "events.tsv"}


def many_trials(folder: Path) -> tuple[str, str]:
    keys = write_recording(folder, 2000, 1.2) | {"epoch": [-0.2, 0.8], "window": [0.05, 0.5]}
    used = workflow(folder, {"recordings": {"a": keys}, "priors": ["eloreta"]}, "a/eloreta/sources.tsv")
    cells = f"{used['cpu']:.0f} s, {used['peak_gb']:.2f} GB of memory, {megabytes(folder / 'results'):.0f} MB of disk"
    return "2,000 trials of 1 s, 128 channels at 1 kHz, to eLORETA's tables", cells


def long_window(folder: Path) -> tuple[str, str]:
    keys = write_recording(folder, 30, 2, 2000) | {"epoch": [-0.2, 1], "window": [0, 1]}
    used = workflow(folder, {"recordings": {"a": keys}, "priors": ["eloreta"]}, "a/eloreta/maps")
    size = megabytes(folder / "results/a/eloreta/maps", "*.stc")
    return "A window of 1 s at 2 kHz", f"{size:.0f} MB a map; {used['cpu']:.0f} s, {used['peak_gb']:.2f} GB of memory"


def rhythms(folder: Path) -> tuple[str, str]:
    keys, results = write_recording(folder, 600, 6) | RHYTHMS, "maps signals time_frequency.tsv connectivity.tsv"
    used = workflow(folder, {"recordings": {"a": keys}, "priors": ["dics"]}, *(f"a/dics/{n}" for n in results.split()))
    name = "An hour of 128 channels at 1 kHz, to DICS's maps, signals, time-frequency and connectivity"
    return name, f"{used['cpu']:.0f} s, {used['peak_gb']:.2f} GB of memory"


if __name__ == "__main__":
    cases = {"trials": many_trials, "window": long_window, "rhythms": rhythms}
    for case in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as scratch:
            name, cell = cases[case](Path(scratch))
            write_row(SPEED, "costs", [name], [cell])
