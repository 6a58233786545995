"""A methods paragraph, written from what ran."""

import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from eegloc.analysis.places import quoted_frame
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.errors import listing
from eegloc.inverse.prior import Prior
from eegloc.inverse.priors import kind_of
from eegloc.model.cap import Cap
from eegloc.model.recording import Recording
from eegloc.recordings.settings import RecordingSettings
from eegloc.recordings.timing import Span
from eegloc.report.prior_methods import average_sentences, prior_sentences
from eegloc.report.prose import joined

PACKAGES = ("eegloc", "mne", "numpy", "scipy", "numba", "snakemake")


def _interval(recording: Recording, span: Span) -> str:
    start, stop = (round(1000 * recording.times[sample]) for sample in (span[0], span[1] - 1))
    return f"{start} to {stop} ms".replace("-", "−")


def _filtering(recording: Recording, settings: RecordingSettings) -> str:
    low, high = recording.pass_band
    steps = []
    if low or high:
        band = f"band-pass filtered from {low:g} to {high:g} Hz" if low and high else None
        steps.append(
            f"{band or f'''{'high' if low else 'low'}-pass filtered at {low or high:g} Hz'''} (zero-phase FIR)"
        )
    if settings.notch:
        steps.append(f"notch filtered at {settings.notch:g} Hz and its harmonics")
    cap = recording.cap
    return (
        f"EEG from {len(cap.names)} electrodes, sampled at {recording.sfreq:.4g} Hz, was "
        f"{joined([*steps, 'referenced to the average'])}."
    )


def _bad_channels(cap: Cap) -> list[str]:
    bad = [name for name, good in zip(cap.names, cap.good) if not good]
    subject = "One bad channel" if len(bad) == 1 else f"{len(bad)} bad channels"
    return [f"{subject} ({joined(bad)}) {'was' if len(bad) == 1 else 'were'} left out."] if bad else []


def _cleaning(recording: Recording) -> list[str]:
    sentences = []
    if moved := [
        change.item
        for change in recording.changes
        if change.action.startswith(("taken as ", "rewired")) and change.step == "electrodes"
    ]:
        sentences.append(f"Exchanged leads ({joined(moved)}) were found from their neighbours' signals and put back.")
    readout = recording.readout
    if readout and readout.mains:
        sentences.append(f"Mains at {readout.mains:g} Hz and its harmonics was removed by least squares.")
    if readout and readout.removed:
        eog = " and EOG" if len(readout.channels) > len(readout.matrix) else ""
        sentences.append(
            f"{joined(list(readout.removed)).capitalize()} were subtracted with a minimum-variance spatial filter "
            f"over the EEG{eog}, learned from the recording."
        )
    return sentences


def _epochs(recording: Recording, settings: RecordingSettings) -> list[str]:
    counts = {name: len(numbers) for name, numbers in recording.kept.items()}
    whole, noun = _interval(recording, (0, len(recording.times))), "trials"
    if recording.kind == "continuous":
        first, noun = f"The data was cut into segments of {len(recording.times) / recording.sfreq:.3g} s", "segments"
    elif recording.kind == "averages":
        first = f"Averages ran from {whole}"
        counts = {name: average.n_trials for name, average in recording.averages.items()}
    else:
        shift = f", after a trigger delay of {1000 * settings.event_shift:g} ms" if settings.event_shift else ""
        first = f"Epochs ran from {whole}{shift}"
    baseline = f", and the mean of {_interval(recording, recording.baseline)} was removed" if recording.baseline else ""
    dropped = sum(change.step == "trials" and change.action == "dropped" for change in recording.changes)
    used = joined([f"{count} for {name}" for name, count in counts.items()])
    sentences = [f"{first}{baseline}.", f"The {noun} used were {used}{f', with {dropped} rejected' * bool(dropped)}."]
    if settings.trials == "each":
        sentences.append("Each was fitted on its own.")
    if recording.bands:
        bands = [f"{low:g} to {high:g} Hz ({name})" for name, (low, high) in recording.bands.items()]
        sentences.append(f"Power at {joined(bands)} was estimated with sine tapers (Riedel and Sidorenko 1995).")
        if recording.intervals:
            sentences.append("A window and its baseline were measured in stretches of equal length.")
    return sentences


