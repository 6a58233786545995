"""Found sources against planted ones."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from eegloc.analysis.peaks import Peak
from eegloc.base.arrays import Array, distances
from eegloc.base.tables import Row

NOTHING_FOUND, FALSE_BEYOND = 0.1, 0.04  # m


@dataclass(frozen=True)
class Outcome:
    errors: Array  # (planted,) m
    radii: Array  # (planted,) m; NaN where none is claimed
    claimed: int  # sources that were reported as above the noise
    false: int  # those of them that are far from every planted one
    confident: Array  # for each source of probability 0.9 or more, whether a planted one lies within its radius


def outcome(places: Array, peaks: list[Peak]) -> Outcome:
    """As many of the best-ranked peaks as there are planted sources are matched to them one to one."""
    errors, radii = np.full(len(places), NOTHING_FOUND), np.full(len(places), np.nan)
    apart = distances(places, np.array([peak.position for peak in peaks]).reshape(-1, 3))
    if peaks:
        errors = apart[:, : len(places)].min(axis=1)
        for i, j in zip(*linear_sum_assignment(apart[:, : len(places)])):
            errors[i], radii[i] = apart[i, j], peaks[j].radius90 or np.nan
    claimed = np.array([bool(peak.above_noise) for peak in peaks], bool)
    nearest = apart.min(axis=0)
    right = [near <= (peak.radius90 or 0) for near, peak in zip(nearest, peaks) if (peak.probability or 0) >= 0.9]
    return Outcome(errors, radii, int(claimed.sum()), int((nearest[claimed] > FALSE_BEYOND).sum()), np.array(right))


def summary(outcomes: list[Outcome]) -> Row:
    errors, radii = (1000 * np.concatenate([getattr(each, name) for each in outcomes]) for name in ("errors", "radii"))
    has, confident = np.isfinite(radii), np.concatenate([each.confident for each in outcomes])
    return {
        "n_cases": len(outcomes),
        "mean_mm": errors.mean(),
        "median_mm": np.median(errors),
        "coverage90": (errors[has] <= radii[has]).mean() if has.any() else None,
        "mean_radius_mm": radii[has].mean() if has.any() else None,
        "with_radius": has.mean(),
        "confident_right": confident.mean() if len(confident) else None,
        "right_count": np.mean([each.claimed == len(each.errors) for each in outcomes]),
        "false_sources": np.mean([each.false for each in outcomes]),
    }
