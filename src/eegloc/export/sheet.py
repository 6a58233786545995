"""The page of a figure, with the parts that all figures share. Pictures go straight into its pixels, as
matplotlib would resample them slowly; text and lines are drawn over them when it is saved."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from PIL import Image

from eegloc.analysis.peaks import Peak
from eegloc.analysis.results import peak_columns
from eegloc.analysis.wording import worded_source
from eegloc.base.arrays import Array
from eegloc.export.colours import DIFFERENCES, Scale, colour_map
from eegloc.export.palette import indexed
from eegloc.model.space import SourceSpace

DPI = 300
WIDTH, MARGIN, TITLE, LINE, BAR = 1800, 40, 85, 36, 175  # pixels
LINE_LENGTH = 116  # characters
REGION_COLOUR, EXTENT_COLOUR = "#0099e6", "#1fbf5a"
Marks = dict[int, Peak]  # by rank


def caption(space: SourceSpace, rank: int, peak: Peak) -> list[str]:
    words = worded_source(peak_columns(space, peak)).replace(" mm", "\N{NO-BREAK SPACE}mm")
    return textwrap.wrap(f"{rank}  {words}", LINE_LENGTH, subsequent_indent="    ", break_on_hyphens=False)


def colours_of(scale: Scale) -> ScalarMappable:
    return ScalarMappable(Normalize(scale.low, scale.high), colour_map(scale.colours))


def pin(
    axes: Axes, x: float, y: float, rank: int, hidden: bool = False, leftward: bool = False, below: bool = False
) -> None:
    colour = "0.45" if hidden else "black"
    box = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": colour, "linewidth": 0.5}
    line = {"arrowstyle": "-", "linewidth": 0.6, "color": colour, "shrinkA": 0, "shrinkB": 0}
    style: dict = {"textcoords": "offset points", "fontsize": 7, "color": colour, "ha": "center"}
    offset = (-11 if leftward else 11, -13 if below else 7)
    axes.annotate(str(rank), (x, y), offset, bbox=box, arrowprops=line, annotation_clip=False, **style)


class Sheet:
    """Places are in pixels from the top left."""

    def __init__(self, title: str, height: int) -> None:
        self.figure, self.height = Figure((WIDTH / DPI, (height + 0.5) / DPI), DPI, frameon=False), height
        self._renderer = FigureCanvasAgg(self.figure).get_renderer()
        self._pixels = np.asarray(self._renderer.buffer_rgba())
        self._pixels[:] = 255
        self.overlay = self.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
        self.overlay.set_axis_off()
        self.text(WIDTH / 2, 60, title, fontsize=min(10, 720 / len(title or " ")), ha="center")

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        return self.figure.add_axes(
            (left / WIDTH, 1 - (top + height) / self.height, width / WIDTH, height / self.height)
        )

    def paste(self, left: int, top: int, image: Array) -> None:
        self._pixels[top : top + image.shape[0], left : left + image.shape[1], :3] = image

    def text(self, x: float, baseline: float, words: str, fontsize: float = 7, **style: str) -> None:
        self.overlay.text(x, baseline, words, style, fontsize=fontsize, parse_math=False)

    def lines(self, top: int, lines: list[str]) -> None:
        for number, line in enumerate(lines, 1):
            self.text(MARGIN, top + LINE * number - 8, line, fontsize=6.5)

    def legend(self, top: int, scale: Scale, label: str, keys: dict[str, str]) -> None:
        """The colour bar, and beside it what each colour of line means."""
        left = 150 if keys else 540
        axes = self.axes(left, top + 25, 720, 30)
        bar = self.figure.colorbar(colours_of(scale), axes, orientation="horizontal")
        bar.set_label(label, fontsize=7, labelpad=2, parse_math=False)
        axes.tick_params(labelsize=7, length=2)
        axes.locator_params(axis="x", nbins=5)
        axes.xaxis.get_offset_text().set_fontsize(7)
        if scale.threshold:
            edge = scale.threshold * scale.high
            axes.axvspan(-edge if scale.colours == DIFFERENCES else 0, edge, color="0.78", linewidth=0, zorder=5)
        for number, (colour, meaning) in enumerate(keys.items()):
            middle = top + 40 + 42 * number
            self.overlay.plot([1010, 1065], [middle] * 2, color=colour, linestyle=line_style(colour), linewidth=1)
            self.text(1080, middle + 10, meaning, fontsize=6.5)

    def save(self, path: Path) -> None:
        self.figure.draw(self._renderer)
        image = indexed(Image.fromarray(self._pixels), [REGION_COLOUR, EXTENT_COLOUR])
        image.save(path, dpi=(DPI, DPI), compress_level=4)


def line_style(colour: str) -> str:
    return "--" if colour == EXTENT_COLOUR else "-"


def circles_of(peak: Peak) -> dict[str, float]:
    """The radii in mm that are drawn around a source, by their colour."""
    radii = {REGION_COLOUR: peak.radius90, EXTENT_COLOUR: peak.extent}
    return {colour: 1000 * radius for colour, radius in radii.items() if radius is not None}


def keys_of(marks: Marks) -> dict[str, str]:
    meanings = {REGION_COLOUR: "Holds the centre, 9 times in 10", EXTENT_COLOUR: "Extent: how large it is (RMS)"}
    return {colour: meanings[colour] for peak in marks.values() for colour in circles_of(peak)}
