"""From draws of a source's centre to its place, radius and regions, for every prior that has draws."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.sampling.labels import geometric_median
from eegloc.model.estimate import Source
from eegloc.model.space import SourceSpace

KEPT_DRAWS = 200
LEAST_REGION = 0.05
GRID_RADIUS = 0.66  # of a grid's spacing: 90% of all places are this near a grid point


def place_and_radius(positions: Array, weights: Array) -> tuple[Array, float]:
    """The place with the least expected error, and the distance from it that holds 90% of the weight."""
    centre = geometric_median(positions, weights)
    apart = np.linalg.norm(positions - centre, axis=1)
    return centre, float(np.quantile(apart, 0.9, weights=weights, method="inverted_cdf"))


def evenly_drawn(density: Array) -> Array:
    """(KEPT_DRAWS,) indices at equal steps of the cumulative `density`."""
    steps = (np.arange(KEPT_DRAWS) + 0.5) / KEPT_DRAWS
    return np.searchsorted(np.cumsum(density) / density.sum(), steps).astype(np.int32)


def likely_regions(space: SourceSpace, density: Array) -> list[tuple[str, float]]:
    shares = np.bincount(space.region + 1, density / density.sum(), len(space.region_names) + 1)[1:]
    return [(space.region_names[k], float(shares[k])) for k in np.argsort(-shares) if shares[k] >= LEAST_REGION]


def summarised(
    space: SourceSpace, density: Array, probability: float, course: Array, course_sd: Array | None
) -> Source:
    """`density` is the (sources,) posterior of the centre, given that the source exists. A real source lies
    between the space's, so the radius is never less than their spacing allows."""
    held = np.flatnonzero(density > 1e-5 * density.max())
    centre, radius = place_and_radius(space.positions[held], density[held])
    index = int(held[((space.positions[held] - centre) ** 2).sum(axis=1).argmin()])
    apart = np.linalg.norm(space.positions - space.positions[index], axis=1)
    spacing = float(apart[apart > 0].min()) if apart.any() else 0.0
    return Source(
        index,
        centre - space.positions[index],
        course,
        course_sd,
        probability,
        max(radius, GRID_RADIUS * spacing),
        centres=evenly_drawn(density),
        regions=likely_regions(space, density) or None,
    )
