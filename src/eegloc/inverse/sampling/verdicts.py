"""The predictive check, and what else a reader should know of a posterior."""

from dataclasses import replace

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.courses import Courses
from eegloc.inverse.sampling.density import EMPTY, Target, sources_power
from eegloc.inverse.sampling.draws import Sample
from eegloc.inverse.sampling.shapes import Shapes
from eegloc.model.checks import Check
from eegloc.model.estimate import LIKELY, Estimate, Source

LEAST_P, PRIOR_DRAWS = 0.0025, 4000
NAME = "The model fits"
CLEAR = 2  # in Courses.loudness
UNMAPPED = {"Below the cortex": "the brainstem, cerebellum or neck", "Eyes in the response": "the eyes"}


def _unexplained(target: Target, levels: Array, misfits: Array, powers: Array) -> Array:
    """(draws,) the mean log variance that is not the brain's: noise, and the electrodes' errors, on their own and as
    part of a usual source's map. `misfits` are standard normals."""
    some = slice(None, None, 1 + len(target.factors) // 300)
    usual = ((target.turn @ target.factors[some]) ** 2 * target.erring[some, None]).sum(axis=2).mean(axis=0)
    erring = powers * target.energy * (target.misfit[0] * np.exp(target.misfit[1] * misfits)) ** 2
    variances = np.einsum("djc,jci->dji", np.exp(levels[:, target.owner[:, :2]]), target.parts[:, :2])
    return np.log(variances + erring[:, None, None] * np.outer(target.scales**2, usual)).mean(axis=(1, 2))


def predictive_p(sample: Sample) -> float:
    """How often the prior leaves as much unexplained as a posterior draw does. Under the model that is uniform for
    each draw, so their median falls below p with a probability of 2 p at most (Markov's inequality). The prior's
    sources are taken to be no stronger than the data, or ones that cancel could excuse any error."""
    target, draws = sample.target, sample.draws
    random, (below, above) = np.random.default_rng(0), target.level_sds.T
    sds = np.where(random.random((PRIOR_DRAWS, len(above))) < above / (below + above), above, -below)
    levels = target.level_modes + sds * np.abs(random.standard_normal(sds.shape))
    powers = np.array([sources_power(target, *each) for each in zip(draws.states, draws.amplitudes)])
    allowed = np.minimum(random.choice(powers, PRIOR_DRAWS), 1)
    levels[:, target.owner[0, 1]] += np.log(allowed)
    expected = np.sort(_unexplained(target, levels, random.standard_normal(PRIOR_DRAWS), allowed))
    ranks = np.searchsorted(expected, _unexplained(target, draws.levels, draws.heads[:, 1], powers))
    return float(1 - np.median(ranks) / PRIOR_DRAWS)


def _without_probabilities(estimate: Estimate, caveat: str) -> Estimate:
    likely = [each for each in estimate.sources or [] if each.probability is None or each.probability >= LIKELY]
    return Estimate(
        estimate.spatial,
        estimate.temporal,
        scale=estimate.scale,
        sources=[Source(each.index, each.offset, each.course) for each in likely],
        caveat=caveat,
        details=estimate.details,
    )


def _cautions(estimate: Estimate, name: str, sample: Sample, courses: Courses, shapes: Shapes) -> list[Check]:
    assert estimate.count_probability is not None and estimate.sources is not None
    counts, checks = estimate.count_probability, [Check("Convergence", "good", f"{name}: independent runs agree.")]
    if estimate.details["converged"] == "false":
        detail = f"{name}: independent runs found different sources. The probabilities and radii are of all together."
        checks = [Check("Convergence", "caution", detail)]
    if (len(counts) > 2 and counts[-1] > LIKELY) or (sample.draws.states != EMPTY).all(axis=1).mean() > LIKELY:
        detail = f"{name}: the data asks for all the sources that it may have. Shorten the window or raise max_sources."
        checks.append(Check("Number of sources", "caution", detail))
    starts = shapes.row.size + np.cumsum([0, *shapes.others])
    for (title, origin), start, stop in zip(UNMAPPED.items(), starts, starts[1:]):
        if ((sample.draws.states >= start) & (sample.draws.states < stop)).any(axis=1).mean() > LIKELY:
            detail = f"{name}: part of the signal probably comes from {origin}, and is not mapped."
            checks.append(Check(title, "caution", detail))
    is_unmapped = any(check.name in UNMAPPED for check in checks)
    likely = any((each.probability or 0) >= LIKELY for each in estimate.sources)
    if any(each.probability is None for each in estimate.sources):
        detail = (
            f"{name}: a source is likelier to be a large patch than a dipole, and gets no probability. Use patches."
        )
        checks.append(Check("Small sources", "caution", detail))
    elif not likely and not is_unmapped and courses.loudness is not None and courses.loudness[0] > CLEAR:
        detail = f"{name}: there is a clear response, but no one source of it is likely. Read the map of currents."
        checks.append(Check("A diffuse response", "caution", detail))
    return checks


def judged(estimate: Estimate, name: str, sample: Sample, courses: Courses, shapes: Shapes) -> Estimate:
    p = predictive_p(sample)
    estimate = replace(estimate, details=estimate.details | {"predictive_p": round(p, 4)})
    if p >= LEAST_P:
        fits = Check(NAME, "good", f"{name}: a head and a brain like the model's could have given this (p = {p:.2g}).")
        return replace(estimate, checks=[fits, *_cautions(estimate, name, sample, courses, shapes)])
    detail = (
        f"{name}: no head gives so rough a scalp map (p < {LEAST_P:g}). Check the electrodes' names and positions, "
        "bad channels, muscle artefacts and `noise`."
    )
    return replace(
        _without_probabilities(estimate, "a poor fit, as no head gives this scalp map"),
        checks=[Check(NAME, "bad", detail)],
    )
