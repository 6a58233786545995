"""Three-layer linear-collocation BEM with the isolated-skull correction.

Scalp and brain have one conductivity, and the skull s times that. With W the solid angles over 2 pi,
the potentials v on the scalp (0), outer skull (1) and inner skull (2) obey (Mosher, Leahy and Lewis 1999)

    (1 + s [i > 0]) v_i - W_i0 v_0 - (s - 1) W_i1 v_1 - (1 - s) W_i2 v_2 = 2 v_infinite.

In the unknowns u = (1 - s) v on the skull, s is left only on the diagonal. So the scalp is eliminated
once for all skulls, and each conductivity costs one factorisation of two thirds of the size.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from eegloc.base.arrays import Array
from eegloc.base.parallel import in_threads, product
from eegloc.head.surface import Projection, Surface

BRAIN_CONDUCTIVITY = 0.3  # S/m
PRECISION = np.float32  # within 1e-6 of double precision on real heads, at half the time and memory


@dataclass(frozen=True)
class Geometry:
    """What every conductivity and every cap share. A is the scalp's block, with its null space deflated."""

    scalp_inverse: Array  # (scalp, scalp): inverse of A
    skull_to_scalp: Array  # (scalp, skull): inverse of A, times [-W_01, W_02]
    scalp_to_skull: Array  # (skull, scalp): [W_10; W_20]
    isolated: Array  # (inner, inner): the solution for a brain in an insulator


@dataclass(frozen=True)
class Skull:
    """The factorised system of one conductivity."""

    ratio: float
    lu: Array
    pivots: Array


def _deflated_inverse(own_angles: Array) -> Array:
    system = PRECISION(1 / len(own_angles)) - own_angles
    system[np.diag_indices_from(system)] += 1
    return linalg.inv(system, overwrite_a=True, check_finite=False)


def assemble(layers: list[Surface]) -> tuple[Geometry, Array]:
    """From scalp, outer skull and inner skull: the geometry, and the (skull, skull) coupling that
    only `factorise` needs."""
    from eegloc.head.solid_angles import solid_angles  # the other steps needn't wait for numba to load

    scalp, outer, inner = layers

    def from_skull(field: Surface) -> Array:
        return np.hstack([-solid_angles(field, outer), solid_angles(field, inner)], dtype=PRECISION)

    coupling, split = np.vstack([from_skull(outer), from_skull(inner)]), len(outer.points)
    own_angles = [solid_angles(scalp, scalp).astype(PRECISION), coupling[split:, split:]]
    scalp_inverse, isolated = in_threads(_deflated_inverse, own_angles)
    skull_to_scalp = product(scalp_inverse, from_skull(scalp))
    scalp_to_skull = np.vstack([solid_angles(outer, scalp), solid_angles(inner, scalp)], dtype=PRECISION)
    # Centred rows keep the product small, and so its rounding error. `factorise` adds the rest.
    coupling += product(scalp_to_skull - PRECISION(2 / len(scalp.points)), skull_to_scalp)
    return Geometry(scalp_inverse, skull_to_scalp, scalp_to_skull, isolated), coupling


def factorise(geometry: Geometry, coupling: Array, ratio: float) -> Skull:
    s = 1 / ratio
    deflation = (1 - s) * geometry.skull_to_scalp.mean(axis=0, dtype=float)
    system = -deflation.astype(PRECISION) - coupling
    system[np.diag_indices_from(system)] += (1 + s) / (1 - s)
    # Reciprocity solves with the transpose, which is also the memory order that LAPACK wants.
    return Skull(ratio, *linalg.lu_factor(system.T, overwrite_a=True, check_finite=False))


def transfer(geometry: Geometry, skull: Skull, electrodes: Projection) -> Array:
    """(electrodes, all layers' points): average-referenced potential per infinite-medium potential."""
    s = 1 / skull.ratio

    def at_electrodes(matrix: Array) -> Array:
        rows = np.einsum("ec,ecn->en", electrodes.weights, matrix[electrodes.corners])
        return (rows - rows.mean(axis=0)).astype(PRECISION)

    on_skull = linalg.lu_solve((skull.lu, skull.pivots), at_electrodes(geometry.skull_to_scalp).T, check_finite=False).T
    deflation = (1 + s) / len(geometry.scalp_inverse) * on_skull.sum(axis=1, keepdims=True)
    through_skull = on_skull @ geometry.scalp_to_skull - deflation
    on_scalp = at_electrodes(geometry.scalp_inverse) + through_skull @ geometry.scalp_inverse
    # Isolated-skull correction (Hämäläinen and Sarvas 1989), in the form of Meijs et al. (1989).
    on_inner = on_skull[:, -len(geometry.isolated) :]
    on_inner -= 2 * on_inner @ geometry.isolated
    return 2 * s / BRAIN_CONDUCTIVITY * np.hstack([on_scalp, on_skull])
