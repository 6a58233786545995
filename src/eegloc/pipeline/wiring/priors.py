"""Each prior on each recording: training, the fit, its files, and the comparison of priors."""

from typing import TYPE_CHECKING

from eegloc.base.errors import InputError, choices
from eegloc.pipeline.graph import Arguments, LastRun, Made, Progress, stage
from eegloc.pipeline.inputs import named_files, require
from eegloc.pipeline.wiring.recordings import analysis_of, every_recording

if TYPE_CHECKING:
    from eegloc.pipeline.plan import Plan

AVERAGE = "model_average"
RESERVED = (AVERAGE, "comparison.tsv")
TABLES = ("sources", "regions", "fit", "counts", "time_courses")


def earlier(plan: "Plan", recording: str, name: str) -> list[str]:
    """The recordings that `after` leads to, through each one's prior of the same name. A prior that all
    recordings share names the first of them too, and there it has no effect."""
    chain, recordings = [recording], plan.project.recordings
    while (prior := plan.priors(chain[-1]).get(name)) and prior.after not in (None, chain[-1]):
        if prior.after not in recordings:
            known = choices(prior.after, recordings)
            raise InputError(f"priors > {name} > after: there is no recording '{prior.after}'. {known}")
        if prior.after in chain:
            circle = " after ".join([*chain, prior.after])
            raise InputError(f"priors > {name} > after: {circle} is a circle. Take `after` off the first.")
        chain.append(prior.after)
    return chain[1:]


def _check_after(plan: "Plan", recording: str, name: str, chain: list[str]) -> None:
    for each in (recording, *chain):
        if plan.settings(each).bands:
            raise InputError(f"priors > {name} > after: it needs time courses, and {each} has `bands`.")
        if plan.settings(each).skull_ratio != plan.settings(recording).skull_ratio:
            raise InputError(f"priors > {name} > after: give {each} and {recording} the same `skull_ratio`.")
    if plan.settings(recording).region_signals and plan.prior(recording, name).linear:
        raise InputError(f"priors > {name} > after: it can't give {recording} `region_signals`. Leave one out.")


def check(plan: "Plan") -> None:
    for recording, settings in plan.project.recordings.items():
        for name, prior in (plan.project.chosen_priors(recording) or {}).items():
            if name.lower() in RESERVED:
                raise InputError(f"priors > {name}: that name is taken by the comparison. Choose another.")
            if settings.bands and prior.needs_time_courses:
                raise InputError(
                    f"priors > {name}: it needs time courses, and the recording {recording} has `bands`. "
                    "Give that recording its own `priors`, such as [eloreta]."
                )
            if chain := earlier(plan, recording, name):
                _check_after(plan, recording, name, chain)
            for where, path in named_files(prior, f"priors > {name}"):
                if not plan.maker(path):
                    require(path, where)


def averaged(plan: "Plan", recording: str) -> list[str]:
    """The priors that get a model probability."""
    names = [name for name, prior in plan.priors(recording).items() if prior.marginal_evidence]
    return names if len(names) > 1 and not plan.settings(recording).bands else []


def shown_priors(plan: "Plan", recording: str) -> list[str]:
    return [*plan.priors(recording), *([AVERAGE] if averaged(plan, recording) else [])]


def every_fit(plan: "Plan") -> list[tuple[str, str]]:
    return [(recording, name) for recording in plan.project.recordings for name in plan.priors(recording)]


def _table_files(folder: str) -> dict[str, str]:
    return {table: f"{folder}/{table}.tsv" for table in TABLES}


@stage(
    "training",
    log="{recording}/{prior}.train",
    doing="Training {prior} for {recording}",
    files={"model": "{recording}/_stages/models/{prior}.npz"},
)
def train_for_recording(plan: "Plan", recording: str, name: str) -> Arguments:
    return {"analysis": analysis_of(recording), "prior": plan.prior(recording, name), "progress": Progress()}


@stage("training", log="_models/{model}", doing="Training {model}", files={"model": "_models/{model}.npz"}, threads=2)
def train_diffusion(plan: "Plan", model: str) -> Arguments:
    for fit in every_fit(plan):
        if (shared := plan.prior(*fit).shared_model()) and shared[0] == model:
            return {**shared[1], "seed": plan.project.seed, "progress": Progress()}
    raise InputError(f"No prior has the model '{model}'.")


