"""Rows of sources.tsv as an image. A method that names its sources puts each at the centre of its currents, or of
its posterior, and that is seldom where the currents are strongest."""

import math
from dataclasses import dataclass

import numpy as np

from eegloc.analysis.maps import SourceMap
from eegloc.analysis.peaks import Peak
from eegloc.base.arrays import Array

NARROWEST = 2.0  # mm
RADIUS90 = 2.5  # SDs, in three dimensions
REACH = 3  # SDs, beyond which a blob is 0


@dataclass(frozen=True)
class Blob:
    """height exp(-d² / (2 sd²)) at a distance d from `position`."""

    position: Array  # (3,) m, MRI frame
    height: float  # the row's strength, times its probability where it has one
    sd: float  # mm: of the source's activity about its centre, and of that centre's uncertainty, together


def _sd(peak: Peak) -> float:
    """An extent is an RMS distance over three axes. That of a disc of area A is √(A / 2π)."""
    squared_extent = (peak.area or 0) / (2 * np.pi) if peak.extent is None else peak.extent**2
    return max(NARROWEST, 1000 * math.sqrt(squared_extent / 3 + ((peak.radius90 or 0) / RADIUS90) ** 2))


def blobs_of(source_map: SourceMap, peaks: list[Peak]) -> list[Blob]:
    blobs = []
    for peak in peaks:
        probability = 1 if peak.probability is None else peak.probability
        blobs.append(Blob(peak.position, probability * peak.strength(signed=source_map.is_change), _sd(peak)))
    return blobs


def painted(blobs: list[Blob], centres: list[Array], points: Array) -> Array:
    """(points,) with the blobs at `centres`, both in mm. Where they overlap the larger shows: a sum would move
    their peaks."""
    image = np.zeros(len(points))
    for blob, centre in zip(blobs, centres):
        squared = ((points - centre) ** 2).sum(axis=1) / blob.sd**2
        values = blob.height * np.exp(-squared / 2) * (squared <= max(REACH**2, squared.min()))
        image = np.where(np.abs(values) > np.abs(image), values, image)
    return image
