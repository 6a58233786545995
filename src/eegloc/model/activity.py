"""What a brain may do: patches of each size, alone or in both hemispheres, over a diffuse response."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from eegloc.base.arrays import Array

SMALL, LARGE = (0.002, 0.012), (0.012, 0.04)  # m, radii along the cortex
SEPARATION = 0.03
Random = np.random.Generator


@dataclass(frozen=True)
class Sheet:
    """A cortex, or any cloud of sources. x = 0 is its midline."""

    places: Array  # (points, 3) m
    areas: Array  # (points,); 0 where no source lies

    @cached_property
    def _graph(self) -> sparse.csr_array:
        apart, near = KDTree(self.places).query(self.places, np.arange(2, min(8, len(self.places)) + 1))
        rows = np.repeat(np.arange(len(near)), near.shape[1])
        joined = (self.places[rows, 0] * self.places[near.ravel(), 0] > 0) & (self.areas[near.ravel()] > 0)
        return sparse.csr_array((apart.ravel()[joined] + 1e-9, (rows[joined], near.ravel()[joined])), (len(near),) * 2)

    def away(self, centre: int, limit: float) -> Array:
        """(points,) the way from `centre` along the sheet; inf beyond `limit`."""
        return dijkstra(self._graph, False, centre, limit=limit)

    def nearest(self, place: Array) -> int:
        same_side = (self.areas > 0) & (self.places[:, 0] * place[0] >= 0)
        return int((((self.places - place) ** 2).sum(axis=1) + ~same_side).argmin())

    def centres(self, count: int, random: Random) -> list[int]:
        weights, chosen = self.areas, list[int]()
        while len(chosen) < count and weights.any():
            chosen.append(int(random.choice(len(weights), p=weights / weights.sum())))
            weights = weights * (np.linalg.norm(self.places - self.places[chosen[-1]], axis=1) > SEPARATION)
        return chosen


@dataclass(frozen=True)
class Patch:
    points: Array  # (n,) of the sheet
    currents: Array  # (n, times): densities along the normal


@dataclass(frozen=True)
class Activity:
    networks: list[list[Patch]]  # the patches of a network are scaled together
    diffuse: float = 0  # amplitude of activity everywhere, as a share of theirs

    @property
    def patches(self) -> list[Patch]:
        return [patch for network in self.networks for patch in network]


def time_course(n_times: int, random: Random) -> Array:
    """A wave of up to two cycles under a bell, somewhere in the window, with an RMS of 1."""
    offset = np.linspace(0, 1, n_times) - random.uniform(0.2, 0.8)
    wave = np.cos(2 * np.pi * (random.uniform(0, 2.5) * offset + random.random()))
    course = np.exp(-0.5 * (offset / random.uniform(0.08, 0.2)) ** 2) * wave
    return course / np.sqrt((course**2).mean())


def _round(sheet: Sheet, centre: int, radius: float, course: Array, tapered: bool = False) -> Patch:
    away = sheet.away(centre, radius)
    points = np.flatnonzero(np.isfinite(away))
    return Patch(points, np.outer(1 - tapered * (away[points] / radius) ** 2, course))


def small(sheet: Sheet, count: int, n_times: int, random: Random) -> Activity:
    centres = sheet.centres(count, random)
    return Activity([[_round(sheet, each, random.uniform(*SMALL), time_course(n_times, random))] for each in centres])


def large(sheet: Sheet, count: int, n_times: int, random: Random, twins: bool = False) -> Activity:
    networks = []
    for centre in sheet.centres(count, random):
        radius, course, tapered = random.uniform(*LARGE), time_course(n_times, random), random.random() < 0.5
        networks.append([_round(sheet, centre, radius, course, tapered)])
        if twins:
            opposite = sheet.nearest(sheet.places[centre] * [-1, 1, 1] + 0.003 * random.standard_normal(3))
            networks[-1].append(_round(sheet, opposite, radius, random.uniform(0.6, 1) * course, tapered))
    return Activity(networks, random.uniform(0, 0.35))


def bilateral(sheet: Sheet, count: int, n_times: int, random: Random) -> Activity:
    return large(sheet, count, n_times, random, twins=True)


def synchronous(sheet: Sheet, count: int, n_times: int, random: Random) -> Activity:
    """Two patches anywhere, with one time course."""
    course = time_course(n_times, random)
    centres = sheet.centres(2, random)
    return Activity([[_round(sheet, each, random.uniform(SMALL[0], 0.02), course)] for each in centres], 0.1)


def travelling(sheet: Sheet, count: int, n_times: int, random: Random) -> Activity:
    """Waves that spread from a point, and reach the patch's edge a tenth of the window later."""
    networks = []
    for centre in sheet.centres(count, random):
        radius, course, samples = random.uniform(*LARGE), time_course(n_times, random), np.arange(n_times)
        away = sheet.away(centre, radius)
        points = np.flatnonzero(np.isfinite(away))
        networks.append(
            [Patch(points, np.interp(samples - away[points, None] / radius * n_times / 10, samples, course))]
        )
    return Activity(networks, random.uniform(0, 0.35))


def strips(sheet: Sheet, count: int, n_times: int, random: Random) -> Activity:
    """Bands about 12 mm wide and up to 80 mm long."""
    networks = []
    for centre in sheet.centres(count, random):
        points, across = (
            np.flatnonzero(np.isfinite(sheet.away(centre, random.uniform(0.02, 0.04)))),
            random.normal(size=3),
        )
        points = points[np.abs((sheet.places[points] - sheet.places[centre]) @ across) < 0.006 * np.linalg.norm(across)]
        networks.append([Patch(points, np.tile(time_course(n_times, random), (len(points), 1)))])
    return Activity(networks, random.uniform(0, 0.35))


KINDS: dict[str, Callable[[Sheet, int, int, Random], Activity]] = {
    each.__name__: each for each in (small, large, bilateral, synchronous, travelling, strips)
}
DIFFUSE_SOURCES = 40


def scalp_signal(activity: Activity, sheet: Sheet, fields: Array, sizes: Array, random: Random) -> tuple[Array, Array]:
    """(channels, times), in which each network has the RMS `sizes`; and the (points,) power of the patches' currents.
    `fields` is (channels, points): what a unit density on each point gives, against the average."""
    signal, power = 0.0, np.zeros(len(sheet.places))
    for network, size in zip(activity.networks, sizes):
        own = sum(fields[:, patch.points] @ patch.currents for patch in network)
        scale = size / np.sqrt(np.mean(own**2))
        signal = signal + scale * own
        for patch in network:
            power[patch.points] += scale**2 * (patch.currents**2).mean(axis=1) * sheet.areas[patch.points]
    assert isinstance(signal, np.ndarray)
    points = random.choice(len(power), DIFFUSE_SOURCES, p=sheet.areas / sheet.areas.sum())
    rest = fields[:, points] / sheet.areas[points] @ [time_course(signal.shape[1], random) for _ in points]
    return signal + activity.diffuse * np.sqrt(np.mean(signal**2) / np.mean(rest**2)) * rest, power


def centre_of(patch: Patch, sheet: Sheet) -> tuple[Array, float]:
    """Its centre of mass, and the RMS distance from there."""
    weights, places = np.abs(patch.currents).mean(axis=1) * sheet.areas[patch.points], sheet.places[patch.points]
    centre = np.average(places, 0, weights)
    return centre, float(np.sqrt(np.average(((places - centre) ** 2).sum(axis=1), weights=weights)))
