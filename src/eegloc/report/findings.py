"""The checks that an expert makes before believing a map, each with the picture that it rests on."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.arrays import Array
from eegloc.model.checks import Check
from eegloc.report.head_picture import head_picture
from eegloc.report.packing import Spec, rounded
from eegloc.report.page import Finding
from eegloc.report.removed import removed_picture
from eegloc.report.rendering import worst
from eegloc.report.sensors import MICRO, flattened

MOST_ITEMS, MOST_LINES, MOST_POINTS = 12, 6, 300


def _series(x: Array, y: Array, **style: object) -> Spec:
    some = slice(None, None, 1 if style.get("dots") else 1 + len(x) // MOST_POINTS)
    return {"x": rounded(x[some]), "y": rounded(y[some]), **style}


def _outline(points: Array) -> Array:
    """The convex hull of (n, 2) points, closed: the furthest point in each direction."""
    angles = np.linspace(0, 2 * np.pi, 121)
    return points[(points @ [np.cos(angles), np.sin(angles)]).argmax(axis=0)]


def _head(analysis: Analysis) -> Finding:
    lead_field, charts = analysis.lead_field, []
    if lead_field.scan is not None:
        image, caption = head_picture(lead_field)
        return Finding("", [], caption=caption, image=image, is_wide=True)
    for title, axes in (("From the right", [1, 2]), ("From behind", [0, 2])):
        shapes = [] if lead_field.scalp is None else [lead_field.scalp.points]
        series = [
            _series(*_outline(1000 * points[:, axes]).T, filled=True, tone="faint")
            for points in (*shapes, lead_field.space.positions)
        ]
        series.append(_series(*(1000 * lead_field.electrodes[:, axes]).T, dots=True, names=lead_field.channels))
        charts.append({"title": title, "picture": True, "series": series})
    return Finding("", [], charts, caption="The electrodes as they were modelled, around the outline of the sources.")


def _changes(analysis: Analysis, *steps: str) -> list[str]:
    return [
        f"{', '.join(filter(None, [change.condition, change.item]))}: {change.action} ({change.reason})"
        for change in analysis.changes
        if change.step in steps
    ]


def _first(items: list[str]) -> list[str]:
    return items[:MOST_ITEMS] + [f"and {len(items) - MOST_ITEMS} more, in cleaning.tsv"] * (len(items) > MOST_ITEMS)


def _channels(analysis: Analysis) -> Finding:
    cap, turn = analysis.recording.cap, np.linspace(0, 2 * np.pi, 61)
    places, names = flattened(cap), np.array(cap.names)
    series = [
        _series(np.array([-0.13, 0, 0.13]), np.array([0.98, 1.14, 0.98]), filled=True, tone="faint"),
        _series(np.cos(turn), np.sin(turn), filled=True, tone="faint"),
        _series(*places[cap.good].T, dots=True, names=names[cap.good].tolist()),
        _series(*places[~cap.good].T, dots=True, names=names[~cap.good].tolist(), tone="bad"),
    ]
    chart = {"title": "From above; dropped channels in red", "picture": True, "series": series}
    return Finding("", [], [chart], _first(_changes(analysis, "reference", "channels", "electrodes")))


def _artefacts(analysis: Analysis) -> Finding:
    readout, items = analysis.recording.readout, _changes(analysis, "blinks", "mains")
    if readout is None or not readout.removed:
        return Finding("", [], items=items)
    caption = "The map of a typical eye movement of each kind, from above. Red is positive."
    return Finding("", [], items=items, caption=caption, image=removed_picture(analysis.recording.cap, readout.removed))


def _trials(analysis: Analysis) -> Finding:
    dropped = Counter(change.condition for change in analysis.changes if change.step == "trials")
    counts = [
        f"{name}: {len(numbers)} kept, {dropped[name]} dropped" for name, numbers in analysis.recording.kept.items()
    ]
    return Finding("", [], items=_first(counts + _changes(analysis, "events", "trials")))


def _noise(analysis: Analysis) -> Finding:
    recording, rank = analysis.recording, len(analysis.noise.whitener)
    variances = np.linalg.eigvalsh(analysis.noise.covariance)[::-1][:rank]
    spectrum = _series(np.arange(1, rank + 1), MICRO * np.sqrt(np.maximum(variances, 1e-40)))
    charts = [{"xLabel": "Noise component", "yLabel": "µV", "logY": True, "series": [spectrum]}]
    inside = (recording.frequencies > 0) & (recording.frequencies <= 2 * (recording.pass_band[1] or 60))
    if inside.sum() > 2 and recording.spectrum.any():
        levels = np.percentile(MICRO**2 * recording.spectrum[:, inside], [50, 0, 100], axis=0)
        median, low, high = np.maximum(levels, 1e-8 * levels.max())
        some = slice(None, None, 1 + len(low) // MOST_POINTS)
        series = _series(recording.frequencies[inside], median, low=rounded(low[some]), high=rounded(high[some]))
        charts.append({"xLabel": "Hz", "yLabel": "µV²/Hz", "logY": True, "series": [series]})
    caption = "The noise's SD along each direction, and the spectrum of the data: the channels' median and range."
    return Finding("", [], charts, _first(_changes(analysis, "rank")), caption)


def _whitened(analysis: Analysis) -> Finding:
    recording, window = analysis.recording, next(iter(analysis.recording.windows))
    series = []
    for name, average in list(recording.averages.items())[:MOST_LINES]:
        power = ((analysis.noise.whitener @ average.data) ** 2).mean(axis=0)
        power = np.maximum(power / analysis.noise.levels[name, window, None].variance, 1e-3)
        series.append(_series(1000 * recording.times, power, label=name))
    chart = {"xLabel": "ms", "yLabel": "whitened power", "logY": True, "series": series, "levels": [1]}
    caption = "Noise alone gives about 1 in the window, and less in a baseline whose mean was removed."
    return Finding("", [], [chart], caption=caption)


def _curves(analysis: Analysis, solution: Solution) -> list[Spec]:
    series: list[Spec] = []
    for problem, estimates in zip(analysis.problems, solution.estimates):
        curves = {each.curve.chosen: (name, each.curve) for name, each in estimates.items() if each.curve}
        for name, curve in curves.values():
            label = ", ".join(filter(None, [name if len(curves) > 1 else None, problem.window, problem.band]))
            ends = np.clip([curve.chosen, curve.snr[curve.criterion.argmin()]], curve.snr[0], curve.snr[-1])
            near = (curve.snr > ends.min() / 20) & (curve.snr < ends.max() * 6)
            excess = curve.criterion - curve.criterion.min()
            series.append(_series(curve.snr[near], excess[near], label=label, mark=curve.chosen))
    chart = {"xLabel": "assumed SNR", "yLabel": "misfit, above the best", "logX": True, "series": series[:MOST_LINES]}
    return [chart] if series else []


def prior_checks(solution: Solution) -> list[Check]:
    """The worst verdict of each name among a prior's maps."""
    by_name = defaultdict(list)
    for estimate in (each for estimates in solution.estimates for each in estimates.values()):
        for check in estimate.checks:
            by_name[check.name].append(check)
    merged = []
    for checks in by_name.values():
        verdict = worst(check.verdict for check in checks)
        alike = [check for check in checks if check.verdict == verdict]
        count = f"All {len(checks)}" if len(alike) == len(checks) else f"{len(alike)} of {len(checks)}"
        share = f" {count} maps {'has' if len(alike) == 1 else 'have'} this verdict." if len(set(checks)) > 1 else ""
        merged.append(replace(alike[0], detail=alike[0].detail + share))
    return merged


EVIDENCE = {
    "Electrodes on the scalp": _head,
    "Channels": _channels,
    "Artefacts": _artefacts,
    "Trials": _trials,
    "Segments": _trials,
    "Averages": _trials,
    "Noise": _noise,
    "Whitened baseline": _whitened,
}


def findings_of(analysis: Analysis, solutions: dict[str, Solution]) -> list[Finding]:
    findings = []
    for check in analysis.checks:
        evidence = EVIDENCE[check.name](analysis) if check.name in EVIDENCE else Finding("", [])
        findings.append(replace(evidence, title=check.name, checks=[check]))
    for prior, solution in solutions.items():
        checks, charts = prior_checks(solution), _curves(analysis, solution)
        if checks:
            caption = "The dot is the chosen SNR, before any allowance for error in the head." if charts else ""
            title = f"{checks[0].name if len(checks) == 1 else 'Fit'}: {prior}"
            findings.append(Finding(title, checks, charts, caption=caption))
    return findings
