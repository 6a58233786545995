"""Running a plan's jobs in this process, each when its output is first asked for."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import mne

from eegloc.base.tables import read_results
from eegloc.pipeline.graph import Job, LastRun, Made, Outputs, Progress, called, substituted
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.stages import Tsv


def _as_text(table: Tsv) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        table(Path(folder, "table.tsv"))
        return read_results(Path(folder, "table.tsv"))


class Memory:
    def __init__(self, plan: Plan, known: dict[Made, Any]) -> None:
        """`known` are outputs that are given, and so not computed."""
        self.plan, self.known = plan, known
        self._unfinished: dict[Job, Outputs] = {}

    def _argument(self, argument: Any) -> Any:
        match argument:
            case Made(job, output, is_lazy=True):
                return partial(self.value, job[output])
            case Made():
                value = self.value(argument)
                return _as_text(value) if isinstance(value, Tsv) else value
            case Progress() | LastRun():
                return None
        return argument

    def value(self, made: Made) -> Any:
        """A stage runs only as far as this output."""
        job = made.job
        with mne.use_log_level("ERROR"):
            while made not in self.known:
                outputs = self._unfinished.pop(job, None)  # so that one that fails starts afresh next time
                if outputs is None:
                    arguments = substituted(self.plan.arguments(job), self._argument)
                    outputs = called(job.stage.module, job.stage.name, arguments)
                name, value = next(outputs)
                self.known.setdefault(job[name], value)
                self._unfinished[job] = outputs
        return self.known[made]
