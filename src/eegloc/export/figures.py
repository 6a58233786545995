"""Static figures of a map, fit for a paper."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.patches import Circle

from eegloc.analysis.peaks import Peak
from eegloc.analysis.places import quoted_frame
from eegloc.base.arrays import Array, distances
from eegloc.export.colours import Scale, is_spiky, scale_of
from eegloc.export.raster import DORSAL_AND_VENTRAL, LATERAL_AND_MEDIAL, View, painted, views_of, with_deep_sources
from eegloc.export.sheet import (
    BAR,
    EXTENT_COLOUR,
    LINE,
    REGION_COLOUR,
    TITLE,
    Marks,
    Sheet,
    caption,
    circles_of,
    colours_of,
    keys_of,
    line_style,
    pin,
)
from eegloc.head.anatomy import Cortex
from eegloc.model.space import SourceSpace

SIDE_VIEW, TOP_VIEW, GAP, LABEL, GLASS = 640, 370, 38, 60, 670  # pixels: two widths, then three heights
LONGEST_EDGE = 0.02  # m, of a mesh
TINT = 0.22  # of the 90% region, where the map is clear
# Title, the axes across and up, and whether the first is mirrored.
GLASS_VIEWS = (("From the left", 1, 2, True), ("From behind", 0, 2, False), ("From above", 0, 1, False))


def marks_of(peaks: Sequence[Peak]) -> Marks:
    return {rank: peak for rank, peak in enumerate(peaks, 1) if peak.above_noise}


def _widened(places: Array, values: Array, radius: float = 0.004) -> Array:
    """A single vertex is too small to see: each strong one shows over its close neighbours too."""
    strong = np.argsort(np.abs(values))[-100:]
    offers = np.column_stack([values, (distances(places, places[strong]) < radius) * values[strong]])
    return offers[np.arange(len(values)), np.abs(offers).argmax(axis=1)]


def _outlined(image: Array, view: View, beyond: Array, thickness: int = 3) -> None:
    """Tint the cortex where `beyond` is negative, and draw its edge."""
    some = np.flatnonzero(beyond[view.corners[:, 0]] < LONGEST_EDGE)
    side = np.zeros(image.shape[:2], np.int8)
    side.flat[view.covered[some]] = np.sign(view.sample(beyond, some))
    near = np.any([np.roll(side > 0, shift, axis) for shift in (-thickness, thickness) for axis in (0, 1)], axis=0)
    colour, clear = 255 * np.array(to_rgb(REGION_COLOUR)), (side < 0) & (image[..., 0] == image[..., 2])
    image[clear] = TINT * colour + (1 - TINT) * image[clear]
    image[(side < 0) & near] = colour


class Painter:
    """Six views of a cortex, or three through a glass brain where there is none."""

    def __init__(self, space: SourceSpace, cortex: Cortex | None) -> None:
        self.space, self.views = space, list[View]()
        self.cortex = cortex and with_deep_sources(space, cortex)
        if cortex is not None:
            self.views = views_of(cortex, SIDE_VIEW, LATERAL_AND_MEDIAL) + views_of(
                cortex, TOP_VIEW, DORSAL_AND_VENTRAL
            )
        self.row_height = LABEL + max((len(view.bare) for view in self.views), default=0)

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
        """Zeros, and values under `threshold` of the largest, are clear. Peaks that are above the noise get their
        rank, a line of the caption, and their 90% region where they have one."""
        scale, marks = scale_of(values, is_spread), marks_of(peaks)
        scale = scale if threshold is None else replace(scale, threshold=threshold)
        lines = [line for rank, peak in marks.items() for line in caption(self.space, rank, peak)]
        bottom = TITLE + (GLASS if self.cortex is None else 2 * self.row_height)
        sheet, keys = Sheet(title, bottom + BAR + LINE * len(lines) + 15), keys_of(marks)
        if self.cortex is None:
            self._glass(sheet, values, scale, marks)
        else:
            shown = _widened(self.space.positions, values) if is_spiky(values) else values
            self._surface(sheet, self.cortex, shown, scale, marks)
            keys.pop(EXTENT_COLOUR, None)
        sheet.legend(bottom, scale, label, keys)
        sheet.lines(bottom + BAR, lines)
        sheet.save(path)

    def _surface(self, sheet: Sheet, cortex: Cortex, values: Array, scale: Scale, marks: Marks) -> None:
        on_mesh = np.append(values, max(scale.low, 0)).astype(np.float32)[cortex.source]
        beyond = [
            np.linalg.norm(cortex.folded - peak.position, axis=1) - peak.radius90
            for peak in marks.values()
            if peak.radius90 is not None
        ]
        for view in self.views:
            image = painted(view, on_mesh, scale)
            if beyond:
                _outlined(image, view, np.min(beyond, axis=0).astype(np.float32))
            left, top = self._corner(view)
            sheet.paste(left, top, image)
            sheet.text(left + image.shape[1] / 2, top - 15, view.angle.title, fontsize=8, ha="center")
            for letter, edge in zip(view.angle.letters, (left + 15, left + image.shape[1] - 15)):
                sheet.text(edge, top + 30, letter, ha="center")
        for rank, peak in marks.items():
            self._pins(sheet, cortex, rank, peak)

    def _corner(self, view: View) -> tuple[int, int]:
        return GAP + view.angle.column * (SIDE_VIEW + GAP), TITLE + LABEL + view.angle.row * self.row_height

    def _pins(self, sheet: Sheet, cortex: Cortex, rank: int, peak: Peak) -> None:
        """A source that no view shows is marked in grey behind the lateral surface."""
        vertex = int(np.square(cortex.folded - self.space.positions[peak.index]).sum(axis=1).argmin())
        seen = [view for view in self.views if view.visible[vertex]]
        behind = [view for view in self.views if view.angle.hemispheres == (int(vertex >= cortex.n_left),)][:1]
        for view in seen or behind:
            (left, top), (x, y) = self._corner(view), view.pixels[vertex]
            pin(
                sheet.overlay,
                left + x,
                top + y,
                rank,
                hidden=not seen,
                leftward=x > view.bare.shape[1] - 40,
                below=y < 45,
            )

    def _glass(self, sheet: Sheet, values: Array, scale: Scale, marks: Marks) -> None:
        frame, strength = quoted_frame(self.space), scale.strength(values)
        places, order = frame.places, np.argsort(strength)
        order = order[(strength[order] >= scale.threshold) & (values[order] != 0)]
        extent = np.maximum(np.ptp(places, axis=0), 40)
        spacing = min(12, (extent.prod() / 2 / len(places)) ** (1 / 3))
        centre, reach, side = (places.min(axis=0) + places.max(axis=0)) / 2, extent.max() / 2 + spacing, 486
        size = (1.3 * spacing * side * 72 / sheet.figure.dpi / (2 * reach)) ** 2  # points²: a grid's dots just overlap
        for number, (title, across, up, mirrored) in enumerate(GLASS_VIEWS):
            axes = sheet.axes(117 + 576 * number, TITLE + LABEL, side, side)
            axes.scatter(places[:, across], places[:, up], s=size, color="0.87", linewidths=0)
            colours = colours_of(scale).to_rgba(values[order])
            axes.scatter(places[order, across], places[order, up], s=size, c=colours, linewidths=0)
            axes.set(xlim=centre[across] + reach * np.array([-1, 1]), ylim=centre[up] + reach * np.array([-1, 1]))
            axes.set_title(title, fontsize=8, pad=3)
            wording = ("left   x, {} mm   right", "front   y, {} mm   back")[across]
            axes.set_xlabel(wording.format(frame.name), fontsize=6.5, labelpad=2)
            axes.tick_params(labelsize=6, length=2)
            axes.xaxis.set_inverted(mirrored)
            for rank, peak in marks.items():
                x, y = frame.at(peak.position)[[across, up]]
                pin(axes, x, y, rank)
                for colour, radius in circles_of(peak).items():
                    axes.add_patch(Circle((x, y), radius, fill=False, color=colour, linestyle=line_style(colour)))
