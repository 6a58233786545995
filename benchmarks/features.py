"""The time of each feature, on a small and a large recording. Writes its table in docs/speed.md.

python benchmarks/features.py
"""

import json
import sys
import tempfile
from pathlib import Path

from long_data import RHYTHMS, write_recording
from measuring import SNAKEMAKE, SPEED, job_seconds, measured, workflow, write_row
from setups import DATA

from eegloc.inverse.priors import KINDS

EVOKED = [kind for kind in KINDS if kind not in ("dics", "amortized", "diffusion")]
STEPS = {  # by the name of the job's log
    "recording": "Reading and cleaning",
    "noise": "Noise",
    "lead_field": "The template's lead field",
    **{f"{kind}.invert": f"`{kind}`" for kind in EVOKED},
    "eloreta.maps": "Maps and figures of a prior",
    "report": "The report",
    "dics.invert": "`dics`, in two bands",
    "dics.signals": "Region signals",
    "dics.time_frequency": "Time-frequency",
    "dics.connectivity": "Connectivity, by three measures",
}
CLI = [sys.executable, "-c", "import sys, eegloc.cli; sys.exit(eegloc.cli.main())", "run"]


def small(folder: Path) -> tuple[dict, dict]:
    """The keys for an average, and for rhythms."""
    keys = {"path": str(DATA / "eeglab" / "eeglab_data.set"), "events": {"go": "square"}}
    change = {"erd": {"change": "go", "from": [-0.9, -0.1]}}
    return keys | {"window": [0.3, 0.5]}, keys | RHYTHMS | {
        "epoch": [-1, 1.9],
        "window": [0.3, 1.5],
        "contrasts": change,
    }


def large(folder: Path) -> tuple[dict, dict]:
    keys = write_recording(folder, 100, 6)
    return keys | {"window": [0.05, 0.25]}, keys | RHYTHMS


def seconds(folder: Path, evoked: dict, rhythmic: dict) -> dict[str, float]:
    def config(keys: dict, priors: list[str]) -> dict:
        return {"recordings": {"a": keys}, "priors": priors}

    whole = config(evoked, ["eloreta"])
    code = f"import json, eegloc; eegloc.Study(**json.loads({json.dumps(whole)!r})).save('from_python')"
    routes = {
        "From Python": measured([sys.executable, "-c", code], folder),
        "By `eegloc run`": workflow(folder, whole | {"output": "from_cli"}, command=CLI),
        "By `snakemake`": workflow(folder, whole, command=SNAKEMAKE),
    }
    jobs = job_seconds(folder)
    workflow(folder, config(evoked, EVOKED), *(f"a/{kind}/sources.tsv" for kind in EVOKED))
    jobs = job_seconds(folder) | jobs
    results = "sources.tsv", "signals", "time_frequency.tsv", "connectivity.tsv"
    workflow(folder, config(rhythmic, ["dics"]), *(f"a/dics/{name}" for name in results))
    jobs = job_seconds(folder) | jobs
    totals = {f"{route}: all results of `eloreta`": used["cpu"] for route, used in routes.items()}
    return totals | {name: jobs[log] for log, name in STEPS.items()}


if __name__ == "__main__":
    columns = []
    for recording in (small, large):
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(seconds(Path(scratch), *recording(Path(scratch))))
            print(columns[-1], flush=True)
    for name in columns[0]:
        write_row(SPEED, "features", [name], [f"{column[name]:.1f}" for column in columns])
