"""Processes that run one job after another. Importing MNE and SciPy takes longer than most jobs do."""

import os
import pickle
import subprocess
import sys
from queue import Empty, SimpleQueue

from eegloc.pipeline.tasks import Task

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class WorkerDied(Exception):
    pass


def _started(threads: int) -> subprocess.Popen:
    """It ends when its input is closed, so it doesn't outlive this process."""
    environment = os.environ | dict.fromkeys(THREAD_LIMITS, str(threads)) | {"MNE_LOGGING_LEVEL": "ERROR"}
    command = [sys.executable, "-P", "-m", "eegloc.pipeline.jobs"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


class Workers:
    """There are never more than the jobs that Snakemake has run at once, each from a thread of its own."""

    def __init__(self) -> None:
        self._idle: SimpleQueue[subprocess.Popen] = SimpleQueue()

    def _take(self, threads: int) -> subprocess.Popen:
        try:
            return self._idle.get_nowait() if threads == 1 else _started(threads)
        except Empty:
            return _started(threads)

    def run(self, task: Task, log_file: str, threads: int) -> str | None:
        """Returns why the job failed, if it did."""
        worker = self._take(threads)
        assert worker.stdin and worker.stdout
        try:
            pickle.dump((task, log_file), worker.stdin)
            worker.stdin.flush()
            failure = pickle.load(worker.stdout)
        except (EOFError, OSError) as error:
            raise WorkerDied(worker.wait()) from error
        if threads == 1:
            self._idle.put(worker)
        else:
            worker.communicate()
        return failure

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().communicate()
