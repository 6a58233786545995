"""What the Snakefile asks about reports, and the index of a run as it stands."""

import json
import os
from pathlib import Path
from typing import Any

from eegloc.config.priors import prior_options
from eegloc.pipeline.plan import Job, Plan
from eegloc.pipeline.prior_plan import AVERAGE, PriorPlan
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.index import Card, Entry, write_index

LONG_AGO = 400_000_000  # s: 1982, which every file system can hold


def index_file(plan: Plan) -> str:
    return f"{plan.output}/index.html"


def page_file(plan: Plan, recording: str) -> str:
    return f"{plan.output}/{recording}/report.html"


def card_file(plan: Plan, recording: str) -> str:
    return f"{plan.output}/{recording}/_stages/card.json"


def shown_priors(plan: Plan, recording: str) -> list[str]:
    return [*plan.priors(recording), *([AVERAGE] if PriorPlan(plan).averaged(recording) else [])]


def report_inputs(plan: Plan, recording: str) -> dict[str, Any]:
    return {
        **plan.analysis(recording),
        "posteriors": [plan.result(recording, prior, "posterior.npz") for prior in shown_priors(plan, recording)],
        "comparison": f"{plan.output}/{recording}/comparison.tsv",
    }


def report_sources(plan: Plan, recording: str) -> list[Path]:
    inputs = report_inputs(plan, recording).values()
    return [Path(file) for each in inputs for file in (each if isinstance(each, list) else [each])]


def report_job(plan: Plan, recording: str) -> Job:
    return plan.job(
        ("report", "analysis", "export"),
        [],
        settings=plan.settings(recording).model_dump(mode="json", include=set(RecordingSettings.model_fields)),
        priors=[[name, prior_options(prior)] for name, prior in plan.priors(recording).items()],
        shown=shown_priors(plan, recording),
        seed=plan.project.seed,
    )


def current_card(plan: Plan, recording: str) -> Card | None:
    """None if the report is missing, or older than anything that it shows."""
    sources, card = report_sources(plan, recording), Path(card_file(plan, recording))
    if not all(path.exists() for path in (*sources, card, Path(page_file(plan, recording)))):
        return None
    if max(path.stat().st_mtime for path in sources) > card.stat().st_mtime:
        return None
    return Card(**json.loads(card.read_text(encoding="utf-8")))


def update_index(plan: Plan, entries: list[Entry], group_failures: list[str]) -> None:
    groups = sorted(path.parent.name for path in Path(plan.output).glob("groups/*/report.html"))
    write_index(index_file(plan), entries, groups, group_failures)
    if any(entry.card is None for entry in entries):
        # Snakemake would take a new index to mean that all its reports are done, even missing ones.
        os.utime(index_file(plan), (LONG_AGO, LONG_AGO))
