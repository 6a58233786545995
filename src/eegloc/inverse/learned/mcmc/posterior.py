"""The posterior mean and intervals that go beside a MAP estimate, at the moment when the data is strongest."""

from dataclasses import replace

import jax
import numpy as np
from scipy.optimize import nnls

from eegloc.base.arrays import Array, unit
from eegloc.inverse.learned.mcmc import chains
from eegloc.inverse.learned.mcmc.convex import Convex, reduced
from eegloc.inverse.learned.mcmc.density import log_density, scaled, values_at
from eegloc.inverse.likelihood.condensed import Condensed
from eegloc.model.checks import Check
from eegloc.model.estimate import Details, Estimate
from eegloc.model.problem import Observation, Problem

MOST_R_HAT, LEAST_ESS = 1.05, 100
SUMMARIES = ("posterior_mean", "lower90", "upper90")


def draw(convex: Convex, data: Array, positive: bool, sampler: str, seed: int) -> tuple[Array, int]:
    """(chains, draws, nodes, components, courses), and the number of divergences."""
    given, size = scaled(convex, data, positive)
    given = jax.device_put(given)
    positions, diverged = chains.run_chains(sampler, log_density, given, given.centre.size, seed)
    values = jax.vmap(values_at, (None, 0))(given, positions.reshape(-1, given.centre.size))
    return size * np.asarray(values, float).reshape(*positions.shape[:2], *convex.fields.shape[1:], -1), diverged


def _check(name: str, r_hat: float, ess: float, diverged: int) -> Check:
    figures = f"{name}: R-hat is at most {r_hat:.2f} and the effective sample size at least {ess:.0f}"
    if r_hat <= MOST_R_HAT and ess >= LEAST_ESS and not diverged:
        return Check("Sampling", "good", f"{figures}.")
    detail = f"{figures}, with {diverged} divergences. The intervals may be too narrow."
    return Check("Sampling", "caution" if r_hat <= 1.2 else "bad", detail)


def _summaries(values: Array, to_currents: Array, labels: Array) -> Array:
    """(4, sources) SUMMARIES and the SD, from (draws, nodes, components), of the current along the axis of its
    mean. Outward is positive."""
    scales = np.zeros(values.shape[1:])
    np.maximum.at(scales, labels, to_currents)
    currents = values * unit(scales)
    axes = unit(currents.mean(axis=0))
    along = (currents * axes * np.where(axes[:, :1] < 0, -1, 1)).sum(axis=2)
    figures = np.vstack([along.mean(axis=0), np.quantile(along, [0.05, 0.95], axis=0), along.std(axis=0)])
    return (figures[:, labels] * np.linalg.norm(to_currents, axis=1)).astype(np.float32)


def with_posterior(
    estimate: Estimate,
    problem: Problem,
    observation: Observation,
    data: Condensed,
    whole: Convex,
    positive: bool,
    sampler: str,
) -> Estimate:
    moment = int(np.linalg.norm(data.full, axis=0).argmax())
    convex = reduced(whole, np.linalg.norm(estimate.currents(len(problem.space)), axis=(1, 2)))
    values, diverged = draw(convex, data.data, positive, sampler, int(problem.random(observation).integers(2**31)))
    size = np.linalg.norm(data.full[:, moment]) or 1
    wanted = data.data, data.full[:, moment] / size
    values = values @ (nnls(*wanted) if positive else np.linalg.lstsq(*wanted, rcond=None))[0]
    r_hat, ess = map(float, chains.diagnosis(values.reshape(*values.shape[:2], -1) / (np.abs(values).max() or 1)))
    *maps, sd = _summaries(size * values.reshape(-1, *values.shape[2:]), convex.to_currents, convex.labels)
    details: Details = {
        "sampler": sampler,
        "sampled_time": round(float(problem.sample_times[moment]), 4),
        "r_hat": r_hat,
        "ess": ess,
    }
    return replace(
        estimate,
        sd=sd,
        sampled=dict(zip(SUMMARIES, maps)),
        details=estimate.details | details | {"divergences": diverged if sampler == "nuts" else None},
        checks=[*estimate.checks, _check(observation.name, r_hat, ess, diverged)],
    )
