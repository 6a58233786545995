"""The scalp maps that activity in each region may give, in the heads that the recording may have.

A candidate is a piece of a region with a dipole somewhere in it, or a region that is active as a whole. With F F' the
second moment of its modelled fields, and M a drawn head, its maps have the covariance E[M F F' M']. A turned cap
moves a source and leaves its fit as good, so that error has its own candidates, which compete with those of the
head as modelled. The electrodes' own errors spoil the fit, and are kept apart, for the data to say how large they are.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from eegloc.base.arrays import Array, leading_eigen
from eegloc.head.population import drawn_heads
from eegloc.inverse.sampling.cells import pooled
from eegloc.model.problem import Problem

HEADS, PIECE = 64, 0.01  # m
FIELD_MODES, MODES, TYPICAL_SOURCES = 48, 28, 2000
TANGENTIAL = 0.25  # the SD of a dipole's moment along the cortex, over that across it
# Folds differ between brains, so a whole region's map gains this share of its dipoles' mean covariance. On the regions
# of five-tissue heads, 0.01 to 0.03 do equally well.
OTHER_FOLDS = 0.01
AS_MODELLED = 0.3  # the prior that the head is right. From 0.15 to 0.5 it helps where that is so, and harms nowhere


def _normalised(covariances: Array) -> Array:
    return covariances / np.maximum(np.einsum("...ii->...", covariances), 1e-30)[..., None, None]


def _through_heads(heads: Array, moments: Array) -> Array:
    """The sum of M S M' over the (heads, rows, columns) M, scaled to a trace of 1, for each of the (candidates,
    columns, columns) S."""
    heads, (rows, columns) = (heads / np.abs(heads).max()).astype(np.float32), heads.shape[1:]
    products = np.einsum("him,hjn->mnij", heads, heads, optimize=True).reshape(columns**2, rows**2)
    return _normalised((moments.reshape(len(moments), -1) @ products).reshape(-1, rows, rows))


@dataclass(frozen=True)
class RegionMaps:
    """Covariances are along `axes`, and are those of maps of length 1. Every region is as likely as another."""

    axes: Array  # (modes, rank) orthonormal: the part of whitened space where the brain's maps are strongest
    covariances: Array  # (candidates, modes, modes)
    region: Array  # (candidates,)
    log_prior: Array  # (candidates,)
    n_regions: int
    diffuse: Array  # (modes, modes) of activity that is spread over the brain
    rough: Array  # (modes, modes) of what the electrodes' own places and gains add to such a map

    @classmethod
    def of(cls, problem: Problem, allowed: Array) -> "RegionMaps":
        """`allowed` is (sources,), true where there may be a source."""
        space, error, random = problem.space, problem.head_error, np.random.default_rng(0)
        areas = space.areas * (allowed & (space.region >= 0))
        shares = areas / np.maximum(np.bincount(space.region + 1, areas), 1e-300)[space.region + 1]

        some = problem.gain[:, :: 1 + len(space) // TYPICAL_SOURCES].reshape(len(problem.gain), -1)
        some = (some - some.mean(axis=0)) / np.maximum(np.linalg.norm(problem.whitener @ some, axis=0), 1e-300)
        typical = some @ some.T / some.shape[1]
        axes = leading_eigen(problem.whitener @ typical @ problem.whitener.T, 1e-10)[1][:, :MODES].T
        to_axes, modes = axes @ problem.whitener, leading_eigen(typical, 1e-10)[1][:, :FIELD_MODES]

        fields = np.tensordot(problem.gain, modes.astype(np.float32), (0, 0))
        fields[space.on_surface, 1:] *= TANGENTIAL
        pieces = pooled(space.positions, areas, space.region + 1, PIECE)
        regions, member = np.unique(pieces.part - 1, return_inverse=True)
        in_region = sparse.csr_array((np.ones(len(pieces)), (member, np.arange(len(pieces)))))
        dipoles, means = pieces.second_moments(fields, shares), in_region @ pieces.sums * shares @ fields[:, 0]
        spread = (in_region @ dipoles.reshape(len(pieces), -1)).reshape(-1, *dipoles.shape[1:])
        wholes = means[:, None] * means[..., None] + OTHER_FOLDS * spread

        # To first order, a brain that lies otherwise in its head is a cap that has slipped.
        smooth = replace(error, electrode=0, gain=0, cap_shift=np.hypot(error.cap_shift, error.position))
        rough = replace(error, cap_turn=0, cap_shift=0, cap_stretch=0, anatomy=0, skull=0)
        heads, caps = (drawn_heads(problem.electrodes, space, each, HEADS, random) for each in (smooth, rough))
        changes, moments = to_axes @ caps - to_axes, _normalised(np.concatenate([dipoles, wholes])).astype(np.float32)
        covariances = [_through_heads(each @ modes, moments) for each in (to_axes[None], to_axes @ heads)]
        prior = np.concatenate([pieces.sums @ shares, np.ones(len(regions))]) / (2 * len(regions))
        return cls(
            axes,
            np.concatenate(covariances),
            np.tile(np.concatenate([regions[member], regions]), 2),
            np.log(np.outer([AS_MODELLED, 1 - AS_MODELLED], prior)).ravel(),
            len(space.region_names),
            _normalised(to_axes @ typical @ to_axes.T),
            (changes @ typical @ changes.mT).mean(axis=0),
        )