def _model(analysis: Analysis) -> list[str]:
    lead_field, space = analysis.lead_field, analysis.lead_field.space
    where = "cortical sources" if space.kind == "surface" else f"sources of a {space.kind} source space"
    model = lead_field.description.replace("fsaverage template", "fsaverage template (Fischl et al. 1999)")
    if lead_field.skull_ratio is not None:
        model += f" (brain-to-skull conductivity ratio {lead_field.skull_ratio:.3g})"
    if space.kind == "mixed" and lead_field.skull_ratio is not None:
        where = "sources in the cortex, hippocampus and amygdala"
    return [
        f"The lead field of {len(space):,} {where} came from {model}.",
        f"The noise model, of rank {len(analysis.noise.whitener)}, was {analysis.noise.description}.",
    ]


def _inversion(analysis: Analysis, priors: dict[str, Prior], solutions: dict[str, Solution]) -> list[str]:
    """A solution with no prior of its own is the average over priors."""
    recording, sentences = analysis.recording, []
    if windows := joined([_interval(recording, span) for span in recording.windows.values()]):
        sentences.append(f"Sources were estimated at {windows}.")
    for name, solution in solutions.items():
        if name in priors:
            sentences += prior_sentences(analysis, name, priors[name], solution)
        else:
            sentences += average_sentences(analysis, priors, solutions)
    return sentences + [
        f"The contrast {name} is {described(recording, name)}." for name in list(recording.contrasts)[:8]
    ]


def _places(analysis: Analysis, settings: RecordingSettings) -> str:
    space = analysis.lead_field.space
    frame = quoted_frame(space).name
    frame += " space" if space.mni is None else " space, by FreeSurfer's affine from MNI305"
    atlas = (
        "a parcellation supplied by the user" if settings.atlas else "the Desikan-Killiany atlas (Desikan et al. 2006)"
    )
    return f"Positions are in {frame}{f', and regions are those of {atlas}' * bool(space.region_names)}."


def described(recording: Recording, name: str) -> str:
    """What a contrast compares."""
    contrast = recording.contrasts[name]
    if contrast.reference:
        condition = next(each.parent for each in recording.intervals if each.condition in contrast.weights)
        first, last = contrast.reference
        return f"the log ratio of power in {condition}, in the window over that from {first:g} to {last:g} s"
    if recording.rhythms:
        return f"the log ratio of power, {contrast.side(1)} over {contrast.side(-1)}"
    return f"the {'difference in source strength' if contrast.magnitude else 'difference wave'}, {contrast.worded}"


def software() -> str:
    return f"The analysis used eegloc {version('eegloc')} and MNE-Python {version('mne')} (Gramfort et al. 2013)."


def preparation(analysis: Analysis, settings: RecordingSettings) -> list[str]:
    """For a study's paragraph: all but the bad channels' names, the noise model and the priors."""
    recording = analysis.recording
    cleaned = [_filtering(recording, settings), *_cleaning(recording), *_epochs(recording, settings)]
    return [*cleaned, *_model(analysis)[:-1], *_inversion(analysis, {}, {}), _places(analysis, settings)]


def paragraph(
    analysis: Analysis,
    settings: RecordingSettings,
    priors: dict[str, Prior],
    solutions: dict[str, Solution],
    more: Sequence[str] = (),
) -> str:
    recording = analysis.recording
    sentences = [_filtering(recording, settings), *_bad_channels(recording.cap), *_cleaning(recording)]
    sentences += _epochs(recording, settings)
    return " ".join(
        [
            *sentences,
            *_model(analysis),
            *_inversion(analysis, priors, solutions),
            *more,
            _places(analysis, settings),
            software(),
        ]
    )


def _written(value: Any) -> str:
    """As in a config, but without file names: they often hold a participant's name."""
    if isinstance(value, PurePath) or (isinstance(value, str) and re.search(r"\.[A-Za-z]{3,4}(\.gz)?$", value)):
        return "(a file)"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_written(each)}" for key, each in value.items() if each is not None) + "}"
    if isinstance(value, list | tuple):
        return f"[{listing(map(_written, value))}]" if value else "none"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def facts(settings: RecordingSettings, priors: dict[str, Prior], seed: int) -> dict[str, dict[str, str]]:
    keys = settings.model_dump(exclude={"path": True, "head": {"subject", "mri", "tissues"}}) | {"seed": seed}
    keys["head"] = keys["head"] if any(dict(settings.head).values()) else "template"
    return {
        "Settings": {key: _written(value) for key, value in keys.items() if value not in (None, {}, [])},
        "Priors": {name: _written({"kind": kind_of(prior), **prior.model_dump()}) for name, prior in priors.items()},
        "Versions": {name: version(name) for name in PACKAGES} | {"python": platform.python_version()},
    }
