"""What is printed about the groups when a run ends."""

from pathlib import Path

from eegloc.base.errors import listing
from eegloc.base.tables import read_results
from eegloc.groups.result import worded
from eegloc.pipeline.ledger import Ledger
from eegloc.pipeline.wiring.groups import group_names, group_tests, recordings_of, shared_priors

MOST_CLUSTERS = 4


def _cluster(row: dict[str, str]) -> str:
    name = ", ".join(row[key] for key in ("condition", "window", "band") if row[key] != "n/a")
    place = ", ".join(f"{float(row[axis]):.0f}" for axis in "xyz")
    when = "" if row["time"] == "n/a" else f" at {1000 * float(row['time']):.0f} ms"
    larger = "" if row["larger"] == "n/a" else f", larger in {row['larger']}"
    return f"    {name}: {worded(float(row['p']))}, peak in {row['region']} ({place}){when}{larger}"


def _result_lines(folder: Path) -> list[str]:
    clusters = read_results(folder / "clusters.tsv")
    lines = [_cluster(row) for row in clusters if row["significant"] == "true"]
    more = [f"    and {len(lines) - MOST_CLUSTERS} more in clusters.tsv"] * (len(lines) > MOST_CLUSTERS)
    cautions = [f"    {row['detail']}" for row in read_results(folder / "checks.tsv") if row["verdict"] != "good"]
    return lines[:MOST_CLUSTERS] + more + ["    no cluster is significant"] * bool(clusters and not lines) + cautions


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
                lines += [f"Group {group}{without}, {prior}: {folder}", *_result_lines(folder)]
    if ungrouped := plan.project.ungrouped():
        lines.append(f"In no group: {listing(ungrouped, 8)}.")
    return lines
