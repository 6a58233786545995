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

LEAST_P, PRIOR_DRAWS = 0.001, 4000
NAME = "The model fits"


def _unexplained(target: Target, levels: Array) -> Array:
    """(draws,) the mean log variance that is not the brain's: noise, and the electrodes' own errors."""
    return np.log(np.einsum("djc,jci->dji", np.exp(levels[:, target.owner[:, :2]]), target.parts[:, :2])).mean(
        axis=(1, 2)
    )


def predictive_p(sample: Sample) -> float:
    """How often the prior leaves as much unexplained as a posterior draw does. Under the model that is uniform for
    each draw, so their median falls below p with a probability of 2 p at most (Markov's inequality). Sources are taken
    to be no stronger than the data, or ones that cancel could excuse any error."""
    target = sample.target
    random, (below, above) = np.random.default_rng(0), target.level_sds.T
    sds = np.where(random.random((PRIOR_DRAWS, len(above))) < above / (below + above), above, -below)
    levels = target.level_modes + sds * np.abs(random.standard_normal(sds.shape))
    drawn = zip(sample.draws.states, sample.draws.amplitudes)
    powers = [sources_power(target, states, amplitudes) for states, amplitudes in drawn]
    levels[:, target.owner[0, 1]] += np.log(np.minimum(random.choice(powers, PRIOR_DRAWS), 1))
    ranks = np.searchsorted(np.sort(_unexplained(target, levels)), _unexplained(target, sample.draws.levels))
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
    parts = sample.draws.states - shapes.row.size
    if ((parts >= 0) & (parts < shapes.others[0])).any(axis=1).mean() > LIKELY:
        detail = f"{name}: part of the signal probably comes from the brainstem, cerebellum or neck, and is not mapped."
        checks.append(Check("Below the cortex", "caution", detail))
    likely = any((each.probability or 0) >= LIKELY for each in estimate.sources)
    if any(each.probability is None for each in estimate.sources):
        detail = (
            f"{name}: a source is likelier to be a large patch than a dipole, and gets no probability. Use patches."
        )
        checks.append(Check("Small sources", "caution", detail))
    elif not likely and courses.loudness is not None and courses.clear:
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
