"""A group's folder maps/."""

from pathlib import Path

import numpy as np

from eegloc.analysis.maps import PER_SI_UNIT
from eegloc.base.arrays import Array
from eegloc.base.file_names import map_name
from eegloc.export.estimates import as_stc
from eegloc.export.figures import Painter
from eegloc.export.map_files import MOST_FIGURES
from eegloc.groups.result import GroupMap, GroupResult, Tested
from eegloc.groups.subjects import described
from eegloc.groups.tables import peaks_of
from eegloc.groups.template import Template


def statistic_maps(tested: Tested, template: Template) -> dict[str, Array]:
    """(vertices, steps) each. `clusters` is the effect within the significant clusters."""
    maps = {"t": tested.test.t, "d": tested.test.d, "clusters": tested.test.effect * tested.significant}
    return {name: template.everywhere(values) for name, values in maps.items()}


def _save(stem: str, each: GroupMap, values: Array, template: Template) -> None:
    times = np.zeros(1) if each.times is None else each.times
    as_stc(template.space, values, times[0], np.ptp(times) / (len(times) - 1) if len(times) > 1 else 1).save(stem)


def write_maps(folder: Path, result: GroupResult, template: Template, prior: str) -> None:
    folder.mkdir()
    painter, several = Painter(template.space, template.cortex), len({each.key[1] for each in result.maps}) > 1
    who = " − ".join(f"{name} (n = {size})" for name, size in result.sizes.items())
    for count, each in enumerate(result.maps):
        stem, title = str(folder / map_name(*each.key, several)), f"{described(each.key)}: {who}, {prior}"
        _save(stem, each, each.values / PER_SI_UNIT.get(each.unit, 1), template)
        if count < MOST_FIGURES:
            painter.save(Path(f"{stem}.png"), each.summary, title, each.unit, peaks_of(result, each, template))
        if each.tested is None:
            continue
        maps = statistic_maps(each.tested, template)
        for name, values in maps.items():
            per_si = PER_SI_UNIT.get(each.tested.unit, 1) if name == "clusters" else 1
            _save(f"{stem}.{name}", each, values / per_si, template)
        if count < MOST_FIGURES and maps["clusters"].any():
            largest = np.take_along_axis(maps["clusters"], np.abs(maps["clusters"]).argmax(axis=1)[:, None], 1)[:, 0]
            label = f"largest effect within significant clusters, {each.tested.unit}"
            painter.save(Path(f"{stem}.clusters.png"), largest, title, label, threshold=0.07)
