"""How a study's costs grow with its size: python benchmarks/study.py. Writes its rows in docs/speed.md."""

import tempfile
from pathlib import Path

from measuring import SAMPLE, SNAKEMAKE, SPEED, megabytes, workflow, write_row

KEYS = {"events": {"auditory": [1, 2], "visual": [3, 4]}, "epoch": [-0.2, 0.4], "window": [0.07, 0.2]}
CONFIG = {"defaults": KEYS | {"path": "data/{subject}_raw.fif"}, "priors": ["sloreta"], "groups": {"all": "*"}}


def study(scratch: Path, count: int) -> Path:
    """Of copies of the shipped recording."""
    (data := scratch / str(count) / "data").mkdir(parents=True)
    for number in range(count):
        (data / f"s{number}_raw.fif").symlink_to(SAMPLE)
    return data.parent


def main(scratch: Path) -> None:
    dry = [workflow(study(scratch, n), CONFIG, command=[*SNAKEMAKE, "--dry-run"])["cpu"] for n in (100, 1000)]
    write_row(SPEED, "costs", ["Planning a study of 100, and of 1,000"], ["{:.0f} and {:.0f} s".format(*dry)])
    used = workflow(folder := study(scratch, 20), CONFIG, *(f"s{n}/sloreta/sources.tsv" for n in range(20)))
    cells = f"{used['cpu']:.0f} s, {used['peak_gb']:.2f} GB of memory, {megabytes(folder / 'results'):.0f} MB of disk"
    write_row(SPEED, "costs", ["20 recordings, to sLORETA's tables"], [cells])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
