"""Simulated subjects, taken through the product's code from cleaned trials to p values.

They have two sources of varying place and strength, in brain and sensor noise that is correlated in time and
varies between trials and subjects.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.signal import lfilter

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import square_root
from eegloc.config.groups import Statistics
from eegloc.config.models import Model, question_of
from eegloc.config.priors import make_prior
from eegloc.groups.contribution import Morph, linear_contribution
from eegloc.groups.operator import group_operator
from eegloc.groups.study import Study
from eegloc.groups.subjects import Sample
from eegloc.groups.template import template
from eegloc.model.design import Question
from eegloc.model.noise import Level
from eegloc.model.recording import Average, Contrast, Rhythm, Trials
from eegloc.noise.estimation import estimate_noise

TIMES, WINDOW, BASELINE = np.arange(-20, 11) / 100, (25, 31), (0, 20)
COURSE = np.exp(-0.5 * ((TIMES - 0.075) / 0.02) ** 2)
SENSORS = 0.1  # their noise's variance, next to the background's
DIFFERENCE = {"a": 1, "b": -1}
CONTRASTS = {"wave": Contrast(DIFFERENCE), "strength": Contrast(DIFFERENCE, magnitude=True)}


@dataclass(frozen=True)
class Arm:
    """A condition or a group."""

    trials: int = 24
    noise: float = 1  # of the brain's background and the sensors alike
    sensors: float = 1  # of the sensors' noise alone
    strength: float = 1


class Simulator:
    def __init__(
        self, prepared: Analysis, prior: str | dict = "sloreta", seed: int = 0, per_hemisphere: int = 162
    ) -> None:
        whole, head = template(per_hemisphere), prepared.lead_field
        keep = head.cortex.source[whole.tested]
        head = replace(head, gain=head.gain[:, keep], space=head.space.subset(keep))
        points = np.arange(len(keep))
        self.template = replace(
            whole, space=head.space, tested=points, nearest=points, interpolation=sparse.eye_array(len(keep))
        )
        self.base = replace(
            prepared,
            recording=replace(prepared.recording, identities=np.empty((0, 2), int)),
            lead_field=replace(head, cortex=replace(head.cortex, source=points, folded=head.space.positions)),
        )
        self.morph = Morph(self.base.lead_field, self.template)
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
        identities = {name: [(file, i) for i in range(len(data))] for file, (name, data) in enumerate(trials.items())}
        noise = replace(self.base.noise, levels=unused)
        return replace(self.base, recording=recording, noise=noise), Trials(trials, identities=identities)

    def rhythmic(self, arms: dict[str, Arm]):
        topography, rhythms = self.topography(), []
        for name, arm in arms.items():
            waves = arm.strength * topography[:, None] * self.random.standard_normal((arm.trials, 1, 6))
            data, parts = 1e-5 * (waves + self.noise(arm, 6)), np.array_split(np.arange(arm.trials), 10)
            blocks = np.array([(data[i] @ data[i].transpose(0, 2, 1)).mean(axis=0) for i in parts])
            rhythms.append(Rhythm(name, None, "alpha", blocks, np.array([len(i) for i in parts]), 6))
        contrasts = {"ratio": Contrast(DIFFERENCE)} if len(arms) == 2 else {}
        changed = {"windows": {}, "bands": {"alpha": (8, 13)}, "rhythms": rhythms, "contrasts": contrasts}
        noise = replace(self.base.noise, levels={(name, None, "alpha"): Level(1, 1) for name in arms})
        return replace(self.base, recording=replace(self.base.recording, **changed), noise=noise), Trials()

    def contribution(self, data: str, arms: dict[str, Arm]):
        made = self.rhythmic(arms) if data in ("bands", "sensors") else self.evoked(arms, data == "trials")
        return linear_contribution("simulated", *made, lambda _: self.operator, self.morph)

    def study(self, question: Question, made: dict, compare: str = "auto") -> Study:
        """With 101 shuffles, as 5 of them are just under 0.05."""
        sample = Sample(question, made.__getitem__)
        options = Statistics(permutations=101, compare=compare)
        return Study(sample, self.template, options, int(self.random.integers(2**31)))

    def one_group(self, subjects: list) -> Study:
        made = numbered("s", subjects)
        return self.study(Question.mean_of("all", alone(made)), made)

    def two_groups(self, first: list, second: list, compare: str = "auto") -> Study:
        x, y = numbered("x", first), numbered("y", second)
        return self.study(Question.difference_of({"x": alone(x), "y": alone(y)}), x | y, compare)

    def paired(self, subjects: list, compare: str) -> Study:
        """Each subject's two conditions are taken as sessions."""
        made, groups = {}, {"a": {}, "b": {}}
        for subject, each in numbered("s", subjects).items():
            for name, group in groups.items():
                made[subject + name] = replace(each, parts={("a", "w", None): each.parts[name, "w", None]})
                group[subject] = [subject + name]
        return self.study(Question.difference_of(groups), made, compare)

    def model(self, rows: list[tuple[dict, object]], formula: str, test: str, compare: str = "auto") -> Study:
        """From each subject's cells and contribution."""
        made, facts = (numbered("s", column) for column in list(zip(*rows))[::-1])
        model = Model(group="all", formula=formula, test=test)
        return self.study(question_of(model, alone(made), facts, "model"), made, compare)


def numbered(prefix: str, items) -> dict:
    return {f"{prefix}{i}": each for i, each in enumerate(items)}


def alone(names) -> dict[str, list[str]]:
    return {name: [name] for name in names}


def findings(study: Study, condition: str = "a") -> tuple[bool, bool]:
    """Whether a map has a cluster at p < 0.05, and whether it has a region."""
    tested = study.tested(study.values(next(key for key in study.sample.maps if key[0] == condition)))
    return bool((tested.p < 0.05).any()), bool((tested.regions.p < 0.05).any())
