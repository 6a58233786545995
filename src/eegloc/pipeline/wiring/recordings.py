"""From a recording's files to its Analysis."""

from typing import TYPE_CHECKING

from eegloc.base.errors import InputError
from eegloc.head.model import is_stored
from eegloc.head.settings import Head
from eegloc.pipeline.code_version import digest
from eegloc.pipeline.graph import Arguments, Made, stage
from eegloc.recordings.settings import RecordingSettings

if TYPE_CHECKING:
    from eegloc.pipeline.plan import Plan

# Reading and cleaning depend on every key but these.
LATER_KEYS = {"skull_ratio", "deep", "atlas", "export", "connectivity"}


def every_recording(plan: "Plan") -> list[tuple[str]]:
    return [(name,) for name in plan.project.recordings]


def settings_of(plan: "Plan", recording: str, without: set[str] | None = None) -> RecordingSettings:
    """The keys in `without` are at their defaults, so that a job can't come to depend on them unseen."""
    settings = plan.settings(recording)
    keys = {key: getattr(settings, key) for key in RecordingSettings.model_fields if key not in (without or ())}
    return RecordingSettings.model_construct(settings.model_fields_set & keys.keys(), **keys)


@stage(
    "download",
    log="_downloads/mne_sample",
    doing="Downloading MNE's sample data",
    files={"done": "_downloads/mne_sample.npz"},  # not the data, whose folder may be the user's own
    local=True,
)
def download_mne_sample(plan: "Plan") -> Arguments:
    return {"folder": str(plan.project.mne_sample)}


@stage("recording")
def dataset(plan: "Plan", name: str) -> Arguments:
    return {"settings": settings_of(plan, name, LATER_KEYS)}


@stage("recording")
def given_forward(plan: "Plan", name: str) -> Arguments:
    return {"path": plan.settings(name).head.forward}


@stage(
    "recording",
    log="{recording}/recording",
    doing="Reading and cleaning {recording}",
    files={
        "recording": "{recording}/_stages/recording.npz",
        "trials": "{recording}/_stages/trials.npz",
        "cleaning": "{recording}/cleaning.tsv",
    },
    wanted=every_recording,
)
def recording(plan: "Plan", name: str) -> Arguments:
    return {
        "dataset": dataset(name)["dataset"],
        "settings": settings_of(plan, name, LATER_KEYS),
        "forward": given_forward(name)["forward"],
    }


@stage("noise")
def given_covariance(plan: "Plan", name: str) -> Arguments:
    settings = plan.settings(name)
    return {"path": settings.noise if settings.noise_is_covariance else None}


@stage(
    "noise",
    log="{recording}/noise",
    doing="Estimating the noise of {recording}",
    files={"noise": "{recording}/_stages/noise.npz"},
)
def noise(plan: "Plan", name: str) -> Arguments:
    return {
        "recording": recording(name)["recording"],
        "trials": recording(name)["trials"],
        "covariance": given_covariance(name)["covariance"],
    }


def head_arguments(plan: "Plan", name: str) -> Arguments:
    """A coregistration belongs to the recording, not to the head."""
    settings = plan.settings(name)
    return {"settings": settings.head.model_copy(update={"trans": None}), "skull_ratio": settings.nominal_ratio}


def _head_name(settings: Head, skull_ratio: float) -> str:
    """Not the subject's, which may be a person's."""
    return f"{digest(settings.model_dump_json(exclude_defaults=True))[:10]}-{skull_ratio:.12g}"


@stage("head", log="_heads/{head}", doing="Preparing the head", files={"head": "_heads/{head}.arrays/"}, threads=4)
def head(plan: "Plan", name: str) -> Arguments:
    if head not in plan.shared:
        every = (head_arguments(plan, each) for each in plan.project.recordings)
        plan.shared[head] = {_head_name(**arguments): arguments for arguments in every}
    if name not in plan.shared[head]:
        raise InputError(f"No recording has the head '{name}'.")
    return plan.shared[head][name]


@stage("head")
def ready_head(plan: "Plan", name: str) -> Arguments:
    return head_arguments(plan, name)


def head_of(plan: "Plan", name: str) -> Made:
    """The template ships solved, and is put together sooner than a job could start."""
    arguments = head_arguments(plan, name)
    if is_stored(arguments["settings"]) and arguments["settings"].model_dump(exclude_defaults=True):
        return head(_head_name(**arguments))["head"]
    return ready_head(name)["head"]


@stage(
    "head",
    log="{recording}/lead_field",
    doing="Placing the electrodes of {recording} and computing their lead field",
    files={"lead_field": "{recording}/_stages/lead_field.npz"},
)
def lead_field(plan: "Plan", name: str) -> Arguments:
    settings = plan.settings(name)
    return {
        "recording": recording(name)["recording"],
        "head": head_of(plan, name),
        "trans": settings.head.trans,
        "atlas": settings.atlas,
        "deep": settings.deep,
        "ratios": settings.skull_ratio,
    }


@stage(
    "mne_files",
    log="{recording}/forward_file",
    doing="Writing the lead field of {recording} for MNE",
    files={"forward": "{recording}/leadfield-fwd.fif"},
    wanted=every_recording,
)
def forward_file(plan: "Plan", name: str) -> Arguments:
    return {"lead_field": lead_field(name)["lead_field"], "head": head_of(plan, name)}


@stage(
    "mne_files",
    log="{recording}/covariance_file",
    doing="Writing the noise of {recording} for MNE",
    files={"covariance": "{recording}/noise-cov.fif"},
    wanted=every_recording,
)
def covariance_file(plan: "Plan", name: str) -> Arguments:
    return {"noise": noise(name)["noise"], "recording": recording(name)["recording"]}


@stage("inverse")
def analysis(plan: "Plan", name: str) -> Arguments:
    return {
        "recording": recording(name)["recording"],
        "lead_field": lead_field(name)["lead_field"],
        "noise": noise(name)["noise"],
        "seed": plan.project.seed,
    }


def analysis_of(name: str) -> Made:
    return analysis(name)["analysis"]
