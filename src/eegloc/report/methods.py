"""A methods paragraph, joined from the sentences that each stage writes of what it did."""

import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from eegloc.analysis.methods import average_sentences, prior_sentences, reading_sentences
from eegloc.analysis.places import quoted_frame
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.errors import listing
from eegloc.base.prose import joined
from eegloc.head.methods import lead_field_sentence
from eegloc.inverse.prior import Prior
from eegloc.inverse.priors import kind_of
from eegloc.model.recording import Recording
from eegloc.recordings.methods import (
    bad_channel_sentences,
    cleaning_sentences,
    described,
    epoch_sentences,
    filtering_sentence,
    interval_in_words,
)
from eegloc.recordings.settings import RecordingSettings

PACKAGES = ("eegloc", "mne", "numpy", "scipy", "numba", "snakemake")


def _what_was_fitted(recording: Recording) -> list[str]:
    windows = joined([interval_in_words(recording, span) for span in recording.windows.values()])
    contrasts = [f"The contrast {name} is {described(recording, name)}." for name in list(recording.contrasts)[:8]]
    return [f"Sources were estimated at {windows}.", *contrasts] if windows else contrasts


def _places(analysis: Analysis, settings: RecordingSettings) -> str:
    space = analysis.lead_field.space
    frame = quoted_frame(space).name
    frame += " space" if space.mni is None else " space, by FreeSurfer's affine from MNI305"
    atlas = (
        "a parcellation supplied by the user" if settings.atlas else "the Desikan-Killiany atlas (Desikan et al. 2006)"
    )
    return f"Positions are in {frame}{f', and regions are those of {atlas}' * bool(space.region_names)}."


def software() -> str:
    return f"The analysis used eegloc {version('eegloc')} and MNE-Python {version('mne')} (Gramfort et al. 2013)."


def preparation(analysis: Analysis, settings: RecordingSettings) -> list[str]:
    """For a study's paragraph: all but the bad channels' names, the noise model and the priors."""
    recording = analysis.recording
    cleaned = [filtering_sentence(recording, settings), *cleaning_sentences(recording)]
    cleaned += epoch_sentences(recording, settings)
    return [
        *cleaned,
        lead_field_sentence(analysis.lead_field),
        *_what_was_fitted(recording),
        _places(analysis, settings),
    ]


def paragraph(
    analysis: Analysis,
    settings: RecordingSettings,
    priors: dict[str, Prior],
    solutions: dict[str, Solution],
    more: Sequence[str] = (),
) -> str:
    """The data, the model, each prior, and how results were read, with a blank line between them. A solution with
    no prior of its own is the average over priors."""
    recording = analysis.recording
    data = [filtering_sentence(recording, settings), *bad_channel_sentences(recording.cap)]
    data += cleaning_sentences(recording) + epoch_sentences(recording, settings)
    model = [lead_field_sentence(analysis.lead_field), analysis.noise.sentence, *_what_was_fitted(recording)]
    fits = [
        prior_sentences(analysis, name, priors[name], solution)
        if name in priors
        else average_sentences(analysis, priors, solutions)
        for name, solution in solutions.items()
    ]
    read = [*reading_sentences(analysis, solutions.values()), *more, _places(analysis, settings), software()]
    return "\n\n".join(" ".join(sentences) for sentences in (data, model, *fits, read))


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
