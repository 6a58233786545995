"""What the default run costs, what a change of one window then costs, and starting up in Python. Writes their rows
in docs/speed.md.

python benchmarks/default_run.py [a new folder to leave the results in]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import yaml
from measuring import ROOT, SPEED, job_seconds, measured, megabytes, workflow, write_row

from eegloc.base import storage
from eegloc.config.project import load_project
from eegloc.pipeline.closing import finish
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.records import publish
from eegloc.pipeline.wiring.reports import report

STUDY = 1000
PREPARE = """
import json, time
times = [time.process_time()]
import eegloc
for _ in range(2):
    eegloc.prepare("config/data/sample_audvis_raw.fif", **{keys})
    times.append(time.process_time())
print(json.dumps({{"first": times[1] - times[0], "second": times[2] - times[1]}}))
"""


def index_time(folder):
    """For recordings whose results are empty files, with the default run's card."""
    recordings = {f"s{i}": {"path": str(folder / "config/data/sample_audvis_raw.fif")} for i in range(STUDY)}
    plan = Plan(load_project({"output": str(folder / "study"), "recordings": recordings}))
    card, ledger = storage.load(folder / "results/sample/_stages/card.npz"), Ledger(plan)
    for job in map(report, recordings):
        values = [(job.files["page"], Path.touch), (job.files["card"], card)]
        publish(ledger.output, job.key, ledger.fingerprint(job), values)
    start = time.process_time()
    finish(Ledger(plan))
    return time.process_time() - start, (ledger.output / "index.html").stat().st_size


def fitting(folder):
    return sum(seconds for job, seconds in job_seconds(folder).items() if job.endswith(("invert", "held_out")))


def main(folder):
    def cost(name, cell):
        write_row(SPEED, "costs", [name], [cell])

    shutil.copytree(ROOT / "config", folder / "config")
    config = yaml.safe_load((folder / "config/config.yaml").read_text())
    used, disk = workflow(folder, config), megabytes(folder / "results")
    cost("The default run", f"{used['cpu']:.0f} s, of which fits take {fitting(folder):.0f}; {disk:.0f} MB of disk")
    cost("Its report", f"{job_seconds(folder)['report']:.0f} s, {megabytes(folder, '*/*/report.html'):.1f} MB")
    keys = config["recordings"]["sample"]
    keys["window"]["whole"] = [0.13, 0.2]
    used = workflow(folder, config)
    cost(
        "Running again after one of its two windows changed",
        f"{used['cpu']:.0f} s, of which fits take {fitting(folder):.0f}",
    )
    del keys["path"]
    times = measured([sys.executable, "-c", PREPARE.format(keys=keys)], folder)
    cell = "{first:.2f} s and {second:.2f} s".format(**times)
    cost("In Python: the first `eegloc.prepare`, with all imports, and the second", cell)
    seconds, size = index_time(folder)
    cost(f"The index of {STUDY:,} recordings", f"{seconds:.0f} s, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
