"""What the index says of a recording. It is made with the report, so that the index has only to list them."""

import base64
import io

import numpy as np
from PIL import Image

from eegloc.analysis.maps import SourceMap, source_maps
from eegloc.analysis.peaks import Peak, peaks_of
from eegloc.analysis.results import peak_columns
from eegloc.analysis.wording import worded_source
from eegloc.base.arrays import Array
from eegloc.export.colours import colour_map, is_spiky, scale_of
from eegloc.export.raster import painted, views_of, with_deep_sources
from eegloc.head.anatomy import Cortex
from eegloc.model.space import SourceSpace
from eegloc.report.index import Card
from eegloc.report.page import Page
from eegloc.report.recording import Run
from eegloc.report.viewer import name_of

PIXELS = 120  # of each view
MOST_SEARCHED = 8


def _surface_views(cortex: Cortex, values: Array) -> list[Array]:
    return [painted(view, np.append(values, 0)[cortex.source], scale_of(values)) for view in views_of(cortex, PIXELS)]


def _glass_views(space: SourceSpace, values: Array) -> list[Array]:
    """From the left, from behind and from above: the strongest source along each line of sight."""
    cells = min(PIXELS // 4, int(len(space) ** (1 / 3)) + 1)
    places = space.positions - space.positions.min(axis=0)
    order = np.argsort(np.abs(values))
    x, y, z = np.rint(places[order] * (cells - 1) / (places.max() or 1)).astype(int).T
    scale = scale_of(values)
    colours = colour_map(scale.colours)((values[order] - scale.low) / (scale.high - scale.low))[:, :3]
    opaque = scale.strength(values[order]) >= scale.threshold
    views = []
    for row, column in ((z, y.max() - y), (z, x), (y, x)):
        image = np.full((cells, cells, 3), 255, np.uint8)
        image[row, column] = 255 * np.where(opaque[:, None], colours, 0.8)
        views.append(image[::-1].repeat(90 // cells + 1, axis=0).repeat(90 // cells + 1, axis=1))
    return views


def _thumbnail(space: SourceSpace, cortex: Cortex | None, values: Array) -> str:
    views = _glass_views(space, values) if cortex is None else _surface_views(with_deep_sources(space, cortex), values)
    height = max(len(view) for view in views)
    strip = np.hstack([np.pad(view, ((0, height - len(view)), (4, 4), (0, 0)), constant_values=255) for view in views])
    Image.fromarray(strip).save(buffer := io.BytesIO(), "WEBP", quality=70)
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _pictured(run: Run) -> tuple[str, SourceMap, Peak] | None:
    """The first map with a source above the noise, from a prior whose maps show at this size if there is one."""
    spiky = None
    for prior, solution in run.fitted.items():
        for _, source_map in zip(range(MOST_SEARCHED), source_maps(run.analysis, solution)):
            if peak := next((peak for peak in peaks_of(source_map) if peak.above_noise), None):
                if not is_spiky(source_map.summary):
                    return prior, source_map, peak
                spiky = spiky or (prior, source_map, peak)
                break
    return spiky


def card_of(run: Run, page: Page) -> Card:
    space, cortex = run.analysis.lead_field.space, run.analysis.lead_field.cortex
    checks = [
        {"name": finding.title, "verdict": finding.verdict, "detail": " ".join(c.detail for c in finding.checks)}
        for finding in page.findings
    ]
    if (pictured := _pictured(run)) is None:
        searched = f" in the first {MOST_SEARCHED} maps" * (len(page.viewer.cases) > MOST_SEARCHED)
        return Card(checks, _thumbnail(space, cortex, np.zeros(len(space))), f"No source is above the noise{searched}.")
    prior, source_map, peak = pictured
    caption = f"{name_of(source_map.key)} ({prior}): {worded_source(peak_columns(space, peak))}"
    return Card(checks, _thumbnail(space, cortex, source_map.summary), caption)
