"""The stages, as functions from values to values, one module per topic so that a job imports only what it runs.

Each yields its outputs by name. A working file's output is the data itself. Any other is a function that writes
the file or folder to the path that it is given. pipeline/wiring/ says what each takes.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from eegloc.base.tables import write_table
from eegloc.model.checks import Check

log = logging.getLogger("eegloc")


@dataclass(frozen=True)
class Tsv:
    columns: Sequence[str]
    rows: Iterable[Mapping[str, object]]  # that can be read more than once

    def __call__(self, path: Path) -> None:
        write_table(path, self.columns, self.rows)


def log_checks(checks: Iterable[Check]) -> None:
    for check in checks:
        log.info("%s: %s", check.name, check.detail)
