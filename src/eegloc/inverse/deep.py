"""Allowing that a source may lie in the hippocampus or amygdala, where only the cortex is mapped."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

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


def on_cortex(estimate: Estimate, space: SourceSpace) -> Estimate:
    """From an estimate on a mixed `space`. Maps show what is deep on the cortex around it: on the nearest alone it
    would pile up into a peak. A source keeps its place, radius and regions."""
    n = np.count_nonzero(space.on_surface)
    cortex = np.flatnonzero(space.cortical[:n])
    gaps, closest = KDTree(space.positions[cortex]).query(space.positions[n:])
    nearest = np.append(np.arange(n), cortex[closest])
    reach = gaps.max() + 3 * SPREAD
    near = cortex[KDTree(space.positions[n:]).query(space.positions[cortex], distance_upper_bound=reach)[0] < reach]
    around = np.exp((gaps[:, None] ** 2 - distances(space.positions[n:], space.positions[near]) ** 2) / (2 * SPREAD**2))

    def shared(values: Array) -> Array:
        combined = values[:n].copy()
        combined[near] += values[n:] / around.sum(axis=1) @ around
        return combined

    def highest(values: Array) -> Array:
        combined = values[:n].copy()
        np.maximum.at(combined, near, (values[n:, None] * around).max(axis=0))
        return combined

    def moved(source: Source) -> Source:
        index = int(nearest[source.index])
        offset = source.offset + space.positions[source.index] - space.positions[index]
        centres = None if source.centres is None else nearest[source.centres]
        return replace(source, index=index, offset=offset, centres=centres)

    rows, components = np.arange(len(space))[estimate.rows], estimate.spatial.shape[1]
    deep, (support, row) = rows >= n, np.unique(nearest[rows], return_inverse=True)
    turns = space.frames[nearest[rows[deep]], :components] @ space.frames[rows[deep], :components].mT
    spatial = np.zeros((len(support), *estimate.spatial.shape[1:]), estimate.spatial.dtype)
    spatial[row[~deep]] = estimate.spatial[~deep]
    np.add.at(spatial, row[deep], turns.astype(spatial.dtype) @ estimate.spatial[deep])
    scale = None
    if estimate.scale is not None:  # the map's power is gathered, not the scale
        overlaps = estimate.temporal @ estimate.temporal.T
        before, after = ((each @ overlaps * each).sum(axis=(1, 2)) for each in (estimate.spatial, spatial))
        whole = np.bincount(rows, before * estimate.scale[rows] ** 2, len(space))
        power = np.minimum(shared(whole), highest(whole))  # the cortex gets no more than there is, nor is it any denser
        power *= whole.sum() / (power.sum() + 1e-300)
        scale = np.ones(n, np.float32)
        scale[support] = np.sqrt(power[support] / (after + 1e-200))
    return replace(
        estimate,
        spatial=spatial,
        support=None if estimate.support is None else support,
        scale=scale,
        sd=None if estimate.sd is None else np.sqrt(shared(estimate.sd**2)),
        deviations=None if estimate.deviations is None else estimate.deviations[:, :n],
        sampled={name: values[:n] for name, values in estimate.sampled.items()},
        probability=None if estimate.probability is None else shared(estimate.probability),
        activity=None if estimate.activity is None else highest(estimate.activity),
        log_likelihood=None if estimate.log_likelihood is None else estimate.log_likelihood[:n],
        configurations=None if estimate.configurations is None else np.append(nearest, -1)[estimate.configurations],
        sources=estimate.sources and [moved(source) for source in estimate.sources],
    )
