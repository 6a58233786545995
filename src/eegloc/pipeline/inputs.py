"""The user's files that a job reads."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from eegloc.base.errors import InputError, choices
from eegloc.base.settings import Settings
from eegloc.head.settings import SEGMENTATIONS, Head
from eegloc.pipeline.code_version import digest
from eegloc.pipeline.records import file_digest
from eegloc.recordings.files import files_read
from eegloc.recordings.settings import RecordingSettings

SUBJECT_FILES = {
    "bem/inner_skull.surf bem/outer_skull.surf bem/outer_skin.surf": "`mne watershed_bem` makes it",
    "surf/lh.white surf/rh.white surf/lh.sphere.reg surf/rh.sphere.reg": "FreeSurfer's recon-all makes it",
    "mri/T1.mgz mri/transforms/talairach.xfm": "FreeSurfer's recon-all makes it",
}


def require(path: Path, where: str, hint: str = "") -> None:
    if path.exists():
        return
    folder = next(parent for parent in path.parents if parent.is_dir())
    there = sorted(entry.name for entry in folder.iterdir() if not entry.name.startswith("."))
    tail = f"{hint}." if hint else f"In {folder.resolve()}: {choices(path.relative_to(folder).parts[0], there)}"
    raise InputError(f"{where}: {path} doesn't exist. {tail}")


def named_files(value: Any, where: str = "") -> Iterator[tuple[str, Path]]:
    """Every path within settings, however deep, with the keys that lead to it."""
    if isinstance(value, Path):
        yield where, value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from named_files(each, where)
    elif isinstance(value, Settings):
        fields = dict(vars(value))
        if isinstance(value, Head):  # of all the subjects' files, only some of one subject's
            fields["subjects_dir"] = list(subject_files(value))
        if isinstance(value, RecordingSettings):  # a file, or the name of a montage
            electrodes = Path(value.electrodes or "").expanduser()
            fields["electrodes"] = electrodes if len(electrodes.parts) > 1 or electrodes.suffix[1:].isalpha() else None
        for key, each in fields.items():
            yield from named_files(each, f"{where} > {key}")


def files_behind(path: Path) -> list[Path]:
    """All that is read when a user names this path."""
    return files_read(path) or [path]


def contents(file: Path, known: Path) -> str:
    """The hash of what a file holds. The folder `known` keeps it for as long as the file is untouched: no copy or
    edit can keep the time of the last change of status."""
    if not file.is_file():
        return "missing"
    status = file.stat()
    memo = known / digest(f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    if memo.exists() and (found := memo.read_text(encoding="ascii")):
        return found
    try:
        found = file_digest(file)
    except OSError:  # the job that reads it will say why, and stop no other
        return "unreadable"
    with suppress(OSError):  # a folder that can't be written to is only slower
        known.mkdir(parents=True, exist_ok=True)
        memo.write_text(found, encoding="ascii")
    return found


def subject_files(head: Head) -> dict[Path, str]:
    """A FreeSurfer subject's files, each with how to make it."""
    if head.folder is None:
        return {}
    needed = {head.folder / name: hint for names, hint in SUBJECT_FILES.items() for name in names.split()}
    optional = ["label/lh.aparc.annot", "label/rh.aparc.annot", *SEGMENTATIONS]
    optional += [f"bem/{head.subject}-{kind}.fif" for kind in ("head", "fiducials")]
    return needed | {head.folder / name: "" for name in optional if (head.folder / name).exists()}
