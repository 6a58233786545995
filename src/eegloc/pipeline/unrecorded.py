"""Results of eegloc 0.1, which kept no records. Its logs say which jobs ran, and so which files are its own."""

import re
from collections.abc import Iterator
from pathlib import Path

from eegloc.base.storage import MAPPED
from eegloc.pipeline.records import Record, file_digest, files_in, recorded_keys, write_record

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


def _shared(output: Path, log: Path) -> list[Path]:
    """The working files of a head, a model or a download."""
    owner = log.parent.name
    if owner in ("_heads", "_models", "_downloads"):
        paths = [output / owner / f"{log.stem}{suffix}" for suffix in (".npz", MAPPED, ".done")]
    else:
        paths = [output / "_heads" / owner[1:]] if owner.startswith("_") and log.stem == "head" else []
    return [file for path in paths for file in files_in(path) if file.suffix in (".npz", ".npy", ".done")]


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
        yield from _shared(output, log)
    index = output / "index.html"
    if index.is_file() and INDEX_TITLE in index.read_text(encoding="utf-8", errors="replace"):
        yield index


def claim(output: Path) -> None:
    """Record them as the files of one job, which no config has."""
    if recorded_keys(output) or not (output / "_logs").is_dir():
        return
    files = {
        file.relative_to(output).as_posix(): None if file.suffix in (".npz", ".npy") else file_digest(file)
        for file in _own_files(output)
    }
    write_record(output, KEY, Record("", files))
