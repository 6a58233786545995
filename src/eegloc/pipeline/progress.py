"""Snakemake's account of a run, reworded: a line for each job as it starts, in place of five about job numbers."""

import logging
import re

from snakemake_interface_logger_plugins.common import LogEvent

from eegloc.pipeline.graph import STAGES

UNSAID = (LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED, LogEvent.PROGRESS)


class JobFailed(Exception):
    pass


class InWords(logging.Filter):
    def __init__(self, total: int) -> None:
        super().__init__()
        self.total, self.started = total, set[str]()

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        if failed := re.search(rf"{JobFailed.__name__} in file.*\n((?s:.*?))(\n  File |\Z)", str(record.msg)):
            record.msg = failed[1]  # without Snakemake's list of the lines that led there
        if fields.get("event") != LogEvent.JOB_INFO:
            return fields.get("event") not in UNSAID and record.msg != "Select jobs to execute..."
        if fields["rule_name"] not in STAGES:
            return False
        doing = STAGES[fields["rule_name"]].doing.format(**fields["wildcards"])
        self.started.add(fields["jobid"])
        record.msg, record.args = f"[{len(self.started):{len(str(self.total))}}/{self.total}] {doing}", ()
        fields["event"] = None
        return True
