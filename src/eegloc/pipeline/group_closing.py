"""What is printed about the groups when a run ends."""

from pathlib import Path

from eegloc.base.errors import listing
from eegloc.base.tables import read_results
from eegloc.groups.result import worded
from eegloc.pipeline.group_plan import GROUP_TABLES, GroupPlan
from eegloc.pipeline.plan import Plan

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


def _has_other_members(folder: Path, plan: Plan, group: str) -> bool:
    """After a change to the config, and a run that asked for other targets."""
    rows = [row for row in read_results(folder / "members.tsv") if row["status"] == "included"]
    wanted = [
        (side, subject, name)
        for side in plan.project.sides(group)
        for subject, names in plan.project.subjects(side).items()
        for name in names
    ]
    return bool(rows) and list(dict.fromkeys((r["group"], r["subject"], r["recording"]) for r in rows)) != wanted


def group_lines(plan: Plan, problems: dict[str, list[str]]) -> list[str]:
    """`problems` says why each recording failed, if it did."""
    groups, lines = GroupPlan(plan), []
    for group, priors in groups.priors.items():
        made = {p: Path(groups.result(group, p, "")) for p in priors}
        made = {p: folder for p, folder in made.items() if all((folder / f"{t}.tsv").exists() for t in GROUP_TABLES)}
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
            if _has_other_members(folder, plan, group):
                lines.append(f"Group {group}, {prior}: {folder} is out of date. Run again with no target.")
            else:
                lines += [f"Group {group}{without}, {prior}: {folder}", *_result_lines(folder)]
    if ungrouped := plan.project.ungrouped():
        lines.append(f"In no group: {listing(ungrouped, 8)}.")
    return lines
