"""Where the source of a group's peak may lie, given the sample of subjects, the prior's bias and the head model's."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.groups.template import Template
from eegloc.model.design import Design

DRAWS, AT_ONCE = 200, 50
# m, the SD along each axis of the shift that modelled heads give everyone alike, so that no resampling shows it.
# Set on benchmarks/group_peaks.py --seed 0.
SHARED_ERROR = 0.0025


@dataclass(frozen=True)
class PeakRegion:
    radius90: float  # m
    regions: list[tuple[str, float]]  # with their probabilities, likeliest first


def landings(kernel: Array, fields: Array) -> Array:
    """(sources,) the point at which the map of each source peaks. From (points, components, channels) and
    (channels, sources)."""
    rows, peaks = kernel.reshape(-1, kernel.shape[2]), []
    for some in np.array_split(fields.T.astype(np.float32), 1 + fields.shape[1] // 128):
        currents = (some @ rows.T).reshape(len(some), *kernel.shape[:2])
        peaks.append(np.einsum("spo,spo->sp", currents, currents).argmax(axis=1))
    return np.concatenate(peaks)


def bootstrap_peaks(design: Design, data: Array, is_signed: bool, seed: int) -> Array:
    """(draws,) the point of the largest effect in each wild bootstrap sample of (subjects, points, steps,
    components): the fit, plus each subject's residual e / √(1 - h) with a random sign. Unlike drawing subjects,
    that never empties a group."""
    data = data.mean(axis=2, keepdims=True) if is_signed else data
    signs = np.random.default_rng(seed).choice([1, -1], (DRAWS, 1, len(design)))
    signs = signs / np.sqrt(np.maximum(np.diag(design.residual_maker), 1e-9))
    weights = (design.estimator + (design.estimator * signs) @ design.residual_maker).astype(np.float32)
    peaks = []
    for some in np.split(weights, DRAWS // AT_ONCE):
        effects = some.reshape(-1, len(design)) @ data.reshape(len(design), -1)
        effects = effects.reshape(*some.shape[:2], data.shape[1], -1)
        peaks.append(np.einsum("dqpx,dqpx->dp", effects, effects).argmax(axis=1))
    return np.concatenate(peaks)


def peak_region(peak: Array, draws: Array, landed: Array | None, template: Template) -> PeakRegion:
    """For each drawn peak, p(source | peak) ∝ N(peak; where that source's map peaks, SHARED_ERROR²). The region
    is that of the mean over draws. `peak` is a position, and `landed` is None where maps peak at their source."""
    space = template.space
    places, region = space.positions[template.tested], space.region[template.tested]
    squares = distances(places[draws], places if landed is None else landed).astype(float) ** 2
    likelihood = np.exp(-(squares - squares.min(axis=1, keepdims=True)) / (2 * SHARED_ERROR**2))
    weights = (likelihood / likelihood.sum(axis=1, keepdims=True)).mean(axis=0)
    radius = np.quantile(np.linalg.norm(places - peak, axis=1), 0.9, weights=weights, method="inverted_cdf")
    shares = np.bincount(region[region >= 0], weights[region >= 0])
    return PeakRegion(float(radius), [(space.region_names[i], float(shares[i])) for i in np.argsort(-shares)])
