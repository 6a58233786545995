"""A band's sources: the maps of an Excess stand in for the time courses of an average."""

from dataclasses import replace

import numpy as np

from eegloc.inverse.likelihood.courses import Courses
from eegloc.inverse.sampling.posterior import Posterior
from eegloc.model.estimate import LIKELY, Estimate
from eegloc.model.problem import Excess


def rhythm_estimate(posterior: Posterior, excess: Excess) -> Estimate:
    """A source's one value is its power: the sum of its squared moments in the maps, each with the map's sign."""
    if excess.signs is None or excess.noise is None:
        nowhere = np.zeros(len(posterior.problem.space), np.float32)
        activity = None if posterior.small_only else nowhere
        return Estimate(nowhere[:, None, None], np.zeros((1, 1)), sources=[], probability=nowhere, activity=activity)
    fitted = posterior.estimate(excess, Courses(excess.data.T / np.sqrt(len(excess.signs)), excess.noise))
    sources = [
        replace(source, course=(excess.signs * source.course**2).mean(keepdims=True), course_sd=None)
        for source in fitted.sources or []
    ]
    sources.sort(key=lambda source: ((source.probability or 1) < LIKELY, -abs(source.course[0])))
    return replace(fitted, sources=sources)
