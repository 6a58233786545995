"""eegloc from Python: MNE objects in, MNE objects out."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import mne
from pydantic import ValidationError

from eegloc.analysis.maps import SourceMap, source_maps
from eegloc.analysis.problems import Analysis, Solution
from eegloc.analysis.results import Tables, tables_of
from eegloc.base.errors import InputError, choices
from eegloc.base.settings import listed
from eegloc.base.storage import whole
from eegloc.base.tables import Row
from eegloc.config.priors import make_prior
from eegloc.config.project import Project, Recording, explained, load_project
from eegloc.export.estimates import as_stc, map_stc, other_maps
from eegloc.head.model import ForwardHead, HeadModel, is_stored
from eegloc.inverse.prior import Prior
from eegloc.model.recording import Trials
from eegloc.noise.files import to_covariance
from eegloc.pipeline.graph import Made
from eegloc.pipeline.memory import Memory
from eegloc.pipeline.plan import Plan
from eegloc.pipeline.stages import Tsv
from eegloc.pipeline.stages.head import head_model
from eegloc.pipeline.wiring import priors as fits
from eegloc.pipeline.wiring import recordings as steps
from eegloc.recordings.opening import dataset_of
from eegloc.recordings.settings import RecordingSettings

AnyPrior = str | dict[str, Any] | Prior
NAME = "recording"  # of one that is on its own


@dataclass(frozen=True)
class Result:
    analysis: Analysis
    solution: Solution

    @cached_property
    def tables(self) -> Tables:
        """`sources`, `regions`, `fit`, `counts` and `time_courses`, each a list of rows."""
        return tables_of(self.analysis, self.solution)

    def map(self, condition: str | None = None, window: str | None = None, band: str | None = None) -> SourceMap:
        """Name as much as it takes to single out one map."""
        maps = list(source_maps(self.analysis, self.solution))
        for key, wanted in {"condition": condition, "window": window, "band": band}.items():
            names = list(dict.fromkeys(each.key[key] for each in maps))
            if wanted not in names and (wanted is not None or len(names) > 1):
                raise InputError(f"Say which {key}. {choices(wanted, names)}")
            maps = [each for each in maps if wanted in (None, each.key[key])]
        return maps[0]

    def stc(self, condition: str | None = None, *, vector: bool = False, **which: str) -> mne.SourceEstimate:
        to_mri = self.analysis.lead_field.to_mri if vector else None
        return map_stc(self.map(condition, **which), self.analysis.recording.sfreq, to_mri)

    def other_stcs(self, condition: str | None = None, **which: str) -> dict[str, mne.SourceEstimate]:
        """`sd`, `probability` or `log_likelihood`, where the prior gives them."""
        maps = other_maps(self.map(condition, **which))
        return {name: as_stc(self.analysis.lead_field.space, values[:, None]) for name, (values, _) in maps.items()}


class Study:
    """A whole config, run in this process. Each result is computed when it is first asked for, and kept."""

    def __init__(self, recordings: dict[str, Any] | None = None, **config: Any) -> None:
        """The keys are those of a config file. A recording may also be what `prepare` returned."""
        prepared = {name: each for name, each in (recordings or {}).items() if isinstance(each, Prepared)}
        keys = {name: each.settings.model_dump(by_alias=True) for name, each in prepared.items()}
        project = load_project(config | {"recordings": (recordings or {}) | keys})
        self._memory = _memory_of(project, prepared)
        self._memory.plan.checked()

    @property
    def paths(self) -> list[str]:
        """All that the workflow would write, relative to its results folder."""
        return list(self._memory.plan.outputs)

    def _value(self, path: str) -> Any:
        if path not in self._memory.plan.outputs:
            raise InputError(f"There is no result '{path}'. {choices(path, self._memory.plan.outputs)}")
        return self._memory.value(self._memory.plan.outputs[path])

    def result(self, recording: str, prior: str) -> Result:
        solution = self._memory.value(fits.posterior_of(recording, prior))
        return Result(self._memory.value(steps.analysis_of(recording)), solution)

    def table(self, path: str) -> list[Row]:
        """The rows of a table, such as "groups/all/eloreta/clusters.tsv"."""
        if not isinstance(table := self._value(path), Tsv):
            raise InputError(f"{path} is not a table. Use `write` for it.")
        return [{column: row.get(column) for column in table.columns} for row in table.rows]

    def write(self, path: str, to: str | Path) -> Path:
        """Write one of `paths` to a file or folder that doesn't exist yet."""
        _refuse_existing([Path(to)])
        with mne.use_log_level("ERROR"), whole(to) as scratch:
            self._value(path)(scratch)
        return Path(to)

    def save(self, folder: str | Path) -> Path:
        """Write all of `paths`, laid out as the workflow does."""
        _refuse_existing([Path(folder, path) for path in self.paths])
        for path in self.paths:
            self.write(path, Path(folder, path))
        return Path(folder)


def _refuse_existing(paths: list[Path]) -> None:
    if taken := [path for path in paths if os.path.lexists(path)]:
        raise InputError(f"{taken[0]} exists already, and nothing was written. Remove it, or choose another name.")


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]  # of comparison.tsv
    results: dict[str, Result]
    average: Result | None  # over the priors that have a model probability


