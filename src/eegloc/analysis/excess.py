"""What a band has beyond a background, as a few scalp maps with known errors, for priors that fit separate sources.

The background of a contrast is its other side. That of a condition is the frequencies on both sides of the band
(Nikulin et al. 2011). With whitened covariances A and B, let D = A - B and R = I + their pooled mean. Solutions of
D v = μ R v with v' R v = 1 give D = Σ ± p p', with maps p = D v / √|μ|. Each is a mixture of the sources' fields.

EEG is far from stationary, so errors come from how successive parts of the data differ, and not from sample counts.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from eegloc.base.arrays import Array
from eegloc.model.problem import Excess, Problem
from eegloc.model.recording import Contrast, Recording, Rhythm

MOST_MAPS = 6
FEWEST_BLOCKS = 6
DRAWS, LEVEL = 99, 0.05


@dataclass(frozen=True)
class _Term:
    weight: float
    blocks: Array  # (blocks, rank, rank) whitened
    shares: Array  # (blocks,) of the trials
    n_samples: float
    trials: str  # terms of the same trials have their errors in common

    @property
    def mean(self) -> Array:
        return np.tensordot(self.shares, self.blocks, 1)


def _term(weight: float, rhythm: Rhythm, blocks: Array, whitener: Array) -> _Term:
    shares, n_samples = rhythm.sizes / rhythm.sizes.sum(), rhythm.sizes.sum() * rhythm.samples_per_piece
    return _Term(weight, whitener @ blocks @ whitener.T, shares, n_samples, rhythm.parent or rhythm.condition)


def _against_flanks(rhythm: Rhythm, whitener: Array) -> list[_Term]:
    """The flanks are scaled to match the band in a typical direction."""
    assert rhythm.flanks is not None
    band, flanks = _term(1, rhythm, rhythm.blocks, whitener), _term(-1, rhythm, rhythm.flanks, whitener)
    axes = np.linalg.eigh(band.mean / np.trace(band.mean) + flanks.mean / np.trace(flanks.mean))[1]
    within, beside = ((axes * (each.mean @ axes)).sum(axis=0) for each in (band, flanks))
    scale = np.median(within / np.maximum(beside, 1e-9 * beside.max()))
    return [band, replace(flanks, blocks=scale * flanks.blocks)]


def _of_contrast(contrast: Contrast, rhythms: dict[str, Rhythm], whitener: Array) -> list[_Term]:
    total = sum(weight for weight in contrast.weights.values() if weight > 0)
    return [_term(w / total, rhythms[name], rhythms[name].blocks, whitener) for name, w in contrast.weights.items()]


def _residuals(terms: list[_Term]) -> Array:
    """(parts, rank, rank): independent shares of the error of D."""
    parts: dict[str, Array] = {}
    for term in terms:
        n = len(term.shares)
        own = term.weight * np.sqrt(n / (n - 1)) * term.shares[:, None, None] * (term.blocks - term.mean)
        parts[term.trials] = parts.get(term.trials, 0) + own
    return np.concatenate(list(parts.values()))


def _chance(residuals: Array, either_way: bool, random: np.random.Generator) -> float:
    """The largest eigenvalue that these errors alone pass one time in twenty, by a wild bootstrap."""
    values = np.linalg.eigvalsh(np.tensordot(random.choice([-1.0, 1.0], (DRAWS, len(residuals))), residuals, 1))
    return float(np.quantile(np.abs(values).max(axis=1) if either_way else values[:, -1], 1 - LEVEL))


def _map_noise(errors: Array, background: Array, maps: Array) -> Array:
    """A map's error is like the background, whose size is measured on its (parts, rank) `errors`. Errors along the
    maps themselves only mix the sources otherwise, and don't count."""
    shape = background + np.eye(len(background))
    whitening = np.linalg.inv(np.linalg.cholesky(shape))
    across = linalg.null_space(maps @ whitening.T).T @ whitening
    return shape * ((errors @ across.T) ** 2).sum() / max(np.trace(across @ background @ across.T), 1.0)


def excess_of(name: str, terms: list[_Term], either_way: bool, n_trials: float, random: np.random.Generator) -> Excess:
    first, second = (sum(abs(t.weight) * t.mean for t in terms if sign * t.weight > 0) for sign in (1, -1))
    assert isinstance(first, np.ndarray) and isinstance(second, np.ndarray)
    rank = len(first)
    pooled = np.average([term.mean for term in terms], axis=0, weights=[term.n_samples for term in terms])
    sizes, filters = linalg.eigh(first - second, pooled + np.eye(rank))
    residuals, ranked = _residuals(terms), np.abs(sizes) if either_way else sizes
    chance = _chance(filters.T @ residuals @ filters, either_way, random)
    kept = [k for k in np.argsort(-ranked)[: min(MOST_MAPS, rank // 2)] if ranked[k] > chance]
    if not kept:
        return Excess(name, np.zeros((rank, 1)), 1, n_trials)
    filters, signs = filters[:, kept] / np.sqrt(np.abs(sizes[kept])), np.sign(sizes[kept])
    maps = filters.T @ (first - second)
    noise = [_map_noise(residuals @ v, second if sign > 0 else first, maps) for v, sign in zip(filters.T, signs)]
    return Excess(name, maps.T * np.sqrt(len(kept)), 1, n_trials, signs=signs, noise=np.array(noise))


def excess_obstacle(recording: Recording) -> str | None:
    for rhythm in (each for each in recording.rhythms if each.band is not None):
        if rhythm.flanks is None:
            return "it finds what a band has beyond its neighbours, which needs named `bands` and no `trials: each`"
        if len(rhythm.sizes) < FEWEST_BLOCKS:
            return f"for a band it needs {FEWEST_BLOCKS} trials or segments, and '{rhythm.condition}' has fewer"
    return None


def excesses(recording: Recording, problem: Problem) -> list[Excess]:
    """Of each condition, then of each contrast. Only a `change` has falls as well as rises."""
    rhythms, whitener, found = recording.rhythms_in(problem.window, problem.band), problem.whitener, []
    for each in problem.observations:
        terms = _against_flanks(rhythms[each.name], whitener)
        found.append(excess_of(each.name, terms, False, each.n_trials, problem.random(each)))
    for name, contrast in recording.contrasts.items():
        counts = {term: int(rhythms[term].sizes.sum()) for term in contrast.weights}
        n_trials = min(counts.values()) if contrast.reference else contrast.n_trials(counts)
        random = np.random.default_rng([problem.seed, *name.encode()])
        terms = _of_contrast(contrast, rhythms, whitener)
        found.append(excess_of(name, terms, recording.is_change(name), n_trials, random))
    return found
