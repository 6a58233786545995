"""Starting the chains, and running them."""

import numpy as np

from eegloc.inverse.sampling.chain import sweep
from eegloc.inverse.sampling.density import EMPTY, Draw, Target, empty_draw
from eegloc.inverse.sampling.evidence import Fit, empty_fit

GUIDED, GUIDE_REACH = 2, 10  # their weight over that of tries from anywhere; and in cells


def fit_for(target: Target) -> Fit:
    return empty_fit(len(target.data), target.data.shape[1], len(target.log_odds))


def guided(target: Target, draws: list[Draw]) -> Target:
    """With births and jumps that mostly go near where those draws had a source."""
    states, cells = np.concatenate([draw.states for draw in draws]), len(target.neighbours)
    seen = np.bincount(states[states != EMPTY], minlength=len(target.prior)).astype(float)
    cortex, prior = (each[: target.kinds * cells].reshape(target.kinds, cells) for each in (seen, target.prior))
    near = target.neighbours[:, :GUIDE_REACH]
    cortex[:] = (cortex[:, near].mean(axis=2) + cortex.mean(axis=0)[near].mean(axis=1) / 2) * (prior > 0)
    proposal = np.diff(target.cumulative, prepend=0) + GUIDED * seen / (seen.sum() + 1e-9)
    proposal /= proposal.sum()
    tries = np.divide(proposal, target.prior, np.ones(len(seen)), where=(target.prior > 0) & (proposal > 0))
    return target._replace(cumulative=np.cumsum(proposal), log_tries=np.log(tries))


class Chain:
    """It starts with no source, and with more noise than there is, so that it finds the main ones first."""

    def __init__(self, target: Target, random: np.random.Generator, warming: int) -> None:
        self.target, self.random, self.fit, self.draw = target, random, fit_for(target), empty_draw(target)
        self.draws = list[Draw]()
        for coldness in np.geomspace(0.2, 1, warming):
            self._sweep(coldness)

    def _sweep(self, coldness: float) -> None:
        sweep(self.target, self.draw, coldness, self.fit, int(self.random.integers(2**32)))

    def extend(self, sweeps: int) -> None:
        for _ in range(sweeps):
            self._sweep(1.0)
            self.draws.append(Draw(*map(np.copy, self.draw)))


def warmed(target: Target, count: int, sweeps: int, random: np.random.Generator) -> list[Chain]:
    """Chains that have forgotten their start. Each learns where to try from them all."""
    chains = [Chain(target, random, sweeps // 2) for _ in range(count)]
    for _ in range(2):
        for chain in chains:
            chain.extend(sweeps // 4 + 1)
        better = guided(target, [draw for chain in chains for draw in chain.draws])
        for chain in chains:
            chain.target = better
    for chain in chains:
        chain.draws.clear()
    return chains
