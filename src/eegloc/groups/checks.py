"""What a reader should know before trusting a group's result."""

import numpy as np

from eegloc.base.errors import listing
from eegloc.groups.parts import Key, Part
from eegloc.groups.subjects import Cohort
from eegloc.model.checks import Check, graded


def _size(cohorts: list[Cohort], enough: bool) -> Check:
    sizes = (f"{len(c.subjects)} in {c.name} (recordings: {len(c.outlines)})" for c in cohorts)
    detail = f"Subjects: {'; '.join(sizes)}."
    if enough:
        return Check("Subjects", "good", detail)
    return Check("Subjects", "caution", f"{detail} No test can reach p < 0.05 with so few: that takes 6, or 4 and 4.")


def _channels(cohorts: list[Cohort]) -> Check:
    counts = [np.mean([each.n_channels for _, each in cohort.outlines]) for cohort in cohorts]
    detail = " and ".join(f"{count:.0f} in {cohort.name}" for count, cohort in zip(counts, cohorts))
    gap = float(1 - min(counts) / max(counts))
    warning = " Different caps blur sources differently, which a test can take for an effect." * (gap > 0.05)
    return graded("Channels", gap, 0.05, 0.25, f"On average {detail}.{warning}")


def _copies(cohorts: list[Cohort]) -> list[Check]:
    """A copied file, or a path in two rows of a table, would count as one more subject."""
    first: dict[tuple[Key, bytes], tuple[tuple[str, str], str]] = {}
    pairs = []
    for cohort in cohorts:
        for subject, each in cohort.outlines:
            for key, values in each.region_values.items():
                owner, original = first.setdefault((key, values.tobytes()), ((cohort.name, subject), each.recording))
                pairs += [f"{each.recording} as {original}"] * bool(owner != (cohort.name, subject) and values.any())
    detail = f"The same data is counted twice: {listing(dict.fromkeys(pairs), 5)}. Mend `path`, or `exclude` the copy."
    return [Check("Copies", "bad", detail)] if pairs else []


def _fits(cohorts: list[Cohort]) -> list[Check]:
    poor = [each.recording for cohort in cohorts for _, each in cohort.outlines if each.fits_poorly]
    detail = (
        f"A few dipoles fit a response poorly in {listing(poor, 5)}, so the mean may mislead. Read a linear prior's."
    )
    return [Check("Fit", "bad", detail)] if poor else []


def checks_of(cohorts: list[Cohort], models: dict[Key, Part], enough: bool) -> list[Check]:
    for each in (each for cohort in cohorts for _, each in cohort.outlines):
        if each.skipped:
            return [Check("Prior", "caution", f"Skipped: in {each.recording}, {each.skipped}.")]
    if any(model.kind == "posterior" for model in models.values()):
        detail = (
            "Not tested. A non-linear prior finds more in cleaner data, so its maps differ with trial counts and "
            "noise alone. Read the tests under a linear prior, such as eloreta."
        )
        return [_size(cohorts, True), *_copies(cohorts), *_fits(cohorts), Check("Tests", "caution", detail)]
    return [_size(cohorts, enough), *_copies(cohorts), _channels(cohorts)]
