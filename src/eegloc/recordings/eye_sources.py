"""Sharing a scalp map out between the eyes and the cortex.

The map is d = Σ_k F_k m_k + noise, where F_k holds the three fields of a dipole, or of a pair that turn together in
the orbits, and m_k ~ N(0, v I). Sources are added one at a time. Eyes and cortex compete for each turn by their
evidence, which is averaged over where the source may lie and over v, so that neither gains by having more places.
With Σ the covariance of all that were chosen and of the noise, the eyes' part of the map is Φ Σ⁻¹ d, Φ being theirs.

No head is known yet, so all are dipoles in a uniform sphere, and lengths are in its radii.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import logsumexp, softmax

from eegloc.base.arrays import Array
from eegloc.head.scalp_grid import grid_directions

# Where pairs of dipoles fit the blinks and saccades of eegbci and of the EEGLAB and MNE samples: x, y and z.
ORBITS = np.array(list(product((0.1, 0.25, 0.35), (0.5, 0.65, 0.78), (-0.5, -0.35))))
ASKEW = (-0.08, 0, 0.08)  # the cap may sit to one side
OWN = 0.2  # of those maps at each electrode, which the pairs leave unexplained
MISFIT = 0.08  # the same of any map, while sources compete
SHELLS = (0.45, 0.62, 0.78)  # a skull makes the cortex seem this deep
# The floor of the frontal lobes is left to the eyes: a dipole there fits their real maps as well as the pairs do.
FLOOR_FROM_Y, FLOOR_UP_TO_Z = 0.15, -0.2
VARIANCES = np.logspace(-1.5, 1.5, 6)  # as multiples of what is left of the map
MOST_SOURCES, REFITS = 4, 15
ENOUGH = 3  # log Bayes factor, as for one more source


@dataclass(frozen=True)
class Shares:
    modelled: Array  # (channels,) the eyes' part of the map, shrunk towards their fields
    measured: Array  # (channels,) the map less the cortex's part; or `modelled`, where that would be mostly noise
    eyes_first: bool  # no source in the cortex explains more of it


def sphere_fields(places: Array, dipoles: Array) -> Array:
    """(dipoles, channels, 3) potentials on the unit sphere, against the average (Frank 1952)."""
    offsets = places - dipoles[:, None]
    apart = np.linalg.norm(offsets, axis=2, keepdims=True)
    outward = (places * offsets).sum(axis=2, keepdims=True)
    fields = 2 * offsets / apart**3 + (places * apart + offsets) / (apart * (apart + outward))
    return fields - fields.mean(axis=1, keepdims=True)


def eye_fields(places: Array) -> Array:
    """(pairs, channels, 3): both eyes, wherever they may lie."""
    right, left = (np.vstack([ORBITS * [side, 1, 1] + [shift, 0, 0] for shift in ASKEW]) for side in (1, -1))
    return sphere_fields(places, right) + sphere_fields(places, left)


def _cortex_fields(places: Array) -> Array:
    directions = grid_directions()
    dipoles = np.vstack([SHELLS[0] * directions[::4], *(radius * directions for radius in SHELLS[1:])])
    return sphere_fields(places, dipoles[(dipoles[:, 1] < FLOOR_FROM_Y) | (dipoles[:, 2] > FLOOR_UP_TO_Z)])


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


def share_out(scalp_map: Array, noise: Array, places: Array, basis: Array, log_odds: float) -> Shares | None:
    """`noise` is the map's covariance, and both count within `basis` alone. `log_odds` is what else speaks for the
    eyes. None if they have no part in it."""
    noise = noise + np.diag((MISFIT * scalp_map) ** 2)
    eyes, cortex, sources, turn_of_eyes = eye_fields(places), _cortex_fields(places), list[Array](), None
    for turn in range(MOST_SOURCES):
        whitener = whitener_within(basis, sum(sources, noise))
        for_cortex, source = _evidence(cortex, whitener, scalp_map)
        if turn_of_eyes is None:
            for_eyes, ocular = _evidence(eyes, whitener, scalp_map)
            if for_eyes > ENOUGH and for_eyes + log_odds > for_cortex:
                turn_of_eyes = turn
                sources.append(ocular + OWN**2 * np.diag(np.diag(ocular)))
                continue
        if for_cortex < ENOUGH:
            break
        sources.append(source)
    if turn_of_eyes is None:
        return None
    parts = _refitted(np.array(sources), noise, basis, scalp_map)
    modelled, measured = parts[turn_of_eyes], scalp_map - np.delete(parts, turn_of_eyes, 0).sum(axis=0)
    above_noise = ((whitener_within(basis, noise) @ modelled) ** 2).sum() > len(basis)
    return Shares(modelled, measured if above_noise else modelled, turn_of_eyes == 0)
