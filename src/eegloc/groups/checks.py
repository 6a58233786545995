"""What a reader should know before trusting a group's result."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import listing
from eegloc.groups.parts import described
from eegloc.groups.result import GroupMap
from eegloc.groups.subjects import Sample
from eegloc.model.checks import Check, graded
from eegloc.model.design import Design

FEW = 1 / 8  # of the subjects


def carriers(design: Design, data: Array, is_signed: bool, subjects: list[str]) -> tuple[str, ...]:
    """The fewest subjects without whom the effect at a point is less than half as large, if they are few. `data` is
    (subjects, steps, components). The model is fitted again each time, so those at the ends of a column aren't
    named for that alone."""
    data = data.mean(axis=1) if is_signed else data.reshape(len(data), -1)
    effect = design.estimator @ data
    kept, out = list(range(len(data))), list[int]()
    for _ in range(round(FEW * len(data))):
        # Leaving out subject i changes b by X⁺[:, i] e_i / (1 - h_i)
        rest = Design(design.matrix[kept], design.contrast)
        to_effect, residuals = design.estimator @ design.matrix @ rest.solver, rest.residual_maker @ data[kept]
        losses = np.einsum("qs,sx,qx->s", to_effect, residuals, effect) / np.maximum(np.diag(rest.residual_maker), 1e-9)
        left = ((to_effect @ data[kept]) * effect).sum() - losses.max()
        out.append(kept.pop(int(losses.argmax())))
        if left < (effect**2).sum() / 2:
            return tuple(subjects[i] for i in out)
    return ()


def _influence(maps: list[GroupMap]) -> Check:
    named: dict[str, list[str]] = {}
    for each in maps:
        if each.carriers:
            named.setdefault(listing(sorted(each.carriers)), []).append(f"'{described(each.key)}'")
    if not named:
        return Check("Influence", "good", "No map's peak loses half of its size without a few subjects.")
    cases = "; ".join(f"{who} in {listing(names, 4)}" for who, names in named.items())
    detail = f"A map's peak loses half of its size without a few subjects: {cases}. Look at their recordings' reports."
    return Check("Influence", "caution", detail)


def _location(maps: list[GroupMap]) -> list[Check]:
    """Of the comparisons, or of the responses where there are none."""
    asked = [each for each in maps if not each.is_response] or maps
    if not (names := [f"'{described(each.key)}'" for each in asked if each.doubt]):
        return []
    detail = (
        f"The data shows an effect in {listing(names, 4)}, but not where it comes from. Several sources, or wide "
        "ones, can make a peak where none of them lies. Report the effect, and name no peak or side as its source."
    )
    return [Check("Location", "caution", detail)]


def _size(sample: Sample, enough: bool) -> Check:
    groups = list(sample.question.groups.values())
    sizes = (f"{n} in {group} (recordings: {groups.count(group)})" for group, n in sample.question.sizes.items())
    detail = f"Subjects: {'; '.join(sizes)}."
    if enough:
        return Check("Subjects", "good", detail)
    return Check("Subjects", "caution", f"{detail} No test can reach p < 0.05 with so few: that takes 6, or 4 and 4.")


def _channels(sample: Sample) -> Check:
    """How far the tested effect goes with the number of channels."""
    question, design = sample.question, sample.question.design
    counts = [
        [np.mean([sample.outlines[name].n_channels for name in cell]) for cell in cells]
        for cells in question.cells.values()
    ]
    detail = f"On average {np.mean(counts):.0f}."
    if question.effect is None:
        return Check("Channels", "good", detail)
    gap = design.step * float(np.linalg.norm(design.estimator @ np.array(counts) @ question.within.T))
    share = gap / float(np.mean(counts))
    detail += f" Their number changes by {gap:.1f} with {question.effect}."
    if share > 0.05:
        detail += " Different caps blur sources differently, which a test can take for an effect."
    return graded("Channels", share, 0.05, 0.25, detail)


def _copies(sample: Sample) -> list[Check]:
    """A copied file, or a path in two rows of a table, would count as one more subject."""
    first: dict[tuple[int, ...], tuple[list[str], str]] = {}
    pairs = []
    for cell in (cell for cells in sample.question.cells.values() for cell in cells):
        for name in cell:
            for trial in sample.outlines[name].identities.tolist():
                owner, original = first.setdefault(tuple(trial), (cell, name))
                if owner is not cell:
                    pairs.append(f"{name} as {original}")
    detail = f"The same data is counted twice: {listing(dict.fromkeys(pairs), 5)}. Mend `path`, or `exclude` the copy."
    return [Check("Copies", "bad", detail)] if pairs else []


def _fits(sample: Sample) -> list[Check]:
    poor = [name for name, each in sample.outlines.items() if each.fits_poorly]
    detail = (
        f"A few dipoles fit a response poorly in {listing(poor, 5)}, so the mean may mislead. Read a linear prior's."
    )
    return [Check("Fit", "bad", detail)] if poor else []


def _problems(sample: Sample) -> list[Check]:
    """One for each check that is a Problem in any recording."""
    details: dict[str, dict[str, str]] = {}
    for name, each in sample.outlines.items():
        for check in each.checks:
            if check.verdict == "bad":
                details.setdefault(check.name, {}).setdefault(name, check.detail)
    checks = []
    for title, by_recording in details.items():
        (first, detail), *others = by_recording.items()
        also = f" It is a Problem in {listing([name for name, _ in others], 8)} too." if others else ""
        checks.append(Check(f"{title} of a recording", "bad", f"In {first}: {detail}{also}"))
    return checks


def checks_of(sample: Sample, maps: list[GroupMap], enough: bool) -> list[Check]:
    for name, each in sample.outlines.items():
        if each.skipped:
            return [Check("Prior", "caution", f"Skipped: in {name}, {each.skipped}.")]
    members = [*_problems(sample), *_copies(sample)]
    influence = [_influence(maps)] if enough else []
    if any(each.quantity in ("strength", "activity") for each in maps):
        detail = (
            "Not tested. A non-linear prior finds more in cleaner data, so its maps differ with trial counts and "
            "noise alone. Read the tests under a linear prior, such as eloreta."
        )
        return [_size(sample, True), *members, *_fits(sample), *influence, Check("Tests", "caution", detail)]
    return [_size(sample, enough), *members, _channels(sample), *influence, *_location(maps)]
