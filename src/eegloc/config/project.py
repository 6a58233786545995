"""A whole config file."""

import re
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import Field, NonNegativeInt, PrivateAttr, ValidationError

from eegloc.base.errors import InputError, choices, listing
from eegloc.base.file_names import DEVICES
from eegloc.base.settings import Names, Settings, UserPath
from eegloc.config.entries import Entry, entries_of
from eegloc.config.groups import Group, Statistics, facts_of, members, named
from eegloc.config.models import Model, question_of
from eegloc.config.priors import DEFAULT_PRIORS, Priors, make_prior
from eegloc.model.design import Question
from eegloc.recordings.bids import Bids
from eegloc.recordings.settings import RecordingSettings

RESERVED = ("groups", "index.html")


class Recording(RecordingSettings):
    priors: Priors | None = Field(None, description="This recording's own priors, instead of the top-level ones.")
    subject: str | None = Field(
        None,
        description="Whose recording it is; a group averages each subject's recordings first. Default: from the "
        "pattern, the table or BIDS, else the recording's name.",
    )


class Project(Settings):
    output: UserPath = Field(Path("results"), description="The folder for all results.")
    seed: NonNegativeInt = Field(0, description="The same seed gives the same tables.")
    defaults: dict[str, Any] = Field(
        {}, description="Any key of a recording. The recording's own value replaces it whole."
    )
    recordings: dict[str, Recording] = Field(
        {}, description="Each recording by name. One whose `path` holds `{subject}` makes a recording per match."
    )
    recordings_table: UserPath | None = Field(
        None, description="A CSV or TSV file or a workbook, with a row per recording."
    )
    bids: Bids | None = Field(None, description="Makes a recording of each subject and session.")
    priors: Priors | None = Field(
        None, description="A list of kinds, or named priors with options. Default: `eloreta` and `patches`."
    )
    exclude: Names = Field([], description="Recordings or subjects to leave out. Their groups list them as such.")
    groups: dict[str, Group] = Field(
        {},
        description="Each group's recordings or subjects: names, patterns like `S0*`, or `{where: {column: value}}`.",
    )
    group_contrasts: dict[str, tuple[str, str]] = Field(
        {}, description="`[a, b]` tests two groups against each other in every condition and contrast."
    )
    models: dict[str, Model] = Field(
        {}, description="Named linear models over a group's subjects, each tested in every condition and contrast."
    )
    statistics: Statistics = Field(Statistics(), description="Options of the groups' cluster tests.")
    mne_sample: UserPath | None = Field(
        None, description="A folder to download MNE's sample data to. Paths inside it need not exist yet."
    )

    _members: dict[str, list[str]] = PrivateAttr({})
    _questions: dict[str, Question] = PrivateAttr({})  # of the models
    _excluded: list[str] = PrivateAttr([])

    @property
    def all_excluded(self) -> list[str]:
        return self._excluded

    def members(self, group: str) -> list[str]:
        return [name for name in self._members[group] if name in self.recordings]

    def excluded(self, group: str) -> list[str]:
        return [name for name in self._members[group] if name not in self.recordings]

    def ungrouped(self) -> list[str]:
        """A slip in a table can drop a recording from its group, so these are always named."""
        grouped = {name for names in self._members.values() for name in names}
        return [name for name in self.recordings if self.groups and name not in grouped]

    def subjects(self, group: str) -> dict[str, list[str]]:
        """Each subject's recordings in the group."""
        subjects: dict[str, list[str]] = {}
        for name in self.members(group):
            subjects.setdefault(self.recordings[name].subject or name, []).append(name)
        return subjects

    def sides(self, name: str) -> tuple[str, ...]:
        """The two groups of a group contrast, a model's group, or the group itself."""
        return (self.models[name].group,) if name in self.models else self.group_contrasts.get(name, (name,))

    def question(self, name: str) -> Question:
        """That a group, a group contrast or a model asks."""
        if name in self.models:
            return self._questions[name]
        if name in self.group_contrasts:
            return Question.difference_of({side: self.subjects(side) for side in self.sides(name)})
        return Question.mean_of(name, self.subjects(name))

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
            message = re.sub(r" or instance of \w+| for <class .*?>", "", f"{message}, not {fault['input']!r}")
        key = place[-1] if place and len(place) != 2 else "", message
        lines.setdefault(key, f"{' > '.join(place) or 'config'}: {message}")
    return InputError("\n".join(list(lines.values())[:8]))


