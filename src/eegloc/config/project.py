"""A whole config file."""

import re
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, ValidationError

from eegloc.config.base import Settings, UserPath
from eegloc.config.bids import Bids, bids_recordings
from eegloc.config.priors import DEFAULT_PRIORS, Priors, make_prior
from eegloc.config.recording import RecordingSettings
from eegloc.errors import InputError

RESERVED = ("groups", "index.html")


class Recording(RecordingSettings):
    priors: Priors | None = Field(None, description="This recording's own priors, instead of the top-level ones.")


class Project(Settings):
    output: UserPath = Field(Path("results"), description="The folder for all results.")
    seed: NonNegativeInt = Field(0, description="The same seed gives the same tables.")
    defaults: dict[str, Any] = Field(
        {}, description="Any key of a recording. The recording's own value replaces it whole."
    )
    recordings: dict[str, Recording] = Field({}, description="Each recording by name.")
    bids: Bids | None = Field(None, description="Makes a recording of each subject and session.")
    priors: Priors | None = Field(
        None, description="A list of kinds, or named priors with options. Default: `eloreta` and `dipoles`."
    )
    mne_sample: UserPath | None = Field(
        None, description="A folder to download MNE's sample data to. Paths inside it need not exist yet."
    )

    def priors_of(self, recording: str) -> Priors:
        return self.chosen_priors(recording) or {kind: make_prior(kind) for kind in DEFAULT_PRIORS}

    def chosen_priors(self, recording: str) -> Priors | None:
        """None where the user left the choice to the defaults."""
        return self.recordings[recording].priors or self.priors


def explained(error: ValidationError, *where: str) -> InputError:
    """A line per fault, each once however many recordings share it."""
    lines: dict[tuple[str, str], str] = {}
    for fault in error.errors():
        place = [*where, *(str(part) for part in fault["loc"] if not re.match(r"~|.*\[|\d$", str(part)))]
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            message = "this is needed"
        elif fault["type"] != "value_error":
            message = re.sub(r" or instance of \w+", "", f"{message}, not {fault['input']!r}")
        key = place[-1] if place and len(place) != 2 else "", message
        lines.setdefault(key, f"{' > '.join(place) or 'config'}: {message}")
    return InputError("\n".join(list(lines.values())[:8]))


def _check_name(name: str, what: str) -> None:
    if not re.fullmatch(r"[^\W_]([\w .+-]{0,98}\w)?", name) or name.lower() in RESERVED:
        raise InputError(
            f"{what}: '{name}' can't be the name of a folder of results. Start with a letter or digit, go on "
            f"with those or - _ . + and spaces, and don't use {' or '.join(RESERVED)}."
        )


def _check_names(names: list[str], what: str) -> None:
    for name in names:
        _check_name(name, what)
    if len({name.lower() for name in names}) < len(names):
        raise InputError(f"{what}: two names differ only in case, and some disks would mix them up. Rename one.")


def _entries(config: dict[str, Any]) -> dict[str, Any]:
    """Every recording's own keys, from all the places that define recordings."""
    entries = config.get("recordings") or {}
    if not isinstance(entries, dict):
        raise InputError("recordings: give each a name, like `recordings: {first: {path: data/a.edf}}`.")
    entries = {str(name): {"path": keys} if isinstance(keys, str) else keys for name, keys in entries.items()}
    if config.get("bids") is not None:
        try:
            found = bids_recordings(Bids.model_validate(config["bids"]))
        except ValidationError as error:
            raise explained(error, "bids") from None
        entries |= {name: keys | (entries.get(name) or {}) for name, keys in found.items()}
    return entries


def load_project(config: dict[str, Any]) -> Project:
    """Check the schema. No file's contents are read."""
    defaults = config.get("defaults") or {}
    if not isinstance(defaults, dict):
        raise InputError("defaults: give keys of a recording, like `defaults: {notch: 50}`.")
    recordings = {
        name: defaults | (keys or {}) if isinstance(keys, dict | None) else keys
        for name, keys in _entries(config).items()
    }
    try:
        project = Project.model_validate(config | {"recordings": recordings, "defaults": defaults})
    except ValidationError as error:
        raise explained(error) from None
    if not project.recordings:
        raise InputError("recordings: there is none. Write `recordings: {first: {path: data/a.edf}}`.")
    if re.search("[{}]", str(project.output)):
        raise InputError("output: Snakemake reads braces as wildcards. Choose a folder without them.")
    _check_names(list(project.recordings), "recordings")
    for name in project.recordings:
        _check_names(list(project.chosen_priors(name) or {}), "priors")
    return project
