"""How often the group tests find a cluster at p < 0.05 in simulated studies: python benchmarks/null_studies.py

Subjects have two sources of varying place and strength, in brain and sensor noise that is correlated in time
and varies between trials and subjects. They go through the product's code from cleaned trials to p values,
on 324 sources and with 61 shuffles to save time: 3 of 61 is just under 0.05.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import mne
import numpy as np
from scipy.signal import lfilter

import eegloc
from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import square_root
from eegloc.config.groups import Statistics
from eegloc.config.priors import make_prior
from eegloc.groups.contribution import linear_contribution
from eegloc.groups.operator import group_operator
from eegloc.groups.permutation import Tester
from eegloc.groups.study import Study
from eegloc.groups.subjects import Cohort, common_maps
from eegloc.groups.template import template
from eegloc.model.noise import Level
from eegloc.model.recording import Average, Contrast, Rhythm, Trials
from eegloc.noise.estimation import estimate_noise

SAMPLE = Path(__file__).parents[1] / "config" / "data" / "sample_audvis_raw.fif"
PER_HEMISPHERE, TIMES, WINDOW, BASELINE = 162, np.arange(-20, 11) / 100, (25, 31), (0, 20)
COURSE = np.exp(-0.5 * ((TIMES - 0.075) / 0.02) ** 2)
SENSORS = 0.1  # their noise's variance, next to the background's
CONTRASTS = {"wave": Contrast({"a": 1, "b": -1}, False), "strength": Contrast({"a": 1, "b": -1}, True)}


@dataclass(frozen=True)
class Arm:
    """A condition or a group."""

    trials: int = 24
    noise: float = 1  # of the brain's background and the sensors alike
    sensors: float = 1  # of the sensors' noise alone
    strength: float = 1


DESIGNS = {
    "alike": (Arm(), Arm()),
    "10 and 50 trials": (Arm(trials=10), Arm(trials=50)),
    "noise 2.5 to 1": (Arm(noise=2.5), Arm()),
    "sensor noise 4 to 1": (Arm(sensors=4), Arm()),
    "opposite signs, 10 and 50": (Arm(trials=10, strength=-1), Arm(trials=50)),
    "true effect, 2 to 1": (Arm(strength=2), Arm()),
}


class Simulator:
    def __init__(self, prepared: Analysis, prior: str | dict = "sloreta", seed: int = 0) -> None:
        whole, head = template(PER_HEMISPHERE), prepared.lead_field
        keep = head.cortex.source[whole.tested]
        head = replace(head, gain=head.gain[:, keep], space=head.space.subset(keep))
        points = np.arange(len(keep))
        self.template = replace(whole, space=head.space, tested=points, nearest=points)
        self.base = replace(
            prepared, lead_field=replace(head, cortex=replace(head.cortex, source=points, folded=head.space.positions))
        )
        self.operator, self.random = group_operator(self.base, make_prior(prior)), np.random.default_rng(seed)
        basis = prepared.recording.basis
        self.fields = np.tensordot(basis.T @ basis, head.gain[..., 0], 1).astype(float)
        self.fields /= self.fields.std()

    @cached_property
    def mixing(self) -> np.ndarray:
        basis = self.base.recording.basis
        return square_root(self.fields @ self.fields.T / self.fields.shape[1] + SENSORS * basis.T @ basis)

    def topography(self) -> np.ndarray:
        places = self.template.space.mni
        centres = np.array([[-50, -25, 8], [25, -85, 10]]) + self.random.normal(0, 4, (2, 3))
        nearest = np.linalg.norm(places - centres[:, None], axis=2).argmin(axis=1)
        return self.fields[:, nearest] @ self.random.lognormal(-0.7, 0.25, 2)

    def noise(self, arm: Arm, n_times: int) -> np.ndarray:
        white = self.random.standard_normal((arm.trials, self.mixing.shape[1], n_times), np.float32)
        noise = self.mixing.astype(np.float32) @ white
        if arm.sensors > 1:  # what is added differs between electrodes
            basis = self.base.recording.basis
            sizes = np.sqrt(SENSORS * (arm.sensors**2 - 1)) * self.random.lognormal(-0.09, 0.3, basis.shape[1])
            noise = noise + (basis.T @ basis * sizes) @ self.random.standard_normal(noise.shape)
        return noise * (arm.noise * self.random.lognormal(0, 0.2, (arm.trials, 1, 1)))

    def evoked(self, arms: dict[str, Arm], with_trials: bool):
        signal, level, trials = np.outer(self.topography(), COURSE), self.random.lognormal(0, 0.2), {}
        for name, arm in arms.items():
            data = 1e-5 * (arm.strength * signal + level * lfilter([0.6], [1, -0.8], self.noise(arm, len(TIMES))))
            trials[name] = data - data[..., slice(*BASELINE)].mean(axis=2, keepdims=True)
        recording = replace(
            self.base.recording,
            times=TIMES,
            sfreq=100,
            windows={"w": WINDOW},
            baseline=BASELINE,
            averages={name: Average(data.mean(axis=0), len(data), name) for name, data in trials.items()},
            contrasts=CONTRASTS if len(arms) == 2 else {},
        )
        if not with_trials:
            return replace(self.base, recording=recording, noise=estimate_noise(recording, Trials())), Trials()
        unused = {(name, "w", None): Level(1, 1) for name in [*arms, *CONTRASTS]}  # trials need no noise model
        return replace(self.base, recording=recording, noise=replace(self.base.noise, levels=unused)), Trials(trials)

    def rhythmic(self, arms: dict[str, Arm]):
        topography, rhythms = self.topography(), []
        for name, arm in arms.items():
            waves = arm.strength * topography[:, None] * self.random.standard_normal((arm.trials, 1, 6))
            data, parts = 1e-5 * (waves + self.noise(arm, 6)), np.array_split(np.arange(arm.trials), 10)
            blocks = np.array([(data[i] @ data[i].transpose(0, 2, 1)).mean(axis=0) for i in parts])
            rhythms.append(Rhythm(name, None, "alpha", blocks, np.array([len(i) for i in parts]), 6))
        contrasts = {"ratio": Contrast({"a": 1, "b": -1}, False)} if len(arms) == 2 else {}
        changed = {"windows": {}, "bands": {"alpha": (8, 13)}, "rhythms": rhythms, "contrasts": contrasts}
        noise = replace(self.base.noise, levels={(name, None, "alpha"): Level(1, 1) for name in arms})
        return replace(self.base, recording=replace(self.base.recording, **changed), noise=noise), Trials()

    def contribution(self, data: str, arms: dict[str, Arm]):
        made = self.rhythmic(arms) if data == "bands" else self.evoked(arms, data == "trials")
        return linear_contribution("simulated", *made, self.operator, self.template)

    def cohort(self, name: str, size: int, data: str, arms: dict[str, Arm]) -> Cohort:
        made = [self.contribution(data, arms) for _ in range(size)]
        return Cohort(name, {f"{name}{i}": [lambda each=each: each] for i, each in enumerate(made)})

    def study(self, cohorts: list[Cohort], compare: str = "auto") -> Study:
        tester = Tester(
            self.template.adjacency,
            Statistics.model_construct(permutations=61, compare=compare),
            int(self.random.integers(2**31)),
        )
        return Study(cohorts, self.template, tester)

    def within(self, data: str, first: Arm, second: Arm) -> dict[str, bool]:
        """Whether each contrast of 10 subjects has a cluster, corrected on its own."""
        cohorts = [self.cohort("all", 10, data, {"a": first, "b": second})]
        maps = common_maps(cohorts)
        if first.strength < 0:  # then the difference wave is real
            maps = {key: part for key, part in maps.items() if part.kind != "wave"}
        tests = self.study(cohorts).tests(maps)
        return {f"{key[0]}, from {data}": bool((each.p_map < 0.05).any()) for key, each in tests.items()}

    def between(self, data: str, first: Arm, second: Arm) -> dict[str, bool]:
        """Whether groups of 8 and 12 differ."""
        cohorts = [self.cohort("x", 8, data, {"a": first}), self.cohort("y", 12, data, {"a": second})]
        ways = ("currents", "power") if data == "trials" else ("auto",)
        tests = [each for way in ways for each in self.study(cohorts, way).tests(common_maps(cohorts)).values()]
        return {f"groups' {each.quantity}": bool((each.p < 0.05).any()) for each in tests}

    def paired(self, data: str, first: Arm, second: Arm) -> dict[str, bool]:
        """Whether two sessions of 10 subjects differ in power."""
        made = [self.contribution(data, {"a": first, "b": second}) for _ in range(10)]

        def session(name: str) -> Cohort:
            own = [replace(each, parts={("a", "w", None): each.parts[name, "w", None]}) for each in made]
            return Cohort(name, {f"s{i}": [lambda each=each: each] for i, each in enumerate(own)})

        cohorts = [session("a"), session("b")]
        (test,) = self.study(cohorts, "power").tests(common_maps(cohorts)).values()
        return {"paired power": bool((test.p < 0.05).any())}


def layouts(design: str) -> list[tuple[str, str]]:
    """The methods of Simulator that a design is run with, each with its kind of data."""
    bands = [("within", "bands"), ("between", "bands")]
    contrasts = [("within", "trials"), ("within", "averages")]
    everything = [*contrasts, ("between", "trials"), ("paired", "trials"), *bands]
    return {"sensor": bands, "opposite": contrasts}.get(design.split()[0], everything)


def counts(simulator: Simulator, design: str, studies: int) -> dict[str, int]:
    found = dict[str, int]()
    for layout, data in layouts(design):
        for _ in range(studies):
            result = getattr(simulator, layout)(data, *DESIGNS[design])
            found |= {name: found.get(name, 0) + hit for name, hit in result.items()}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    studies = parser.parse_args().studies
    mne.set_log_level("ERROR")
    simulator = Simulator(eegloc.prepare(SAMPLE, events=[3], epoch=[-0.2, 0.4]).analysis)
    for design in DESIGNS:
        n = studies // 10 if design.startswith("true") else studies
        for test, count in counts(simulator, design, n).items():
            print(f"{design:28}{test:26}{count:4} of {n}", flush=True)


if __name__ == "__main__":
    main()
