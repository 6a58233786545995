"""Averaging the trials as they are read, so that memory doesn't grow with their number."""

import math

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.recording import SPLITS, Average, Identity, Splitter, Trials
from eegloc.recordings.dataset import Dataset

MOST_VALUES = 32_000_000  # of the single trials that are held for the noise: 128 MB
FEWEST_HELD = 6  # of a condition


def trials_that_fit(n_channels: int, n_times: int) -> int:
    return max(1, MOST_VALUES // (n_channels * n_times))


class Averager:
    """Under `each`, every trial is an average of its own."""

    def __init__(self, dataset: Dataset, n_channels: int, each: bool) -> None:
        self.counts, self.each, self.has_trials = dataset.counts, each, dataset.kind == "trials"
        self.stride = math.ceil(sum(self.counts.values()) / trials_that_fit(n_channels, len(dataset.times)))
        self.sums: dict[str, dict[str, tuple[Array, int]]] = {name: {} for name in self.counts}
        self.held: dict[str, list[tuple[Array, Identity]]] = {name: [] for name in self.counts}
        self.omitted: dict[str, list[Identity]] = {name: [] for name in self.counts}
        self.splitters = [Splitter(every) for every in SPLITS] if self.stride > 1 and not each else []

    def add(self, condition: str, number: int, identity: Identity, data: Array, n_trials: int) -> None:
        name = f"{condition}/{number}" if self.each else condition
        total, count = self.sums[condition].get(name, (0, 0))
        self.sums[condition][name] = total + n_trials * data.astype(float), count + n_trials
        if not self.has_trials:
            return
        held, omitted = self.held[condition], self.omitted[condition]
        if (len(held) + len(omitted)) % min(self.stride, max(1, self.counts[condition] // FEWEST_HELD)):
            omitted.append(identity)
        else:
            held.append((data, identity))
        for splitter in self.splitters:
            splitter.add(condition, identity, data)

    def averages(self) -> dict[str, Average]:
        return {
            name: Average(total / count, count, condition)
            for condition, sums in self.sums.items()
            for name, (total, count) in sums.items()
        }

    def trials(self) -> Trials:
        """It gives them up, so that none is in memory twice."""
        names = [name for name, held in self.held.items() if held]
        identities = {name: [identity for _, identity in self.held[name]] + self.omitted[name] for name in names}
        data = {name: np.array([trial for trial, _ in self.held.pop(name)]) for name in names}
        return Trials(data, identities=identities, splits={each.every: each.averages() for each in self.splitters})
