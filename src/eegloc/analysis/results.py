"""A solution's tables, as rows."""

from dataclasses import dataclass, field

import numpy as np

from eegloc.analysis.maps import SourceMap, source_maps
from eegloc.analysis.peaks import Peak, peaks_of
from eegloc.analysis.places import MNI152, MNI305, coordinates
from eegloc.analysis.problems import Analysis, Solution
from eegloc.base.arrays import Array
from eegloc.base.tables import Row
from eegloc.model.estimate import Estimate
from eegloc.model.space import SourceSpace

KEY = ["condition", "window", "band"]
COLUMNS = {
    "sources": [
        *KEY,
        "rank",
        *MNI305,
        "region",
        "time",
        "strength",
        "unit",
        "probability",
        "radius90_mm",
        "above_noise",
        "extent_mm",
        "likely_regions",
        *MNI152,
    ],
    "regions": [*KEY, "region", "value", "unit", "n_trials", "probability"],
    "fit": [
        *KEY,
        *["noise_model", "noise_rank", "n_trials", "regularization", "snr", "lambda2"],
        *["variance_explained", "residual_variance", "log_evidence"],
    ],
    "counts": [*KEY, "n_sources", "probability"],
    "time_courses": [*KEY, "rank", "time", "value", "lower90", "upper90", "unit"],
}
BETWEEN_PROBLEMS = " | "
Z90 = 1.645
LEAST_REGION = 0.01  # the probability of a region that is listed


@dataclass(frozen=True)
class Tables:
    sources: list[Row] = field(default_factory=list)
    regions: list[Row] = field(default_factory=list)
    fit: list[Row] = field(default_factory=list)
    counts: list[Row] = field(default_factory=list)
    time_courses: list[Row] = field(default_factory=list)

    def columns(self, table: str) -> list[str]:
        """The usual ones, then any that only some heads or priors have."""
        return list(dict.fromkeys([*COLUMNS[table], *(key for row in getattr(self, table) for key in row)]))


def _millimetres(metres: float | None) -> float | None:
    return None if metres is None else round(1000 * float(metres), 1)


def peak_columns(space: SourceSpace, peak: Peak) -> Row:
    """Where a source is, how large, and how sure."""
    region = space.region[peak.index]
    likely = [f"{name} {share:.2f}" for name, share in peak.regions or [] if share >= LEAST_REGION]
    occasional = {
        "found_in_halves": peak.found_in_halves,
        "area_cm2": None if peak.area is None else round(1e4 * peak.area, 1),
        "caveat": peak.caveat,
    }
    return {
        **coordinates(space, peak.position),
        "region": space.region_names[region] if region >= 0 else None,
        "probability": None if peak.probability is None else round(peak.probability, 3),
        "radius90_mm": _millimetres(peak.radius90),
        "above_noise": peak.above_noise,
        "extent_mm": _millimetres(peak.extent),
        "likely_regions": "; ".join(likely) or None,
        **{name: cell for name, cell in occasional.items() if cell is not None},
    }


def source_row(source_map: SourceMap, rank: int, peak: Peak) -> Row:
    problem = source_map.problem
    return {
        **source_map.key,
        "rank": rank,
        **peak_columns(source_map.problem.space, peak),
        "time": None if problem.is_rhythm else round(float(problem.sample_times[peak.moment]), 4),
        "strength": peak.strength(signed=source_map.is_change),
        "unit": source_map.unit,
    }


def region_probabilities(space: SourceSpace, estimate: Estimate | None) -> list[float | None]:
    """That each region holds at least one source."""
    if estimate is None or estimate.configurations is None:
        return [None] * len(space.region_names)
    regions = np.append(space.region, -1)[estimate.configurations]
    return [float((regions == region).any(axis=1).mean()) for region in range(len(space.region_names))]


def _region_rows(source_map: SourceMap) -> list[Row]:
    space = source_map.problem.space
    shared = {"unit": source_map.unit, "n_trials": source_map.n_trials}
    columns = (
        space.region_names,
        space.region_means(source_map.mean),
        region_probabilities(space, source_map.estimate),
    )
    return [
        {**source_map.key, "region": name, "value": float(value), **shared, "probability": probability}
        for name, value, probability in zip(*columns)
    ]


def _course_rows(source_map: SourceMap, rank: int, peak: Peak) -> list[Row]:
    if source_map.problem.is_rhythm or not peak.above_noise:
        return []
    margin = np.full(len(peak.course), np.nan) if peak.course_sd is None else Z90 * peak.course_sd
    columns = source_map.problem.sample_times.round(4), peak.course, peak.course - margin, peak.course + margin
    return [
        {
            **source_map.key,
            "rank": rank,
            **dict(zip(("time", "value", "lower90", "upper90"), row)),
            "unit": source_map.unit,
        }
        for row in np.column_stack(columns).tolist()
    ]


def _fit_row(analysis: Analysis, source_map: SourceMap, topographies: Array) -> Row:
    observation, estimate = source_map.observation, source_map.estimate
    assert observation is not None and estimate is not None
    residual = ((observation.data - topographies @ estimate.temporal) ** 2).mean()
    cautions = "; ".join(check.name for check in estimate.checks if check.verdict == "caution")
    notes = {"declined": estimate.declined, "caveat": estimate.caveat, "cautions": cautions}
    return {
        **source_map.key,
        "noise_model": analysis.noise.description,
        "noise_rank": len(observation.data),
        "n_trials": observation.n_trials,
        "variance_explained": 1 - residual / max((observation.data**2).mean(), 1e-300) if estimate.additive else None,
        "residual_variance": residual / observation.variance if estimate.additive else None,
        "log_evidence": estimate.log_evidence,
        **estimate.details,
        **{name: why for name, why in notes.items() if why},
    }


def _problems(analysis: Analysis, source_map: SourceMap) -> Row:
    """Every check that the report calls a Problem, so that no one who reads the tables alone can miss it."""
    checks = analysis.checks + (source_map.estimate.checks if source_map.estimate else [])
    found = dict.fromkeys(f"{check.name}: {check.detail}" for check in checks if check.verdict == "bad")
    return {"problems": BETWEEN_PROBLEMS.join(found)} if found else {}


def tables_of(analysis: Analysis, solution: Solution) -> Tables:
    tables, topographies = Tables(), {}
    for source_map in source_maps(analysis, solution):
        problems = _problems(analysis, source_map)
        for rank, peak in enumerate(peaks_of(source_map), 1):
            tables.sources.append(source_row(source_map, rank, peak) | problems)
            tables.time_courses.extend(_course_rows(source_map, rank, peak))
        tables.regions.extend(_region_rows(source_map))
        if (estimate := source_map.estimate) is None:
            continue
        if id(estimate.spatial) not in topographies:  # a linear prior's conditions share theirs
            topographies = {id(estimate.spatial): estimate.topographies(source_map.problem.lead_field)}
        tables.fit.append(_fit_row(analysis, source_map, topographies[id(estimate.spatial)]) | problems)
        for count, probability in enumerate([] if estimate.count_probability is None else estimate.count_probability):
            tables.counts.append({**source_map.key, "n_sources": count, "probability": probability})
    return tables
