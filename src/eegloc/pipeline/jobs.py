"""Running a Task as a Snakemake job: its log, its record, and errors without a traceback."""

import atexit
import base64
import gc
import logging
import os
import pickle
import shutil
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

from eegloc.base.errors import InputError
from eegloc.pipeline.records import Record, publish, read_record, write_record
from eegloc.pipeline.stages import log
from eegloc.pipeline.tasks import Task


def packed(task: Task) -> str:
    """As a parameter of a rule. It goes from Snakemake to its job, and is never read from the results."""
    return base64.b64encode(pickle.dumps(task)).decode()


def _memory() -> str:
    """For setting a cluster's limits."""
    if sys.platform != "linux":
        return ""
    import resource

    return f" and {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"


def _start(log_file: str) -> None:
    gc.set_threshold(50_000)  # at the usual threshold, searching the imports for garbage takes a tenth of a job
    atexit.register(gc.freeze)  # nor is there any point in a last search
    logging.basicConfig(filename=log_file, filemode="w", encoding="utf-8", format="%(message)s")
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # on a full disk the log can't be written either
    log.setLevel(logging.INFO)
    os.environ["MNE_LOGGING_LEVEL"] = "ERROR"
    sys.path.append(str(Path.cwd()))  # where a user's own prior may lie


def run(packed_task: str, log_file: str) -> None:
    _start(log_file)
    task: Task = pickle.loads(base64.b64decode(packed_task))
    fingerprint = ""
    try:
        earlier = (read_record(task.output, key) or Record("") for key in task.after)
        fingerprint = task.fingerprint(record.fingerprint for record in earlier)
        values = ((task.files[name], value) for name, value in task.outputs(fingerprint))
        publish(task.output, task.key, fingerprint, values)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error}. Check that the disk has room and that you may write there."
        print(f"Error: {message}", file=sys.stderr)
    except Exception as error:
        log.error(traceback.format_exc())
        message = f"{type(error).__name__}: {error}. This is a fault in the code; its traceback is in {log_file}."
    else:
        shutil.rmtree(task.progress, ignore_errors=True)
        log.info("Done in %.1f s of processor time%s.", time.process_time(), _memory())
        return
    log.error("Error: %s", message)
    with suppress(OSError):
        write_record(task.output, task.key, Record(fingerprint, failure=message))
    sys.exit(1)
