"""How often the group tests find something at p < 0.05 in simulated studies: python benchmarks/null_studies.py

Each study has subjects of its own (tests/simulated_studies.py), which its designs share. `--pool` draws them from
so many instead. That is quicker, but what the pool has by chance is then in every study, and can halve a rate or
double it. `--full` uses the product's whole mesh instead of 324 sources.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path

import mne
import numpy as np

import eegloc
from eegloc.groups.template import TESTED_PER_HEMISPHERE

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from simulated_studies import Arm, Simulator, findings  # noqa: E402

# More background in a band is more band power. So `bands` differ in their trials, and `sensors`, which are bands
# too, also in the electrodes' noise.
UNEQUAL = {
    "evoked": (Arm(trials=12, noise=1.5), Arm(trials=40)),
    "bands": (Arm(trials=12), Arm(trials=40)),
    "sensors": (Arm(trials=12, sensors=4), Arm(trials=40)),
}
DOUBLED = dict.fromkeys(UNEQUAL, (Arm(strength=2), Arm()))


class Subjects:
    """Simulated as they are asked for. `who` is a side, `both` for a contrast, or `people` for a model."""

    def __init__(self, simulator: Simulator, is_null: bool, pool: int | None) -> None:
        self.simulator, self.is_null, self.pool, self.made = simulator, is_null, pool, {}

    def next_study(self) -> None:
        if self.pool is None:
            self.made.clear()

    def _person(self, data: str) -> tuple[dict[str, str], object]:
        """z sets the sources' strength. x is correlated with it by 0.6, and sets trials and noise."""
        z = self.simulator.random.normal()
        x = 0.6 * z + 0.8 * self.simulator.random.normal()
        noise = 1 if data == "bands" else np.exp(0.2 * x)
        strength = np.exp(0.25 * z + (0 if self.is_null else 0.35 * x))
        arm = Arm(trials=int(np.clip(24 * np.exp(-0.4 * x), 10, 80)), strength=strength, noise=noise)
        cells = {"x": str(x), "z": str(z), "third": "ABC"[np.searchsorted([-0.43, 0.43], x)]}
        return cells, self.simulator.contribution(data, {"a": arm})

    def _new(self, data: str, who: str | int) -> object:
        if who == "people":
            return self._person(data)
        arms = (UNEQUAL if self.is_null else DOUBLED)[data if data in UNEQUAL else "evoked"]
        return self.simulator.contribution(data, dict(zip("ab", arms)) if who == "both" else {"a": arms[who]})

    def each(self, data: str, who: str | int) -> Iterator:
        for number in count() if self.pool is None else self.simulator.random.permutation(self.pool):
            if (data, who, number) not in self.made:
                self.made[data, who, number] = self._new(data, who)
            yield self.made[data, who, number]


def designs(subjects: Subjects) -> Iterator[tuple[str, Callable[[], tuple[bool, bool]]]]:
    """Each design's name, and a function that runs one study of it."""
    simulator = subjects.simulator

    def drawn(n: int, data: str, who: str | int) -> list:
        return list(islice(subjects.each(data, who), n))

    def in_third(level: str) -> Iterator:
        return islice((row for row in subjects.each("trials", "people") if row[0]["third"] == level), 8)

    def contrast(data: str, name: str) -> Callable:
        return lambda: findings(simulator.one_group(drawn(10, data, "both")), name)

    def groups(data: str, compare: str, n: int = 8, m: int = 12) -> Callable:
        return lambda: findings(simulator.two_groups(drawn(n, data, 0), drawn(m, data, 1), compare))

    def paired(compare: str) -> Callable:
        return lambda: findings(simulator.paired(drawn(10, "trials", "both"), compare))

    def slope(data: str, compare: str) -> Callable:
        return lambda: findings(simulator.model(drawn(24, data, "people"), "x + z", "x", compare))

    def balanced(formula: str, test: str) -> Callable:
        def run() -> tuple[bool, bool]:
            rows = [row for level in "ABC" for row in in_third(level)]
            rows = [(cells | {"half": "FM"[i % 2]}, made) for i, (cells, made) in enumerate(rows)]
            return findings(simulator.model(rows, formula, test))

        return run

    yield "difference wave", contrast("trials", "wave")
    yield "magnitude", contrast("trials", "strength")
    yield "paired, power", paired("power")
    yield "difference wave, averaged files", contrast("averages", "wave")
    yield "magnitude, averaged files", contrast("averages", "strength")
    yield "band power", contrast("bands", "ratio")
    yield "two groups, power", groups("trials", "power")
    yield "two groups, currents", groups("trials", "currents")
    yield "two groups of 6, power", groups("trials", "power", 6, 6)
    yield "groups of 6 and 20, power", groups("trials", "power", 6, 20)
    yield "two groups, band power", groups("bands", "auto")
    yield "slope, power", slope("trials", "power")
    yield "slope, currents", slope("trials", "currents")
    yield "slope, band power", slope("bands", "auto")
    yield "three levels, power", balanced("third + z", "third")
    if subjects.is_null:
        yield "band power, noisy electrodes", contrast("sensors", "ratio")
        yield "two groups, noisy electrodes", groups("sensors", "auto")
        yield "interaction, power", balanced("x * half + z", "x:half")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pool", type=int)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--effect", action="store_true", help="plant one, to measure power")
    parser.add_argument("--only", nargs="+", help="the names of designs")
    given = parser.parse_args()
    mne.set_log_level("ERROR")
    prepared = eegloc.prepare(ROOT / "config" / "data" / "sample_audvis_raw.fif", events=[3], epoch=[-0.2, 0.4])
    per_hemisphere = TESTED_PER_HEMISPHERE if given.full else 162
    simulator = Simulator(prepared.analysis, seed=given.seed, per_hemisphere=per_hemisphere)
    subjects = Subjects(simulator, not given.effect, given.pool)
    runs = {name: run for name, run in designs(subjects) if not given.only or name in given.only}
    counts = np.zeros((len(runs), 2), int)
    for _ in range(given.studies):
        subjects.next_study()
        counts += [run() for run in runs.values()]
    for name, (clusters, regions) in zip(runs, counts):
        print(f"{name:34}a cluster in {clusters:3}, a region in {regions:3} of {given.studies}")


if __name__ == "__main__":
    main()
