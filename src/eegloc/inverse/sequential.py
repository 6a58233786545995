"""The option `after`.

With an earlier recording's posterior as the prior, p(x | y1, y2) is p(y2 | x) p(y1 | x) p(x) up to a constant.
So the recordings are stacked as if they were the electrodes of one, which is exact for any prior and needs no
posterior covariance. The evidence is p(y2 | y1) = p(y1, y2) / p(y1).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from eegloc.base.errors import InputError, listing
from eegloc.model.checks import Check
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Average, Observation, Problem

Fit = Callable[[Problem], list[Estimate]]


def check_joinable(problem: Problem, earlier: Problem) -> None:
    here, there = problem.space.positions, earlier.space.positions
    if problem.gain.shape[1:] != earlier.gain.shape[1:] or not np.allclose(here, there, atol=1e-4):
        raise InputError("after: the two recordings have different sources. Give them the same `head`.")
    if problem.is_rhythm or earlier.is_rhythm:
        raise InputError("after: it needs time courses, and a recording gives band power. Leave it out.")
    now, then = problem.sample_times, earlier.sample_times
    if now.shape != then.shape or not np.allclose(now, then, atol=1e-4):
        raise InputError("after: the recordings' samples differ in time. Give them one `window` and sampling rate.")
    names, known = ([each.name for each in one.observations] for one in (problem, earlier))
    if not set(names) & set(known):
        raise InputError(
            f"after: the earlier recording has {listing(known, 8)}, and this one {listing(names, 8)}. "
            "Give matching conditions the same name."
        )


def _stacked(problem: Problem, weighted: list[tuple[Problem, float]], observations: list[Observation]) -> Problem:
    """Each part's weight brings its noise to the level of `observations`."""
    from scipy.linalg import block_diag

    parts = [part for part, _ in weighted]

    def joined(observation: Observation) -> Observation:
        data = [w * each.data for part, w in weighted for each in part.observations if each.name == observation.name]
        return Average(
            observation.name, np.vstack(data), observation.variance, observation.n_trials, observation.is_contrast
        )

    return replace(
        problem,
        gain=np.concatenate([part.gain for part in parts]),
        whitener=block_diag(*(weight * part.whitener for part, weight in weighted)),
        electrodes=np.vstack([part.electrodes for part in parts]),
        observations=[joined(observation) for observation in observations],
        mode_excess=None,
        eye_maps=tuple(block_diag(*(np.reshape(part.eye_maps, (-1, len(part.gain))) for part in parts))),
        earlier=(),
    )


def _fit_together(fit: Fit, problem: Problem, past: list[tuple[Problem, float]], group: list[Observation]) -> list:
    joint = fit(_stacked(problem, [*past, (problem, 1)], group))
    if not past:
        check = Check("Earlier recording", "caution", "It lacks this condition, which starts from the plain prior.")
        return [replace(estimate, checks=[*estimate.checks, check]) for estimate in joint]
    if all(estimate.log_evidence is None for estimate in joint):
        return [replace(estimate, linear=False) for estimate in joint]
    return [
        replace(
            both,
            linear=False,
            log_evidence=None
            if both.log_evidence is None or before.log_evidence is None
            else both.log_evidence - before.log_evidence,
        )
        for both, before in zip(joint, fit(_stacked(problem, past, group)))
    ]


def fit_after(fit: Fit, problem: Problem) -> list[Estimate]:
    """Conditions whose noise levels are in the same proportion in every recording share one stacked problem."""
    variances = [{each.name: each.variance for each in earlier.observations} for earlier in problem.earlier]
    groups: dict[tuple[float, ...], list[Observation]] = {}
    for each in problem.observations:
        ratios = (each.variance / known.get(each.name, np.inf) for known in variances)
        groups.setdefault(tuple(float(f"{ratio**0.5:.9g}") for ratio in ratios), []).append(each)
    estimates: dict[str, Estimate] = {}
    for weights, group in groups.items():
        past = [(earlier, weight) for earlier, weight in zip(problem.earlier, weights) if weight]
        estimates |= dict(zip((each.name for each in group), _fit_together(fit, problem, past, group)))
    return [estimates[each.name] for each in problem.observations]