@dataclass(frozen=True)
class Prepared:
    """A cleaned recording with its lead field and noise, ready for any number of priors."""

    analysis: Analysis
    trials: Trials
    settings: RecordingSettings
    head: HeadModel = field(repr=False)
    given: dict[Made, Any] = field(repr=False)  # the MNE objects that stand in for files

    @cached_property
    def forward(self) -> mne.Forward:
        with mne.use_log_level("ERROR"):
            return self.head.forward(self.analysis.lead_field)

    @property
    def noise_cov(self) -> mne.Covariance:
        return to_covariance(self.analysis.noise, self.analysis.recording)

    def _with(self, priors: dict[str, AnyPrior], after: "Prepared | list[Prepared] | None") -> Memory:
        """Each earlier recording is `after` the next."""
        made, chain = {name: _made(prior) for name, prior in priors.items()}, [self, *listed(after or [])]
        if len(chain) == 1 and any(prior.after for prior in made.values()):
            raise InputError("after: in Python, give the recording itself: `later.localize(prior, after=earlier)`.")
        for prior in made.values():
            self.analysis.require_fit_for(prior)
        names = [NAME, *(f"earlier {number}" for number in range(1, len(chain)))]
        recordings = {}
        for name, earlier, each in zip(names, [*names[1:], None], chain):
            own = {key: prior.model_copy(update={"after": earlier}) for key, prior in made.items()}
            recordings[name] = Recording.model_construct(**dict(each.settings), priors=own)
        project = Project.model_construct(recordings=recordings, seed=self.analysis.seed)
        return _memory_of(project, dict(zip(names, chain)))

    def localize(self, prior: AnyPrior = "eloreta", after: "Prepared | list[Prepared] | None" = None) -> Result:
        """`after` is the recording, or those, whose posterior becomes the prior."""
        return Result(self.analysis, self._with({"prior": prior}, after).value(fits.posterior_of(NAME, "prior")))

    def compare(
        self, priors: dict[str, AnyPrior] | list[str], after: "Prepared | list[Prepared] | None" = None
    ) -> Comparison:
        """`priors` as in the config, and `after` as for `localize`."""
        named: dict[str, AnyPrior] = priors if isinstance(priors, dict) else {kind: kind for kind in priors}
        memory = self._with(named, after)
        results = {name: Result(self.analysis, memory.value(fits.invert(NAME, name)["posterior"])) for name in named}
        average = memory.value(fits.posterior_of(NAME, fits.AVERAGE))
        rows = memory.value(fits.comparison(NAME)["table"]).rows
        return Comparison(rows, results, None if average.skipped else Result(self.analysis, average))


def _memory_of(project: Project, prepared: dict[str, Prepared]) -> Memory:
    """With all that `prepare` has done already."""
    memory = Memory(Plan(project), {})
    for name in prepared.keys() & project.recordings.keys():
        each, analysis = prepared[name], prepared[name].analysis
        memory.known |= {made.job.stage(name)[made.output]: value for made, value in each.given.items()}
        memory.known |= {
            steps.recording(name)["recording"]: analysis.recording,
            steps.recording(name)["trials"]: each.trials,
            steps.noise(name)["noise"]: analysis.noise,
            steps.head_of(memory.plan, name): each.head,
            steps.lead_field(name)["lead_field"]: analysis.lead_field,
        }
        if analysis.seed == project.seed:
            memory.known[steps.analysis_of(name)] = analysis
    return memory


def _made(prior: AnyPrior) -> Prior:
    try:
        return make_prior(prior)
    except ValidationError as error:
        raise explained(error, "prior") from None


def _files(data: Any, label: str | None = None) -> list:
    if isinstance(data, dict):
        return [file for name, part in data.items() for file in _files(part, name)]
    parts = data if isinstance(data, list) else [data]
    return [(label, parts)] if isinstance(parts[0], mne.Evoked) else [(label, part) for part in parts]


def prepare(data: Any, *, seed: int = 0, **keys: Any) -> Prepared:
    """`data` is a Raw, Epochs or Evoked, or a path, alone or in a list or dict as under `path`. `keys` are
    those of a recording in the config; `head` may also be a Forward and `noise` a Covariance."""
    given: dict[Made, Any] = {}
    if isinstance(forward := keys.get("head"), mne.Forward):
        given = {steps.given_forward(NAME)["forward"]: forward, steps.ready_head(NAME)["head"]: ForwardHead(forward)}
        keys["head"] = {"forward": "memory-fwd.fif"}
    if isinstance(covariance := keys.get("noise"), mne.Covariance):
        given[steps.given_covariance(NAME)["covariance"]] = covariance
        keys["noise"] = "memory-cov.fif"
    files = _files(data)
    in_memory = not isinstance(files[0][1], str | Path)
    try:
        settings = RecordingSettings.model_validate({"path": ["memory"] * len(files) if in_memory else data, **keys})
    except ValidationError as error:
        raise explained(error) from None
    if in_memory:
        with mne.use_log_level("ERROR"):
            given[steps.dataset(NAME)["dataset"]] = dataset_of(files, settings)
    plan = Plan(Project.model_construct(recordings={NAME: Recording.model_construct(**dict(settings))}, seed=seed))
    memory, head = Memory(plan, dict(given)), steps.head_of(plan, NAME)
    trials = memory.value(steps.recording(NAME)["trials"])  # first, as its errors come soonest
    if is_stored(settings.head):
        with mne.use_log_level("ERROR"):
            memory.known[head] = head_model(**plan.arguments(head.job))
    return Prepared(memory.value(steps.analysis_of(NAME)), trials, settings, memory.value(head), given)


def localize(data: Any, prior: AnyPrior = "eloreta", **keys: Any) -> Result:
    """`prepare`, then one prior."""
    return prepare(data, **keys).localize(prior)