def _check_name(name: str, what: str) -> None:
    if not re.fullmatch(r"[^\W_]([\w .+-]{0,98}\w)?", name) or name.lower() in RESERVED:
        raise InputError(
            f"{what}: '{name}' can't be the name of a folder of results. Start with a letter or digit, go on "
            f"with those or - _ . + and spaces, and don't use {' or '.join(RESERVED)}."
        )
    if re.match(DEVICES, name.partition(".")[0].rstrip()):
        raise InputError(f"{what}: Windows can't have a folder called '{name}'. Rename it, as `con` to `controls`.")


def _check_names(names: list[str], what: str) -> None:
    for name in names:
        _check_name(name, what)
    if len({normalize("NFKC", name).casefold() for name in names}) < len(names):
        raise InputError(f"{what}: two names differ only in case, and some disks would mix them up. Rename one.")


def _validated(config: dict[str, Any]) -> Project:
    try:
        return Project.model_validate(config)
    except ValidationError as error:
        raise explained(error) from None


def _check_contrast(project: Project, name: str) -> None:
    where, sides = f"group_contrasts > {name}", project.sides(name)
    for side in sides:
        if side not in project.groups:
            raise InputError(f"{where}: no group is '{side}'. {choices(side, project.groups)}")
    if shared := sorted(set(project.members(sides[0])) & set(project.members(sides[1]))):
        raise InputError(f"{where}: both groups hold {listing(shared, 5)}. A recording can be on one side only.")
    first, second = (set(project.subjects(side)) for side in sides)
    if first & second and first != second:
        raise InputError(
            f"{where}: {listing(sorted(first & second), 5)} are in both groups, and "
            f"{listing(sorted(first ^ second), 5)} in one. The groups must hold different subjects, or for a "
            "paired test the same ones: `exclude` those that lack a partner."
        )


def _fill_groups(project: Project, entries: dict[str, Entry]) -> None:
    if twice := sorted(project.groups.keys() & project.group_contrasts.keys()):
        raise InputError(f"group_contrasts > {twice[0]}: a group has that name too. Rename one.")
    if twice := sorted(project.models.keys() & {*project.groups, *project.group_contrasts}):
        raise InputError(f"models > {twice[0]}: a group or group contrast has that name too. Rename one.")
    _check_names([*project.groups, *project.group_contrasts, *project.models], "groups")
    for name, group in project.groups.items():
        project._members[name] = members(group, entries, f"groups > {name}")
        if not project.members(name):
            raise InputError(f"groups > {name}: no recording is left in it. Check it and `exclude`.")
        if single := [each for each in project.members(name) if project.recordings[each].trials == "each"]:
            raise InputError(f"groups > {name}: {single[0]} has `trials: each`, and groups need averages. Remove it.")
    for name in project.group_contrasts:
        _check_contrast(project, name)
    for name, model in project.models.items():
        if model.group not in project.groups:
            raise InputError(f"models > {name}: no group is '{model.group}'. {choices(model.group, project.groups)}")
        subjects = project.subjects(model.group)
        project._questions[name] = question_of(model, subjects, facts_of(entries), f"models > {name}")


def load_project(config: dict[str, Any]) -> Project:
    """Check the schema. No recording's contents are read."""
    defaults = config.get("defaults") or {}
    if not isinstance(defaults, dict):
        raise InputError("defaults: give keys of a recording, like `defaults: {notch: 50}`.")
    if misplaced := sorted((config.keys() & Recording.model_fields.keys()) - Project.model_fields.keys()):
        raise InputError(
            f"{misplaced[0]}: this is a recording's key. Put it under a recording, or under `defaults` for all."
        )
    bare = _validated(config | {"recordings": {}, "defaults": defaults})
    entries = entries_of(config.get("recordings") or {}, defaults, bare.bids, bare.recordings_table)
    excluded = set(named(bare.exclude, entries, "exclude"))
    recordings = {name: entry.settings(name, defaults) for name, entry in entries.items() if name not in excluded}
    project = _validated(config | {"recordings": recordings, "defaults": defaults})
    if not project.recordings:
        raise InputError("recordings: there is none. Write `recordings: {first: {path: data/a.edf}}`.")
    if re.search("[{}]", str(project.output)):
        raise InputError("output: Snakemake reads braces as wildcards. Choose a folder without them.")
    _check_names(list(project.recordings), "recordings")
    for name in project.recordings:
        _check_names(list(project.chosen_priors(name) or {}), "priors")
    project._excluded = sorted(excluded)
    _fill_groups(project, entries)
    return project
