"""How well a prior predicts electrodes that it was not given.

The fit sees only those combinations of the whitened data in which the held-out electrodes have no weight, so
neither the reference nor the whitener leaks them. What is left to predict is those electrodes, less whatever
the noise at the others already tells of them.
"""

from dataclasses import replace

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.inverse.prior import Prior
from eegloc.model.problem import Problem

ONE_IN = 4  # A single split, the same for every prior, so that the comparison costs one more fit and not four.
FEWEST_LEFT = 6  # dimensions to fit on


def held_out_electrodes(problem: Problem) -> Array:
    """Spread evenly: from the cap's middle, each is the farthest from those before. The rim is kept for the fit,
    as far as it can be, because nothing surrounds it."""
    apart = distances(problem.electrodes, problem.electrodes)
    remoteness = apart.mean(axis=1)
    inner, chosen = remoteness <= np.quantile(remoteness, 0.85), [int(remoteness.argmin())]
    while len(chosen) < len(problem.whitener) // ONE_IN:
        chosen.append(int((apart[chosen].min(axis=0) * inner).argmax()))
    return np.array(chosen)


def split(problem: Problem) -> tuple[Array, Array]:
    """Orthonormal rows of the whitened space: those to fit on, and those to predict."""
    held = held_out_electrodes(problem)
    axes = np.linalg.svd(problem.whitener[:, held])[0].T
    return axes[len(held) :], axes[: len(held)]


def held_out_errors(prior: Prior, problem: Problem) -> list[float | None]:
    """For each observation, the share of the held-out power that is not predicted. With no sources it is 1."""
    given, hidden = split(problem)
    if len(given) < FEWEST_LEFT or prior.adaptive:  # a beamformer's currents predict nothing
        return [None] * len(problem.observations)
    observations = [each.projected(given) for each in problem.observations]
    estimates = prior.infer(replace(problem, whitener=given @ problem.whitener, observations=observations))
    fields, errors, shared = np.tensordot(hidden @ problem.whitener, problem.gain, 1), list[float | None](), None
    for observation, estimate in zip(problem.observations, estimates):
        if estimate.spatial is not shared:
            shared, topographies = estimate.spatial, estimate.topographies(fields)
        wanted = hidden @ observation.data
        error = ((wanted - topographies @ estimate.temporal) ** 2).sum()
        errors.append(float(error / (wanted**2).sum()) if wanted.any() and not estimate.declined else None)
    return errors
