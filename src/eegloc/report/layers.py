"""Everything that a posterior can show on the brain. No prior is named here: each gives what it has."""

import numpy as np

from eegloc.analysis.maps import PER_SI_UNIT, SourceMap
from eegloc.base.arrays import Array
from eegloc.export.pictured import Picture, pictures_of
from eegloc.model.estimate import Estimate
from eegloc.report.viewer import Layer

MOST_DRAWS, MOST_CONFIGURATIONS = 6, 40


def _estimate_layers(source_map: SourceMap) -> list[Layer]:
    if source_map.problem.is_rhythm:
        label = "Power ratio" if source_map.is_comparison else "Band power"
        return [Layer(label, source_map.unit, source_map.values[:, 0])]
    how = "Mean" if source_map.is_comparison else "Root mean square"
    return [
        Layer("Estimate over time", source_map.unit, source_map.values),
        Layer("Whole window", source_map.unit, source_map.summary, f"{how} over the window."),
    ]


def _draws(source_map: SourceMap, estimate: Estimate) -> list[Layer]:
    if estimate.deviations is None or estimate.sd is None or source_map.problem.is_rhythm:
        return []
    moment = int((source_map.values**2).sum(axis=0).argmax())
    mean = estimate.currents(len(estimate.sd), slice(moment, moment + 1))[..., 0]
    currents = mean + estimate.sd[:, None] * estimate.deviations[:MOST_DRAWS]
    values = currents[..., 0] if currents.shape[2] == 1 else np.linalg.norm(currents, axis=2)
    note = f"Other maps that fit equally well, at {1000 * source_map.problem.sample_times[moment]:.0f} ms."
    return [Layer("Posterior draws", "nAm", values.T * PER_SI_UNIT["nAm"], note, "draws")]


def _note(picture: Picture) -> str:
    """A source may be certain to exist while no one place is likely to hold it."""
    is_thin = picture.is_probability and 0 < picture.values.max() < 0.5
    return f"{picture.note} It is low when the place is unsure." if is_thin else picture.note


def layers_of(source_map: SourceMap) -> list[Layer]:
    layers = _estimate_layers(source_map)
    layers += [
        Layer(each.title, each.unit, each.values, _note(each), "spread" if each.name == "sd" else "map")
        for each in pictures_of(source_map)
    ]
    layers.sort(key=lambda layer: layer.unit != "probability")  # it says most, so it opens
    return layers if source_map.estimate is None else layers + _draws(source_map, source_map.estimate)


def configurations_of(estimate: Estimate) -> Array | None:
    """A few draws from all over the chain."""
    if estimate.configurations is None:
        return None
    n = len(estimate.configurations)
    return estimate.configurations[np.linspace(0, n - 1, min(n, MOST_CONFIGURATIONS)).astype(int)]
