"""An own head's tissues and electrodes on its image, to judge the segmentation and the cap by eye."""

import base64
import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy import ndimage

from eegloc.base.arrays import Array, transformed
from eegloc.export.scans import backdrop_of
from eegloc.export.slices import PLANES, plane_points
from eegloc.head.conductor.tissues import CSF, SCALP, SKULL, WHITE
from eegloc.head.face import face_of
from eegloc.head.lead_field import LeadField
from eegloc.head.surface import Surface

# The colour of the outer edge of each tissue.
OUTLINES = {SCALP: "#ff9d5c", SKULL: "#ffe95c", CSF: "#48c8ff", WHITE: "#ff7be0"}
SLAB, MARGIN = 12, 10  # mm: on each side of a plane, and around the electrodes and sources
CUT = 3  # mm. Outlines stop this short of where the face was cut off, which is no tissue's edge
CAPTION = (
    "Outlines: scalp in orange, outer skull in yellow, inner skull in blue{white}. "
    f"Green dots are the electrodes within {SLAB} mm of each plane. The face is left out."
)


def cut(surface: Surface, axis: int, level: float) -> Array:
    """(segments, 2, 3) mm: where the triangles cross the plane on which that coordinate is `level` mm."""
    starts = 1000 * surface.corners
    ends = np.roll(starts, 1, axis=1)
    crossing = (starts[..., axis] > level) != (ends[..., axis] > level)  # no edge of a triangle, or two
    starts, ends = starts[crossing], ends[crossing]
    share = (level - starts[:, axis]) / (ends - starts)[:, axis]
    return (starts + share[:, None] * (ends - starts)).reshape(-1, 2, 3)


def _outline(axes: Axes, lead_field: LeadField, points: Array, across: int, up: int) -> None:
    scan, face, depth = lead_field.scan, face_of(lead_field.space), 3 - across - up
    assert scan is not None
    if scan.tissues is None:
        for layer, colour in zip(scan.layers, OUTLINES.values()):
            segments = cut(layer, depth, points[0, 0, depth])
            segments = segments[(segments @ face[:3] + face[3] < 0).all(axis=1)]
            axes.add_collection(LineCollection(list(segments[..., [across, up]]), colors=colour, linewidths=0.6))
        return
    voxels = np.moveaxis(transformed(np.linalg.inv(scan.affine), points / 1000), -1, 0)
    labels, hidden = ndimage.map_coordinates(scan.tissues, voxels, order=0), points @ face[:3] + face[3] > -CUT
    for tissue, colour in OUTLINES.items():
        inside = np.ma.array(ndimage.gaussian_filter(1.0 * (labels >= tissue), 0.7), mask=hidden)
        axes.contour(points[..., across], points[..., up], inside, [0.5], colors=colour, linewidths=0.6)


def head_picture(lead_field: LeadField) -> tuple[str, str]:
    """A data: URL, and its caption."""
    backdrop, electrodes = backdrop_of(lead_field.space, lead_field.scan), 1000 * lead_field.electrodes
    assert backdrop is not None and lead_field.scan is not None
    everything = np.vstack([electrodes, 1000 * lead_field.space.positions, 1000 * lead_field.scan.layers[1].points])
    grid = [np.arange(low - MARGIN, high + MARGIN) for low, high in zip(everything.min(axis=0), everything.max(axis=0))]
    centre = 1000 * lead_field.space.positions.mean(axis=0) + [10, 0, 10]  # beside the gap between the hemispheres
    figure = Figure((9, 3.3), 160, facecolor="black")
    layout = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.02}
    panels = figure.subplots(1, 3, width_ratios=[len(grid[plane[0]]) for plane in PLANES], gridspec_kw=layout)
    for axes, (across, up, letters) in zip(panels, PLANES):
        points = plane_points(grid, centre, across, up)
        edges = grid[across][0] - 0.5, grid[across][-1] + 0.5, grid[up][0] - 0.5, grid[up][-1] + 0.5
        axes.imshow(backdrop.at(points), "gray", vmin=0, vmax=255, extent=edges, interpolation="bilinear")
        _outline(axes, lead_field, points, across, up)
        near = electrodes[np.abs(electrodes - centre)[:, 3 - across - up] < SLAB]
        axes.scatter(near[:, across], near[:, up], s=22, color="#4dff7a", edgecolors="black", linewidths=0.5, zorder=3)
        axes.set(xlim=edges[:2], ylim=edges[2:])
        axes.set_axis_off()
        for letter, edge in zip(letters, (0.04, 0.96)):
            axes.text(edge, 0.94, letter, color="white", ha="center", transform=axes.transAxes)
    figure.savefig(buffer := io.BytesIO(), format="webp", pil_kwargs={"quality": 85})
    caption = CAPTION.format(white="" if lead_field.scan.tissues is None else ", white matter in pink")
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}", caption
