"""eegloc from Python: MNE objects in, MNE objects out."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import mne
from pydantic import ValidationError

from eegloc.analysis.comparison import comparison_rows, evidence_of, held_out, model_average
from eegloc.analysis.maps import SourceMap, source_maps
from eegloc.analysis.problems import Analysis, Solution
from eegloc.analysis.results import Tables, tables_of
from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, choices
from eegloc.base.settings import listed
from eegloc.base.tables import Row
from eegloc.config.priors import make_prior
from eegloc.config.project import explained
from eegloc.export.estimates import as_stc, map_stc, other_maps
from eegloc.head import bem
from eegloc.head.anatomy import Anatomy
from eegloc.head.building import build_anatomy
from eegloc.head.forward_files import from_forward, read_forward, read_trans, restricted, to_forward
from eegloc.head.lead_field import LeadField
from eegloc.head.modelled import gain_for, modelled_lead_field
from eegloc.inverse.prior import Prior
from eegloc.model.problem import Skulls
from eegloc.model.recording import Trials
from eegloc.noise.estimation import estimate_noise
from eegloc.noise.files import read_covariance, to_covariance
from eegloc.recordings.opening import dataset_of, open_dataset
from eegloc.recordings.prepare import prepare as prepare_recording
from eegloc.recordings.settings import RecordingSettings

AnyPrior = str | dict[str, Any] | Prior


class HeadModel:
    """A head's BEM, kept in memory for all the recordings and conductivities that use it."""

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy = anatomy
        self.geometry, coupling = bem.assemble(anatomy.layers)
        self.skull = lru_cache(maxsize=3)(partial(bem.factorise, self.geometry, coupling))

    def skulls(self, lead_field: LeadField, ratios: tuple[float, float]) -> Skulls:
        assert lead_field.on_scalp is not None
        gain = partial(gain_for, self.anatomy, self.geometry, electrodes=lead_field.on_scalp)
        return lead_field.with_skulls({ratio: gain(self.skull(ratio)) for ratio in ratios})


@lru_cache(maxsize=2)
def head_model(folder: Path | None) -> HeadModel:
    return HeadModel(build_anatomy(folder))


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
        return map_stc(self.map(condition, **which), self.analysis.recording.sfreq, vector)

    def other_stcs(self, condition: str | None = None, **which: str) -> dict[str, mne.SourceEstimate]:
        """`sd`, `probability` or `log_likelihood`, where the prior gives them."""
        maps = other_maps(self.map(condition, **which))
        return {name: as_stc(self.analysis.lead_field.space, values[:, None]) for name, (values, _) in maps.items()}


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
    forward: mne.Forward

    @property
    def noise_cov(self) -> mne.Covariance:
        return to_covariance(self.analysis.noise, self.analysis.recording)

    def localize(self, prior: AnyPrior = "eloreta", after: "Prepared | list[Prepared] | None" = None) -> Result:
        """`after` is the recording, or those, whose posterior becomes the prior."""
        made, earlier = _made(prior), [each.analysis for each in listed(after or [])]
        if made.after and not earlier:
            raise InputError("after: in Python, give the recording itself: `later.localize(prior, after=earlier)`.")
        return Result(self.analysis, self.analysis.solve(made, earlier=earlier))

    def compare(self, priors: dict[str, AnyPrior] | list[str]) -> Comparison:
        """`priors` as in the config."""
        named = priors if isinstance(priors, dict) else {kind: kind for kind in priors}
        made = {name: _made(prior) for name, prior in named.items()}
        results = {name: self.localize(prior) for name, prior in made.items()}
        evidence = {name: evidence_of(self.analysis, result.solution) for name, result in results.items()}
        errors = {name: held_out(self.analysis, prior) for name, prior in made.items()}
        candidates = [name for name, prior in made.items() if prior.marginal_evidence]
        average = model_average(self.analysis, {name: results[name].solution for name in candidates})
        rows = comparison_rows(evidence, errors, candidates)
        return Comparison(rows, results, None if average.skipped else Result(self.analysis, average))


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
    forward = keys.pop("head") if isinstance(keys.get("head"), mne.Forward) else None
    covariance = keys.pop("noise") if isinstance(keys.get("noise"), mne.Covariance) else None
    keys |= {} if covariance is None else {"noise": "memory-cov.fif"}
    files = _files(data)
    in_memory = not isinstance(files[0][1], str | Path)
    try:
        settings = RecordingSettings.model_validate({"path": ["memory"] * len(files) if in_memory else data, **keys})
    except ValidationError as error:
        raise explained(error) from None
    with mne.use_log_level("ERROR"):
        if settings.head.forward:
            forward = read_forward(settings.head.forward)
        if covariance is None and settings.noise and settings.noise_is_covariance:
            covariance = read_covariance(settings.noise)
        dataset = dataset_of(files, settings) if in_memory else open_dataset(settings)
        recording, trials = prepare_recording(dataset, settings, forward)
        noise, channels, skulls = (
            estimate_noise(recording, trials, covariance),
            recording.cap.good_names,
            None,
        )
        if forward is not None:
            forward = restricted(forward, channels)
            lead_field = from_forward(forward, channels, settings.atlas)
        else:
            head = head_model(settings.head.folder)
            trans: Array | None = read_trans(settings.head.trans) if settings.head.trans else None
            model = head.anatomy, head.geometry, head.skull(settings.nominal_ratio)
            lead_field = modelled_lead_field(recording.cap, *model, trans, settings.atlas)
            forward = to_forward(lead_field, head.anatomy)
            if settings.skull_ratio[0] < settings.skull_ratio[1]:
                skulls = partial(head.skulls, lead_field, settings.skull_ratio)
    return Prepared(Analysis(recording, lead_field, noise, seed, skulls), trials, forward)


def localize(data: Any, prior: AnyPrior = "eloreta", **keys: Any) -> Result:
    """`prepare`, then one prior."""
    return prepare(data, **keys).localize(prior)
