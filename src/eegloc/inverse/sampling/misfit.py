"""Whether a few dipoles describe a response at all. If they don't, their probabilities and radii mean nothing."""

from dataclasses import replace

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.sampling.likelihood import Reduced
from eegloc.model.checks import Check
from eegloc.model.estimate import LIKELY, Estimate

# The model fails where the dipoles leave this share of the strongest course's energy above the noise, and this
# many times what noise and head error would. The cases of benchmarks/setups.py stay within one limit or both.
MOST_SHARE, MOST_RESIDUAL = 0.4, 1.5
LOUD = -1  # Reduced.log_silence
NAME = "A few sources"


def _misfit(data: Reduced, drawn: list[Array]) -> tuple[float, float]:
    turned, rank = [data.rotation @ fields for fields in drawn], data.data.shape[1]
    unweighted = replace(data, weights=np.ones_like(data.weights))
    plain, weighted = (np.median([each.left_by(fields)[0] for fields in turned]) for each in (unweighted, data))
    return float((plain - rank) / ((data.data[0] ** 2).sum() - rank)), float(weighted / rank)


def judged(estimate: Estimate, name: str, data: Reduced, drawn: list[Array]) -> Estimate:
    """`drawn` holds some draws' (rank, dipoles) fields."""
    if data.log_silence > LOUD:
        return estimate
    share, residual = _misfit(data, drawn)
    if share < MOST_SHARE or residual < MOST_RESIDUAL:
        return replace(estimate, checks=[*estimate.checks, Check(NAME, "good", f"{name}: they explain the response.")])
    caveat = f"a poor fit, which leaves {share:.0%} of the response unexplained"
    assert estimate.sources is not None
    best = [each for each in estimate.sources if (each.probability or 0) >= LIKELY]
    detail = f"{name}: {caveat}. It is widespread, or an electrode is wrong. Read a map such as eloreta's instead."
    return replace(
        estimate,
        sources=[replace(each, probability=None, radius90=None, course_sd=None) for each in best],
        probability=None,
        count_probability=None,
        configurations=None,
        caveat=caveat,
        checks=[Check(NAME, "bad", detail)],
    )
