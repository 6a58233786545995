"""Allowing that a source may lie in the hippocampus or amygdala, where only the cortex is mapped."""

from dataclasses import replace

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.model.estimate import Estimate, Source
from eegloc.model.problem import Problem
from eegloc.model.space import SourceSpace


def with_deep(problem: Problem) -> Problem:
    """The same problem, with its deep sources after the cortex's."""
    assert problem.deep is not None
    space, gain = problem.deep.after(problem.space, problem.gain)
    context = None if problem.context is None else np.pad(problem.context, (0, len(problem.deep.space)))
    earlier = tuple(with_deep(each) for each in problem.earlier)
    return replace(problem, space=space, gain=gain, context=context, earlier=earlier, deep=None)


def on_cortex(estimate: Estimate, space: SourceSpace) -> Estimate:
    """From an estimate on a mixed `space`. Maps show what is deep at the nearest cortex. A source keeps its place,
    radius and regions."""
    n = np.count_nonzero(space.on_surface)
    cortex = np.flatnonzero(space.cortical[:n])
    nearest = np.append(np.arange(n), cortex[distances(space.positions[n:], space.positions[cortex]).argmin(axis=1)])

    def gathered(values: Array | None, combine: np.ufunc) -> Array | None:
        if values is None:
            return None
        combined = values[:n].copy()
        combine.at(combined, nearest[n:], values[n:])
        return combined

    def moved(source: Source) -> Source:
        index = int(nearest[source.index])
        offset = source.offset + space.positions[source.index] - space.positions[index]
        centres = None if source.centres is None else nearest[source.centres]
        return replace(source, index=index, offset=offset, centres=centres)

    rows, components = np.arange(len(space))[estimate.rows], estimate.spatial.shape[1]
    turns = space.frames[nearest[rows], :components] @ space.frames[rows, :components].mT
    support, row = np.unique(nearest[rows], return_inverse=True)
    spatial = np.zeros((len(support), *estimate.spatial.shape[1:]), estimate.spatial.dtype)
    np.add.at(spatial, row, turns.astype(spatial.dtype) @ estimate.spatial)
    scale = None
    if estimate.scale is not None:  # the map's power is gathered, not the scale
        overlaps = estimate.temporal @ estimate.temporal.T
        before, after = ((each @ overlaps * each).sum(axis=(1, 2)) for each in (estimate.spatial, spatial))
        scale = np.ones(n, np.float32)
        scale[support] = np.sqrt(np.bincount(row, before * estimate.scale[rows] ** 2) / (after + 1e-200))
    return replace(
        estimate,
        spatial=spatial,
        support=None if estimate.support is None else support,
        scale=scale,
        sd=gathered(estimate.sd, np.hypot),
        deviations=None if estimate.deviations is None else estimate.deviations[:, :n],
        sampled={name: values[:n] for name, values in estimate.sampled.items()},
        probability=gathered(estimate.probability, np.add),
        activity=gathered(estimate.activity, np.maximum),
        log_likelihood=gathered(estimate.log_likelihood, np.maximum),
        configurations=None if estimate.configurations is None else np.append(nearest, -1)[estimate.configurations],
        sources=estimate.sources and [moved(source) for source in estimate.sources],
    )
