"""One run at a time in a results folder. Snakemake's own lock is a file that outlives a killed run and
blocks the next; this one is the operating system's, and dies with the process."""

import sys
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from eegloc.pipeline.records import RECORDS

_held: list[BaseFileLock] = []


def hold(output: Path) -> None:
    (output / RECORDS).mkdir(parents=True, exist_ok=True)
    lock = FileLock(output / RECORDS / "lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        sys.exit(f"Another run is writing to {output}. Wait for it to end, or stop it.")
    _held.append(lock)
