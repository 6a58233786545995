"""Running one step in a process of its own, for its time and peak memory."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
SPEED = ROOT / "docs" / "speed.md"
SAMPLE = ROOT / "config" / "data" / "sample_audvis_raw.fif"
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]


def measured(command: list, folder: Path | None = None) -> dict:
    """Wall and processor seconds, the peak GB of the largest process, and any JSON that it prints last."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read().strip()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, printed
    own = json.loads(printed.splitlines()[-1]) if printed.endswith("}") else {}
    cpu = usage.ru_utime + usage.ru_stime
    return {"wall": time.perf_counter() - start, "cpu": cpu, "peak_gb": usage.ru_maxrss * 1024 / 1e9, **own}


def workflow(folder: Path, config: dict, *targets: str, command: list = SNAKEMAKE) -> dict:
    """A run on one core, measured. Targets are within the results folder."""
    (folder / "config.json").write_text(json.dumps(config))
    options = ["--configfile", "config.json", "--cores", 1, "--quiet", "all"]
    return measured([*command, *(f"results/{target}" for target in targets), *options], folder)


def job_seconds(folder: Path) -> dict[str, float]:
    """Processor time, by the name of each job's log."""
    logs = {log.stem: log.read_text(encoding="utf-8") for log in folder.glob("results/_logs/*/*.log")}
    return {name: float(found[1]) for name, text in logs.items() if (found := re.search(r"Done in ([\d.]+) s", text))}


def megabytes(folder: Path, pattern: str = "**/*") -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file()) / 1e6


def write_row(page: Path, table: str, key: list[str], cells: list[str]) -> None:
    """Replace or add the row that starts with `key`, in the table under the comment <!-- table -->."""
    before, mark, rest = page.read_text().partition(f"<!-- {table} -->\n")
    body, gap, after = rest.partition("\n\n")
    rows, start = body.splitlines(), f"| {' | '.join(key)} |"
    group = [i for i, row in enumerate(rows) if row.startswith(f"| {key[0]} |")]
    place = next((i for i in group if rows[i].startswith(start)), None)
    where = slice(place, place + 1) if place is not None else slice(end := group[-1] + 1 if group else len(rows), end)
    rows[where] = [f"{start} {' | '.join(cells)} |"]
    page.write_text(before + mark + "\n".join(rows) + gap + after)
