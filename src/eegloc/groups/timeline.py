"""What the steps of a group's map stand for."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array

STEP, MOST_STEPS = 0.01, 40  # s; longer windows get longer steps


def steps(times: Array) -> Array:
    """(times, steps): averages runs of samples."""
    count = int(np.clip(round((times[-1] - times[0]) / STEP), 1, min(MOST_STEPS, len(times))))
    inside = (np.arange(len(times)) * count // len(times))[:, None] == np.arange(count)
    return inside / inside.sum(axis=0)


@dataclass(frozen=True)
class Course:
    """A response, step by step."""

    times: Array  # (steps,) s

    @classmethod
    def of_samples(cls, times: Array) -> "Course":
        return cls(times @ steps(times))

    @property
    def ends(self) -> Array:
        return self.times[[0, -1]]

    @property
    def start_and_step(self) -> tuple[float, float]:
        """s, as an .stc file has them."""
        return self.times[0], np.ptp(self.times) / (len(self.times) - 1) if len(self.times) > 1 else 1

    def time_of(self, step: int) -> float:
        return round(float(self.times[step]), 4)

    def resampled(self, points: Array, shared: "Timeline") -> Array:
        """(points, steps, components) at the times of a recording that may have another sampling rate."""
        assert isinstance(shared, Course)
        if np.array_equal(self.times, shared.times):
            return points
        weights = [np.interp(shared.times, self.times, one) for one in np.eye(len(self.times))]
        return np.array(weights, np.float32).T @ points


@dataclass(frozen=True)
class Whole:
    """One step for all of a window: band power, or the probability that a place is active."""

    ends: tuple[float, float] = (0, 0)  # s; zeros for a whole recording

    @property
    def start_and_step(self) -> tuple[float, float]:
        return 0, 1

    def time_of(self, step: int) -> None:
        return None

    def resampled(self, points: Array, shared: "Timeline") -> Array:
        return points


Timeline = Course | Whole
