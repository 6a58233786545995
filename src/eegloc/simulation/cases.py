"""Simulated averages: patches seen through a wrong head, in the recording's own noise."""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array, distances, square_root
from eegloc.base.errors import InputError
from eegloc.model.problem import Observation, Problem
from eegloc.model.recording import Trials
from eegloc.simulation.heads import TrueHeads
from eegloc.simulation.sources import Patches, time_course

CASES_PER_HEAD = 3
FEWEST_REAL_TRIALS = 10


@dataclass(frozen=True)
class Case:
    observation: Observation
    places: Array  # (sources, 3) m, in the MRI frame of the head that made them
    snrs: Array  # (sources,) each one's RMS over the noise's, in the window, at the electrodes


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
            return random.standard_normal((len(self.problem.whitener), root.shape[1])) @ root.T
        count = min(len(self.pieces), round(self.like.n_trials))
        chosen = self.pieces[random.choice(len(self.pieces), count, replace=False)]
        return np.tensordot(random.choice([-1, 1], count), chosen, 1) / np.sqrt(count * self.like.n_trials)


def simulate_cases(
    analysis: Analysis,
    trials: Trials,
    heads: TrueHeads,
    n_cases: int,
    snr: tuple[float, float],
    random: np.random.Generator,
    synchronous: bool = False,
) -> tuple[Problem, list[Case]]:
    """One, two and three sources by turns, in the recording's first window; or two `synchronous` ones."""
    problem = analysis.problems[0]
    if problem.times is None:
        raise InputError("The simulator plants event-related responses. Give a recording with events and no `bands`.")
    space, noise = heads.lead_field.space, NoiseSource(analysis, trials, problem)
    patches, cases = Patches(space), []
    noise_size = np.sqrt(np.diag(analysis.noise.covariance).mean() * noise.like.variance)
    for number in range(n_cases):
        if number % CASES_PER_HEAD == 0:
            conductor = heads.draw(random)
        centres, data = patches.centres(2 if synchronous else 1 + number % 3, random), noise.draw(random)
        snrs = np.exp(random.uniform(np.log(snr[0]), np.log(snr[1]), len(centres)))
        courses = [time_course(len(problem.times), random) for _ in centres]
        for centre, size, course in zip(centres, snrs, courses[:1] * 2 if synchronous else courses):
            field = conductor(*patches.around(centre, random))
            field = (field - field.mean()) / field.std()
            field += heads.error.gain / 2 * random.standard_normal(len(field))
            data += size * noise_size * np.outer(problem.whitener @ field, course)
        # A brain that lies otherwise in its head gives the same data from another place.
        moved = space.positions[centres] + heads.error.position * random.standard_normal(3)
        places = space.positions[distances(moved, space.positions).argmin(axis=1)]
        cases.append(Case(replace(noise.like, name=f"case{number:03d}", data=data), places, snrs))
    return replace(problem, observations=[case.observation for case in cases]), cases
