"""Simulation-based calibration (Talts et al. 2018): among the posterior's draws, the truth ranks uniformly."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.learned.amortized.posterior import NeuralPosterior
from eegloc.inverse.learned.amortized.simulator import Simulator

# The last depends on the data, so a posterior that merely repeats the prior fails it (Modrák et al. 2023).
STATISTICS = ("number of sources", "sum of x", "sum of y", "sum of z", "distance from the best dipole")


def _statistics(places: Array, cells: Array, best: int) -> Array:
    """(sets, STATISTICS), from (sets, most sources) cells with -1 for none."""
    held, places = cells >= 0, places - places.mean(axis=0)
    nearest = np.where(held, np.linalg.norm(places[cells] - places[best], axis=2), 1).min(axis=1)
    return np.column_stack([held.sum(axis=1), (places[cells] * held[..., None]).sum(axis=1), nearest]).round(9)


def ranks(posterior: NeuralPosterior, count: int, random: np.random.Generator) -> Array:
    """(count, STATISTICS) from 0 to 1, on new simulations. Ties are broken at random."""
    simulator, rows = Simulator(posterior.problem, posterior.cells, 2 * count, random), []
    for _ in range(count):
        observation, truth = simulator.draw(random)
        scan = posterior.scanner.scan(observation)
        draws = posterior.belief(scan).draws(posterior.cells.prior, random)
        sets = np.vstack([np.pad(truth, (0, draws.shape[1] - len(truth)), constant_values=-1), draws])
        values = _statistics(posterior.cells.centres, sets, scan.candidates[0].cell)
        below, ties = (values < values[0]).sum(axis=0), (values == values[0]).sum(axis=0)
        rows.append((below + random.random(len(STATISTICS)) * ties) / len(sets))
    return np.array(rows)
