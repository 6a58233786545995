"""Results of eegloc 0.1, which kept no records. Its logs say which jobs ran, and so which files are its own."""

import re
from collections.abc import Iterator
from pathlib import Path

from eegloc.pipeline.records import RECORDS, Record, file_digest, files_in, write_record

KEY = "_unrecorded/results"
INDEX_TITLE = "<title>All recordings · eegloc</title>"
PRIOR_TABLES = "sources.tsv regions.tsv fit.tsv counts.tsv time_courses.tsv posterior.npz"
FILES = {  # by the last part of a log's name; within the folder of its recording, group or prior
    "recording": "cleaning.tsv _stages",
    "forward_file": "leadfield-fwd.fif",
    "covariance_file": "noise-cov.fif",
    "comparison": "comparison.tsv",
    "report": "report.html",
    "invert": PRIOR_TABLES,
    "tests": "sources.tsv regions.tsv clusters.tsv members.tsv checks.tsv result.npz",
}
MAP_FILE = re.compile(
    r"([^.]+?)(\.(sd|probability|log_likelihood|posterior_mean|lower90|upper90|t|d|clusters))?"
    r"(-[lr]h\.stc|-vl\.stc|-stc\.h5|\.png|\.nii\.gz|\.[lr]h\.func\.gii)"
)


def _maps(folder: Path) -> list[Path]:
    """Every map has a source estimate."""
    stems = {file: found[1] for file in files_in(folder) if (found := MAP_FILE.fullmatch(file.name))}
    maps = {stem for file, stem in stems.items() if file.suffix in (".stc", ".h5")}
    return [file for file, stem in stems.items() if stem in maps] + list(folder.glob("cortex.[lr]h.surf.gii"))


def _folders(output: Path, log: Path) -> list[Path]:
    """A group's name and a prior's may both hold the dot that parts them."""
    whose = log.stem.rpartition(".")[0]
    if log.parent.name != "_groups":
        return [output / log.parent.name / whose]
    splits = [(whose[:at], whose[at + 1 :]) for at, letter in enumerate(f"{whose}.") if letter == "."]
    return [output.joinpath("groups", *split) for split in splits]


def _own_files(output: Path) -> Iterator[Path]:
    for log in output.glob("_logs/*/*.log"):
        step = log.stem.rpartition(".")[2]
        for folder in _folders(output, log):
            yield from (file for name in FILES.get(step, "").split() for file in files_in(folder / name))
            if step == "maps":
                yield from _maps(folder / "maps")
            if step == "signals":
                signals = files_in(folder / "signals")
                yield from (each for each in signals if re.fullmatch(r"leakage.tsv|.+-(raw|epo)(-\d+)?.fif", each.name))
    for name in ("_heads", "_models", "_downloads"):
        yield from (file for file in files_in(output / name) if file.suffix in (".npz", ".npy", ".done"))
    index = output / "index.html"
    if index.is_file() and INDEX_TITLE in index.read_text(encoding="utf-8", errors="replace"):
        yield index


def claim(output: Path) -> None:
    """Record them as the files of one job, which no config has."""
    if (output / RECORDS).exists() or not (output / "_logs").is_dir():
        return
    files = {
        file.relative_to(output).as_posix(): None if file.suffix in (".npz", ".npy") else file_digest(file)
        for file in _own_files(output)
    }
    write_record(output, KEY, Record("", files))
