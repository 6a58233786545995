"""Finding the unit and axes of electrode positions: corrected where the evidence is clear, else refused."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.transform import Rotation

from eegloc.base.arrays import Array, distances, fit_sphere, transformed, unit
from eegloc.base.errors import InputError, listing
from eegloc.recordings.names import standard_positions

UNITS = {-1: "dm", -2: "cm", -3: "mm"}  # by their power of ten
SMALLEST_HEAD, LARGEST_HEAD, USUAL_HEAD = 0.05, 0.14, 0.095  # radius, m
FURTHEST_FROM_NAME = 40  # degrees. Caps of different makers differ by up to 25
MOST_MISPLACED = 0.05  # a slip in a row or two; more say that names and positions don't belong together
ADD_LANDMARKS = "Add the nasion, LPA and RPA to the positions, or give them with x to the right, y to the nose, z up."


@dataclass(frozen=True)
class Frame:
    to_head: Array  # (4, 4), from the file's numbers to m, with x right, y front and z up
    corrections: list[str]
    assumed: bool  # no names or landmarks show which side is which
    misplaced: list[str]  # electrodes that lie far from where their names belong


def head_exponent(points: Array) -> int:
    """The power of ten that brings the points nearest to the size of a head in m."""
    return round(np.log10(USUAL_HEAD / max(fit_sphere(points)[1], 1e-30)))


def _scale(points: Array) -> tuple[float, list[str]]:
    radius, exponent = fit_sphere(points)[1], head_exponent(points)
    if abs(radius - 1) < 0.05:
        return USUAL_HEAD / radius, ["scaled from a unit sphere"]
    if SMALLEST_HEAD < radius * 10.0**exponent < LARGEST_HEAD:
        return 10.0**exponent, [f"read as {UNITS.get(exponent, f'units of 1e{exponent} m')}"] if exponent else []
    raise InputError(
        f"electrodes: the positions span a head of radius {radius:.3g}, which fits none of m, cm and mm. "
        "Convert them to mm."
    )


def _landmark_frame(landmarks: Array) -> Array:
    """MNE's head frame."""
    left, nasion, right = landmarks
    x = unit(right - left)
    origin = left + x * ((nasion - left) @ x)
    if not (0.08 < np.linalg.norm(right - left) < 0.22 and 0.04 < np.linalg.norm(nasion - origin) < 0.16):
        raise InputError("electrodes: the landmarks are not in the unit of the electrodes, or are misplaced.")
    axes = np.array([x, unit(nasion - origin), np.cross(x, unit(nasion - origin))])
    return np.vstack([np.column_stack([axes, -axes @ origin]), [0, 0, 0, 1]])


def _directions(points: Array) -> Array:
    return unit(points - fit_sphere(points)[0])


def _turn_to_names(names: list[str], points: Array, good: Array) -> tuple[Array | None, list[str]]:
    """The rotation or reflection that takes the electrodes to where their names belong, and the few that it doesn't."""
    named, usual = standard_positions(names)
    if len(named) < 6:
        return None, []
    given, usual = _directions(points)[named], unit(usual - [0, -0.018, 0.002])
    turn = orthogonal_procrustes(given, usual)[0].T
    far = ((given @ turn.T) * usual).sum(axis=1) < np.cos(np.radians(FURTHEST_FROM_NAME))
    wrong = [names[i] for i, is_far in zip(named, far) if is_far and good[i]]
    if len(wrong) > MOST_MISPLACED * len(named):
        raise InputError(
            f"electrodes: {listing(wrong, 8)} lie far from where such names belong. Check that each name "
            "has its own position, or list them under `bads`."
        )
    return turn, wrong


def _angle(turn: Array) -> float:
    return float(np.degrees(Rotation.from_matrix(turn).magnitude()))


def _faces_along_y(points: Array) -> bool:
    """A head is longer than it is wide, and a layout on a sphere is symmetric between left and right.
    Neither tells the front from the back."""
    centred = points - points.mean(axis=0)
    squeeze = np.linalg.lstsq(np.hstack([centred**2, centred]), np.ones(len(points)), rcond=None)[0]
    directions = _directions(points)
    if np.linalg.norm(directions.mean(axis=0)) > 0.7:  # a patch of the scalp shows neither
        return True
    across, along = (distances(directions, directions * flip).min(1).mean() for flip in ([-1, 1, 1], [1, -1, 1]))
    if min(across, along) < 0.02:
        return bool(across < along + 0.002)
    return bool(squeeze[0] > squeeze[1])


