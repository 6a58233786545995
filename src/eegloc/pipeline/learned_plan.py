"""What the Snakefile asks about training: where each model is kept, and what it is made from."""

import hashlib

from eegloc.config.priors import prior_options
from eegloc.inverse.learned.prior import Learned
from eegloc.inverse.priors.diffusion import Diffusion
from eegloc.pipeline.plan import Job, Plan

MODELS = "_models"


class LearnedPlan:
    def __init__(self, plan: Plan) -> None:
        priors = (prior for recording in plan.project.recordings for prior in plan.priors(recording).values())
        self.plan, self.shared = plan, {shared_name(prior): prior for prior in priors if isinstance(prior, Diffusion)}

    def check(self) -> None:
        for prior in self.shared.values():
            prior.map_files()

    def own_file(self, recording: str, name: str) -> str:
        return self.plan.stage(recording, f"models/{name}")

    def shared_file(self, model: str) -> str:
        return f"{self.plan.output}/{MODELS}/{model}.npz"

    def model(self, recording: str, name: str) -> dict[str, str]:
        """The input that a job needs to use this prior, if it is a learned one."""
        prior = self.plan.prior(recording, name)
        if isinstance(prior, Diffusion):
            return {"model": self.shared_file(shared_name(prior))}
        return {"model": self.own_file(recording, name)} if isinstance(prior, Learned) else {}

    def own_job(self, recording: str, name: str) -> Job:
        options, code = prior_options(self.plan.prior(recording, name)), ("inverse", "simulation")
        return self.plan.job(code, [], prior=options, seed=self.plan.project.seed)

    def map_files(self, model: str) -> list[str]:
        return [str(file) for file in self.shared[model].map_files()]

    def shared_job(self, model: str) -> Job:
        steps, seed = self.shared[model].training_steps, self.plan.project.seed
        return self.plan.job(("inverse", "head"), self.map_files(model), steps=steps, seed=seed)


def shared_name(prior: Diffusion) -> str:
    """Priors that differ only in how they are sampled have one model."""
    trained_on = "patches" if prior.maps is None else hashlib.sha256(bytes(prior.maps)).hexdigest()[:10]
    return f"diffusion-{trained_on}-{prior.training_steps}"
