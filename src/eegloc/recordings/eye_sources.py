"""Sharing a scalp map out between the eyes and the cortex.

The map is d = Σ_k F_k m_k + noise, where F_k holds the three fields of a dipole, or of a pair that turn together in
the orbits, and m_k ~ N(0, v I). Sources are added one at a time. Eyes and cortex compete for each turn by their
evidence, which is averaged over where the source may lie and over v, so that neither gains by having more places.
With Σ the covariance of all that were chosen and of the noise, the eyes' part of the map is Φ Σ⁻¹ d, Φ being theirs.

A map alone can't settle it. The floor of the frontal lobes has nearly the eyes' fields, and real eyes depart from the
model. So its say is bounded, and the evidence of the single trials is added to it.

No head is known yet, so all are dipoles in a uniform sphere, and lengths are in its radii.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from eegloc.base.arrays import Array, unit
from eegloc.head.eye_fields import ASKEW, ORBITS, eye_fields, sphere_fields
from eegloc.head.scalp_grid import grid_directions

OWN = 0.2  # of real blinks' and saccades' maps at each electrode, which the eyes' fields leave unexplained
MISFIT = 0.08  # the same of any map, while sources compete
SHELLS = (0.45, 0.62, 0.78)  # a skull makes the cortex seem this deep
LIKE_THE_EYES = 0.85  # correlation. The saccades of eegbci and the EEGLAB sample have 0.83 to 0.98
MOST_BY_MAP = 4.5  # log Bayes factor: about one frontal response in 90 has just the eyes' map
TO_WIN = 2  # log odds. Planted saccades and responses that fall just short of it are about as many
MOST_AGAINST = 10  # the same, against eyes that explain none of a map that the cortex explains
BY_EOG = 20  # the same, for a step that is largest in the EOG
VARIANCES = np.logspace(-1.5, 1.5, 6)  # as multiples of what is left of the map
MOST_SOURCES, REFITS = 4, 15
ENOUGH = 3  # log Bayes factor, as for one more source


@dataclass(frozen=True)
class Shares:
    modelled: Array  # (channels,) the eyes' part of the map, shrunk towards their fields
    measured: Array  # (channels,) the map less the cortex's part; or `modelled`, where that would be mostly noise
    is_confirmed: bool  # the single trials or the EOG would have sufficed without the map


@dataclass(frozen=True)
class Verdict:
    is_response: bool  # the map stands out from its noise, and its largest part is more likely the cortex's
    shares: Shares | None  # None if the eyes have no part in it
    undecided: Array | None = None  # (channels,) a part that is more likely theirs, but not clearly enough


def typical_eye_fields(places: Array) -> Array:
    """(channels, 3)."""
    return eye_fields(places).mean(axis=0)


def gaze_maps(places: Array) -> Array:
    """(2, channels) unit maps of both eyes turning to the right, and up."""
    return unit(typical_eye_fields(places).T[[0, 2]])


def likeness_to_eyes(scalp_map: Array, places: Array) -> float:
    """The best correlation with a pair that turns, in any direction. The deeper pairs resemble too much cortex."""
    foremost = np.tile(ORBITS[:, 1] == ORBITS[:, 1].max(), len(ASKEW))
    turning = np.linalg.qr(eye_fields(places)[foremost][..., [0, 2]]).Q
    return float(np.linalg.norm(unit(scalp_map - scalp_map.mean()) @ turning, axis=1).max())


def _cortex_fields(places: Array) -> Array:
    directions = grid_directions()
    dipoles = np.vstack([SHELLS[0] * directions[::4], *(radius * directions for radius in SHELLS[1:])])
    return sphere_fields(places, dipoles)


def _evidence(fields: Array, whitener: Array, scalp_map: Array) -> tuple[float, Array]:
    """The log Bayes factor for one more source among `fields`, and the (channels, channels) covariance that it adds.

    Along the eigenvectors of F'F, with eigenvalues s, the data has q = (F'd)², and the log Bayes factor of a place is
    ½ Σ [v q / (1 + v s) - log(1 + v s)]."""
    data, whitened = whitener @ scalp_map, whitener @ fields
    s, axes = np.linalg.eigh(whitened.transpose(0, 2, 1) @ whitened)
    q = np.einsum("nij,ni->nj", axes, data @ whitened) ** 2
    v = np.outer(VARIANCES, data @ data / s.sum(axis=1))[..., None]
    by_place = (v * q / (1 + v * s) - np.log1p(v * s)).sum(axis=2) / 2
    scaled = fields * np.sqrt((softmax(by_place) * v[..., 0]).sum(axis=0))[:, None, None]
    return float(logsumexp(by_place) - np.log(by_place.size)), np.tensordot(scaled, scaled, ((0, 2), (0, 2)))


def whitener_within(basis: Array, covariance: Array) -> Array:
    return np.linalg.solve(np.linalg.cholesky(basis @ covariance @ basis.T), basis)


def _refitted(sources: Array, noise: Array, basis: Array, scalp_map: Array) -> Array:
    """(sources, channels): each one's part, once their variances make the map likeliest (Wipf and Nagarajan 2009)."""
    for _ in range(REFITS):
        whitener = whitener_within(basis, noise + sources.sum(axis=0))
        precision = whitener.T @ whitener
        parts = sources @ (surprise := precision @ scalp_map)
        sources = sources * np.sqrt(parts @ surprise / (sources * precision).sum(axis=(1, 2)))[:, None, None]
    return parts


