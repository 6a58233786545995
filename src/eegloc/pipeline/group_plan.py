"""What the Snakefile asks of a config's groups. A group contrast is laid out as a group is."""

from eegloc.base.errors import InputError, choices, listing
from eegloc.config.priors import prior_options
from eegloc.inverse.prior import Prior
from eegloc.pipeline.plan import Job, Plan

GROUP_TABLES = ("sources", "regions", "clusters", "members", "checks")


def has_operator(prior: Prior) -> bool:
    """Only such a prior can be applied alike to every recording, and so be tested."""
    return prior.linear and not prior.needs_time_courses and not prior.after


class GroupPlan:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.project = plan, plan.project
        self.priors = {
            name: self._shared_priors(name) for name in (*plan.project.groups, *plan.project.group_contrasts)
        }

    def recordings(self, group: str) -> list[str]:
        return [name for side in self.project.sides(group) for name in self.project.members(side)]

    def _shared_priors(self, group: str) -> list[str]:
        """Those that all its recordings have. Two groups are compared only under priors that can be tested."""
        first, *others = self.recordings(group)
        shared = self.plan.priors(first)
        for other in others:
            own = self.plan.priors(other)
            shared = {name: prior for name, prior in shared.items() if name in own}
            if unlike := [name for name in shared if prior_options(own[name]) != prior_options(shared[name])]:
                raise InputError(
                    f"groups > {group}: {unlike[0]} differs between {first} and {other}. Make it one prior."
                )
        if not shared:
            raise InputError(f"groups > {group}: its recordings share no prior. Give them one, such as eloreta.")
        if group in self.project.groups:
            return list(shared)
        if not (linear := [name for name, prior in shared.items() if has_operator(prior)]):
            raise InputError(
                f"group_contrasts > {group}: under {listing(shared)}, groups would differ by their noise alone. "
                "Add a linear prior, such as eloreta, to `priors`."
            )
        return linear

    def result(self, group: str, prior: str, name: str) -> str:
        return f"{self.plan.output}/groups/{group}/{prior}/{name}"

    def contribution(self, recording: str, prior: str) -> str:
        return self.plan.stage(recording, f"group-{prior}")

    def page(self, group: str) -> str:
        return f"{self.plan.output}/groups/{group}/report.html"

    def targets(self) -> list[str]:
        pairs = [(group, prior) for group, priors in self.priors.items() for prior in priors]
        files = [self.result(group, prior, file) for group, prior in pairs for file in ("sources.tsv", "maps")]
        return files + [self.page(group) for group in self.priors]

    def priors_of(self, group: str) -> list[str]:
        if group not in self.priors:
            raise InputError(f"There is no group '{group}'. {choices(group, self.priors)}")
        return self.priors[group]

    def contribution_inputs(self, recording: str, prior: str) -> dict[str, str]:
        files = self.plan.analysis(recording) | {"posterior": self.plan.result(recording, prior, "posterior.npz")}
        linear = has_operator(self.plan.prior(recording, prior))
        return files | {"trials": self.plan.stage(recording, "trials")} if linear else files

    def contributions(self, group: str, prior: str) -> list[str]:
        """All of them: a group is not made while one of its recordings fails."""
        if prior not in self.priors_of(group):
            raise InputError(f"The group {group} has no prior '{prior}'. {choices(prior, self.priors[group])}")
        return [self.contribution(name, prior) for name in self.recordings(group)]

    def contribution_job(self, recording: str, prior: str) -> Job:
        return self.plan.job(
            ("groups",),
            [],
            prior=self.plan.prior_job(recording, prior)["prior"],
            seed=self.project.seed,
            half_gaps=self.project.statistics.compare == "power",
        )

    def group_job(self, group: str, prior: str) -> Job:
        def files(side: str) -> list[list]:
            subjects = self.project.subjects(side).items()
            return [[subject, [self.contribution(name, prior) for name in names]] for subject, names in subjects]

        sides = self.project.sides(group)
        return self.plan.job(
            ("groups",),
            [],
            cohorts=[[side, files(side)] for side in sides],
            excluded=[self.project.excluded(side) for side in sides],
            statistics=self.project.statistics.model_dump(),
            seed=self.project.seed,
        )

    def report_job(self, group: str) -> Job:
        first, members = self.recordings(group)[0], []
        for side in self.project.sides(group):
            members += [
                {"group": side, "recording": name, "status": "excluded"} for name in self.project.excluded(side)
            ]
            members += [
                {"group": side, "subject": subject, "recording": name, "status": "included"}
                for subject, names in self.project.subjects(side).items()
                for name in names
            ]
        members += [{"recording": name, "status": "in no group"} for name in self.project.ungrouped()]
        priors = [[name, prior_options(self.plan.prior(first, name))] for name in self.priors[group]]
        statistics = self.project.statistics.model_dump()
        return self.plan.job(("groups", "report"), [], priors=priors, members=members, statistics=statistics)