def _sides(names: list[str]) -> tuple[list[int], list[int]] | None:
    """The left and right electrodes, where names say L and R as in ANT's equidistant caps."""
    left, right = (
        [i for i, name in enumerate(names) if re.match(rf"{side}+\d|.*\d{side}", name.upper())] for side in "LR"
    )
    return (left, right) if min(len(left), len(right)) > len(names) / 4 else None


def _by_shape(names: list[str], points: Array) -> tuple[Array, list[str]]:
    """With no landmarks or 10-05 names."""
    crown = _directions(points).mean(axis=0)
    if crown[2] < 0.7 * np.linalg.norm(crown):
        raise InputError(f"electrodes: z doesn't point up, and no names or landmarks say what does. {ADD_LANDMARKS}")
    if sides := _sides(names):
        left, right = sides
        x, y = unit((points[right].mean(axis=0) - points[left].mean(axis=0))[:2])
        if x < -0.7:
            raise InputError(
                f"electrodes: by the names, left and right are exchanged or the cap is back to front. {ADD_LANDMARKS}"
            )
        if x < 0.7:
            return np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]]), ["turned by 90°, by the L and R in the names"]
    elif not _faces_along_y(points):
        raise InputError(
            f"electrodes: the cap seems turned by 90°, and no names or landmarks say which way. {ADD_LANDMARKS}"
        )
    return np.eye(3), []


def find_frame(names: list[str], points: Array, good: Array, landmarks: Array | None) -> Frame:
    scale, corrections = _scale(points)
    to_head = np.diag([scale, scale, scale, 1])
    if landmarks is not None:
        by_landmarks = _landmark_frame(scale * landmarks)
        if _angle(by_landmarks[:3, :3]) > 45:
            corrections.append("turned to the axes of the landmarks")
        to_head = by_landmarks @ to_head
    placed = transformed(to_head, points)
    turn, misplaced = _turn_to_names(names, placed, good)
    assumed = landmarks is None and turn is None and not _sides(names)
    mirrored = "left and right were exchanged, and are put back"
    if landmarks is not None:
        flip = np.diag([1, 1, -1 if np.median(placed[:, 2]) < 0 else 1])
        if turn is not None and (np.linalg.det(turn @ flip) < 0 or _angle(turn @ flip) > 45):
            raise InputError(
                "electrodes: the names and the landmarks disagree about left, right or front. "
                "Check LPA and RPA, and that the electrodes are in the landmarks' frame."
            )
        if turn is None and flip[2, 2] < 0:
            raise InputError(
                "electrodes: left and right are exchanged, either in the coordinates or in the labels LPA and RPA, "
                "and the channels' names don't say which. Mirror all positions, or exchange those two labels."
            )
        if turn is None and not _faces_along_y(placed):
            raise InputError(
                "electrodes: the cap is turned by 90° against the landmarks. Check that both are in one frame."
            )
        turn = flip
        corrections += [f"{mirrored} by the landmarks"] * int(flip[2, 2] < 0)
    elif turn is None:
        turn, notes = _by_shape(names, placed)
        corrections += notes
    elif np.linalg.det(turn) < 0:
        corrections.append(f"{mirrored} by the names")
    elif _angle(turn) > 45:
        corrections.append(f"turned by {_angle(turn):.0f}° to match the names")
    else:
        turn = np.eye(3)
    to_head[:3] = turn @ to_head[:3]
    return Frame(to_head, corrections, assumed, misplaced)


def is_standard_layout(names: list[str], points: Array) -> bool:
    """True of a sphere, of exact mirror symmetry, and of MNE's 10-05 montages: no real head is like that."""
    centre, radius = fit_sphere(points)
    spherical = np.median(np.abs(np.linalg.norm(points - centre, axis=1) - radius)) < 0.005 * radius
    symmetric = np.median(distances(points, points * [-1, 1, 1]).min(axis=1)) < 0.0005
    for montage in ("fsaverage_1005", "colin27_1005"):
        named, usual = standard_positions(names, montage)
        if len(named) >= 6:
            given, known = distances(points[named], points[named]), distances(usual, usual)
            symmetric |= np.abs(given * known.sum() / given.sum() - known).mean() < 0.0003
    return bool(spherical or symmetric)