def _by_map(for_eyes: float, for_cortex: float, is_like: bool) -> float:
    """The log Bayes factor. The models' error grows with the map, so a strong one that is like the eyes' counts
    against them only by the share of the cortex's evidence that they lack."""
    lead = for_eyes - for_cortex
    if lead < 0 and is_like:
        return lead / max(1, for_cortex / MOST_AGAINST)
    return min(lead, MOST_BY_MAP)


def _parts(sources: list[Array], noise: Array, basis: Array, scalp_map: Array) -> Array:
    """(sources, channels)."""
    whitener = whitener_within(basis, sum(sources, noise))
    return np.array(sources) @ (whitener.T @ whitener @ scalp_map)


def _shares(sources: list[Array], ocular: int, noise: Array, basis: Array, scalp_map: Array) -> tuple[Array, Array]:
    """The eyes' part as modelled and as measured. They are `sources[ocular]`."""
    parts = _refitted(np.array(sources), noise, basis, scalp_map)
    modelled, measured = parts[ocular], scalp_map - np.delete(parts, ocular, 0).sum(axis=0)
    above_noise = ((whitener_within(basis, noise) @ modelled) ** 2).sum() > len(basis)
    return modelled, measured if above_noise else modelled


def share_out(
    scalp_map: Array,
    noise: Array,
    places: Array,
    basis: Array,
    by_trials: Callable[[Array, list[Array]], float],
    in_eog: bool,
) -> Verdict:
    """`noise` is the map's covariance, and both count within `basis` alone. `by_trials` gives the log Bayes factor
    for the eyes from the single trials. It takes the part in question, and the parts that the cortex has won.
    `in_eog` says that the step is largest in the EOG.

    The eyes must win clearly, as a response is lost if they do. The trials can overrule a map that the cortex fits
    better only if it is like the eyes', which then win it whole."""
    noise = noise + np.diag((MISFIT * scalp_map) ** 2)
    eyes, cortex, sources = eye_fields(places), _cortex_fields(places), list[Array]()
    turn_of_eyes, undecided, is_response, for_trials = None, None, False, 0.0
    for turn in range(MOST_SOURCES):
        whitener = whitener_within(basis, sum(sources, noise))
        for_cortex, source = _evidence(cortex, whitener, scalp_map)
        if turn_of_eyes is None:
            for_eyes, ocular = _evidence(eyes, whitener, scalp_map)
            if max(for_eyes, for_cortex) < ENOUGH:
                break
            is_like = turn == 0 and likeness_to_eyes(scalp_map, places) > LIKE_THE_EYES
            for_map = _by_map(for_eyes, for_cortex, is_like)
            if is_like and for_map < 0 and by_trials(scalp_map, []) > ENOUGH:
                return Verdict(False, Shares(scalp_map, scalp_map, is_confirmed=True))
            ocular = ocular + OWN**2 * np.diag(np.diag(ocular))
            part, *won = _parts([ocular, *sources], noise, basis, scalp_map)
            for_trials = by_trials(part, won) if for_map > 0 or is_like else 0
            for_trials += BY_EOG if in_eog else 0
            is_response |= turn == 0 and for_map + for_trials < 0
            if for_eyes > ENOUGH and for_map + for_trials > TO_WIN:
                turn_of_eyes = turn
                sources.append(ocular)
                continue
            if for_eyes > ENOUGH and for_map + for_trials > 0:
                undecided = part
        if for_cortex < ENOUGH:
            break
        sources.append(source)
    if turn_of_eyes is None:
        return Verdict(is_response, None, undecided)
    return Verdict(is_response, Shares(*_shares(sources, turn_of_eyes, noise, basis, scalp_map), for_trials > ENOUGH))
