"""What is printed when a run ends."""

from itertools import groupby
from pathlib import Path

from eegloc.pipeline.jobs import failure
from eegloc.pipeline.plan import Plan
from eegloc.tables import read_results

MOST_MAPS, MOST_RECORDINGS, MOST_SOURCES = 8, 6, 3


def failures(plan: Plan, recording: str) -> list[str]:
    """Why the recording's jobs, or its head's, failed when they last ran."""
    priors = plan.priors(recording)
    steps = ["recording", "lead_field", "other_skulls", "noise"]
    logs = {Path(plan.log(recording, step)): "" for step in steps}
    logs |= {
        Path(plan.log(recording, f"{p}.{step}")): f"{p}: " for p in priors for step in ("invert", "maps", "signals")
    }
    logs |= dict.fromkeys(Path(plan.log(f"_{plan.head_of(recording)}", "head")).parent.glob("*.log"), "")
    logs[Path(plan.log("_downloads", "mne_sample"))] = ""
    found = ((prefix, failure(path)) for path, prefix in logs.items() if path.exists())
    return list(dict.fromkeys(prefix + message for prefix, message in found if message))


def _described(row: dict[str, str]) -> str:
    place = ", ".join(f"{float(row[axis if row[axis] != 'n/a' else f'{axis}_native']):.0f}" for axis in "xyz")
    region = "" if row["region"] == "n/a" else f"{row['region']} "
    sure = (
        ""
        if row["radius90_mm"] == "n/a"
        else f" within {float(row['radius90_mm']):.0f} mm, p = {float(row['probability']):.2f}"
    )
    return f"{region}({place}){sure}"


def _source_lines(folder: Path) -> list[str]:
    def name(row: dict[str, str]) -> str:
        return ", ".join(row[key] for key in ("condition", "window", "band") if row[key] != "n/a")

    found: dict[str, list[str]] = {name(row): [] for row in read_results(folder / "fit.tsv")}
    for key, rows in groupby(read_results(folder / "sources.tsv"), name):
        found[key] = [_described(row) for row in rows if row["above_noise"] == "true"][:MOST_SOURCES]
    lines = [f"    {key}: {'; '.join(sources) or 'no source above the noise'}" for key, sources in found.items()]
    more = [f"    and {len(lines) - MOST_MAPS} more in sources.tsv"] * (len(lines) > MOST_MAPS)
    return lines[:MOST_MAPS] + more or ["    skipped: it needs time courses, and this recording gives band power"]


def finish(plan: Plan) -> str:
    """Called when a run ends, whether or not all went well. Returns the closing message."""
    problems = {name: failures(plan, name) for name in plan.project.recordings}
    lines = []
    for recording in [name for name, why in problems.items() if not why][:MOST_RECORDINGS]:
        for prior in plan.project.priors_of(recording):
            folder = Path(plan.result(recording, prior, ""))
            if prior not in plan.priors(recording):
                lines.append(f"  {recording}, {prior}: skipped, as it needs time courses and `bands` gives power")
            elif (folder / "sources.tsv").exists() and (folder / "fit.tsv").exists():
                pictures = f"; pictures in {folder / 'maps'}" if (folder / "maps").exists() else ""
                lines += [
                    f"  {recording}, {prior}: {folder / 'sources.tsv'}{pictures}",
                    *_source_lines(folder),
                ]
    if lines:
        lines.insert(0, "Main sources, in mm (MNI, or a bare forward's own frame):")
        lines += [f"  The other recordings are in {plan.output}/ too."] * (len(problems) > MOST_RECORDINGS)
    lines += [f"The recording {name} failed. {why}" for name, whys in problems.items() for why in whys]
    return "\n".join(["", *lines, ""])
