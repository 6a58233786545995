"""What the Snakefile asks: each rule's files, what a whole run makes, and what to do at its start and end."""

import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eegloc.base.errors import InputError
from eegloc.config.project import load_project
from eegloc.config.yaml_traps import check_yaml
from eegloc.pipeline import lock
from eegloc.pipeline.clearing import clear
from eegloc.pipeline.graph import STAGES, Job, Stage
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.progress import InWords, JobFailed
from eegloc.pipeline.records import Record, write_record
from eegloc.pipeline.workers import WorkerDied, Workers

# Every job has this file among its inputs, and it is newer than any result. For a job that is current it is marked
# ancient(), so Snakemake runs just the others, whatever its own records in .snakemake/ have kept or lost.
NOW = ".snakemake/eegloc.now"
BAD_CONFIG = "The config can't be used.\n"


@contextmanager
def refusals(heading: str = "") -> Iterator[None]:
    """Snakemake would show any exception from a Snakefile with its traceback."""
    try:
        yield
    except InputError as error:
        sys.exit(f"{heading}{error}")


def check_configs(paths: Iterable[str | Path]) -> None:
    with refusals(BAD_CONFIG):
        for path in paths:
            check_yaml(Path(path))


class Rules:
    def __init__(self, config: dict[str, Any], config_files: Iterable[str | Path], is_main_process: bool) -> None:
        """On a cluster each job parses the workflow again, in a process that isn't the main one."""
        check_configs(config_files)
        with refusals(BAD_CONFIG):
            self.plan = Plan(load_project(config))
            if is_main_process:
                self.plan.checked_with_files()
        self.ledger, self.is_main_process = Ledger(self.plan), is_main_process
        self.workers = Workers()
        self.stages = [stage for stage in STAGES.values() if stage.files]
        if is_main_process:
            Path(NOW).parent.mkdir(exist_ok=True)
            Path(NOW).write_text(str(time.time_ns()), encoding="ascii")

    def path(self, file: str) -> str:
        return f"{self.plan.project.output.as_posix()}/{file.rstrip('/')}".removeprefix("./")

    def job(self, stage: Stage, wildcards: Any) -> Job:
        """A target that the user names may be of a recording or prior that has no such job."""
        job = stage(*(wildcards[name] for name in stage.placeholders))
        with refusals("A file that you asked for can't be made. "):
            self.plan.needs(job)
        return job

    def inputs(self, job: Job) -> list[str]:
        return [self.path(made.job.files[made.output]) for made in self.plan.needs(job)]

    def run(self, rule: str, wildcards: Any, log_file: str, threads: int) -> None:
        job = self.job(STAGES[rule], wildcards)
        try:
            failure = self.workers.run(self.ledger.task(job), log_file, threads)
        except WorkerDied as status:
            failure = f"Its process was ended (status {status}). If memory ran out, run fewer at once: `--cores 1`."
            write_record(self.ledger.output, job.key, Record(self.ledger.fingerprint(job), failure=failure))
        if failure:
            raise JobFailed(f"{job.stage.doing.format(**job.named)} failed. {failure}")

    def targets(self) -> list[str]:
        wanted = self.plan.wanted if self.is_main_process else []
        return [self.path(file) for job in wanted for file in job.published.values()]

    def is_outdated(self, job: Job) -> bool:
        """Whether it has left files that aren't current. Where it has none, Snakemake sees that for itself."""
        there = [path for path in map(self.path, job.files.values()) if Path(path).exists()]
        if not (self.is_main_process and there) or self.ledger.is_done(job):
            return False
        now = Path(NOW).stat().st_mtime
        if all(Path(path).stat().st_mtime >= now for path in there):  # written under a clock that was ahead
            for path in (Path(there[0]), *Path(there[0]).glob(".snakemake_timestamp")):
                os.utime(path, (now - 10, now - 10))
        return True

    def start(self, snakemake_jobs: Iterable[Any], logger: logging.Logger) -> None:
        """Given the jobs that are about to run, and Snakemake's logger."""
        lock.hold(self.plan.project.output)
        to_run = [self.job(STAGES[job.name], job.wildcards) for job in snakemake_jobs if job.name in STAGES]
        with refusals():
            if removed := clear(self.ledger, to_run):
                print(f"Results of an earlier config or release were moved to {removed}.", file=sys.stderr)
        if not logger.isEnabledFor(logging.DEBUG):
            logger.addFilter(InWords(len(to_run)))

    def finish(self) -> str:
        """With a new Ledger, as files may have been downloaded or changed during the run."""
        from eegloc.pipeline.closing import finish  # a dry run needn't wait for its imports

        self.workers.close()
        return finish(Ledger(self.plan))