@stage("inverse")
def ready_prior(plan: "Plan", recording: str, name: str) -> Arguments:
    prior = plan.prior(recording, name)
    if not prior.needs_training:
        return {"prior": prior}
    shared = prior.shared_model()
    training = train_diffusion(shared[0]) if shared else train_for_recording(recording, name)
    return {"prior": prior, "model": training["model"]}


def fit_arguments(plan: "Plan", recording: str, name: str, output: str) -> Arguments:
    """A trained prior's last fits may be of another model."""
    return {
        "last_run": None if plan.prior(recording, name).needs_training else LastRun(output),
        "analysis": analysis_of(recording),
        "prior": ready_prior(recording, name)["prior"],
        "earlier": [analysis_of(each) for each in earlier(plan, recording, name)],
    }


@stage(
    "inverse",
    log="{recording}/{prior}.invert",
    doing="Fitting {prior} to {recording}",
    files={
        **_table_files("{recording}/{prior}"),
        "posterior": "{recording}/{prior}/posterior.npz",
        "evidence": "{recording}/_stages/evidence/{prior}.npz",
    },
    wanted=every_fit,
    constraints={"prior": f"(?!{AVERAGE}/)[^/_][^/]*"},
)
def invert(plan: "Plan", recording: str, name: str) -> Arguments:
    optional = plan.project.chosen_priors(recording) is None
    return fit_arguments(plan, recording, name, "posterior") | {"optional": optional}


@stage("inverse")
def posterior(plan: "Plan", recording: str, name: str) -> Arguments:
    return {"analysis": analysis_of(recording), "stored": invert(recording, name)["posterior"]}


@stage("comparison")
def averaged_posterior(plan: "Plan", recording: str) -> Arguments:
    """Not stored, as it would be a copy of all its parts."""
    solutions = {name: posterior_of(recording, name) for name in averaged(plan, recording)}
    return {"analysis": analysis_of(recording), "solutions": solutions}


@stage(
    "comparison",
    log=f"{{recording}}/{AVERAGE}",
    doing="Averaging over the priors of {recording}",
    files=_table_files(f"{{recording}}/{AVERAGE}"),
    wanted=lambda plan: [(recording,) for recording in plan.project.recordings if averaged(plan, recording)],
)
def model_average(plan: "Plan", recording: str) -> Arguments:
    return {"analysis": analysis_of(recording), "solution": posterior_of(recording, AVERAGE)}


def posterior_of(recording: str, name: str) -> Made:
    return (averaged_posterior(recording) if name == AVERAGE else posterior(recording, name))["posterior"]


@stage(
    "maps",
    log="{recording}/{prior}.maps",
    doing="Drawing the maps of {recording} under {prior}",
    files={"maps": "{recording}/{prior}/maps/"},
    wanted=lambda plan: [(each, name) for each in plan.project.recordings for name in shown_priors(plan, each)],
)
def maps(plan: "Plan", recording: str, name: str) -> Arguments:
    return {
        "analysis": analysis_of(recording),
        "solution": posterior_of(recording, name),
        "name": name,
        "formats": plan.settings(recording).export,
    }


@stage(
    "comparison",
    log="{recording}/{prior}.held_out",
    doing="Testing {prior} on held-out electrodes of {recording}",
    files={"errors": "{recording}/_stages/held_out/{prior}.npz"},
)
def held_out(plan: "Plan", recording: str, name: str) -> Arguments:
    return fit_arguments(plan, recording, name, "errors")


@stage(
    "comparison",
    log="{recording}/comparison",
    doing="Comparing the priors of {recording}",
    files={"table": "{recording}/comparison.tsv"},
    wanted=every_recording,
)
def comparison(plan: "Plan", recording: str) -> Arguments:
    names = plan.priors(recording)
    return {
        "evidence": {name: invert(recording, name)["evidence"] for name in names},
        "errors": {name: held_out(recording, name)["errors"] for name in names},
        "candidates": averaged(plan, recording),
    }
