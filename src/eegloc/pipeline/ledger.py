"""Which results are current: what each job would be made from now, beside the record of what it was made from."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from eegloc.base.settings import Settings
from eegloc.base.storage import MAPPED
from eegloc.model.design import Design, Question
from eegloc.pipeline.code_version import code_version, digest
from eegloc.pipeline.graph import Job, LastRun, Made, Progress, substituted
from eegloc.pipeline.inputs import named_files
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.records import Record, in_the_way, read_record
from eegloc.pipeline.tasks import Inline, Stored, Task


def _recipe(call: Inline) -> tuple[str, list[Path]]:
    """A hash of all that a call depends on, other than what files hold; and the user's files that it names."""
    modules, paths = set[str](), list[Path]()

    def described(value: Any) -> Any:
        match value:
            case Inline(module, function, arguments, output):
                modules.add(module)
                paths.extend(path for _, path in named_files(arguments))
                return [function, arguments, output]
            case Settings():  # a prior's code is named by the config, not by an import
                modules.update(kind.__module__ for kind in type(value).__mro__ if issubclass(kind, Settings))
                return [type(value).__name__, vars(value)]
            case Question() | Design():  # an array's repr leaves out its middle
                return [getattr(value, field.name) for field in fields(value)]
            case np.ndarray():
                return value.round(9).tolist()
            case Stored() | Progress() | LastRun():
                return type(value).__name__
            case Path():
                return value.name
            case set() | frozenset():
                return sorted(map(repr, value))
        return repr(value)

    text = json.dumps(call, default=described)
    return digest(text, code_version(frozenset(modules))), list(dict.fromkeys(paths))


def _is_in_mapped_folder(file: Path) -> bool:
    return file.parent.suffix == MAPPED and file.parent.is_dir()


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.output = plan, plan.project.output
        self._tasks: dict[Job, Task] = {}
        self._fingerprints: dict[Job, str] = {}

    def _handed_over(self, argument: Any) -> Any:
        if not isinstance(argument, Made):
            return argument
        if argument.job.files:
            return Stored(argument.job.files[argument.output], argument.is_lazy)
        return self._call(argument.job, argument.output)

    def _call(self, job: Job, output: str) -> Inline:
        return Inline(
            job.stage.module, job.stage.name, substituted(self.plan.arguments(job), self._handed_over), output
        )

    def task(self, job: Job) -> Task:
        if job not in self._tasks:
            call = self._call(job, " ".join(job.stage.files.values()))
            after = [each.key for each in self.plan.before(job)]
            self._tasks[job] = Task(
                self.output, job.key, call.module, call.function, call.arguments, job.files, *_recipe(call), after
            )
        return self._tasks[job]

    def fingerprint(self, job: Job) -> str:
        if job not in self._fingerprints:
            self._fingerprints[job] = self.task(job).fingerprint(map(self.fingerprint, self.plan.before(job)))
        return self._fingerprints[job]

    def current(self, job: Job) -> Record | None:
        """Its record, if nothing that it depends on has changed since."""
        record = read_record(self.output, job.key)
        return record if record and record.fingerprint == self.fingerprint(job) else None

    def failure(self, job: Job) -> str | None:
        record = self.current(job)
        return record.failure if record else None

    def is_done(self, job: Job) -> bool:
        """Current, and with every file that it wrote for users. A working file may be gone, but not a part of one."""
        record = self.current(job)
        if record is None or record.failure:
            return False
        files = {self.output / file: for_users for file, for_users in record.files.items()}
        needed = (file for file, for_users in files.items() if for_users or _is_in_mapped_folder(file))
        return all(file.exists() for file in needed)

    def edited(self, job: Job) -> list[Path]:
        """Its files that the user has changed. A spreadsheet changes a table's values just by saving it."""
        return list(in_the_way(self.output, job.published.values(), read_record(self.output, job.key)))
