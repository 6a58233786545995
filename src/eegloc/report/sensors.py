"""The data at the electrodes: measured, fitted, and spread over a flattened scalp."""

import numpy as np

from eegloc.analysis.maps import SourceMap
from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array, distances, fit_sphere, unit
from eegloc.model.cap import Cap
from eegloc.model.problem import Excess
from eegloc.report.packing import Spec, Store, rounded
from eegloc.report.viewer import Traces

GRID = 40
MICRO = 1e6


def flattened(cap: Cap) -> Array:
    """(electrodes, 2) within the unit circle: from above, with the nose up and angles from the vertex kept."""
    directions = unit(cap.positions - fit_sphere(cap.positions)[0])
    angles = np.arccos(np.clip(directions[:, 2], -1, 1))
    return unit(directions[:, :2]) * (angles / max(1.04 * angles.max(), np.pi / 2))[:, None]


def _interpolation(electrodes: Array, points: Array) -> Array:
    """(points, electrodes): a thin-plate spline."""

    def design(at: Array) -> Array:
        r = distances(at, electrodes)
        return np.column_stack([r**2 * np.log(r + 1e-12), np.ones(len(at)), at])

    n, top = len(electrodes), design(electrodes)
    system = np.vstack([top, np.hstack([top[:, n:].T, np.zeros((3, 3))])])
    return design(points) @ np.linalg.pinv(system)[:, :n]


def cap_spec(store: Store, cap: Cap) -> Spec:
    electrodes = flattened(cap)[cap.good]
    axis = (np.arange(GRID) + 0.5) / GRID * 2 - 1
    grid = np.stack(np.meshgrid(axis, -axis), axis=-1).reshape(-1, 2)
    return {
        "x": rounded(electrodes[:, 0]),
        "y": rounded(electrodes[:, 1]),
        "grid": GRID,
        "interpolation": store.matrix(_interpolation(electrodes, grid), 0.01),
    }


class SensorData:
    """In µV, or µV² for a rhythm, within the subspace that was fitted: without reference or blinks."""

    def __init__(self, analysis: Analysis) -> None:
        self.recording, self.gain = analysis.recording, analysis.lead_field.gain
        self.project = MICRO * analysis.problems[0].unwhitener @ analysis.problems[0].whitener
        self._topographies: dict[int, Array] = {}

    def measured(self, source_map: SourceMap) -> Array | None:
        """An Excess is a few maps that were picked out of the data, and not what was measured."""
        if source_map.observation is None or isinstance(source_map.observation, Excess):
            return None
        data = MICRO * source_map.problem.unwhitener @ source_map.observation.data
        return (data**2).mean(axis=1, keepdims=True) if source_map.problem.is_rhythm else data

    def fitted(self, source_map: SourceMap) -> Array | None:
        estimate, observation = source_map.estimate, source_map.observation
        if estimate is None or observation is None or not estimate.additive or isinstance(observation, Excess):
            return None
        if id(estimate.spatial) not in self._topographies:  # a linear prior's conditions share theirs
            self._topographies[id(estimate.spatial)] = self.project @ estimate.topographies(self.gain)
        fitted = self._topographies[id(estimate.spatial)] @ estimate.temporal
        if not source_map.problem.is_rhythm:
            return fitted
        residual = MICRO * source_map.problem.unwhitener @ observation.data - fitted
        return np.column_stack([(fitted**2).mean(axis=1), (residual**2).mean(axis=1)])

    def traces(self, condition: str) -> Traces | None:
        averages, contrast = self.recording.averages, self.recording.contrasts.get(condition)
        if not averages or (contrast is not None and contrast.magnitude):
            return None
        data = contrast.of({name: a.data for name, a in averages.items()}) if contrast else averages[condition].data
        return Traces(self.recording.times, self.project @ data)
