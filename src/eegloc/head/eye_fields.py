"""The fields of the eyes, as dipoles in a uniform sphere. Lengths are in its radii."""

from itertools import product

import numpy as np

from eegloc.base.arrays import Array

# Where pairs of dipoles fit the blinks and saccades of eegbci and of the EEGLAB and MNE samples: x, y and z.
ORBITS = np.array(list(product((0.1, 0.25, 0.35), (0.5, 0.65, 0.78), (-0.5, -0.35))))
ASKEW = (-0.08, 0, 0.08)  # the cap may sit to one side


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
