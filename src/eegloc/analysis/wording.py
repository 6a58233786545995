"""A row of sources.tsv in words, for the closing message and the captions of figures."""

from collections.abc import Mapping
from typing import Any

from eegloc.analysis.places import worded_place

MOST_REGIONS = 2
HALVES = ("in neither half of the trials", "in only one half of the trials", "in both halves of the trials")


def percent(probability: float) -> str:
    """A sampler can't show that anything is certain."""
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def worded_regions(likely_regions: str) -> str:
    regions = (each.rpartition(" ") for each in likely_regions.split("; ")[:MOST_REGIONS])
    return " or ".join(f"{name} ({percent(float(share))})" for name, _, share in regions)


def worded_source(row: Mapping[str, Any]) -> str:
    """The row may be as it was made, or as it was read back."""
    cells = {name: cell for name, cell in row.items() if cell not in (None, "n/a")}
    where = worded_place(cells)
    if "likely_regions" in cells:
        where = f"{worded_regions(cells['likely_regions'])}, {where}"
    elif "region" in cells:
        where = f"{cells['region']}, {where}"
    parts = [where]
    if float(cells.get("strength", 0)) < 0:  # only a `change` has a sign
        parts.append("a fall")
    if "probability" in cells:
        parts.append(f"{percent(float(cells['probability']))} likely")
    if "radius90_mm" in cells:
        parts.append(f"centre within {float(cells['radius90_mm']):.0f} mm")
    if "extent_mm" in cells:
        parts.append(f"extent {float(cells['extent_mm']):.0f} mm")
    if "found_in_halves" in cells:
        parts.append(f"found {HALVES[int(cells['found_in_halves'])]}")
    return ", ".join(parts) + (f" [{cells['caveat']}]" if "caveat" in cells else "")
