"""The source space and its mesh, as the viewer draws them."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.head.anatomy import Cortex
from eegloc.model.space import SourceSpace
from eegloc.report.packing import Spec, Store

STEPS_PER_MM = 20
GAP = 0.004  # m, between inflated hemispheres


def _points(store: Store, millimetres: Array) -> Spec:
    return store.array(np.rint(STEPS_PER_MM * millimetres), np.int16)


def _side_by_side(cortex: Cortex) -> Array:
    """Each hemisphere is inflated about its own centre, so they overlap."""
    left, right = np.split(cortex.inflated.copy(), [cortex.n_left])
    left[:, 0] -= left[:, 0].max() + GAP / 2
    right[:, 0] -= right[:, 0].min() - GAP / 2
    return np.vstack([left, right])


def brain_spec(store: Store, space: SourceSpace, cortex: Cortex | None) -> Spec:
    places = space.native if space.mni is None else space.mni
    assert places is not None
    spec: Spec = {
        "stepsPerMm": STEPS_PER_MM,
        "positions": _points(store, 1000 * space.positions),
        "places": _points(store, places),
        "frame": "MRI frame" if space.mni is None else "MNI",
        "native": None if space.mni is None or space.native is None else _points(store, space.native),
        "region": store.array(space.region, np.int32),
        "regionNames": space.region_names,
        "cortex": None,
    }
    if cortex is not None:
        is_inflated = not np.array_equal(cortex.inflated, cortex.folded)
        spec["cortex"] = {
            "folded": _points(store, 1000 * cortex.folded),
            "inflated": _points(store, 1000 * _side_by_side(cortex)) if is_inflated else None,
            "triangles": store.array(cortex.triangles, np.int32),
            "depth": store.array(np.rint(127 * np.tanh(cortex.sulcal_depth)), np.int8),
            "nLeft": cortex.n_left,
            "source": store.array(cortex.source, np.int32),
        }
    return spec
