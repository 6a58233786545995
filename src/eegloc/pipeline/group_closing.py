"""What is printed about the groups when a run ends."""

from pathlib import Path

from eegloc.errors import listing
from eegloc.pipeline.group_plan import GroupPlan
from eegloc.pipeline.plan import Plan
from eegloc.tables import read_results

MOST_CLUSTERS = 4


def _cluster(row: dict[str, str]) -> str:
    name = ", ".join(row[key] for key in ("condition", "window", "band") if row[key] != "n/a")
    place = ", ".join(f"{float(row[axis]):.0f}" for axis in "xyz")
    when = "" if row["time"] == "n/a" else f" at {1000 * float(row['time']):.0f} ms"
    larger = "" if row["larger"] == "n/a" else f", larger in {row['larger']}"
    return f"    {name}: p = {float(row['p']):.3f}, peak in {row['region']} ({place}){when}{larger}"


def _result_lines(folder: Path) -> list[str]:
    clusters = read_results(folder / "clusters.tsv")
    lines = [_cluster(row) for row in clusters if row["significant"] == "true"]
    more = [f"    and {len(lines) - MOST_CLUSTERS} more in clusters.tsv"] * (len(lines) > MOST_CLUSTERS)
    cautions = [f"    {row['detail']}" for row in read_results(folder / "checks.tsv") if row["verdict"] != "good"]
    return lines[:MOST_CLUSTERS] + more + ["    no cluster is significant"] * bool(clusters and not lines) + cautions


def group_lines(plan: Plan, problems: dict[str, list[str]]) -> list[str]:
    """`problems` says why each recording failed, if it did."""
    groups, lines = GroupPlan(plan), []
    for group, priors in groups.priors.items():
        made = {p: Path(groups.result(group, p, "")) for p in priors}
        made = {p: folder for p, folder in made.items() if (folder / "sources.tsv").exists()}
        if failed := [name for name in groups.recordings(group) if problems.get(name)]:
            earlier = " What its folder holds may be from an earlier run." * bool(made)
            lines.append(
                f"The group {group} is not finished, because {listing(failed, 8)} failed. "
                f"Mend that, or leave it out with `exclude: [{failed[0]}]`.{earlier}"
            )
            continue
        excluded = [name for side in plan.project.sides(group) for name in plan.project.excluded(side)]
        without = f", without {listing(excluded, 8)}" if excluded else ""
        for prior, folder in made.items():
            lines += [f"Group {group}{without}, {prior}: {folder}", *_result_lines(folder)]
    if ungrouped := plan.project.ungrouped():
        lines.append(f"In no group: {listing(ungrouped, 8)}.")
    return lines
