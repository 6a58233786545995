"""What happens when a run ends: the index is written, and a message is printed."""

import time
from itertools import groupby
from pathlib import Path

from eegloc.analysis.peaks import NO_INCREASE
from eegloc.analysis.wording import worded_source
from eegloc.base.tables import read_results
from eegloc.inverse.priors.diffusion import Diffusion
from eegloc.pipeline import reports
from eegloc.pipeline.group_closing import group_lines
from eegloc.pipeline.jobs import failure
from eegloc.pipeline.learned_plan import MODELS, shared_name
from eegloc.pipeline.plan import TABLES, Plan
from eegloc.report.index import Entry

MOST_MAPS, MOST_RECORDINGS, MOST_SOURCES = 8, 6, 3
NEXT_SOURCE = "\n      and "
STARTED = time.time()  # the Snakefile imports this


def _messages(logs: dict[Path, str], since: float) -> list[str]:
    """`logs` gives each log's prefix."""
    found = (
        (prefix, failure(path)) for path, prefix in logs.items() if path.exists() and path.stat().st_mtime >= since
    )
    return list(dict.fromkeys(prefix + message for prefix, message in found if message))


def _logs_of(plan: Plan, owner: str) -> list[Path]:
    return sorted(Path(plan.log(owner, "any")).parent.glob("*.log"))


def failures(plan: Plan, recording: str, since: float = 0) -> list[str]:
    """Why the recording's jobs, or its head's, failed when they last ran."""
    owners = {path: path.stem.rpartition(".")[0] for path in _logs_of(plan, recording)}
    wanted = ["", *reports.shown_priors(plan, recording)]
    logs = {path: prior and f"{prior}: " for path, prior in owners.items() if prior in wanted}
    if not plan.settings(recording).head.forward:
        logs |= dict.fromkeys(_logs_of(plan, f"_{plan.head_of(recording)}"), "")
    for prior in plan.priors(recording).values():
        if isinstance(prior, Diffusion):
            logs[Path(plan.log(MODELS, shared_name(prior)))] = ""
    if plan.project.mne_sample is not None:
        logs[Path(plan.log("_downloads", "mne_sample"))] = ""
    return _messages(logs, since)


def _entry(plan: Plan, recording: str) -> Entry:
    """Once the report is up to date, an earlier run's failure is of a job that is no longer asked for."""
    card = reports.current_card(plan, recording)
    why = failures(plan, recording, since=0 if card is None else STARTED)
    return Entry(recording, None if why else card, why)


def _where_to_look(plan: Plan, entries: list[Entry]) -> str:
    if len(entries) == 1 and entries[0].card is not None:
        return f"Open the report in a browser: {Path(reports.page_file(plan, entries[0].name)).resolve()}"
    return f"Open the index of all recordings in a browser: {Path(reports.index_file(plan)).resolve()}"


def _by_map(table: Path) -> dict[str, list[dict[str, str]]]:
    def name(row: dict[str, str]) -> str:
        return ", ".join(row[key] for key in ("condition", "window", "band") if row[key] != "n/a")

    return {key: list(rows) for key, rows in groupby(read_results(table), name)}


def _why_none(fit: dict[str, str] | None, sources: list[dict[str, str]], regions: list[dict[str, str]]) -> str:
    """A comparison of two maps has no fit."""
    if fit and fit.get("declined", "n/a") != "n/a":
        return f"n/a, as {fit['declined']}"
    if fit and fit.get("caveat", "n/a") != "n/a":
        return f"there is a response, but only {fit['caveat']}"
    if regions and all(row["value"] == "n/a" for row in regions):
        return "n/a, as one of its conditions has no map"
    if sources and all(row["above_noise"] == "n/a" for row in sources):
        return "n/a, as there is too little data to tell a source from the noise"
    if any(row["strength"].startswith("-") for row in sources):  # only a `change` lists falls
        return "no rise or fall above the noise"
    return "no source above the noise" if fit else NO_INCREASE


def _source_lines(folder: Path) -> list[str]:
    fits, sources, regions = (_by_map(folder / f"{table}.tsv") for table in ("fit", "sources", "regions"))
    lines = []
    for key in fits | sources | regions:
        rows, fit = sources.get(key, []), fits[key][0] if key in fits else None
        found = [worded_source(row) for row in rows if row["above_noise"] == "true"][:MOST_SOURCES]
        lines.append(f"    {key}: {NEXT_SOURCE.join(found) or _why_none(fit, rows, regions.get(key, []))}")
    more = [f"    and {len(lines) - MOST_MAPS} more in sources.tsv"] * (len(lines) > MOST_MAPS)
    return lines[:MOST_MAPS] + more or ["    skipped: it needs time courses, and this recording gives band power"]


def finish(plan: Plan) -> str:
    """Called when a run ends, whether or not all went well. Returns the closing message."""
    entries = [_entry(plan, name) for name in plan.project.recordings]
    problems = {entry.name: list(entry.failures) for entry in entries}
    lines = []
    for recording in [name for name, why in problems.items() if not why][:MOST_RECORDINGS]:
        for prior in plan.project.priors_of(recording):
            folder = Path(plan.result(recording, prior, ""))
            if prior not in plan.priors(recording):
                lines.append(f"  {recording}, {prior}: skipped, as it needs time courses and `bands` gives power")
            elif all((folder / f"{table}.tsv").exists() for table in TABLES):
                pictures = f"; pictures in {folder / 'maps'}" if (folder / "maps").exists() else ""
                lines += [
                    f"  {recording}, {prior}: {folder / 'sources.tsv'}{pictures}",
                    *_source_lines(folder),
                ]
    if lines:
        lines.insert(0, "Main sources. Places are in mm, and a centre is within its distance 9 times in 10:")
        lines += [f"  The other recordings are in {plan.output}/ too."] * (len(problems) > MOST_RECORDINGS)
    lines += group_lines(plan, problems)
    lines += [f"The recording {name} failed. {why}" for name, whys in problems.items() for why in whys]
    of_groups = _messages(dict.fromkeys(_logs_of(plan, "_groups"), ""), STARTED)
    lines += [f"A group failed. {why}" for why in of_groups]
    try:
        reports.update_index(plan, entries, of_groups)
        lines.append(_where_to_look(plan, entries))
    except OSError as error:
        lines.append(f"The index can't be written: {error}. Check that the disk has room.")
    return "\n".join(["", *lines, ""])
