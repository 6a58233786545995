"""`eegloc simulate`: how well a recording's head, cap and noise can localise, under each of its priors."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import peaks_of
from eegloc.analysis.problems import Analysis
from eegloc.base.errors import InputError
from eegloc.base.tables import Row
from eegloc.inverse.prior import Prior
from eegloc.model.problem import Problem
from eegloc.model.recording import Trials
from eegloc.simulation.cases import Case, simulate_cases
from eegloc.simulation.scoring import Outcome, outcome, summary

MOST_CASES = 3000
RADIUS_GROUPS = 4


def outcomes(analysis: Analysis, problem: Problem, cases: list[Case], prior: Prior) -> list[Outcome]:
    estimates = prior.infer(analysis.informed(problem, prior))
    return [
        outcome(case.places, peaks_of(observation_map(problem, case.observation, estimate)))
        for case, estimate in zip(cases, estimates)
    ]


def _plot(path: Path, results: dict[str, list[Outcome]], title: str) -> None:
    figure = Figure((9, 4), 150, layout="constrained")
    errors_axes, radius_axes = figure.subplots(1, 2)
    for number, (name, found) in enumerate(results.items()):
        errors, radii = (1000 * np.concatenate([getattr(o, key) for o in found]) for key in ("errors", "radii"))
        errors_axes.ecdf(errors, label=name, color=f"C{number}")
        errors, radii = errors[np.isfinite(radii)], radii[np.isfinite(radii)]
        if len(radii) >= RADIUS_GROUPS:
            groups = np.array_split(np.argsort(radii), RADIUS_GROUPS)
            radius_axes.scatter(radii, errors, 8, f"C{number}", alpha=0.35, linewidths=0)
            label = f"{name}: {(errors <= radii).mean():.0%} lie within their radius"
            claimed, actual = [radii[g].mean() for g in groups], [np.quantile(errors[g], 0.9) for g in groups]
            radius_axes.plot(claimed, actual, "o-", color=f"C{number}", label=label)
    errors_axes.set(xlabel="error (mm)", ylabel="share of sources with less", xlim=(0, 80), title="Error")
    radius_axes.axline((0, 0), slope=1, color="0.5", linestyle="--", label="a calibrated 90th percentile")
    radius_axes.set(xlabel="claimed 90% radius (mm)", ylabel="error (mm), and its 90th percentile", title="Calibration")
    radius_axes.set(xlim=(0, None), ylim=(0, None))
    for axes in (errors_axes, radius_axes):
        axes.legend(fontsize=8)
    figure.suptitle(title)
    figure.savefig(path)


def simulate(
    analysis: Analysis, trials: Trials, priors: dict[str, Prior], n_cases: int, snr: tuple[float, float], recording: str
) -> tuple[list[Row], Callable[[Path], None]]:
    """The rows of accuracy.tsv, and a function that writes calibration.png."""
    if not 1 <= n_cases <= MOST_CASES or not 0 < snr[0] <= snr[1]:
        raise InputError(f"Give 1 to {MOST_CASES} cases, and two SNRs over 0 with the smaller first.")
    problem, cases = simulate_cases(analysis, trials, n_cases, snr, np.random.default_rng(analysis.seed))
    results = {}
    for name, prior in priors.items():
        if obstacle := "it needs another recording's data" if prior.after else prior.obstacle(problem):
            print(f"{name} is skipped: {obstacle}.")
        else:
            results[name] = outcomes(analysis, problem, cases, prior)
    if not results:
        raise InputError(f"None of the priors of {recording} can be simulated. Add one, such as patches.")
    rows: list[Row] = [
        {"condition": None, "window": problem.window, "band": None, "prior": prior, "activity": kind}
        | summary([each for each, case in zip(found, cases) if case.kind == kind])
        for prior, found in results.items()
        for kind in dict.fromkeys(case.kind for case in cases)
    ]
    return rows, partial(_plot, results=results, title=f"{recording}: {n_cases} simulated averages")
