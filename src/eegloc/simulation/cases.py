"""Simulated averages: patches seen through a wrong head, in the recording's own noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array, square_root
from eegloc.base.errors import InputError
from eegloc.head.true_heads import sheet_of, true_fields
from eegloc.model.activity import KINDS, centre_of, scalp_signal
from eegloc.model.problem import Average, Observation, Problem
from eegloc.model.recording import Trials

USUAL_KINDS = ("small", "large", "bilateral")
FEWEST_REAL_TRIALS = 10


@dataclass(frozen=True)
class Case:
    observation: Observation
    places: Array  # (sources, 3) m, in the MRI frame of the head that made them
    kind: str


class NoiseSource:
    """Whitened noise like an average's: the recording's own trials with random signs, or where there are
    too few, Gaussian draws from its noise model."""

    def __init__(self, analysis: Analysis, trials: Trials, problem: Problem) -> None:
        span = slice(*analysis.recording.windows[problem.window or ""])
        groups = [data[..., span] for data in trials.by_condition.values() if len(data) > 1]
        pieces = [(data - data.mean(axis=0)) * np.sqrt(len(data) / (len(data) - 1)) for data in groups]
        pieces += [] if trials.background is None else [trials.background[..., span]]
        real = sum(map(len, pieces)) >= FEWEST_REAL_TRIALS
        self.pieces = problem.whitener @ np.concatenate(pieces) if real else None
        self.problem = problem
        conditions = [each for each in problem.observations if not each.is_contrast]
        self.like = sorted(conditions, key=lambda each: each.variance)[len(conditions) // 2]

    def draw(self, random: np.random.Generator) -> Array:
        if self.pieces is None:
            assert self.problem.temporal_noise is not None
            root = square_root(self.problem.temporal_noise * self.like.variance)
            return self.problem.white_noise(random, root.shape[1]) @ root.T
        count = min(len(self.pieces), round(self.like.n_trials))
        chosen = self.pieces[random.choice(len(self.pieces), count, replace=False)]
        return np.tensordot(random.choice([-1, 1], count), chosen, 1) / np.sqrt(count * self.like.n_trials)


def simulate_cases(
    analysis: Analysis,
    trials: Trials,
    n_cases: int,
    snr: tuple[float, float],
    random: np.random.Generator,
    kinds: Sequence[str] = USUAL_KINDS,
    true: Problem | None = None,
) -> tuple[Problem, list[Case]]:
    """One, two and three sources of each kind by turns, in the recording's first window. Heads are drawn around
    that of `true`, by default the recording's."""
    problem = analysis.problems[0]
    if problem.is_rhythm:
        raise InputError("The simulator plants event-related responses. Give a recording with events and no `bands`.")
    true, noise, cases = true or problem, NoiseSource(analysis, trials, problem), []
    sheet, noise_size = sheet_of(true), np.sqrt(np.diag(analysis.noise.covariance).mean() * noise.like.variance)
    for number in range(n_cases):
        kind = kinds[number // 3 % len(kinds)]
        planted = KINDS[kind](sheet, 1 + number % 3, len(problem.sample_times), random)
        sizes = noise_size * np.exp(random.uniform(np.log(snr[0]), np.log(snr[1]), len(planted.networks)))
        data = problem.whitener @ scalp_signal(planted, sheet, true_fields(true, random), sizes, random)[0]
        # A brain that lies otherwise in its head gives the same data from another place.
        places = np.array([centre_of(patch, sheet)[0] for patch in planted.patches])
        places += true.head_error.position * random.standard_normal(3)
        average = Average(f"case{number:03d}", data + noise.draw(random), noise.like.variance, noise.like.n_trials)
        cases.append(Case(average, places, kind))
    return replace(problem, observations=[case.observation for case in cases]), cases
