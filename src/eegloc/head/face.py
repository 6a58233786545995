"""Taking the face off a head's image, before anything is stored or drawn."""

from dataclasses import replace

import numpy as np

from eegloc.base.arrays import Array
from eegloc.head.anatomy import Anatomy
from eegloc.model.space import SourceSpace

TOWARDS_FACE = np.array([0, 0.57, -0.82])  # in MNI305: square to a plane from the brow to below the temporal poles
CLEARANCE = 3  # mm, between the sources and that plane


def face_of(space: SourceSpace) -> Array:
    """(4,): times (x, y, z, 1) in mm of the MRI frame, it is positive in the face."""
    assert space.mni is not None
    heights, places = space.mni @ TOWARDS_FACE, np.column_stack([1000 * space.positions, np.ones(len(space))])
    return np.linalg.lstsq(places, heights - heights.max() - CLEARANCE)[0]


def without_face(anatomy: Anatomy) -> Anatomy:
    """The scalp's mesh stays, as the cap is fitted to it."""
    scan = anatomy.scan
    assert scan is not None
    per_i, per_j, per_k, constant = face_of(anatomy.space) @ np.diag([1000, 1000, 1000, 1]) @ scan.affine

    def blanked(image: Array | None) -> Array | None:
        if image is None:
            return None
        i, j, k = np.ix_(*map(np.arange, image.shape))
        return image * (per_i * i + per_j * j <= -constant - per_k * k)

    return replace(anatomy, scan=replace(scan, t1=blanked(scan.t1), tissues=blanked(scan.tissues)))
