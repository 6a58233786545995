"""Region signals, time-frequency and connectivity, under each prior that has one operator for all of a recording."""

from typing import TYPE_CHECKING

from eegloc.base.errors import InputError
from eegloc.pipeline.graph import Arguments, stage
from eegloc.pipeline.wiring.priors import every_fit
from eegloc.pipeline.wiring.recordings import LATER_KEYS, analysis_of, dataset, settings_of

if TYPE_CHECKING:
    from eegloc.pipeline.plan import Plan


def priors_for(plan: "Plan", recording: str, key: str) -> list[str]:
    """Those that give what the recording's `key` asks for; none if it isn't set."""
    if not getattr(plan.settings(recording), key):
        return []
    priors = plan.priors(recording).items()
    if not (names := [name for name, each in priors if each.linear and not (each.needs_time_courses or each.after)]):
        raise InputError(f"recordings > {recording} > {key}: it needs a linear prior. Add lcmv or eloreta to `priors`.")
    return names


def _fits(plan: "Plan", key: str) -> list[tuple[str, str]]:
    return [(recording, name) for recording in plan.project.recordings for name in priors_for(plan, recording, key)]


def _arguments(plan: "Plan", recording: str, name: str) -> Arguments:
    return {
        "analysis": analysis_of(recording),
        "prior": plan.prior(recording, name),
        "dataset": dataset(recording)["dataset"],
    }


def _require(plan: "Plan", recording: str, name: str, key: str) -> None:
    if name not in priors_for(plan, recording, key):
        raise InputError(f"{key}.tsv needs `{key}` in the recording's settings, and a linear prior, such as eloreta.")


def _has_signals(plan: "Plan", recording: str, name: str) -> bool:
    return plan.settings(recording).region_signals and plan.prior(recording, name).linear


@stage(
    "signals",
    log="{recording}/{prior}.signals",
    doing="Computing the region signals of {recording} under {prior}",
    files={"signals": "{recording}/{prior}/signals/"},
    wanted=lambda plan: [fit for fit in every_fit(plan) if _has_signals(plan, *fit)],
)
def signals(plan: "Plan", recording: str, name: str) -> Arguments:
    if not _has_signals(plan, recording, name):
        raise InputError("Region signals need `region_signals: true` and a linear prior, such as eloreta.")
    return _arguments(plan, recording, name)


@stage(
    "rhythms",
    log="{recording}/{prior}.time_frequency",
    doing="Computing the time-frequency maps of {recording} under {prior}",
    files={
        "result": "{recording}/_stages/time_frequency/{prior}.npz",
        "table": "{recording}/{prior}/time_frequency.tsv",
    },
    wanted=lambda plan: _fits(plan, "time_frequency"),
)
def time_frequency(plan: "Plan", recording: str, name: str) -> Arguments:
    _require(plan, recording, name, "time_frequency")
    return _arguments(plan, recording, name) | {"settings": settings_of(plan, recording, LATER_KEYS)}


@stage(
    "rhythms",
    log="{recording}/{prior}.connectivity",
    doing="Computing the connectivity of {recording} under {prior}",
    files={"result": "{recording}/_stages/connectivity/{prior}.npz", "table": "{recording}/{prior}/connectivity.tsv"},
    wanted=lambda plan: _fits(plan, "connectivity"),
)
def connectivity(plan: "Plan", recording: str, name: str) -> Arguments:
    _require(plan, recording, name, "connectivity")
    return _arguments(plan, recording, name) | {"measures": plan.settings(recording).connectivity}
