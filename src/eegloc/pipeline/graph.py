"""The vocabulary of the wiring: stages, their jobs, and the outputs that one job hands to another."""

import importlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from eegloc.base.storage import MAPPED

Arguments = dict[str, Any]
Outputs = Iterator[tuple[str, Any]]  # what a stage's function yields: each output's name and value
WORKING_SUFFIXES = (".npz", MAPPED)  # of outputs that are for other jobs, not for users
STAGES: dict[str, "Stage"] = {}


@dataclass(frozen=True, eq=False)
class Stage:
    """One with no `files` is inline: it runs inside each job that takes its output."""

    name: str  # also of the function in the module, and of the Snakemake rule
    module: str  # under pipeline/stages/
    wiring: Callable[..., Arguments]  # from a Plan and a job's names to the function's arguments
    files: dict[str, str] = field(default_factory=dict)  # by output, within the results folder. A folder ends in /
    log: str = ""  # its placeholders are a job's names, in order
    doing: str = ""  # what a run prints
    wanted: Callable[[Any], Iterable[tuple[str, ...]]] | None = None  # the jobs of a whole run, from the Plan
    threads: int = 1
    local: bool = False  # never sent to a cluster
    constraints: dict[str, str] = field(default_factory=dict)  # regular expressions that names must match

    @cached_property
    def placeholders(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.log)

    def __call__(self, *names: str) -> "Job":
        return Job(self, names)


@dataclass(frozen=True)
class Job:
    stage: Stage
    names: tuple[str, ...]

    @cached_property
    def named(self) -> dict[str, str]:
        return dict(zip(self.stage.placeholders, self.names))

    @cached_property
    def key(self) -> str:
        """What its log and its record are called."""
        return self.stage.log.format(**self.named)

    @cached_property
    def files(self) -> dict[str, str]:
        return {output: file.format(**self.named).rstrip("/") for output, file in self.stage.files.items()}

    @property
    def published(self) -> dict[str, str]:
        """The files that are for users."""
        return {output: file for output, file in self.files.items() if not file.endswith(WORKING_SUFFIXES)}

    def __getitem__(self, output: str) -> "Made":
        return Made(self, output)


@dataclass(frozen=True)
class Made:
    """Among a job's arguments, it stands for an output of another job. A .tsv arrives as rows of text."""

    job: Job
    output: str
    is_lazy: bool = False

    @property
    def lazy(self) -> "Made":
        """A function that loads it, for what is too large to hold all at once."""
        return replace(self, is_lazy=True)


@dataclass(frozen=True)
class Progress:
    """Among a job's arguments, it stands for a folder that outlives a kill; without Snakemake, for None."""


@dataclass(frozen=True)
class LastRun:
    """Among a job's arguments, it stands for a list that holds this output of the job's last run, if that had the
    same code, settings and user's files; without Snakemake, for None."""

    output: str


def stage(module: str, **options: Any) -> Callable[[Callable[..., Arguments]], Stage]:
    """Makes a Stage of a wiring function. `options` are the other fields."""

    def declared(wiring: Callable[..., Arguments]) -> Stage:
        STAGES[wiring.__name__] = Stage(wiring.__name__, f"eegloc.pipeline.stages.{module}", wiring, **options)
        return STAGES[wiring.__name__]

    return declared


def called(module: str, name: str, arguments: Arguments) -> Outputs:
    return getattr(importlib.import_module(module), name)(**arguments)


def substituted(tree: Any, change: Callable[[Any], Any]) -> Any:
    """Nested dicts, lists and tuples, with `change` applied to all else in them."""
    if isinstance(tree, dict):
        return {key: substituted(value, change) for key, value in tree.items()}
    if type(tree) in (list, tuple):
        return type(tree)(substituted(value, change) for value in tree)
    return change(tree)
