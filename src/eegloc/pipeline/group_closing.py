"""What is printed about the groups when a run ends."""

from itertools import groupby
from pathlib import Path

from eegloc.analysis.places import worded_place
from eegloc.analysis.results import KEY
from eegloc.base.errors import listing
from eegloc.base.tables import read_results
from eegloc.groups.result import worded
from eegloc.groups.tables import is_located, worded_region
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.wiring.groups import group_names, group_tests, recordings_of, shared_priors

MOST_CLUSTERS = 6


def not_quoted(edited: list[Path]) -> str:
    return f"    not quoted here, as {listing([file.name for file in edited])} changed after eegloc wrote it"


def _name(row: dict[str, str]) -> str:
    return ", ".join(row[key] for key in KEY if row[key] != "n/a")


def _where(row: dict[str, str]) -> str:
    """A map's highest peak has a source, which need not lie in the peak's own region."""
    when = "" if row["time"] == "n/a" else f" at {1000 * float(row['time']):.0f} ms"
    source = worded_region(row)
    if not is_located(row):
        return str(source)
    if row["radius90_mm"] != "n/a":
        return f"peak at {worded_place(row)}{when}. If one source makes it, that is {source}"
    return f"peak in {row['region']}, {worded_place(row)}{when}" + (f", which {source}" if source else "")


def _cluster(row: dict[str, str]) -> str:
    larger = "" if row["larger"] == "n/a" else f", larger in {row['larger']}"
    return f"cluster {row['cluster']}, {worded(float(row['p']))}{larger}"


def _findings(rows: list[dict[str, str]]) -> list[str]:
    """The clusters of a map that isn't located share their lines."""
    return [
        f"    {name}, {quantity}: {'; '.join(map(_cluster, alike))}\n      {where}"
        for (name, quantity, where), alike in groupby(rows, lambda row: (_name(row), row["quantity"], _where(row)))
    ]


def result_lines(folder: Path) -> list[str]:
    """A group with no contrast has only its responses to tell of."""
    table = "clusters.tsv" if read_results(folder / "clusters.tsv") else "responses.tsv"
    clusters = read_results(folder / table)
    significant = [row for row in clusters if row["significant"] == "true"]
    lines = _findings(significant[:MOST_CLUSTERS])
    if len(significant) > MOST_CLUSTERS:
        lines.append(f"    and {len(significant) - MOST_CLUSTERS} more in {table}")
    if without := [name for name in dict.fromkeys(map(_name, clusters)) if name not in map(_name, significant)]:
        which = f" in {listing([repr(name) for name in without], 4)}" if significant else ""
        lines.append(f"    no cluster is significant{which}")
    for check in read_results(folder / "checks.tsv"):
        if check["verdict"] == "bad":
            lines.append(f"    PROBLEM. {check['name']}: {check['detail']}")
        elif check["verdict"] == "caution":
            lines.append(f"    {check['detail']}")
    return lines


def group_lines(ledger: Ledger, problems: dict[str, list[str]]) -> list[str]:
    """`problems` says why each recording failed, if it did."""
    plan, lines = ledger.plan, []
    for group in group_names(plan):
        if failed := [name for name in recordings_of(plan, group) if problems.get(name)]:
            lines.append(
                f"The group {group} is not finished, because {listing(failed, 8)} failed. "
                f"Mend that, or leave it out with `exclude: [{failed[0]}]`."
            )
            continue
        excluded = [name for side in plan.project.sides(group) for name in plan.project.excluded(side)]
        without = f", without {listing(excluded, 8)}" if excluded else ""
        for prior in shared_priors(plan, group):
            if ledger.is_done(job := group_tests(group, prior)):
                folder = (ledger.output / job.files["sources"]).parent
                lines.append(f"Group {group}{without}, {prior}: {folder}")
                lines += [not_quoted(edited)] if (edited := ledger.edited(job)) else result_lines(folder)
    if ungrouped := plan.project.ungrouped():
        lines.append(f"In no group: {listing(ungrouped, 8)}.")
    return lines
