"""Independent ladders of tempered chains for one problem."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from eegloc.base.arrays import Array, fit_sphere
from eegloc.inverse.likelihood.head_noise import DENSE
from eegloc.inverse.sampling.chain import NEIGHBOURHOODS, State, Target, advance, empty_state
from eegloc.inverse.sampling.likelihood import Reduced
from eegloc.model.problem import Problem

LADDERS = 3
COLDNESS = np.geomspace(1, 0.06, 7)
ROUNDS, MOVES = 600, 24
KEPT = 200  # draws per ladder
# Set on benchmarks/setups.py and benchmarks/noise.py. Each source is ODDS times as likely as its absence, and
# WARINESS times that where head error, which can mimic a weak source, outweighs the noise.
ODDS, WARINESS = 0.05, 0.1
# Responses are often bilateral, and such a pair is easily mistaken for one deep source on the midline.
MIRRORED = 0.2  # prior odds that a source has a partner in the other hemisphere
MIRROR_SHARE = 0.03  # of the cortex, that counts as a place's mirror image


class Sampler:
    def __init__(self, problem: Problem, prior: Array, components: int, slots: int) -> None:
        """`prior` is each source's weight. With three components, orientations are along the MRI's axes."""
        self.slots, self.prior, space = slots, prior / prior.sum(), problem.space
        # On a sparse cap a true source gains little evidence, and missing it misplaces the others.
        self.density = min(1, len(problem.electrodes) / DENSE) ** 2
        self.skulls = problem.skulls and problem.skulls()
        terms = np.array([problem.gain] if self.skulls is None else self.skulls.gains)[..., :components]
        if self.skulls is not None:
            nodes = np.interp(np.log(self.skulls.ratios), np.log(self.skulls.ratios[[0, -1]]), [-1, 1])
            terms = np.tensordot(np.linalg.inv(np.vander(nodes, increasing=True)).astype(np.float32), terms, 1)
        terms = terms.transpose(2, 0, 3, 1)
        if components == 3:
            terms = space.frames.transpose(0, 2, 1)[:, None].astype(np.float32) @ terms
        whitened = terms.reshape(-1, terms.shape[-1]) @ problem.whitener.T.astype(np.float32)
        self.unit = float(np.abs(whitened).max())  # keeps float32 products in range
        self.gains = (whitened / np.float32(self.unit)).reshape(*terms.shape[:-1], -1)
        self.places = space.positions - fit_sphere(problem.electrodes)[0] if space.mni is None else space.mni / 1000
        # On a regular grid, ties would make "among the nearest" one-sided.
        places = space.positions + 1e-7 * np.random.default_rng(0).random(space.positions.shape)
        nearest = np.arange(2, min(NEIGHBOURHOODS[-1] + 1, max(len(space), 2)) + 1)
        self.reach, self.neighbours = KDTree(places).query(places, nearest)

    def ratio(self, skull: Array) -> Array | None:
        return None if self.skulls is None else np.exp(np.interp(skull, [-1, 1], np.log(self.skulls.ratios[[0, -1]])))

    def fields(self, draws: State, draw: int) -> Array:
        """(rank, dipoles) whitened, per A m."""
        count, mix = draws.counts[draw], draws.skull[draw] ** np.arange(self.gains.shape[1])
        gains = self.gains[draws.vertices[draw, :count]] * np.float64(self.unit)
        return np.einsum("ktor,t,ko->rk", gains, mix, draws.directions[draw, :count])

    def target(self, reduced: Reduced) -> Target:
        gains = self.gains.reshape(-1, self.gains.shape[-1]) @ reduced.rotation.T.astype(np.float32)
        data, weights = (np.ascontiguousarray(each, np.float32) for each in (reduced.data, reduced.weights))
        cumulative, odds = np.cumsum(self.prior), ODDS * WARINESS ** (reduced.head_share * self.density)
        return Target(
            gains.reshape(self.gains.shape),
            data,
            weights,
            reduced.amplitude,
            self.prior,
            cumulative / cumulative[-1],
            self.neighbours,
            self.reach,
            odds,
            reduced.log_silence,
            self.places,
            MIRRORED / (odds * MIRROR_SHARE),
        )

    def ever_longer(self, reduced: Reduced, random: np.random.Generator) -> Iterator[tuple[int, State]]:
        """The moves made so far, and KEPT draws from each ladder in turn. Each run is twice the last, and
        all that went before it is its warm-up."""
        target, shape = self.target(reduced), (self.slots, self.gains.shape[2])
        ladders = [(empty_state(len(COLDNESS), *shape), np.arange(len(COLDNESS))) for _ in range(LADDERS)]

        def run(rounds: int) -> State:
            runs = [empty_state(rounds, *shape) for _ in ladders]
            for (state, rung), draws in zip(ladders, runs):
                advance(target, state, COLDNESS, rung, MOVES, draws, random)
            keep = np.linspace(0, rounds - 1, KEPT).astype(int)
            return State(*(np.concatenate([field[keep] for field in fields]) for fields in zip(*runs)))

        rounds = ROUNDS
        run(rounds // 2)
        while True:
            yield (2 * rounds - ROUNDS // 2) * MOVES * len(COLDNESS) * LADDERS, run(rounds)
            rounds *= 2
