"""How often the group tests find something at p < 0.05 in simulated studies: python benchmarks/null_studies.py

Each study draws its subjects from a pool of simulated ones (tests/simulated_studies.py). `--full` uses the
product's whole mesh instead of 324 sources.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import cache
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


def designs(simulator: Simulator, is_null: bool, size: int) -> Iterator[tuple[str, Callable[[], tuple[bool, bool]]]]:
    """Each design's name, and a function that runs one study of it."""
    random = simulator.random

    def arms(data: str) -> tuple[Arm, Arm]:
        return (UNEQUAL if is_null else DOUBLED)[data if data in UNEQUAL else "evoked"]

    def person(data: str) -> tuple[dict[str, str], object]:
        """z sets the sources' strength. x is correlated with it by 0.6, and sets trials and noise."""
        z = random.normal()
        x = 0.6 * z + 0.8 * random.normal()
        noise = 1 if data == "bands" else np.exp(0.2 * x)
        strength = np.exp(0.25 * z + (0 if is_null else 0.35 * x))
        arm = Arm(trials=int(np.clip(24 * np.exp(-0.4 * x), 10, 80)), strength=strength, noise=noise)
        cells = {"x": str(x), "z": str(z), "third": "ABC"[np.searchsorted([-0.43, 0.43], x)]}
        return cells, simulator.contribution(data, {"a": arm})

    @cache
    def pool(data: str, who: str | int) -> list:
        if who == "people":
            return [person(data) for _ in range(2 * size)]
        chosen = dict(zip("ab", arms(data))) if who == "both" else {"a": arms(data)[who]}
        return [simulator.contribution(data, chosen) for _ in range(size)]

    def drawn(n: int, data: str, who: str | int) -> list:
        return [pool(data, who)[i] for i in random.choice(len(pool(data, who)), n, replace=False)]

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
            people = drawn(80, "trials", "people")
            rows = [row for level in "ABC" for row in [row for row in people if row[0]["third"] == level][:8]]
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
    if is_null:
        yield "band power, noisy electrodes", contrast("sensors", "ratio")
        yield "two groups, noisy electrodes", groups("sensors", "auto")
        yield "interaction, power", balanced("x * half + z", "x:half")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--pool", type=int, default=300)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--effect", action="store_true", help="plant one, to measure power")
    parser.add_argument("--only", nargs="+", help="the names of designs")
    given = parser.parse_args()
    mne.set_log_level("ERROR")
    prepared = eegloc.prepare(ROOT / "config" / "data" / "sample_audvis_raw.fif", events=[3], epoch=[-0.2, 0.4])
    simulator = Simulator(prepared.analysis, per_hemisphere=TESTED_PER_HEMISPHERE if given.full else 162)
    for name, run in designs(simulator, not given.effect, given.pool):
        if not given.only or name in given.only:
            clusters, regions = np.sum([run() for _ in range(given.studies)], axis=0)
            print(f"{name:34}a cluster in {clusters:3}, a region in {regions:3} of {given.studies}", flush=True)


if __name__ == "__main__":
    main()
