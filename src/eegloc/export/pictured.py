"""A posterior's other maps, as figures and the viewer show them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from eegloc.analysis.maps import PER_SI_UNIT, SourceMap
from eegloc.base.arrays import Array
from eegloc.export.estimates import other_maps
from eegloc.model.space import SourceSpace

NEARBY = 0.01  # m
LEFT_OUT = 0.002  # of the expected number of sources, from the least likely places
SAMPLED = "At the strongest moment, on the sampler's coarser cortex. Outward is positive."
# Title and explanation. What says most comes first.
WORDING = {
    "activity": ("Active area", "The probability that each place is active."),
    "probability": ("Centre", f"The probability that a source's centre is within {1000 * NEARBY:.0f} mm."),
    "sd": ("Posterior SD", "How far the current at each vertex may be from its estimate."),
    "posterior_mean": ("Posterior mean", SAMPLED),
    "lower90": ("90% interval, lower end", SAMPLED),
    "upper90": ("90% interval, upper end", SAMPLED),
    "log_likelihood": ("Likelihood", "How well a source at each vertex fits."),
}


@dataclass(frozen=True)
class Picture:
    name: str  # as in other_maps
    title: str
    note: str
    values: Array  # (sources,)
    unit: str

    @property
    def is_probability(self) -> bool:
        return self.unit == "probability"

    @property
    def label(self) -> str:
        """For a colour bar."""
        return self.note.removesuffix(".") if self.is_probability else f"{self.title}, {self.unit}"


def chance_nearby(space: SourceSpace, expected: Array) -> Array:
    """The sum of each vertex's expected number of sources over a ball. One vertex's own says little: it shrinks as
    the mesh gets finer. Two sources are rarely so close, so the sum is the probability of one."""
    order = np.argsort(expected)
    likely = order[np.cumsum(expected[order]) > LEFT_OUT * expected.sum()]
    pairs = KDTree(space.positions[likely]).sparse_distance_matrix(
        KDTree(space.positions), NEARBY, output_type="ndarray"
    )
    return np.minimum(np.bincount(pairs["j"], expected[likely][pairs["i"]], len(space)), 1.0)


def pictures_of(source_map: SourceMap) -> list[Picture]:
    given, pictures = other_maps(source_map), []
    for name in [name for name in WORDING if name in given]:
        values, unit = given[name]
        if name == "probability":
            values = chance_nearby(source_map.problem.space, values)
        elif name == "log_likelihood":
            values, unit = np.exp(values), "share of its maximum"
        pictures.append(Picture(name, *WORDING[name], values * PER_SI_UNIT.get(unit, 1), unit))
    return pictures
