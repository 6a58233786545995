"""The sources of a map: those that its method names, or else its separate local maxima."""

from dataclasses import dataclass

import numpy as np

from eegloc.analysis.maps import PER_SI_UNIT, SourceMap
from eegloc.base.arrays import Array
from eegloc.model.estimate import LIKELY
from eegloc.model.space import SourceSpace

MOST_PEAKS = 5
SEPARATION = 0.02  # m
NO_INCREASE = "no increase above the noise; swap the contrast's two conditions to see decreases"


@dataclass(frozen=True)
class Peak:
    index: int  # the nearest source of the space
    position: Array  # (3,) m, MRI frame
    course: Array  # (times,) in the map's unit
    course_sd: Array | None
    above_noise: bool | None
    probability: float | None = None
    radius90: float | None = None  # m
    is_comparison: bool = False
    area: float | None = None  # m², of a patch
    caveat: str | None = None
    extent: float | None = None  # these three as in Source
    regions: list[tuple[str, float]] | None = None
    found_in_halves: int | None = None
    is_whole: bool = False  # `course` is that of a fitted source, not of a map's vertex

    @property
    def moment(self) -> int:
        """The sample at which it is strongest."""
        return int((self.course if self.is_comparison else np.abs(self.course)).argmax())

    def strength(self, signed: bool) -> float:
        value = float(self.course[self.moment])
        return value if signed else abs(value)


def _maxima(space: SourceSpace, values: Array) -> list[int]:
    """The highest positive values that are the highest within SEPARATION of themselves."""
    values = np.where(space.cortical, values, 0)
    candidates, peaks, squares = values.copy(), list[int](), (space.positions**2).sum(axis=1)
    while len(peaks) < MOST_PEAKS and candidates[best := int(candidates.argmax())] > 0:
        near = np.flatnonzero(squares - 2 * space.positions @ space.positions[best] < SEPARATION**2 - squares[best])
        if values[best] >= values[near].max():
            peaks.append(best)
        candidates[near] = 0
    return peaks


def local_maxima(space: SourceSpace, values: Array) -> list[int]:
    """Highest first. In a mixed space a maximum of the cortex gives way only to a peak: a volume's sources fit more
    directions, so the mere flank of a distant source is often higher there."""
    peaks = _maxima(space, values)
    if space.kind == "mixed":
        for index in _maxima(space, np.where(space.on_surface, values, 0)):
            if (np.linalg.norm(space.positions[peaks] - space.positions[index], axis=1) >= SEPARATION).all():
                peaks.append(index)
    return sorted(peaks, key=lambda index: -values[index])[:MOST_PEAKS]


def extremes(space: SourceSpace, values: Array) -> list[int]:
    """The peaks and the troughs, largest first. Each kind has its own MOST_PEAKS, so that neither hides the other."""
    return sorted(local_maxima(space, values) + local_maxima(space, -values), key=lambda index: -abs(values[index]))


def peaks_of(source_map: SourceMap) -> list[Peak]:
    space, estimate = source_map.problem.space, source_map.estimate
    factor = PER_SI_UNIT.get(source_map.unit, 1)
    if estimate is not None and estimate.sources is not None:
        return [
            Peak(
                source.index,
                space.positions[source.index] + source.offset,
                factor * source.course,
                None if source.course_sd is None else factor * source.course_sd,
                source_map.above_noise(source.index) if source.probability is None else source.probability >= LIKELY,
                source.probability,
                source.radius90,
                area=source.area,
                caveat=source_map.caveat,
                extent=source.extent,
                regions=source.regions,
                found_in_halves=source.found_in_halves,
                is_whole=True,
            )
            for source in estimate.sources
        ]
    return [
        Peak(
            index,
            space.positions[index],
            source_map.values[index],
            None,
            source_map.above_noise(index),
            is_comparison=source_map.is_comparison,
            caveat=source_map.caveat,
        )
        for index in (extremes if source_map.is_change else local_maxima)(space, source_map.summary)
    ]
