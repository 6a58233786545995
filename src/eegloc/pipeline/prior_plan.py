"""What the Snakefile asks about priors: the files and recordings that they lean on, and their comparison."""

from eegloc.base.errors import InputError, choices
from eegloc.pipeline import inputs
from eegloc.pipeline.learned_plan import LearnedPlan
from eegloc.pipeline.plan import Job, Plan

AVERAGE = "model_average"
RESERVED = (AVERAGE, "comparison.tsv")


class PriorPlan:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.learned = plan, LearnedPlan(plan)

    def check(self) -> None:
        self.learned.check()
        for recording in self.plan.project.recordings:
            for name, prior in self.plan.priors(recording).items():
                if name.lower() in RESERVED:
                    raise InputError(f"priors > {name}: that name is taken by the comparison. Choose another.")
                if prior.context and prior.context.map:
                    inputs.require(prior.context.map, f"priors > {name} > context > map")
                if earlier := self.earlier(recording, name):
                    self._check_after(recording, name, earlier)

    def _check_after(self, recording: str, name: str, earlier: list[str]) -> None:
        for each in (recording, *earlier):
            if self.plan.settings(each).bands:
                raise InputError(f"priors > {name} > after: it needs time courses, and {each} has `bands`.")
            if self.plan.settings(each).skull_ratio != self.plan.settings(recording).skull_ratio:
                raise InputError(f"priors > {name} > after: give {each} and {recording} the same `skull_ratio`.")
        if self.plan.settings(recording).region_signals and self.plan.prior(recording, name).linear:
            raise InputError(f"priors > {name} > after: it can't give {recording} `region_signals`. Leave one out.")

    def earlier(self, recording: str, name: str) -> list[str]:
        """The recordings that `after` leads to, through each one's prior of the same name. A prior that all
        recordings share names the first of them too, and there it has no effect."""
        chain, recordings = [recording], self.plan.project.recordings
        while (prior := self.plan.priors(chain[-1]).get(name)) and prior.after not in (None, chain[-1]):
            if prior.after not in recordings:
                known = choices(prior.after, recordings)
                raise InputError(f"priors > {name} > after: there is no recording '{prior.after}'. {known}")
            if prior.after in chain:
                circle = " after ".join([*chain, prior.after])
                raise InputError(f"priors > {name} > after: {circle} is a circle. Take `after` off the first.")
            chain.append(prior.after)
        return chain[1:]

    def _context_files(self, recording: str, name: str) -> list[str]:
        context = self.plan.prior(recording, name).context
        return self.plan.user_files([context.map if context else None])

    def inputs(self, recording: str, name: str) -> dict[str, str]:
        plan = self.plan
        files = plan.analysis(recording) | plan.skulls(recording, name) | self.learned.model(recording, name)
        files |= dict(zip(["context"], self._context_files(recording, name)))
        for number, earlier in enumerate(self.earlier(recording, name)):
            stages = [stage for stage in ("recording", "lead_field", "noise", "skulls") if stage in files]
            files |= {f"{stage}_{number}": plan.stage(earlier, stage) for stage in stages}
        return files

    def job(self, recording: str, name: str) -> Job:
        stamp = self.plan.job((), self._context_files(recording, name))["files"]
        return self.plan.prior_job(recording, name) | {"files": stamp, "earlier": self.earlier(recording, name)}

    def score(self, recording: str, name: str, which: str) -> str:
        return self.plan.stage(recording, f"{which}/{name}")

    def scores(self, recording: str) -> dict[str, list[str]]:
        names = self.plan.priors(recording)
        return {which: [self.score(recording, name, which) for name in names] for which in ("evidence", "held_out")}

    def averaged(self, recording: str) -> list[str]:
        """The priors that get a model probability."""
        names = [name for name, prior in self.plan.priors(recording).items() if prior.marginal_evidence]
        return names if len(names) > 1 and not self.plan.settings(recording).bands else []

    def average_job(self, recording: str) -> Job:
        return self.plan.job(
            (
                "analysis",
                "export",
            ),
            [],
            candidates=self.averaged(recording),
        )

    def comparison_job(self, recording: str) -> Job:
        return self.plan.job((), [], priors=list(self.plan.priors(recording)), candidates=self.averaged(recording))

    def targets(self) -> list[str]:
        targets = []
        for recording in self.plan.project.recordings:
            targets.append(f"{self.plan.output}/{recording}/comparison.tsv")
            if self.averaged(recording):
                targets += [self.plan.result(recording, AVERAGE, file) for file in ("sources.tsv", "maps")]
        return targets
