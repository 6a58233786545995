"""A worker's process: it runs Tasks, each with its log and its record, and errors without a traceback."""

import gc
import logging
import os
import pickle
import shutil
import signal
import sys
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

from eegloc.base.errors import InputError
from eegloc.pipeline.records import Record, publish, read_record, write_record
from eegloc.pipeline.stages import log
from eegloc.pipeline.tasks import Task


def _memory() -> str:
    """The most that this process has held, for setting a cluster's limits."""
    if sys.platform != "linux":
        return ""
    import resource

    return f" and {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"


def run(task: Task, log_file: str) -> str | None:
    """Returns why it failed, if it did."""
    fingerprint, start = "", time.process_time()
    try:
        logging.basicConfig(filename=log_file, filemode="w", encoding="utf-8", format="%(message)s", force=True)
        earlier = (read_record(task.output, key) or Record("") for key in task.after)
        fingerprint = task.fingerprint(record.fingerprint for record in earlier)
        values = ((task.files[name], value) for name, value in task.outputs(fingerprint))
        publish(task.output, task.key, fingerprint, values)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error}. Check that the disk has room and that you may write there."
    except Exception as error:
        log.error(traceback.format_exc())
        message = f"{type(error).__name__}: {error}. This is a fault in the code; its traceback is in {log_file}."
    else:
        shutil.rmtree(task.progress, ignore_errors=True)
        log.info("Done in %.1f s of processor time%s.", time.process_time() - start, _memory())
        return None
    log.error("Error: %s", message)
    with suppress(OSError):
        write_record(task.output, task.key, Record(fingerprint, failure=message))
    return message


def serve() -> None:
    """Tasks come on the standard input and answers go to the standard output. What a job prints goes to the other."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it with no traceback
    sys.path.append(str(Path.cwd()))  # where a user's own prior may lie
    gc.set_threshold(50_000)  # at the usual threshold, searching the imports for garbage takes a tenth of a job
    logging.raiseExceptions = False  # on a full disk the log can't be written either
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        with warnings.catch_warnings():  # so that each job's log has its own
            failure = run(*pickle.load(sys.stdin.buffer))
        logging.basicConfig(handlers=[logging.NullHandler()], force=True)
        sys.stdout.flush()
        pickle.dump(failure, answers)
        answers.flush()
        gc.collect()


if __name__ == "__main__":
    serve()
