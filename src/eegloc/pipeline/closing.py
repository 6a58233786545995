"""What happens when a run ends: the index is written, and a message is printed."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path

from eegloc.analysis.peaks import NO_INCREASE
from eegloc.analysis.results import BETWEEN_PROBLEMS
from eegloc.analysis.wording import worded_source
from eegloc.base import storage
from eegloc.base.tables import read_results
from eegloc.pipeline.group_closing import group_lines, not_quoted
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.records import in_the_way, publish, read_record
from eegloc.pipeline.wiring.groups import group_names, group_report, recordings_of
from eegloc.pipeline.wiring.priors import invert, maps
from eegloc.pipeline.wiring.reports import index, report
from eegloc.report.index import Entry, write_index

MOST_MAPS, MOST_RECORDINGS, MOST_SOURCES = 8, 6, 3
NEXT_SOURCE = "\n      and "


def _failures(ledger: Ledger) -> tuple[dict[str, list[str]], list[str]]:
    """Why each recording's jobs failed, or those that it shares with others; and why the groups' did."""
    plan, of_recordings, of_groups = ledger.plan, defaultdict[str, list[str]](list), []
    failed = {job: why for job in plan.jobs.values() if (why := ledger.failure(job))}
    for job in plan.jobs.values() if failed else ():
        if "recording" in job.named:
            whys = [failed[each] for each in plan.before(job) if each in failed and "recording" not in each.named]
            if job in failed:
                whys.append(f"{job.named['prior']}: {failed[job]}" if "prior" in job.named else failed[job])
            of_recordings[job.named["recording"]] += whys
        elif job in failed and "cohort" in job.named:
            of_groups.append(failed[job])
    by_recording = {name: list(dict.fromkeys(of_recordings[name])) for name in plan.project.recordings}
    return by_recording, list(dict.fromkeys(of_groups))


def _entry(ledger: Ledger, recording: str, failures: list[str]) -> Entry:
    card = ledger.output / report(recording).files["card"]
    is_shown = not failures and ledger.is_done(report(recording)) and card.exists()
    return Entry(recording, storage.load(card) if is_shown else None, failures)


def _update_index(ledger: Ledger, entries: list[Entry], group_failures: list[str]) -> str:
    """Returns where to look."""
    job, output = index(), ledger.output
    page = job.files["page"]
    if any(in_the_way(output, [page], read_record(output, job.key))):
        return f"No index was written, as {output / page} is not eegloc's own. Move it, or choose another `output`."
    groups = [name for name in group_names(ledger.plan) if ledger.is_done(group_report(name))]
    is_whole = all(entry.card for entry in entries) and groups == group_names(ledger.plan) and not group_failures
    fingerprint = ledger.fingerprint(job) if is_whole else ""
    failed, excluded = {entry.name for entry in entries if entry.failures}, ledger.plan.project.all_excluded
    unmade = {
        group: [name for name in recordings_of(ledger.plan, group) if name in failed]
        for group in group_names(ledger.plan)
        if group not in groups
    }
    publish(output, job.key, fingerprint, [(page, lambda path: write_index(path, entries, groups, unmade, excluded))])
    if len(entries) == 1 and entries[0].card is not None:
        return f"Open the report in a browser: {(output / report(entries[0].name).files['page']).resolve()}"
    return f"Open the index of all recordings in a browser: {(output / page).resolve()}"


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
        if fit and fit.get("cautions", "n/a") != "n/a":
            lines[-1] += f"\n      Cautions in the report: {fit['cautions']}"
    more = [f"    and {len(lines) - MOST_MAPS} more in sources.tsv"] * (len(lines) > MOST_MAPS)
    return lines[:MOST_MAPS] + more or ["    skipped: it needs time courses, and this recording gives band power"]


def _recording_lines(ledger: Ledger, recording: str) -> list[str]:
    lines = []
    for prior in ledger.plan.project.priors_of(recording):
        if prior not in ledger.plan.priors(recording):
            lines.append(f"  {recording}, {prior}: skipped, as it needs time courses and `bands` gives power")
        elif ledger.is_done(invert(recording, prior)):
            sources = ledger.output / invert(recording, prior).files["sources"]
            pictures = f"; pictures in {sources.parent / 'maps'}" if ledger.is_done(maps(recording, prior)) else ""
            edited = ledger.edited(invert(recording, prior))
            lines.append(f"  {recording}, {prior}: {sources}{pictures}")
            lines += [not_quoted(edited)] if edited else _source_lines(sources.parent)
    return lines


def _problem_lines(ledger: Ledger, recording: str) -> list[str]:
    done = [job for prior in ledger.plan.priors(recording) if ledger.is_done(job := invert(recording, prior))]
    fits = [table for job in done if (table := ledger.output / job.files["fit"]) not in ledger.edited(job)]
    rows = [row for table in fits for row in read_results(table)]
    cells = [row["problems"] for row in rows if row.get("problems", "n/a") != "n/a"]
    by_check = {problem.partition(":")[0]: problem for cell in cells[::-1] for problem in cell.split(BETWEEN_PROBLEMS)}
    return [f"PROBLEM in the recording {recording}. {problem}" for problem in by_check.values()]


def finish(ledger: Ledger) -> str:
    """Called when a run ends, whether or not all went well. Returns the closing message."""
    problems, of_groups = _failures(ledger)
    sound = [name for name, why in problems.items() if not why]
    lines = [line for recording in sound[:MOST_RECORDINGS] for line in _recording_lines(ledger, recording)]
    if lines:
        lines.insert(0, 'Main sources. Places are in mm; "centre within" holds the true centre 9 times in 10:')
        if len(sound) > MOST_RECORDINGS:
            lines.append(f"  The other recordings are in {ledger.output}/ too.")
    lines += [line for recording in problems for line in _problem_lines(ledger, recording)]
    lines += group_lines(ledger, problems)
    lines += [f"The recording {name} failed. {why}" for name, whys in problems.items() for why in whys]
    lines += [f"A group failed. {why}" for why in of_groups]
    try:
        lines.append(_update_index(ledger, [_entry(ledger, name, why) for name, why in problems.items()], of_groups))
    except OSError as error:
        lines.append(f"The index can't be written: {error}. Check that the disk has room.")
    return "\n".join(["", *lines, ""])
