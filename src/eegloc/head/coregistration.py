"""Putting the electrodes on a scalp.

Landmarks, 10-05 names, the scalp and head-shape points are weighed by how far each can be trusted, in one
least-squares fit. Ear landmarks get little say in height: labs mark them up to 25 mm apart.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from eegloc.base.arrays import Array, transformed
from eegloc.base.errors import InputError, listing
from eegloc.head.anatomy import Anatomy
from eegloc.head.surface import Projection, project
from eegloc.model.cap import Cap
from eegloc.model.checks import Check, graded

LANDMARK_SD = np.array([[8, 10, 15], [4, 6, 6], [8, 10, 15]]) / 1000  # left ear, nasion, right ear
# On its own head a digitised cap is held by the scalp's shape, and names only say how caps usually sit: 6 degrees off.
NAME_SD, OWN_NAME_SD = 0.010, 0.025
OWN_SCALP_SD, TEMPLATE_SCALP_SD = 0.002, 0.004
# Neighbouring points are off the scalp in the same way, so all of them count as this many.
INDEPENDENT_SCALP_POINTS, INDEPENDENT_NAMES = 30, 6
SIZE_SD, SHAPE_SD, TURN_SD, SHIFT_SD = 0.15, 0.04, 0.3, 0.05
FURTHEST_MEDIAN, FURTHEST_ELECTRODE = 0.010, 0.035
# Degrees. Ear points that are marked 25 mm apart in height tilt a cap by 15.
LARGEST_TURN, LARGEST_TURN_FROM_AXES = 25, 45


@dataclass(frozen=True)
class Placement:
    electrodes: Projection  # on the BEM's scalp, in the cap's order
    to_mri: Array  # (4, 4) the rigid part of the fit, from the head frame
    check: Check


def _aligned(points: Array, targets: Array) -> Array:
    """The rigid move that best takes points to targets (Kabsch 1976)."""
    move = np.eye(4)
    move[:3, :3] = Rotation.align_vectors(targets - targets.mean(0), points - points.mean(0))[0].as_matrix()
    move[:3, 3] = targets.mean(0) - move[:3, :3] @ points.mean(0)
    return move


def _anchors(cap: Cap, anatomy: Anatomy) -> tuple[Array, Array, Array]:
    """Points of the cap, where they belong on this head, and the SD of that along each axis."""
    from_mni = np.linalg.inv(anatomy.to_mni)
    named, usual = cap.named or ([], np.empty((0, 3)))
    points, targets, sds = [], [], []
    if len(named) >= 6:
        points.append(cap.positions[named])
        targets.append(project(transformed(from_mni, usual), anatomy.skin).points)
        sd = OWN_NAME_SD if cap.digitised and not anatomy.is_template else NAME_SD
        sds.append(np.full((len(named), 3), sd * np.sqrt(len(named) / INDEPENDENT_NAMES)))
    if cap.landmarks is not None:
        points.append(cap.landmarks)
        targets.append(anatomy.landmarks)
        sds.append(LANDMARK_SD)
    if not points:  # only the axes are known: put the centre of the cap's sphere at the head's
        points.append(0.08 * np.eye(3))
        targets.append(transformed(from_mni, 0.09 * np.eye(3) + [0, -0.018, 0.002]))
        sds.append(np.full((3, 3), 0.02))
    return np.vstack(points), np.vstack(targets), np.vstack(sds)


def fit_cap(cap: Cap, anatomy: Anatomy) -> tuple[Array, Array]:
    """The affine from the cap's frame to the MRI's, and its rigid part. Only a cap that was measured on
    another head than this one may be stretched."""
    stretch = anatomy.is_template or not cap.digitised
    points, targets, sds = _anchors(cap, anatomy)
    start = _aligned(points, targets)
    centre = anatomy.layers[-1].points.mean(axis=0)
    anchors = transformed(start, points) - centre
    shape = cap.head_shape[:: 1 + len(cap.head_shape) // 300]
    on_scalp = transformed(start, np.vstack([cap.positions, shape])) - centre
    sd = TEMPLATE_SCALP_SD if stretch else OWN_SCALP_SD
    worth = min(1, INDEPENDENT_SCALP_POINTS * (2 if len(shape) > 20 else 1) / len(on_scalp))
    prior = np.diag(np.repeat([TURN_SD, SHIFT_SD, SHAPE_SD if stretch else 1e-5], 3) ** 2)
    prior[6:, 6:] += stretch * SIZE_SD**2
    precision = np.linalg.inv(prior)
    state = np.zeros(9)  # rotation vector, shift, log scales

    def linear() -> Array:
        return np.exp(state[6:, None]) * Rotation.from_rotvec(state[:3]).as_matrix()

    def linearised(relative: Array) -> tuple[Array, Array]:
        turned = relative @ linear().T
        axes = np.broadcast_to(np.eye(3), (len(turned), 3, 3))
        slopes = [np.cross(turned[:, None], axes), axes, axes * turned[:, None]]
        return turned + state[3:6] + centre, np.concatenate(slopes, axis=2)

    for step in range(60):
        moved, slopes = linearised(anchors)
        rows, misses = [(slopes / sds[..., None]).reshape(-1, 9)], [((targets - moved) / sds).ravel()]
        moved, slopes = linearised(on_scalp)
        feet = project(moved, anatomy.skin)
        # Cauchy weights, narrowed step by step: a stray point or hair doesn't pull the cap.
        weights = np.sqrt(worth / (1 + (feet.height / (2 * sd + 0.03 * 0.5**step)) ** 2)) / sd
        rows.append(weights[:, None] * np.einsum("nx,nxp->np", feet.normals, slopes))
        misses.append(-weights * feet.height)
        design, miss = np.vstack(rows), np.concatenate(misses)
        change = np.linalg.solve(design.T @ design + precision, design.T @ miss - precision @ state)
        state += change
        if step > 4 and np.abs(change).max() < 1e-4:
            break
    affine, rigid = np.eye(4), np.eye(4)
    for move, part in [(affine, linear()), (rigid, Rotation.from_rotvec(state[:3]).as_matrix())]:
        move[:3] = np.column_stack([part, centre + state[3:6] - part @ centre])
    return affine @ start, rigid @ start


def _check_trans(cap: Cap, anatomy: Anatomy, trans: Array) -> None:
    """A head is nearly a sphere, so a cap that is turned any way still lies on the scalp."""
    expected = _aligned(*_anchors(cap, anatomy)[:2])[:3, :3]
    anchored = cap.landmarks is not None or (cap.named is not None and len(cap.named[0]) >= 6)
    if np.linalg.det(trans[:3, :3]) < 0:
        raise InputError("head: `trans` mirrors the cap, which exchanges left and right. Make it again, or remove it.")
    turn = np.degrees(Rotation.from_matrix(trans[:3, :3] @ expected.T).magnitude())
    if turn > (LARGEST_TURN if anchored else LARGEST_TURN_FROM_AXES):
        raise InputError(
            f"head: `trans` turns the cap by {turn:.0f}° from where its "
            f"{'names and landmarks' if anchored else 'axes'} put it on this head. "
            "Check that `trans` is this recording's and this subject's, or remove it."
        )


def place(cap: Cap, anatomy: Anatomy, trans: Array | None = None) -> Placement:
    """`trans` is the user's own coregistration, from the head frame to the MRI's."""
    if trans is not None and cap.origin == "names":
        raise InputError(
            "head: a `trans` places digitised electrodes, and this recording has only their names. "
            "Give the positions that it was made for with `electrodes:`, or remove `trans`."
        )
    if trans is not None:
        _check_trans(cap, anatomy, trans)
    affine, rigid = fit_cap(cap, anatomy) if trans is None else (trans, trans)
    positions = transformed(affine, cap.positions)
    off = np.abs(project(positions, anatomy.skin).height)
    if np.median(off) > FURTHEST_MEDIAN:
        fix = "Check `electrodes`." if trans is None else "Check that `trans` is this recording's, or remove it."
        raise InputError(f"The electrodes lie a median of {1000 * np.median(off):.0f} mm off the scalp. {fix}")
    strays = [name for name, far, good in zip(cap.names, off > FURTHEST_ELECTRODE, cap.good) if far and good]
    if strays and cap.digitised:
        raise InputError(
            f"{listing(strays)}: over {1000 * FURTHEST_ELECTRODE:.0f} mm off the scalp. "
            "Correct the position, or list the channel under `bads`."
        )
    median, most = 1000 * np.median(off), 1000 * off[cap.good].max()
    detail = f"Before projection they lay {median:.1f} mm off the scalp at the median, and {most:.0f} mm at most."
    check = graded("Electrodes on the scalp", median, 5, 8, detail)
    return Placement(project(positions, anatomy.layers[0]), rigid, check)
