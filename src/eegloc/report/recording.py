"""A recording's report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eegloc.analysis.comparison import CAVEAT
from eegloc.analysis.maps import SourceMap, source_maps
from eegloc.analysis.peaks import NO_INCREASE, peaks_of
from eegloc.analysis.problems import Analysis, Solution
from eegloc.analysis.results import KEY
from eegloc.inverse.prior import Prior
from eegloc.model.dynamics import Connectivity, TimeFrequency
from eegloc.recordings.methods import described
from eegloc.recordings.settings import RecordingSettings
from eegloc.report import methods
from eegloc.report.findings import findings_of
from eegloc.report.layers import configurations_of, layers_of
from eegloc.report.page import Listing, Page
from eegloc.report.point_spread import PointSpreads
from eegloc.report.rhythm_methods import connectivity_sentences, time_frequency_sentences
from eegloc.report.rhythms import add_connectivity, add_time_frequency
from eegloc.report.sensors import SensorData, cap_spec
from eegloc.report.viewer import Case, Layer, Shown, Viewer, name_of

FIGURES = {"log_evidence": "log evidence", "model_probability": "model probability", "heldout_error": "held-out error"}


@dataclass(frozen=True)
class Run:
    """What was run on a recording, and what came of it."""

    name: str
    settings: RecordingSettings
    analysis: Analysis
    priors: dict[str, Prior]
    solutions: dict[str, Solution]  # by prior, and the average over priors
    comparison: Sequence[dict[str, str]] = ()  # the rows of comparison.tsv
    spectra: dict[str, TimeFrequency] = field(default_factory=dict)  # by prior
    networks: dict[str, Connectivity] = field(default_factory=dict)

    @property
    def fitted(self) -> dict[str, Solution]:
        return {name: solution for name, solution in self.solutions.items() if not solution.skipped}


def _cases(run: Run) -> Iterator[dict[str, SourceMap]]:
    """Every prior's map of each case. Contrasts are first in line for the page's room."""
    cases = [dict(zip(run.fitted, maps)) for maps in zip(*(source_maps(run.analysis, s) for s in run.fitted.values()))]
    recording = run.analysis.recording
    order = {name: place for place, name in enumerate([*recording.contrasts, *(recording.averages or recording.kept)])}
    cases.sort(key=lambda maps: order.get(next(iter(maps.values())).condition, len(order)))
    while cases:  # a map keeps its values, so let go of each
        yield cases.pop(0)


def _shown(source_map: SourceMap, sensors: SensorData, spreads: PointSpreads) -> Shown:
    if source_map.declined:
        nothing = Layer("No answer", "n/a", np.zeros(len(source_map.problem.space)))
        return Shown([nothing], empty=f"n/a: {source_map.declined}.")
    peaks, estimate = peaks_of(source_map), source_map.estimate
    shown = Shown(layers_of(source_map), peaks)
    if source_map.is_change and source_map.is_comparison:
        remarks = [
            f"power {'falls' if p.course[0] < 0 else 'rises'} by {abs(10 ** p.course[0] - 1):.0%}" for p in peaks
        ]
        shown = replace(shown, remarks=remarks, empty="No rise or fall is above the noise.")
    elif source_map.is_comparison:
        shown = replace(shown, empty=f"There is {NO_INCREASE}.")
    if source_map.caveat:
        shown = replace(shown, empty=f"There is a response, but only {source_map.caveat}.")
    if peaks and all(peak.above_noise is None for peak in peaks):
        shown = replace(shown, empty="There is too little data to tell any source from the noise.")
    if estimate is None:
        return shown
    return replace(
        shown,
        checks=estimate.checks,
        count_probability=estimate.count_probability,
        configurations=configurations_of(estimate),
        fitted=sensors.fitted(source_map),
        point_spread=spreads.of(estimate, source_map.problem),
    )


def _note(analysis: Analysis, source_map: SourceMap) -> str:
    recording = analysis.recording
    if source_map.condition in recording.contrasts:
        return described(recording, source_map.condition)
    noun = "segment" if recording.kind == "continuous" else "trial"
    return f"{source_map.n_trials:g} {noun}{'s' * (source_map.n_trials != 1)}"


def _comparison(run: Run, viewer: Viewer) -> list[Listing]:
    keys, rows = [case["key"] for case in viewer.cases], []
    for row in run.comparison:
        key = {name: None if row[name] == "n/a" else row[name] for name in KEY}
        if key in keys:
            figures = {title: None if row[name] == "n/a" else float(row[name]) for name, title in FIGURES.items()}
            rows.append({"case": key, "map": name_of(key), "prior": row["prior"], **figures})
    note = (
        "Evidence is how probable the data is under a prior: higher is better. Model probability turns it into "
        "shares that add up to 1, allowing for error in the head model. Some electrodes are left out of a second fit, "
        "and held-out error is the share of their power that it fails to predict: lower is better, and 1 is no better "
        "than no sources. A weak response often gives about 1 "
        f"under every prior, and then this column can't rank them. {CAVEAT}"
    )
    if len({row["prior"] for row in rows}) < 2:
        return []
    return [Listing("Priors compared", note, ["map", "prior", *FIGURES.values()], rows, follows_case=True)]


def _subtitle(analysis: Analysis) -> str:
    """The methods have the head in full."""
    lead_field = analysis.lead_field
    head = "the template head" if lead_field.space.subject == "fsaverage" else "the participant's own head"
    return f"{len(lead_field.channels)} channels on {'a given forward' if lead_field.skull_ratio is None else head}"


def recording_page(run: Run) -> Page:
    analysis = run.analysis
    lead_field = analysis.lead_field
    viewer, sensors = Viewer(lead_field.space, lead_field.cortex, lead_field.scan), SensorData(analysis)
    viewer.cap, spreads = (
        cap_spec(viewer.store, analysis.recording.cap),
        PointSpreads(viewer.store, analysis.problems[0]),
    )
    omissions = add_time_frequency(viewer, analysis.recording, run.spectra)
    add_connectivity(viewer, run.networks)
    for solution in run.fitted.values():  # before the maps take all the room
        for problem, estimates in zip(analysis.problems, solution.estimates):
            spreads.of(next(iter(estimates.values())), problem)
    for maps in _cases(run):
        first = next(iter(maps.values()))
        if viewer.is_full:
            viewer.leave_out(first.key)
            continue
        shown = {prior: _shown(source_map, sensors, spreads) for prior, source_map in maps.items()}
        measured = next((data for each in maps.values() if (data := sensors.measured(each)) is not None), None)
        traces = sensors.traces(first.condition)
        note, is_contrast = _note(analysis, first), first.condition in analysis.recording.contrasts
        viewer.add(Case(first.key, first.problem.times, shown, note, measured, traces, is_contrast))
    omissions += [f"{name} was skipped: {s.skipped}." for name, s in run.solutions.items() if s.skipped]
    omissions += ["Some maps have no point spread."] * spreads.left_out
    # The first recording of a chain names itself in `after`, to no effect.
    priors = {n: p.model_copy(update={"after": None}) if p.after == run.name else p for n, p in run.priors.items()}
    rhythms = time_frequency_sentences(run.spectra, priors)
    rhythms += connectivity_sentences(list(run.settings.connectivity), {name: priors[name] for name in run.networks})
    return Page(
        run.name,
        _subtitle(analysis),
        viewer,
        _comparison(run, viewer),
        findings_of(analysis, run.fitted),
        methods.paragraph(analysis, run.settings, priors, run.fitted, rhythms),
        methods.facts(run.settings, run.priors, analysis.seed),
        omissions,
    )
