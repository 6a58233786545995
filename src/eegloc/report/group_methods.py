"""A study's methods text, from the filter to the exclusions."""

import re
from collections.abc import Sequence

from eegloc.analysis.methods import prior_sentences
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.prose import joined
from eegloc.base.tables import Row
from eegloc.config.groups import Statistics
from eegloc.groups.operator import SNR
from eegloc.groups.parts import Quantity
from eegloc.groups.peak_region import DRAWS, LEAST_EXPLAINED, SHARED_ERROR, WIDEST
from eegloc.groups.result import LEVEL, GroupResult
from eegloc.groups.skewness import MOST_SKEWNESS
from eegloc.groups.timeline import Course
from eegloc.inverse.prior import Prior
from eegloc.inverse.regularization import FixedSnr
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.methods import preparation, software

NUMBER = re.compile(r"(?<![\w.])(\d+(?:,\d{3})*(?:\.\d+)?)(?!\w)")
QUANTITIES: dict[Quantity, str] = {
    "current": "Currents were analysed as vectors, and a map shows the length of the estimated vector.",
    "power": "The power of a response was the product of the currents of two averages of separate trials or, for "
    "averaged files, their square less the modelled noise.",
    "log power": "Log power was jackknifed. It was tested after each electrode's own noise, estimated by least "
    "squares, had been levelled between what was compared.",
    "strength": "The strengths of a non-linear prior were averaged without a test, those of responses after "
    "summing over a Gaussian of 10 mm.",
    "activity": "The probability that a place is active was averaged over subjects, without a test.",
}


def recording_sentences(
    analysis: Analysis, settings: RecordingSettings, name: str, prior: Prior, solution: Solution, has_operator: bool
) -> list[str]:
    """What was done to one recording, until it joined its groups."""
    cap, sentences = analysis.recording.cap, preparation(analysis, settings)
    if n_bad := len(cap.names) - sum(cap.good):
        sentences.insert(1, f"Bad channels, {n_bad} in a recording, were left out.")
    if solution.skipped:
        return sentences
    own = prior_sentences(analysis, name, prior, solution)
    if not has_operator or prior.adaptive:
        return [*sentences, f"The noise model was {analysis.noise.description}.", *own]
    given = getattr(prior, "regularization", None)
    snr = given.snr if isinstance(given, FixedSnr) else SNR
    fixed = (
        f"So that trial counts did not shape it, {name}'s operator assumed white sensor noise and an SNR of {snr:g}."
    )
    return [*sentences, own[0], fixed]


def merged(by_recording: Sequence[Sequence[str]]) -> list[str]:
    """Sentences that differ only in their numbers become one, with ranges. One that only some have says how many."""
    alike: dict[tuple[str, ...], list[list[str]]] = {}
    places: dict[tuple[str, ...], int] = {}
    for sentences in by_recording:
        for place, sentence in enumerate(dict.fromkeys(sentences)):
            pieces = NUMBER.split(sentence)
            alike.setdefault(tuple(pieces[::2]), []).append(pieces[1::2])
            places.setdefault(tuple(pieces[::2]), place)
    texts = []
    for words in sorted(alike, key=places.__getitem__):
        columns = (sorted(column, key=lambda number: float(number.replace(",", ""))) for column in zip(*alike[words]))
        ranges = ["–".join(dict.fromkeys([column[0], column[-1]])) for column in columns]
        text, count = "".join(word + numbers for word, numbers in zip(words, [*ranges, ""])), len(alike[words])
        texts.append(
            text if count >= len(by_recording) else f"{text[:-1]} ({count} of {len(by_recording)} recordings)."
        )
    return texts


def _members(result: GroupResult, members: list[Row]) -> list[str]:
    sizes = joined([f"{size} subjects in the group {group}" for group, size in result.sizes.items()])
    count = sum(row["status"] == "included" for row in members)
    excluded = [str(row["recording"]) for row in members if row["status"] == "excluded"]
    left_out = f"Excluded were {len(excluded)} more: {joined(excluded)}." if excluded else "None was excluded."
    return [f"The analysis took {count} recordings, of {sizes}.", left_out]


def _tests(result: GroupResult, options: Statistics) -> list[str]:
    flips, *exact = result.shuffles
    also = f", and all {exact[0]} distinct permutations of the subjects, taking the larger p" if exact else ""
    courses = [each.timeline for each in result.maps if isinstance(each.timeline, Course)]
    lengths = sorted({round(1000 * each.start_and_step[1]) for each in courses if len(each.times) > 1})
    when = f" and in time steps of {joined([str(length) for length in lengths])} ms" if lengths else ""
    sentences = [
        f"The effect tested was {result.model or 'the mean over subjects'}, on a mesh of 6 mm{when}.",
        "The statistic was the least-squares effect over its heteroscedasticity-consistent standard error (HC2; "
        "MacKinnon and White 1985), and tests were two-sided.",
        f"Its null distribution came from {flips} flips of the signs of the null model's residuals (Freedman and "
        f"Lane 1983; Winkler et al. 2014){also}.",
        f"Points joined a cluster at p < {options.cluster_threshold:g}, and clusters were corrected by the largest "
        f"mass over space, time and maps at p < {LEVEL:g} (Maris and Oostenveld 2007).",
        "Each region's mean over the window was corrected by the largest statistic over regions and maps.",
    ]
    if result.is_weighted:
        sentences.insert(3, "The null model was fitted with subjects weighted by their inverse variance over the map.")
    if any(each.is_skewed for each in result.maps if each.tested):
        sentences.append(
            "For power, the statistic was corrected for skewness (Hall 1992), which was pooled over each "
            f"map, bounded at ±{MOST_SKEWNESS:g} and estimated again for every shuffle."
        )
    if len({each.is_response for each in result.maps if each.tested}) > 1:
        sentences.append("Conditions and contrasts were corrected separately.")
    if any(each.peak_region for each in result.maps):
        sentences.append(
            f"A peak's 90% region came from {DRAWS} wild bootstrap samples of the standardised map, allowing for a "
            f"shift of {1000 * SHARED_ERROR:g} mm (SD) that all head models share. It counted as located if a "
            f"radius of {1000 * WIDEST:g} mm held that region and, for responses, one source would make "
            f"{LEAST_EXPLAINED:.0%} of the map."
        )
    return sentences


def study_methods(results: list[GroupResult], members: list[Row], options: Statistics) -> str:
    """`results` holds one for each prior."""
    by_recording = [[s for result in results for s in result.methods[name]] for name in results[0].methods]
    tested = [result for result in results if any(each.tested for each in result.maps)]
    maps = [each for result in results for each in result.maps if not each.is_band_power]
    estimation = [
        *merged(by_recording),
        "Estimates were morphed to fsaverage5, and a subject's recordings were averaged.",
        *dict.fromkeys(QUANTITIES[each.quantity] for each in maps),
    ]
    tests = [*dict.fromkeys(sentence for result in tested for sentence in _tests(result, options)), software()]
    return "\n\n".join(" ".join(sentences) for sentences in (_members(results[0], members), estimation, tests))
