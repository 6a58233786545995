"""Which files make up a recording. The readers take their paths from here, and the pipeline watches them.

Nothing here imports MNE or reads samples.
"""

import re
from contextlib import suppress
from pathlib import Path

from eegloc.base.errors import InputError, reading
from eegloc.recordings.bids import sidecars
from eegloc.recordings.formats import fif_tags

# A user may name any file of a recording. These are the ones to open instead, where they exist.
HEADERS = {
    ".eeg": (".vhdr", ".ahdr"),
    ".vmrk": (".vhdr",),
    ".amrk": (".ahdr",),
    ".dat": (".vhdr", ".lay"),
    ".fdt": (".set",),
    ".head": (".data",),
    **dict.fromkeys((".dap", ".rs3", ".cef", ".ceo", ".dpa", ".dpo"), (".dat", "")),
}
SAME_STEM = {
    ".eeg": (".21E", ".PNT", ".pnt", ".LOG"),
    ".dat": (".dap", ".rs3", ".cef", ".ceo"),
    ".cdt": (".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
    ".data": (".head",),
    ".cnt": (".evt",),
}


def format_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).suffix.lower()


def main_file(path: Path) -> Path:
    headers = (path.with_suffix(suffix) for suffix in HEADERS.get(format_of(path), ()))
    return next((header for header in headers if header.is_file()), path)


def header_fields(path: Path) -> dict[str, str]:
    """The `key=value` lines of a BrainVision or Persyst header, with keys in lower case."""
    content = path.read_bytes()
    text = content.decode("utf-8" if b"codepage=utf-8" in content.lower() else "cp1252", "replace")
    return {key.lower(): value for key, value in re.findall(r"(?m)^(\w+)[ \t]*=[ \t]*(.*?)\s*$", text)}


def pointed_to(header: Path, name: str) -> Path:
    """The file that a header names. Renaming a recording's files leaves the old name in it."""
    named = header.parent / re.split(r"[\\/]", name.replace("$b", header.stem))[-1]
    renamed = header.with_suffix(named.suffix)
    return renamed if renamed.is_file() and not named.is_file() else named


def _eeglab_samples(path: Path) -> list[Path]:
    if not any(path.parent.glob("*.fdt")):
        return []
    from pymatreader import read_mat

    stored = read_mat(path, ["data", "EEG"])
    name = stored.get("EEG", stored)["data"]
    return [pointed_to(path, name)] if isinstance(name, str) else []


def _companions(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if not file.name.startswith("."))
    match suffix := format_of(path):
        case ".fif":
            return fif_tags.parts(path)
        case ".set":
            return _eeglab_samples(path)
        case ".vhdr" | ".ahdr" | ".lay":
            fields = header_fields(path)
            return [pointed_to(path, fields[key]) for key in ("datafile", "markerfile", "file") if fields.get(key)]
    return [path.with_suffix(other) for other in SAME_STEM.get(suffix, ())]


def files_read(path: Path) -> list[Path]:
    """Every existing file that reading `path` opens; of a folder such as an .mff, the files in it.

    A damaged file is no error here: its own job says what is wrong with it, and stops no other.
    """
    main = main_file(path)
    found = [path, main]
    with suppress(InputError), reading(main):
        found += sidecars(main).files
        found += _companions(main)
    return [file for file in dict.fromkeys(found) if file.is_file()]
