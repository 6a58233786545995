"""A group's folder maps/."""

from pathlib import Path

import numpy as np

from eegloc.analysis.maps import PER_SI_UNIT
from eegloc.base.arrays import Array
from eegloc.base.file_names import map_name
from eegloc.export.estimates import as_stc
from eegloc.export.figures import Painter
from eegloc.export.map_files import MOST_FIGURES
from eegloc.groups.parts import described
from eegloc.groups.result import GroupMap, GroupResult, over_window
from eegloc.groups.tables import NOT_LOCATED, cluster_peaks, peaks_of
from eegloc.groups.template import Template


def subject_of(result: GroupResult) -> str:
    """Who and what, for titles."""
    who = " − ".join(f"{name} (n = {size})" for name, size in result.sizes.items())
    return f"{result.effect} in {who}" if result.effect and len(result.sizes) == 1 else who


def direction_of(result: GroupResult, each: GroupMap) -> str:
    """Which way a map runs, between conditions and between subjects."""
    return "; ".join(filter(None, [each.contrast, subject_of(result)]))


def on_vertices(each: GroupMap, template: Template) -> dict[str, Array]:
    """(vertices, steps) each. `clusters` is the effect within the significant clusters."""
    effect = template.everywhere(each.effect.size)
    if each.tested is None:
        return {"effect": effect}
    t, d = template.everywhere(each.tested.test.t), template.everywhere(each.effect.d)
    return {"effect": effect, "t": t, "d": d, "clusters": effect * template.within(each.tested.significant)}


def _save(stem: str, each: GroupMap, values: Array, template: Template) -> None:
    as_stc(template.space, values, *each.timeline.start_and_step).save(stem)


def _note(result: GroupResult, each: GroupMap) -> str:
    """A second line under the colours, which fill their scale whatever the map is worth."""
    if each.doubt:
        return f"\nIts source is {NOT_LOCATED}: {each.doubt}."
    if each.tested and result.can_detect and not each.tested.significant.any():
        return "\nNo cluster is significant, so this map may be noise."
    return ""


def write_maps(folder: Path, result: GroupResult, template: Template, prior: str) -> None:
    folder.mkdir()
    painter, several = Painter(template.space, template.cortex), len({each.key[1] for each in result.maps}) > 1
    for count, each in enumerate(sorted(result.maps, key=lambda each: each.is_response)):
        stem, title = (
            str(folder / map_name(*each.key, several, [part for other in result.maps for part in other.key])),
            f"{described(each.key)}: {direction_of(result, each)}, {prior}",
        )
        maps, per_si = on_vertices(each, template), PER_SI_UNIT.get(each.unit.partition(" per ")[0], 1)
        for name, values in maps.items():
            suffix = "" if name == "effect" else f".{name}"
            _save(stem + suffix, each, values if name in ("t", "d") else values / per_si, template)
        if count >= MOST_FIGURES:
            continue
        note, summary = _note(result, each), template.everywhere(each.summary)
        # Numbered peaks, or a map that is cut at half its height, would be read as sources.
        peaks, threshold = ([], 0) if each.doubt else (peaks_of(result, each, template), None)
        painter.save(Path(f"{stem}.png"), summary, title, each.label + note, peaks, threshold)
        if np.any(maps.get("clusters", 0)):
            inside, label = over_window(maps["clusters"], each.is_signed), f"{each.label}, in significant clusters"
            peaks = [] if each.doubt else cluster_peaks(each, template)
            painter.save(Path(f"{stem}.clusters.png"), inside, title, label + note, peaks, threshold=0)
