"""Putting a page together from its templates, styles and scripts."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eegloc.export.colours import DIFFERENCES, MAGNITUDES, SPREADS, colour_map
from eegloc.model.checks import Check
from eegloc.report.packing import Spec
from eegloc.report.rendering import FOLDER, render, worst
from eegloc.report.viewer import Viewer

MOST_ROWS = 2000
HEADINGS = {"cohens_d": "Cohen's d", "start": "start, s", "end": "end, s"}


@dataclass(frozen=True)
class Listing:
    """A table under the viewer."""

    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[Mapping[str, object]]
    follows_case: bool = False  # a row then shows only while the Case.key in its `case` is on the brain
    link: str | None = None  # this column leads to a row's `source` on the brain: its Case.key, prior and rank

    @property
    def headings(self) -> dict[str, str]:
        """By column, for those that some row has a value in."""
        filled = (name for name in self.columns if any(row.get(name) is not None for row in self.rows))
        return {name: HEADINGS.get(name, name.replace("_", " ")) for name in filled}


@dataclass(frozen=True)
class Finding:
    """A card of the checks: verdicts on one subject, with what they were made on."""

    title: str
    checks: Sequence[Check]
    charts: Sequence[Spec] = ()  # as scripts/chart.js takes them
    items: Sequence[str] = ()
    caption: str = ""
    image: str = ""  # a data: URL
    is_wide: bool = False  # it takes a whole row of the cards

    @property
    def verdict(self) -> str:
        return worst(check.verdict for check in self.checks)


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    viewer: Viewer
    listings: Sequence[Listing] = ()
    checks: Sequence[Check | Finding] = ()
    methods: str = ""
    facts: dict[str, dict[str, str]] = field(default_factory=dict)  # under the methods: settings and versions
    omissions: Sequence[str] = ()  # besides the viewer's own
    home: str = "../index.html"

    @property
    def findings(self) -> list[Finding]:
        return [each if isinstance(each, Finding) else Finding(each.name, [each]) for each in self.checks]


def _palettes() -> dict[str, list[int]]:
    return {
        name: colour_map(name)(np.arange(256), bytes=True)[:, :3].ravel().tolist()
        for name in (MAGNITUDES, SPREADS, DIFFERENCES)
    }


def _modules() -> dict[str, str]:
    """Browsers don't load modules from file://, so an import map holds them."""
    return {
        f"report/{path.name}": f"data:text/javascript;base64,{base64.b64encode(path.read_bytes()).decode()}"
        for path in sorted((FOLDER / "scripts").glob("*.js"))
    }


def write_page(path: str | Path, page: Page) -> None:
    viewer = page.viewer
    data = {"brain": viewer.brain, "cap": viewer.cap, "cases": viewer.cases, "palettes": _palettes()}
    render(
        path,
        "report.html",
        page=page,
        verdict=worst(finding.verdict for finding in page.findings),
        omissions=[*viewer.omissions, *page.omissions],
        most_rows=MOST_ROWS,
        data=data,
        blobs=json.dumps(viewer.store.blobs),
        modules={"imports": _modules()},
    )
