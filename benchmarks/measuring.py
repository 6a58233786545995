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
