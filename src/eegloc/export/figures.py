"""Static figures of a map, fit for a paper."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image

from eegloc.analysis.peaks import Peak
from eegloc.base.arrays import Array, distances
from eegloc.export.colours import DIFFERENCES, Scale, colour_map, is_spiky, scale_of
from eegloc.export.raster import View, painted, views_of
from eegloc.head.anatomy import Cortex
from eegloc.model.space import SourceSpace

DPI, WIDTH, VIEW_PIXELS = 300, 6.0, 810
TITLE_PIXELS, LABEL_PIXELS, BAR_PIXELS = 75, 60, 185
GLASS_HEIGHT = 3.1  # inches, like WIDTH
LONGEST_EDGE = 0.02  # m, of a mesh
REGION_COLOUR = "#0077c8"
# Title, the axes across and up, and whether the first is mirrored.
GLASS_VIEWS = (("From the left", 1, 2, True), ("From behind", 0, 2, False), ("From above", 0, 1, False))
Marks = dict[int, Peak]  # by rank


def _mark(axes: Axes, x: float, y: float, rank: int, hidden: bool = False) -> None:
    colour = "0.45" if hidden else "black"
    box = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": colour, "linewidth": 0.5}
    line = {"arrowstyle": "-", "linewidth": 0.6, "color": colour, "shrinkA": 0, "shrinkB": 0}
    style: dict = {"textcoords": "offset points", "fontsize": 7, "color": colour}
    axes.annotate(str(rank), (x, y), (9, 9), bbox=box, arrowprops=line, annotation_clip=False, **style)


def _colours(scale: Scale) -> ScalarMappable:
    return ScalarMappable(Normalize(scale.low, scale.high), colour_map(scale.colours))


def _colour_bar(figure: Figure, scale: Scale, label: str) -> None:
    height = figure.get_figheight()
    axes = figure.add_axes((0.3, 0.4 / height, 0.4, 0.1 / height))
    figure.colorbar(_colours(scale), axes, orientation="horizontal").set_label(
        label, fontsize=8, labelpad=2, parse_math=False
    )
    axes.tick_params(labelsize=7, length=2)
    axes.locator_params(axis="x", nbins=5)
    axes.xaxis.get_offset_text().set_fontsize(7)
    if scale.threshold:
        edge = scale.threshold * scale.high
        axes.axvspan(-edge if scale.colours == DIFFERENCES else 0, edge, color="0.78", linewidth=0, zorder=5)


def _widened(places: Array, values: Array, radius: float = 0.004) -> Array:
    """A single vertex is too small to see: each strong one shows over its close neighbours too."""
    strong = np.argsort(np.abs(values))[-100:]
    offers = np.column_stack([values, (distances(places, places[strong]) < radius) * values[strong]])
    return offers[np.arange(len(values)), np.abs(offers).argmax(axis=1)]


def _outlined(image: Array, view: View, beyond: Array, thickness: int = 3) -> None:
    """Draw the edge of the cortex where `beyond` is negative."""
    some = np.flatnonzero(beyond[view.corners[:, 0]] < LONGEST_EDGE)
    side = np.zeros(image.shape[:2], np.int8)
    side.flat[view.covered[some]] = np.sign(view.sample(beyond, some))
    near = np.any([np.roll(side > 0, shift, axis) for shift in (-thickness, thickness) for axis in (0, 1)], axis=0)
    image[(side < 0) & near] = 255 * np.array(to_rgb(REGION_COLOUR))


class Painter:
    """Four views of a cortex, or three through a glass brain where there is none."""

    def __init__(self, space: SourceSpace, cortex: Cortex | None) -> None:
        self.space, self.cortex = space, cortex
        self.views = [] if cortex is None else views_of(cortex, VIEW_PIXELS)
        self.row_pixels = LABEL_PIXELS + max((len(view.bare) for view in self.views), default=0)

    def save(
        self,
        path: Path,
        values: Array,
        title: str,
        label: str,
        peaks: Sequence[Peak] = (),
        threshold: float | None = None,
        is_spread: bool = False,
    ) -> None:
        """Values under `threshold` of the largest are clear. Peaks that are above the noise get their rank,
        and their 90% region where they have one."""
        scale = scale_of(values, is_spread)
        scale = scale if threshold is None else replace(scale, threshold=threshold)
        marks = {rank: peak for rank, peak in enumerate(peaks, 1) if peak.above_noise}
        height = GLASS_HEIGHT if self.cortex is None else (TITLE_PIXELS + 2 * self.row_pixels + BAR_PIXELS) / DPI
        figure = Figure((WIDTH, height), DPI, frameon=False)
        renderer = FigureCanvasAgg(figure).get_renderer()
        page = np.asarray(renderer.buffer_rgba())
        page[:] = 255
        if self.cortex is None:
            self._glass(figure, values, scale, marks)
        else:
            shown = _widened(self.space.positions, values) if is_spiky(values) else values
            self._surface(figure, page, self.cortex, shown, scale, marks)
        figure.suptitle(title, fontsize=min(10, 720 / len(title or " ")), y=1 - 0.07 / height, parse_math=False)
        _colour_bar(figure, scale, label)
        if any(peak.radius90 is not None for peak in marks.values()):
            figure.text(0.76, 0.41 / height, "— 90% region", fontsize=7, color=REGION_COLOUR)
        figure.draw(renderer)
        Image.fromarray(page).convert("RGB").save(path, dpi=(DPI, DPI), compress_level=2)

    def _surface(self, figure: Figure, page: Array, cortex: Cortex, values: Array, scale: Scale, marks: Marks) -> None:
        """The views go straight into `page`, the figure's pixels: matplotlib would resample them slowly."""
        on_mesh = np.append(values, max(scale.low, 0)).astype(np.float32)[cortex.source]
        beyond = [
            np.linalg.norm(cortex.folded - peak.position, axis=1) - peak.radius90
            for peak in marks.values()
            if peak.radius90 is not None
        ]
        vertices = {rank: int(np.argmax(cortex.source == peak.index)) for rank, peak in marks.items()}
        overlay = figure.add_axes((0, 0, 1, 1), xlim=(0, page.shape[1]), ylim=(len(page), 0))
        overlay.set_axis_off()
        for view in self.views:
            image = painted(view, on_mesh, scale)
            if beyond:
                _outlined(image, view, np.min(beyond, axis=0).astype(np.float32))
            left = (2 * view.hemisphere + 1) * page.shape[1] // 4 - VIEW_PIXELS // 2
            top = TITLE_PIXELS + LABEL_PIXELS + view.is_medial * self.row_pixels
            page[top : top + len(image), left : left + VIEW_PIXELS, :3] = image
            overlay.text(left + VIEW_PIXELS / 2, top - 15, view.title, fontsize=8, ha="center")
            for rank, vertex in vertices.items():
                # A source that no view shows is marked, in grey, where it lies behind the lateral surface.
                unseen = not any(each.visible[vertex] for each in self.views)
                behind = unseen and not view.is_medial and view.hemisphere == (vertex >= cortex.n_left)
                if view.visible[vertex] or behind:
                    _mark(overlay, left + view.pixels[vertex, 0], top + view.pixels[vertex, 1], rank, unseen)

    def _glass(self, figure: Figure, values: Array, scale: Scale, marks: Marks) -> None:
        places, strength = 1000 * self.space.positions, scale.strength(values)
        order = np.argsort(strength)
        order = order[strength[order] >= scale.threshold]
        extent = np.maximum(np.ptp(places, axis=0), 40)
        spacing = min(12, (extent.prod() / 2 / len(places)) ** (1 / 3))
        centre, reach, side = (places.min(axis=0) + places.max(axis=0)) / 2, extent.max() / 2 + spacing, 0.27
        size = (1.3 * spacing * 72 * side * WIDTH / (2 * reach)) ** 2  # points²: the dots of a grid just overlap
        for number, (title, across, up, mirrored) in enumerate(GLASS_VIEWS):
            axes = figure.add_axes((0.065 + 0.32 * number, 0.31, side, side * WIDTH / GLASS_HEIGHT))
            axes.scatter(places[:, across], places[:, up], s=size, color="0.87", linewidths=0)
            colours = _colours(scale).to_rgba(values[order])
            axes.scatter(places[order, across], places[order, up], s=size, c=colours, linewidths=0)
            axes.set(xlim=centre[across] + reach * np.array([-1, 1]), ylim=centre[up] + reach * np.array([-1, 1]))
            axes.set_title(title, fontsize=8, pad=3)
            axes.set_xlabel(("left   x (mm)   right", "front   y (mm)   back")[across], fontsize=7, labelpad=2)
            axes.tick_params(labelsize=6, length=2)
            axes.xaxis.set_inverted(mirrored)
            for rank, peak in marks.items():
                x, y = 1000 * peak.position[[across, up]]
                _mark(axes, x, y, rank)
                if peak.radius90 is not None:
                    axes.add_patch(Circle((x, y), 1000 * peak.radius90, fill=False, color=REGION_COLOUR, linewidth=0.8))
