"""Before any job runs: results that aren't current go, and the user's files are kept from being written over."""

import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from eegloc.base.errors import InputError, listing
from eegloc.base.storage import whole
from eegloc.pipeline import unrecorded
from eegloc.pipeline.graph import Job, LastRun
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.records import discard, in_the_way, is_own, read_record, recorded_keys

REMOVED = "_removed"


def _replaced_by(output: Path, jobs: Iterable[Job]) -> Iterator[Path]:
    """The user's files. Snakemake deletes a job's outputs, and whole folders, before it runs."""
    earlier_release = read_record(output, unrecorded.KEY)
    for job in jobs:
        yield from in_the_way(output, job.files.values(), read_record(output, job.key) or earlier_release)


def refuse_users_files(in_danger: Iterable[Path]) -> None:
    if files := list(in_danger):
        raise InputError(
            f"This run would replace files that eegloc didn't write, or that were changed since: {listing(files, 8)}. "
            "Nothing was changed. Move them, or choose another `output`."
        )


def _refuse_edited_inputs(ledger: Ledger, jobs: list[Job]) -> None:
    """A table that one job reads from another must be as that wrote it."""
    needs = (made for job in jobs for made in ledger.plan.needs(job))
    makers = {made.job for made in needs if made.job.files[made.output].endswith(".tsv")} - set(jobs)
    if files := sorted(file for job in makers for file in ledger.edited(job)):
        raise InputError(
            f"This run needs tables that were changed since eegloc wrote them: {listing(files, 8)}. "
            "Nothing was changed. Move them, and they will be made again."
        )


def _set_aside(ledger: Ledger, job: Job) -> None:
    """What the job's next run can take up. That run removes it."""
    task, record = ledger.task(job), read_record(ledger.output, job.key)
    for last in (each for each in task.arguments.values() if isinstance(each, LastRun)):
        file, aside = job.files[last.output], task.set_aside(ledger.fingerprint(job), last.output)
        if record and is_own(ledger.output, file, record) and task.set_aside(record.fingerprint, last.output) == aside:
            with whole(aside) as scratch:
                shutil.move(ledger.output / file, scratch)


def clear(ledger: Ledger, to_run: list[Job]) -> Path | None:
    """Returns the folder to which it moved results that the config no longer asks for, if there were any. They are
    kept because a pattern that matches fewer files today, or a second config, shouldn't destroy them."""
    output, jobs = ledger.output, ledger.plan.jobs
    unrecorded.claim(output)
    refuse_users_files(_replaced_by(output, to_run))
    _refuse_edited_inputs(ledger, to_run)
    removed = output / REMOVED / time.strftime("%Y-%m-%d_%H.%M.%S")
    paths = {path for job in jobs.values() for path in ledger.task(job).user_paths}
    named = {ledger.plan.within_results(path) for path in paths if not ledger.plan.maker(path)}
    for key in recorded_keys(output):
        if key not in jobs:
            discard(output, key, removed, spared=named)
        elif not ledger.current(jobs[key]):
            _set_aside(ledger, jobs[key])
            discard(output, key)
    return removed if removed.exists() else None
