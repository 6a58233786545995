"""Groups. A group contrast or a model is laid out as a group is."""

from typing import TYPE_CHECKING

from eegloc.base.errors import InputError, choices, listing
from eegloc.config.priors import prior_options
from eegloc.inverse.prior import Prior
from eegloc.pipeline.graph import Arguments, stage
from eegloc.pipeline.wiring.priors import posterior_of
from eegloc.pipeline.wiring.recordings import analysis_of, recording, settings_of
from eegloc.pipeline.wiring.rhythms import connectivity

if TYPE_CHECKING:
    from eegloc.pipeline.plan import Plan

GROUP_TABLES = ("sources", "regions", "clusters", "responses", "region_tests", "members", "checks")


def has_operator(prior: Prior) -> bool:
    """Only such a prior can be applied alike to every recording, and so be tested."""
    return prior.linear and not prior.needs_time_courses and not prior.after


def group_names(plan: "Plan") -> list[str]:
    return [*plan.project.groups, *plan.project.group_contrasts, *plan.project.models]


def recordings_of(plan: "Plan", group: str) -> list[str]:
    if group not in group_names(plan):
        raise InputError(f"There is no group '{group}'. {choices(group, group_names(plan))}")
    return [name for side in plan.project.sides(group) for name in plan.project.members(side)]


def shared_priors(plan: "Plan", group: str) -> dict[str, Prior]:
    """Those that all its recordings have. Subjects are compared only under priors that can be tested."""
    first, *others = recordings_of(plan, group)
    shared = plan.priors(first)
    for other in others:
        own = plan.priors(other)
        shared = {name: prior for name, prior in shared.items() if name in own}
        if unlike := [name for name in shared if prior_options(own[name]) != prior_options(shared[name])]:
            raise InputError(f"groups > {group}: {unlike[0]} differs between {first} and {other}. Make it one prior.")
    if not shared:
        raise InputError(f"groups > {group}: its recordings share no prior. Give them one, such as eloreta.")
    if group in plan.project.groups:
        return shared
    if not (linear := {name: prior for name, prior in shared.items() if has_operator(prior)}):
        key = "models" if group in plan.project.models else "group_contrasts"
        raise InputError(
            f"{key} > {group}: under {listing(shared)}, groups would differ by their noise alone. "
            "Add a linear prior, such as eloreta, to `priors`."
        )
    return linear


def every_group_fit(plan: "Plan") -> list[tuple[str, str]]:
    return [(group, prior) for group in group_names(plan) for prior in shared_priors(plan, group)]


@stage(
    "groups",
    log="{recording}/{prior}.contribution",
    doing="Morphing {recording} under {prior} to the template",
    files={"contribution": "{recording}/_stages/group-{prior}.npz"},
)
def contribution(plan: "Plan", name: str, prior_name: str) -> Arguments:
    prior = plan.prior(name, prior_name)
    return {
        "name": name,
        "settings": settings_of(plan, name),
        "analysis": analysis_of(name),
        "solution": posterior_of(name, prior_name),
        "prior": prior,
        "prior_name": prior_name,
        "trials": recording(name)["trials"] if has_operator(prior) else None,
        "half_gaps": plan.project.statistics.compare == "power",
    }


@stage(
    "groups",
    log="_groups/{cohort}.{prior}.tests",
    doing="Testing the group {cohort} under {prior}",
    files={
        "result": "groups/{cohort}/{prior}/result.npz",
        **{table: f"groups/{{cohort}}/{{prior}}/{table}.tsv" for table in GROUP_TABLES},
    },
    wanted=every_group_fit,
)
def group_tests(plan: "Plan", group: str, prior: str) -> Arguments:
    """It takes all its recordings: a group is not made while one of them fails."""
    if prior not in (known := shared_priors(plan, group)):
        raise InputError(f"The group {group} has no prior '{prior}'. {choices(prior, known)}")
    project = plan.project
    return {
        "question": project.question(group),
        "contributions": {name: contribution(name, prior)["contribution"].lazy for name in recordings_of(plan, group)},
        "excluded": {side: project.excluded(side) for side in project.sides(group)},
        "statistics": project.statistics,
        "seed": project.seed,
    }


def _has_links(plan: "Plan", group: str, prior: Prior) -> bool:
    return has_operator(prior) and all(plan.settings(name).connectivity for name in recordings_of(plan, group))


def linked_priors(plan: "Plan", group: str) -> list[str]:
    return [name for name, prior in shared_priors(plan, group).items() if _has_links(plan, group, prior)]


@stage(
    "group_links",
    log="_groups/{cohort}.{prior}.connectivity",
    doing="Testing the connectivity of the group {cohort} under {prior}",
    files={"result": "groups/{cohort}/{prior}/connectivity.npz", "table": "groups/{cohort}/{prior}/connectivity.tsv"},
    wanted=lambda plan: [(group, prior) for group in group_names(plan) for prior in linked_priors(plan, group)],
)
def group_connectivity(plan: "Plan", group: str, prior: str) -> Arguments:
    if prior not in linked_priors(plan, group):
        raise InputError(f"The connectivity of {group} needs `connectivity` in every recording, and a linear prior.")
    return {
        "question": plan.project.question(group),
        "recordings": {name: connectivity(name, prior)["result"] for name in recordings_of(plan, group)},
        "statistics": plan.project.statistics,
        "seed": plan.project.seed,
    }


@stage(
    "group_figures",
    log="_groups/{cohort}.{prior}.maps",
    doing="Drawing the maps of the group {cohort} under {prior}",
    files={"maps": "groups/{cohort}/{prior}/maps/"},
    wanted=every_group_fit,
)
def group_maps(plan: "Plan", group: str, prior: str) -> Arguments:
    return {"result": group_tests(group, prior)["result"], "prior": prior}


@stage(
    "group_figures",
    log="_groups/{cohort}.report",
    doing="Writing the report of the group {cohort}",
    files={"page": "groups/{cohort}/report.html"},
    wanted=lambda plan: [(group,) for group in group_names(plan)],
)
def group_report(plan: "Plan", group: str) -> Arguments:
    project, priors, members = plan.project, shared_priors(plan, group), []
    for side in project.sides(group):
        members += [{"group": side, "recording": name, "status": "excluded"} for name in project.excluded(side)]
        members += [
            {"group": side, "subject": subject, "recording": name, "status": "included"}
            for subject, names in project.subjects(side).items()
            for name in names
        ]
    members += [{"recording": name, "status": "in no group"} for name in project.ungrouped()]
    results = {name: group_tests(group, name)["result"] for name in priors}
    links = {name: group_connectivity(group, name)["result"] for name in linked_priors(plan, group)}
    return {"name": group, "results": results, "links": links, "members": members, "statistics": project.statistics}
