"""The results folder's own account of what made each result, and so of which files are eegloc's."""

import hashlib
import json
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from eegloc.base import storage
from eegloc.pipeline.graph import WORKING_SUFFIXES

RECORDS = "_made"
FAILURES = "_logs/_failures"  # a message quotes paths and labels, which may be names, and only _logs/ may hold those
KNOWN_CONTENTS = f"{RECORDS}/_contents"
SIMULATIONS = "_simulations"  # `eegloc simulate` keeps records of its files too, but is no job of the workflow
LITTER = (".snakemake_timestamp", ".DS_Store", "Thumbs.db")  # what programs leave in a folder, and nobody misses


@dataclass(frozen=True)
class Record:
    """Of a job's last run."""

    fingerprint: str  # a hash of its code, its settings, the contents of the user's files and the jobs before it
    files: dict[str, str | None] = field(default_factory=dict)  # with the hash of each, but for working files
    failure: str | None = None


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def _is_litter(file: Path) -> bool:
    """macOS keeps a file's attributes in ._<name>, on a disk that can't hold them."""
    return file.name in LITTER or (file.name.startswith("._") and file.with_name(file.name[2:] or "._").exists())


def files_in(path: Path) -> list[Path]:
    """Of a folder, or the file itself."""
    inside = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in inside if (file.is_file() or file.is_symlink()) and not _is_litter(file)]


def read_record(output: Path, key: str) -> Record | None:
    path = output / RECORDS / f"{key}.json"
    if not path.exists():
        return None
    try:
        record = Record(**json.loads(path.read_text(encoding="utf-8")))
    except (ValueError, TypeError):  # cut short by a power cut or a copy: it vouches for nothing
        return Record("")
    if record.failure and (message := output / FAILURES / f"{key}.txt").exists():
        return replace(record, failure=message.read_text(encoding="utf-8"))
    return record


def write_record(output: Path, key: str, record: Record) -> None:
    if record.failure:
        with storage.whole(output / FAILURES / f"{key}.txt") as scratch:
            scratch.write_text(record.failure, encoding="utf-8")
        record = replace(record, failure="Its log is gone. Run it again to see why.")
    with storage.whole(output / RECORDS / f"{key}.json") as scratch:
        scratch.write_text(json.dumps(asdict(record), indent=0), encoding="utf-8")


def recorded_keys(output: Path) -> list[str]:
    """Of the workflow's jobs."""
    paths = (path for path in (output / RECORDS).glob("*/*.json") if path.parent.name != SIMULATIONS)
    return sorted(f"{path.parent.name}/{path.stem}" for path in paths if not path.name.startswith("._"))


def is_own(output: Path, file: str, record: Record | None) -> bool:
    """Whether the job wrote this file, and nobody has changed it since."""
    if record is None or file not in record.files or not (output / file).is_file():
        return False
    return record.files[file] is None or record.files[file] == file_digest(output / file)


def in_the_way(output: Path, paths: Iterable[str], record: Record | None) -> Iterator[Path]:
    """The user's files among those that writing these paths would replace."""
    for path in paths:
        for file in files_in(output / path):
            if not is_own(output, file.relative_to(output).as_posix(), record):
                yield file


def write_value(path: Path, value: Any) -> None:
    """A working file's value is data. Any other's is a function that writes it."""
    if path.name.endswith(WORKING_SUFFIXES):
        storage.save(path, value)
    else:
        value(path)


def publish(output: Path, key: str, fingerprint: str, values: Iterable[tuple[str, Any]]) -> None:
    """Write each value to its path. The last run's files go, then the record comes, and only then the new files
    appear. So a kill leaves none unclaimed."""
    claims: dict[str, str | None] = {}
    with ExitStack() as unfinished:
        for path, value in values:
            scratch = unfinished.enter_context(storage.whole(output / path))
            write_value(scratch, value)
            for file in files_in(scratch):
                name = (Path(path) / file.relative_to(scratch)).as_posix()
                claims[name] = None if path.endswith(WORKING_SUFFIXES) else file_digest(file)
        if read_record(output, key):
            discard(output, key)
        write_record(output, key, Record(fingerprint, claims))


def _remove_if_empty(folder: Path, output: Path) -> None:
    while folder != output and folder.is_dir() and all(each.name in LITTER for each in folder.iterdir()):
        for litter in list(folder.iterdir()):
            litter.unlink()
        folder.rmdir()
        folder = folder.parent


def discard(output: Path, key: str, keep_in: Path | None = None, spared: Container[str | None] = ()) -> None:
    """Remove a job's record and its own files. Those that are for users are moved to `keep_in`, if it is given."""
    record = read_record(output, key)
    assert record is not None
    own = [file for file in record.files if ".." not in Path(file).parts and not Path(file).is_absolute()]
    for file in (file for file in own if file not in spared and is_own(output, file, record)):
        if keep_in and record.files[file]:
            (keep_in / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(output / file, keep_in / file)  # a recording's folder may be a link to another disk
        else:
            (output / file).unlink()
    for folder in {(output / file).parent for file in own}:
        with suppress(OSError):  # such as a link to a folder on another disk
            _remove_if_empty(folder, output)
    (output / RECORDS / f"{key}.json").unlink()
