"""Where the source of a group's peak may lie, given the sample of subjects, the prior's bias and the head model's."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.groups.parts import Resolution
from eegloc.groups.template import Template
from eegloc.model.design import Design

DRAWS, AT_ONCE = 200, 50
# m, the SD along each axis of the shift that modelled heads give everyone alike, so that no resampling shows it.
# Set on benchmarks/group_peaks.py --seed 0.
SHARED_ERROR = 0.0025
# A peak is located if one source explains so much of the map, and a ball of this radius in m holds 90% of its
# region. Set on 100 studies like those of benchmarks/group_peaks.py, where 98 single sources pass each.
LEAST_EXPLAINED, WIDEST = 0.8, 0.035


@dataclass(frozen=True)
class PeakRegion:
    radius90: float  # m, around the map's peak
    regions: list[tuple[str, float]]  # with their probabilities, likeliest first, if one source makes the peak
    tightest90: float  # m, around the best centre, which a prior's bias can set apart from the peak
    explained: float | None = None  # the share of the map that one source would make, where that can be told

    @property
    def doubt(self) -> str | None:
        """Why neither the peak's region nor those in `regions` may be named as the source."""
        if self.explained is not None and self.explained < LEAST_EXPLAINED:
            return f"one source would make only about {self.explained:.0%} of the map"
        if self.tightest90 > WIDEST:
            return (
                f"it takes a radius of {1000 * self.tightest90:.0f} mm to hold the peaks of other samples of subjects"
            )
        return None


def landings(kernel: Array, fields: Array) -> Array:
    """(sources,) the point at which the map of each source peaks. From (points, components, channels) and
    (channels, sources)."""
    rows, peaks = kernel.reshape(-1, kernel.shape[2]), []
    for some in np.array_split(fields.T.astype(np.float32), 1 + fields.shape[1] // 128):
        currents = (some @ rows.T).reshape(len(some), *kernel.shape[:2])
        peaks.append(np.einsum("spo,spo->sp", currents, currents).argmax(axis=1))
    return np.concatenate(peaks)


def breadths(kernel: Array, fields: Array, peaks: Array) -> Array:
    """(sources,) the mean over points of each source's squared map, over its value at its peak."""
    rows = kernel.reshape(-1, kernel.shape[2]).astype(float)
    means = np.einsum("cs,cs->s", rows.T @ rows @ fields, fields) / len(kernel)
    heights = (np.einsum("soc,cs->so", kernel[peaks], fields, dtype=float) ** 2).sum(axis=1)
    return np.divide(means, heights, out=np.zeros_like(means), where=heights > 0)


def breadth_of(design: Design, data: Array, is_power: bool) -> float | None:
    """The same for the effect in (subjects, points, steps, components). Noise adds its variance to the square of
    an effect in currents, so that is taken off (HC2). A power is a square already, but its size without a sign is
    not unbiased, and gives None."""
    flat = data.reshape(len(data), -1)
    effect = (design.estimator.astype(data.dtype) @ flat).reshape(-1, *data.shape[1:])
    if is_power:
        if len(effect) > 1 or data.shape[3] > 1:
            return None
        power = effect.sum(axis=(0, 2, 3))
        power = power * np.sign(power[np.abs(power).argmax()])
    else:
        residuals = (design.residual_maker.astype(data.dtype) @ flat).reshape(data.shape)
        weights = (design.estimator**2).sum(axis=0) / np.maximum(np.diag(design.residual_maker), 1e-9)
        power = np.einsum("qptc,qptc->p", effect, effect) - weights @ np.einsum("sptc,sptc->sp", residuals, residuals)
    return float(power.mean() / power.max()) if power.max() > 0 else None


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


def _radius90(centre: Array, places: Array, weights: Array) -> float:
    return float(np.quantile(np.linalg.norm(places - centre, axis=1), 0.9, weights=weights, method="inverted_cdf"))


def peak_region(
    peak: Array, design: Design, data: Array, is_power: bool, own: Resolution | None, template: Template, seed: int
) -> PeakRegion:
    """Of the map of `data`, as in `breadth_of`, that peaks at the position `peak`. Without the operator's `own`
    resolution, a map is taken to peak at its source.

    For each drawn peak, p(source | peak) ∝ N(peak; where that source's map peaks, SHARED_ERROR²). The region is
    that of the mean over draws. More sources, or a wider one, raise a map's mean next to its peak. So the share that
    one source explains is the breadth of its map over that of this one."""
    space = template.space
    places, region = space.positions[template.tested], space.region[template.tested]
    if own is not None:
        data = data * (own.weights**2 if is_power else own.weights)[:, None, None]
    draws = bootstrap_peaks(design, data, len(design.contrast) == data.shape[3] == 1, seed)
    squares = distances(places[draws], places if own is None else own.landings).astype(float) ** 2
    likelihood = np.exp(-(squares - squares.min(axis=1, keepdims=True)) / (2 * SHARED_ERROR**2))
    weights = (likelihood / likelihood.sum(axis=1, keepdims=True)).mean(axis=0)
    shares = np.bincount(region[region >= 0], weights[region >= 0])
    regions = [(space.region_names[i], float(shares[i])) for i in np.argsort(-shares)]
    held = np.flatnonzero(weights > 1e-6)
    centres = [weights @ places, *places[np.unique(likelihood.argmax(axis=1))]]
    tightest = min(_radius90(centre, places[held], weights[held]) for centre in centres)
    explained = None
    if own is not None and (breadth := breadth_of(design, data, is_power)) is not None:
        single = float(weights @ own.breadths)
        explained = single / breadth if breadth > single else 1
    return PeakRegion(_radius90(peak, places, weights), regions, tightest, explained)
