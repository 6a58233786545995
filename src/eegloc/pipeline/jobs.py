"""Running a stage as a Snakemake job: its log, and errors without a traceback."""

import atexit
import gc
import logging
import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eegloc.base.errors import InputError

ERROR_MARK = "Error: "
log = logging.getLogger("eegloc")
# A script imports this first. At the usual threshold, searching its other imports for garbage takes a tenth of a job.
gc.set_threshold(50_000)


def _memory() -> str:
    """For setting a cluster's limits."""
    if sys.platform != "linux":
        return ""
    import resource

    return f" and {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"


def run(stage: Callable[[Any], None], job: Any) -> None:
    """`job` is the `snakemake` object of a script."""
    atexit.register(gc.freeze)  # nor is there any point in a last search
    log_file = Path(job.log[0])
    logging.basicConfig(filename=log_file, filemode="w", encoding="utf-8", format="%(message)s")
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # on a full disk the log can't be written either
    log.setLevel(logging.INFO)
    os.environ["MNE_LOGGING_LEVEL"] = "ERROR"  # for a stage that imports it later
    if "mne" in sys.modules:
        sys.modules["mne"].set_log_level("ERROR")
    try:
        stage(job)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error}. Check that the disk has room and that you may write there."
        print(f"{ERROR_MARK}{message}", file=sys.stderr)
    except Exception as error:
        log.error(traceback.format_exc())
        message = f"{type(error).__name__}: {error}. This is a fault in the code; its traceback is in {log_file}."
    else:
        log.info("Done in %.1f s of processor time%s.", time.process_time(), _memory())
        return
    log.error("%s%s", ERROR_MARK, message)
    sys.exit(1)


def failure(log_file: Path) -> str | None:
    """Why the job that wrote this log failed, if it did."""
    _, mark, message = f"\n{log_file.read_text(encoding='utf-8')}".rpartition(f"\n{ERROR_MARK}")
    return message.strip() if mark else None
