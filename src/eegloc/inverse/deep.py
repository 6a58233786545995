"""Allowing that a source may lie in the hippocampus or amygdala, where only the cortex is mapped."""

from dataclasses import replace

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.model.estimate import Estimate, Source
from eegloc.model.problem import Problem
from eegloc.model.space import SourceSpace

SPREAD = 0.008  # m, the SD over which a map shares what is deep among the cortex around


def with_deep(problem: Problem) -> Problem:
    """The same problem, with its deep sources after the cortex's."""
    assert problem.deep is not None
    space, gain = problem.deep.after(problem.space, problem.gain)
    context = None if problem.context is None else np.pad(problem.context, (0, len(problem.deep.space)))
    earlier = tuple(with_deep(each) for each in problem.earlier)
    return replace(problem, space=space, gain=gain, context=context, earlier=earlier, deep=None)


class _Around:
    """The cortex around each deep source of a mixed space. On the nearest alone, they would pile up into a peak."""

    def __init__(self, space: SourceSpace) -> None:
        from scipy.spatial import KDTree  # parsing a config imports this file, and must stay quick

        self.n = n = np.count_nonzero(space.on_surface)
        cortex, deep = np.flatnonzero(space.cortical[:n]), space.positions[n:]
        gaps, closest = KDTree(space.positions[cortex]).query(deep)
        self.nearest, reach = np.append(np.arange(n), cortex[closest]), np.hypot(gaps.max(), 3 * SPREAD)
        self.near = cortex[KDTree(deep).query(space.positions[cortex], distance_upper_bound=reach)[0] < reach]
        beyond = distances(deep.astype("f4"), space.positions[self.near].astype("f4")) ** 2
        beyond -= beyond.min(axis=1, keepdims=True)
        self.weights = np.exp(-beyond / (2 * SPREAD**2))
        self.shares = (self.weights / self.weights.sum(axis=1, keepdims=True)).T

    def shared(self, values: Array) -> Array:
        combined = values[: self.n].copy()
        combined[self.near] += np.tensordot(self.shares, values[self.n :], 1)
        return combined

    def highest(self, values: Array) -> Array:
        combined = values[: self.n].copy()
        np.maximum.at(combined, self.near, (values[self.n :, None] * self.weights).max(axis=0))
        return combined


def on_cortex(estimate: Estimate, space: SourceSpace) -> Estimate:
    """From an estimate on a mixed `space`. Maps show what is deep on the cortex around it. A source keeps its place,
    radius and regions, and its draws count for no region of the cortex."""
    around = _Around(space)
    n, nearest = around.n, around.nearest

    def moved(source: Source) -> Source:
        index = int(nearest[source.index])
        offset = source.offset + space.positions[source.index] - space.positions[index]
        centres = None if source.centres is None else nearest[source.centres]
        return replace(source, index=index, offset=offset, centres=centres)

    whole = np.zeros((len(space), *estimate.spatial.shape[1:]), estimate.spatial.dtype)
    whole[estimate.rows], frames, scale = estimate.spatial, space.frames[:, : whole.shape[1]], None
    spatial = whole[:n].copy()
    spatial[around.near] += frames[around.near] @ np.tensordot(around.shares, frames[n:].mT @ whole[n:], 1)
    if estimate.scale is not None:  # the map's power is moved, not the scale
        overlaps = estimate.temporal @ estimate.temporal.T
        before, after = ((np.tensordot(each, overlaps, 1) * each).sum(axis=(1, 2)) for each in (whole, spatial))
        before *= estimate.scale**2
        power = np.minimum(around.shared(before), around.highest(before))  # no more than there is, and no denser
        scale = np.sqrt(power * (before.sum() / (power.sum() + 1e-300)) / (after + 1e-200)).astype("f4")
    return replace(
        estimate,
        spatial=spatial,
        support=None,
        scale=scale,
        sd=None if estimate.sd is None else np.sqrt(around.shared(estimate.sd**2)),
        deviations=None if estimate.deviations is None else estimate.deviations[:, :n],
        sampled={name: values[:n] for name, values in estimate.sampled.items()},
        probability=None if estimate.probability is None else around.shared(estimate.probability),
        activity=None if estimate.activity is None else around.highest(estimate.activity),
        log_likelihood=None if estimate.log_likelihood is None else estimate.log_likelihood[:n],
        configurations=None
        if estimate.configurations is None
        else np.where(estimate.configurations < n, estimate.configurations, -1),
        sources=estimate.sources and [moved(source) for source in estimate.sources],
    )
