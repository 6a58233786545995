"""Everything for rhythms, on 128 channels at 1 kHz, at two lengths ten times apart.

python benchmarks/long_data.py [minutes of the longer, 60]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import mne
import numpy as np
from measuring import measured

CHANNELS, RATE = 128, 1000
HEADER = """Brain Vision Data Exchange Header File Version 1.0
[Common Infos]
DataFile=long.eeg
MarkerFile=long.vmrk
DataFormat=BINARY
DataOrientation=MULTIPLEXED
NumberOfChannels=128
SamplingInterval=1000
[Binary Infos]
BinaryFormat=INT_16
[Channel Infos]
"""


def write_recording(folder: Path, minutes: int) -> None:
    """One minute of noise, repeated."""
    names = mne.channels.make_standard_montage("biosemi128").ch_names
    (folder / "long.vhdr").write_text(HEADER + "".join(f"Ch{i}={name},,0.1,uV\n" for i, name in enumerate(names, 1)))
    (folder / "long.vmrk").write_text("Brain Vision Data Exchange Marker File, Version 1.0\n[Marker Infos]\n")
    (folder / "events.tsv").write_text("onset\tlabel\n" + "".join(f"{at}\tgo\n" for at in range(2, 60 * minutes, 6)))
    minute = (100 * np.random.default_rng(0).standard_normal((60 * RATE, CHANNELS))).astype("<i2").tobytes()
    with (folder / "long.eeg").open("wb") as file:
        for _ in range(minutes):
            file.write(minute)


def main(minutes: int) -> None:
    recording = {
        "path": "long.vhdr",
        "electrodes": "biosemi128",
        "events_file": "events.tsv",
        "epoch": [-2, 3.99],
        "window": [0.5, 3.5],
        "bands": {"mu": [8, 13], "beta": [13, 30]},
        "contrasts": {"erd": {"change": "go", "from": [-1.5, -0.3]}},
        "time_frequency": [4, 40],
        "connectivity": ["wpli", "imaginary_coherence", "envelope"],
        "region_signals": True,
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "config.json").write_text(json.dumps({"recordings": {"a": recording}, "priors": ["dics"]}))
        options = [
            "--snakefile",
            Path(__file__).parents[1] / "Snakefile",
            "--configfile",
            "config.json",
            "--quiet",
            "all",
        ]

        def run(*targets: str) -> dict:
            return measured([sys.executable, "-m", "snakemake", *targets, *options], folder)

        write_recording(folder, 1)
        print("The head: {wall:.0f} s, {peak_gb:.2f} GB".format(**run("results/a/leadfield-fwd.fif")))
        for length in (minutes // 10, minutes):
            shutil.rmtree(folder / "results" / "a")
            write_recording(folder, length)
            results = "maps", "signals", "time_frequency.tsv", "connectivity.tsv"
            used = run(*(f"results/a/dics/{name}" for name in results))
            assert len(mne.read_epochs(folder / "results/a/dics/signals/go-epo.fif", preload=False)) == 10 * length
            print(f"{length} min: {used['wall']:.0f} s, {used['peak_gb']:.2f} GB", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
