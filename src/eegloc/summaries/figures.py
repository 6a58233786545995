"""Static figures of a map, fit for a paper."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from eegloc.arrays import Array
from eegloc.head.anatomy import Cortex
from eegloc.inverse.space import SourceSpace
from eegloc.summaries.peaks import Peak
from eegloc.summaries.raster import painted, views_of

DPI, WIDTH, HEIGHT, VIEW_PIXELS = 300, 6.0, 4.7, 800
THRESHOLD = 0.4  # of the map's range
GLASS_VIEWS = (("From the left", 1, 2, -1), ("From behind", 0, 2, 1), ("From above", 0, 1, 1))


def _mark(axes: Axes, x: float, y: float, rank: int) -> None:
    box = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.5}
    line = {"arrowstyle": "-", "linewidth": 0.6, "color": "black", "shrinkA": 0, "shrinkB": 0}
    axes.annotate(str(rank), (x, y), (9, 9), textcoords="offset points", fontsize=7, bbox=box, arrowprops=line)


class Painter:
    """Four views of a cortex, or three through a glass brain where there is none."""

    def __init__(self, space: SourceSpace, cortex: Cortex | None) -> None:
        self.space, self.cortex = space, cortex
        self.views = [] if cortex is None else views_of(cortex, VIEW_PIXELS)

    def save(
        self,
        path: Path,
        values: Array,
        title: str,
        label: str,
        peaks: Sequence[Peak] = (),
        threshold: float = THRESHOLD,
    ) -> None:
        """Values under `threshold` of the range are clear. Peaks that are above the noise get their rank."""
        top, both_signs = float(np.abs(values).max()) or 1.0, values.min() < 0 < values.max()
        low, high = (-top, top) if both_signs else (float(values.min()), float(values.max()) or 0.0)
        scale = ScalarMappable(Normalize(low, high), matplotlib.colormaps["coolwarm" if both_signs else "inferno"])
        strength = np.abs(values) / top if both_signs else (values - low) / ((high - low) or 1)
        marks = {rank: peak for rank, peak in enumerate(peaks, 1) if peak.above_noise}
        figure = Figure((WIDTH, HEIGHT), DPI)
        if self.cortex is None:
            self._glass(figure, values, strength, threshold, scale, marks)
        else:
            self._surface(figure, self.cortex, values, strength, threshold, scale, marks)
        figure.suptitle(title, fontsize=10, y=0.985, parse_math=False)
        bar = figure.colorbar(scale, figure.add_axes((0.3, 0.085, 0.4, 0.022)), orientation="horizontal")
        bar.set_label(label, fontsize=8, labelpad=2, parse_math=False)
        bar.ax.tick_params(labelsize=7, length=2)
        if threshold:
            clear = (-threshold * top, threshold * top) if both_signs else (low, low + threshold * (high - low))
            bar.ax.axvspan(*clear, color="0.78", linewidth=0, zorder=5)
        figure.savefig(path, dpi=DPI, pil_kwargs={"compress_level": 3})

    def _surface(
        self,
        figure: Figure,
        cortex: Cortex,
        values: Array,
        strength: Array,
        threshold: float,
        scale: ScalarMappable,
        marks: dict[int, Peak],
    ) -> None:
        shown, strength = (np.append(each, 0).astype(np.float32)[cortex.source] for each in (values, strength))
        for number, view in enumerate(self.views):
            opacity = np.clip((view.sample(strength) - threshold) / 0.06 + 1, 0, 1)
            colours = scale.to_rgba(view.sample(shown), bytes=True)[:, :3] / np.float32(255)
            axes = figure.add_axes((0.03 + 0.49 * (number % 2), 0.53 - 0.405 * (number // 2), 0.45, 0.37))
            axes.imshow(painted(view, cortex, colours, opacity), interpolation="nearest")
            axes.set_axis_off()
            axes.set_title(view.title, fontsize=8, pad=2)
            for rank, peak in marks.items():
                for vertex in np.flatnonzero((cortex.source == peak.index) & view.visible):
                    _mark(axes, view.pixels[vertex, 0], view.pixels[vertex, 1], rank)

    def _glass(
        self,
        figure: Figure,
        values: Array,
        strength: Array,
        threshold: float,
        scale: ScalarMappable,
        marks: dict[int, Peak],
    ) -> None:
        places, order = 1000 * self.space.positions, np.argsort(strength)
        order, size = order[strength[order] >= threshold], max(2, 9000 / len(places) ** (2 / 3))
        for number, (title, across, up, sign) in enumerate(GLASS_VIEWS):
            axes = figure.add_axes((0.065 + 0.32 * number, 0.2, 0.27, 0.68), aspect="equal")
            axes.scatter(places[:, across], places[:, up], size, "0.88", linewidths=0)
            axes.scatter(places[order, across], places[order, up], size, scale.to_rgba(values[order]), linewidths=0)
            axes.set_title(title, fontsize=8)
            axes.set_xlabel(("left   x (mm)   right", "front   y (mm)   back")[across], fontsize=7)
            axes.tick_params(labelsize=6, length=2)
            axes.xaxis.set_inverted(sign < 0)
            for rank, peak in marks.items():
                _mark(axes, 1000 * peak.position[across], 1000 * peak.position[up], rank)
