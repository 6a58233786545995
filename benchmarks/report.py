"""What reports cost: their share of the default run, and the index of a large study.

python benchmarks/report.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from eegloc.base import storage
from eegloc.config.project import load_project
from eegloc.pipeline.closing import finish
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.records import publish
from eegloc.pipeline.wiring.reports import report

ROOT = Path(__file__).parents[1]
STUDY = 1000


def processor_time(folder, *options):
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--cores", "1", *options]
    before = os.times()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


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


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(ROOT / "config", folder / "config")
        # Each part has a start of Snakemake of its own, so the shares are upper bounds.
        rest = processor_time(folder, "--omit-from", "report", "maps")
        pages = processor_time(folder, "--", "results/index.html")
        maps = processor_time(folder)
        total = rest + pages + maps
        size = (folder / "results/sample/report.html").stat().st_size
        print(f"Default run: {total:.0f} s of processor time")
        print(f"Report and index: {pages / total:.0%}; with maps/: {(pages + maps) / total:.0%}")
        print(f"Report: {size / 1e6:.1f} MB")
        seconds, size = index_time(folder)
        print(f"Index of {STUDY} recordings: {seconds:.1f} s, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
