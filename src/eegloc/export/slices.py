"""Each source on three planes of the MRI."""

from pathlib import Path

import numpy as np
from matplotlib.patches import Circle, Rectangle
from PIL import Image
from scipy.spatial import KDTree

from eegloc.analysis.peaks import Peak
from eegloc.base.arrays import Array
from eegloc.export.colours import Scale
from eegloc.export.formats import reach_of
from eegloc.export.scans import Backdrop, grid_around
from eegloc.export.sheet import (
    BAR,
    LINE,
    MARGIN,
    TITLE,
    WIDTH,
    Marks,
    Sheet,
    caption,
    circles_of,
    colours_of,
    keys_of,
    line_style,
)
from eegloc.model.space import SourceSpace

# The axes across and up, and the letters at the left and right edges.
PLANES = ((1, 2, "PA"), (0, 2, "LR"), (0, 1, "LR"))
OPACITY = 0.8


def plane_points(grid: list[Array], centre: Array, across: int, up: int) -> Array:
    """(rows, columns, 3): the grid's plane through `centre`, with the top row first."""
    points = np.tile(centre, (len(grid[up]), len(grid[across]), 1))
    points[..., across], points[..., up] = np.meshgrid(grid[across], grid[up][::-1])
    return points


class Slicer:
    def __init__(self, space: SourceSpace, backdrop: Backdrop) -> None:
        self.space, self.backdrop, self.grid = space, backdrop, grid_around(space, 1.0)
        self.shown = np.flatnonzero(space.cortical)
        self.tree = KDTree(1000 * space.positions[self.shown])
        self.reach = reach_of(self.tree)
        self.zoom = (WIDTH - 2 * MARGIN) / sum(len(self.grid[across]) for across, _, _ in PLANES)  # pixels per mm
        self.height = int(self.zoom * max(len(self.grid[up]) for _, up, _ in PLANES))

    def save(self, path: Path, values: Array, scale: Scale, title: str, label: str, marks: Marks) -> None:
        captions = {rank: caption(self.space, rank, peak) for rank, peak in marks.items()}
        rows = sum(LINE * len(lines) + self.height + 25 for lines in captions.values())
        sheet, top = Sheet(f"{title}, on {self.backdrop.name}", TITLE + rows + BAR), TITLE
        for rank, peak in marks.items():
            sheet.lines(top, captions[rank])
            top += LINE * len(captions[rank]) + 5
            self._row(sheet, top, values, scale, peak)
            top += self.height + 20
        sheet.legend(top, scale, label, keys_of(marks))
        sheet.save(path)

    def _plane(self, centre: Array, across: int, up: int, values: Array, scale: Scale) -> Array:
        """(rows, columns, 3) bytes, a pixel per mm, with the top row first."""
        points = plane_points(self.grid, centre, across, up)
        image = np.repeat(self.backdrop.at(points)[..., None], 3, axis=2)
        nearest = self.tree.query(points, distance_upper_bound=self.reach)[1]
        here = np.append(values[self.shown], 0)[nearest]
        coloured = (here != 0) & (scale.strength(here) >= scale.threshold)
        colours = colours_of(scale).to_rgba(here[coloured], bytes=True)[:, :3]
        image[coloured] = OPACITY * colours + (1 - OPACITY) * image[coloured]
        return image

    def _row(self, sheet: Sheet, top: int, values: Array, scale: Scale, peak: Peak) -> None:
        centre, left = 1000 * peak.position, MARGIN
        for across, up, letters in PLANES:
            image = self._plane(centre, across, up, values, scale)
            height, width = (int(self.zoom * size) for size in image.shape[:2])
            sheet.paste(left, top, np.zeros((self.height, width, 3), np.uint8))
            above = top + (self.height - height) // 2
            sheet.paste(left, above, np.array(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC)))
            x = left + self.zoom * (centre[across] - self.grid[across][0] + 0.5)
            y = above + self.zoom * (self.grid[up][-1] - centre[up] + 0.5)
            panel = Rectangle((left, top), width, self.height, transform=sheet.overlay.transData)
            for colour, radius in circles_of(peak).items():
                circle = Circle((x, y), self.zoom * radius, fill=False, color=colour, linestyle=line_style(colour))
                sheet.overlay.add_patch(circle).set_clip_path(panel)
            for colour, thickness in (("black", 1.6), ("white", 0.7)):
                sheet.overlay.plot(x, y, "+", color=colour, markersize=5 + thickness, markeredgewidth=thickness)
            for letter, edge in zip(letters, (left + 30, left + width - 30)):
                sheet.text(edge, top + 45, letter, fontsize=8, color="white", ha="center")
            left += width
            sheet.paste(left - 4, top, np.full((self.height, 4, 3), 255, np.uint8))
