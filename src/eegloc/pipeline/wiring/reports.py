"""Each recording's report, and the index."""

from typing import TYPE_CHECKING

from eegloc.pipeline.graph import Arguments, stage
from eegloc.pipeline.wiring.groups import group_names, group_report
from eegloc.pipeline.wiring.priors import comparison, posterior_of, shown_priors
from eegloc.pipeline.wiring.recordings import analysis_of, every_recording, settings_of
from eegloc.pipeline.wiring.rhythms import connectivity, priors_for, time_frequency

if TYPE_CHECKING:
    from eegloc.pipeline.plan import Plan


@stage(
    "report",
    log="{recording}/report",
    doing="Writing the report of {recording}",
    files={"page": "{recording}/report.html", "card": "{recording}/_stages/card.npz"},
    wanted=every_recording,
)
def report(plan: "Plan", recording: str) -> Arguments:
    return {
        "name": recording,
        "settings": settings_of(plan, recording),
        "analysis": analysis_of(recording),
        "priors": plan.priors(recording),
        "solutions": {name: posterior_of(recording, name) for name in shown_priors(plan, recording)},
        "comparison": comparison(recording)["table"],
        "spectra": {n: time_frequency(recording, n)["result"] for n in priors_for(plan, recording, "time_frequency")},
        "networks": {n: connectivity(recording, n)["result"] for n in priors_for(plan, recording, "connectivity")},
    }


@stage(
    "index",
    log="_index/index",
    doing="Writing the index",
    files={"page": "index.html"},
    wanted=lambda plan: [()],
    local=True,
)
def index(plan: "Plan") -> Arguments:
    """Of a run in which all went well. When any run ends, closing.py writes it again as things stand."""
    return {
        "cards": {name: report(name)["card"] for name in plan.project.recordings},
        "groups": {name: group_report(name)["page"].lazy for name in group_names(plan)},
        "excluded": plan.project.all_excluded,
    }
