"""The source space and its mesh, as the viewer draws them."""

import numpy as np
from scipy.spatial import KDTree

from eegloc.analysis.places import native_frame, quoted_frame
from eegloc.base.arrays import Array
from eegloc.export.formats import reach_of
from eegloc.export.raster import side_by_side, with_deep_sources
from eegloc.export.scans import Backdrop, grid_around
from eegloc.head.anatomy import Cortex
from eegloc.model.space import SourceSpace
from eegloc.report.packing import Spec, Store

STEPS_PER_MM = 20
VOXEL, GREY_STEP = 1.5, 6  # mm and grey levels, of the MRI in the page


def _points(store: Store, millimetres: Array) -> Spec:
    return store.array(np.rint(STEPS_PER_MM * millimetres), np.int16)


def _quoted(store: Store, millimetres: Array) -> Spec:
    """Whole mm, rounded from the tables' tenths, so that a peak has one place all over the page."""
    return _points(store, millimetres.round(1).round())


def _scan_spec(store: Store, space: SourceSpace, backdrop: Backdrop) -> Spec:
    grid = grid_around(space, VOXEL)
    grey = backdrop.at(np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1))
    return {
        "origin": [float(axis[0]) for axis in grid],
        "step": VOXEL,
        "shape": grey.shape,
        "grey": store.array(grey - grey % GREY_STEP, np.uint8),
        "reach": reach_of(KDTree(1000 * space.positions)),
    }


def brain_spec(store: Store, space: SourceSpace, cortex: Cortex | None, backdrop: Backdrop | None) -> Spec:
    frame, native = quoted_frame(space), None if space.mni is None else native_frame(space)
    spec: Spec = {
        "stepsPerMm": STEPS_PER_MM,
        "positions": _points(store, 1000 * space.positions),
        "places": _quoted(store, frame.places),
        "frame": frame.name,
        "native": None if native is None else _quoted(store, native.places),
        "region": store.array(space.region, np.int32),
        "regionNames": space.region_names,
        "cortical": store.array(space.cortical, np.uint8),
        "scan": backdrop and _scan_spec(store, space, backdrop),
        "cortex": None,
    }
    if cortex is not None:
        is_inflated = not np.array_equal(cortex.inflated, cortex.folded)
        spec["cortex"] = {
            "folded": _points(store, 1000 * cortex.folded),
            "inflated": _points(store, 1000 * side_by_side(cortex)) if is_inflated else None,
            "triangles": store.array(cortex.triangles, np.int32),
            "depth": store.array(np.rint(127 * np.tanh(cortex.sulcal_depth)), np.int8),
            "nLeft": cortex.n_left,
            "source": store.array(with_deep_sources(space, cortex).source, np.int32),
        }
    return spec
