"""Running one step in a process of its own, for its time and peak memory."""

import json
import os
import subprocess
import time
from pathlib import Path


def measured(command: list, folder: Path | None = None) -> dict:
    """Wall seconds, the peak GB of the largest process, and whatever JSON the last line of output holds."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read().strip()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, printed
    own = json.loads(printed.splitlines()[-1]) if printed.endswith("}") else {}
    return {"wall": time.perf_counter() - start, "peak_gb": usage.ru_maxrss / 1e6, **own}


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
