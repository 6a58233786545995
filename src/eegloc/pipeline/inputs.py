"""The user's files that each stage reads, found from names alone."""

from collections.abc import Sequence
from pathlib import Path

from eegloc.base.errors import InputError, choices
from eegloc.head.settings import Head
from eegloc.recordings.bids import bids_root
from eegloc.recordings.settings import RecordingSettings

COMPANIONS = {".vhdr": (".eeg", ".dat", ".vmrk"), ".set": (".fdt",)}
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


def named_files(settings: RecordingSettings) -> dict[Path, str]:
    """Every file that the settings name, with its key."""
    head, atlas = settings.head, dict(settings.atlas or {})
    electrodes = Path(settings.electrodes or "").expanduser()
    by_key: dict[str, Sequence[Path | None]] = {
        "path": [path for _, path in settings.files],
        "events_file": settings.events_file or [],
        "electrodes": [electrodes] if len(electrodes.parts) > 1 or electrodes.suffix[1:].isalpha() else [],
        "noise": [settings.noise],
        "head": [head.trans, head.forward, head.folder],
        "atlas": list(atlas.values()),
    }
    return {path: key for key, paths in by_key.items() for path in paths if path is not None}


def with_companions(path: Path) -> list[Path]:
    found = [path.with_suffix(suffix) for suffix in COMPANIONS.get(path.suffix.lower(), ())]
    if bids_root(path):
        run = path.name.rpartition("_")[0]
        found += [path.with_name(f"{run}_{end}") for end in ("events.tsv", "channels.tsv", "eeg.json")]
        found += sorted([*path.parent.glob("*_electrodes.tsv"), *path.parent.glob("*_coordsystem.json")])
    return [path, *(companion for companion in found if companion.exists())]


def data_files(settings: RecordingSettings) -> list[Path]:
    """What reading and cleaning depend on."""
    named = [path for path, key in named_files(settings).items() if key in ("path", "events_file", "electrodes")]
    others = [settings.head.forward, None if settings.noise_is_covariance else settings.noise]
    return [file for path in named + others if path is not None for file in with_companions(path)]


def subject_files(head: Head) -> dict[Path, str]:
    """A FreeSurfer subject's files, each with how to make it."""
    if head.folder is None:
        return {}
    needed = {head.folder / name: hint for names, hint in SUBJECT_FILES.items() for name in names.split()}
    optional = ["label/lh.aparc.annot", "label/rh.aparc.annot"]
    optional += [f"bem/{head.subject}-{kind}.fif" for kind in ("head", "fiducials")]
    return needed | {head.folder / name: "" for name in optional if (head.folder / name).exists()}
