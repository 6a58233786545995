"""A job as it is handed to a worker: the function to call, and where its arguments are stored."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from eegloc.base import storage
from eegloc.base.tables import read_results
from eegloc.pipeline.code_version import digest
from eegloc.pipeline.graph import Arguments, LastRun, Outputs, Progress, called, substituted
from eegloc.pipeline.records import KNOWN_CONTENTS, RECORDS


@dataclass(frozen=True)
class Stored:
    file: str  # within the results folder
    is_lazy: bool


@dataclass(frozen=True)
class Inline:
    module: str
    function: str
    arguments: Arguments
    output: str


@dataclass(frozen=True)
class Task:
    output: Path  # the results folder
    key: str
    module: str
    function: str
    arguments: Arguments  # with Stored and Inline in place of Made
    files: dict[str, str]
    recipe: str  # a hash of the code and the settings
    user_paths: list[Path]
    after: list[str]  # the keys of the jobs whose files it needs

    def fingerprint(self, earlier: Iterable[str]) -> str:
        """`earlier` are the fingerprints of the jobs in `after`. The part before the dash doesn't depend on them."""
        return f"{self._own_fingerprint()}-{digest(*earlier)}"

    def _own_fingerprint(self) -> str:
        if not self.user_paths:
            return self.recipe
        from eegloc.pipeline.inputs import contents, files_behind  # slow to import

        files = (file for path in self.user_paths for file in files_behind(path))
        known = self.output / KNOWN_CONTENTS
        return digest(self.recipe, *(f"{file.name} {contents(file, known)}" for file in files))

    @property
    def progress(self) -> Path:
        return self.output / RECORDS / f"{self.key}.progress"

    def set_aside(self, fingerprint: str, output: str) -> Path:
        """Where a run with this fingerprint leaves an output for the LastRun of the next."""
        return self.progress / f"{fingerprint.partition('-')[0]}.{output}.npz"

    def outputs(self, fingerprint: str) -> Outputs:
        made: list[tuple[Inline, Any]] = []  # several arguments may need one Analysis

        def inline(call: Inline) -> Any:
            for known, value in made:
                if known == call:
                    return value
            value = dict(called(call.module, call.function, substituted(call.arguments, value_of)))[call.output]
            made.append((call, value))
            return value

        def value_of(argument: Any) -> Any:
            match argument:
                case Stored(file, is_lazy):
                    load = partial(read_results if file.endswith(".tsv") else storage.load, self.output / file)
                    return load if is_lazy else load()
                case Inline():
                    return inline(argument)
                case Progress():  # only the very same job takes it up
                    return self.progress / fingerprint
                case LastRun(output):
                    path = self.set_aside(fingerprint, output)
                    return [storage.load(path)] if path.exists() else []
            return argument

        return called(self.module, self.function, substituted(self.arguments, value_of))
