"""Which of a draw's sources belong to the response.

Background EEG comes in bursts, and a diffuse response in clumps. Both look like weak sources, and the sampler fits
them as such. So a slot's prior is a mixture of three, and given its strength it is a source with the probability

    1 / (1 + (burst / energy)^4)  x  1 / (1 + (clump / power)^2).
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.courses import Courses
from eegloc.inverse.sampling.draws import Drawn, Sample
from eegloc.inverse.sampling.shapes import Shapes
from eegloc.model.problem import Problem

# Set on benchmarks/population.py and benchmarks/noise.py.
BURST = (0.5, 1.0)  # of Courses.loudest: where trials show the noise at each frequency, and where there are none
CLUMP, WEAK = 0.9, 0.11  # a clump's amplitude, over the diffuse response's and over all sources'


def strengths(
    problem: Problem, shapes: Shapes, sample: Sample, drawn: Drawn, courses: Courses, temporal: Array
) -> tuple[Array, Array]:
    """Twice, like `drawn`: the probability that each is a source, and its amplitude at the electrodes. `temporal`
    is the courses over time."""
    amplitudes, energy = sample.draws.amplitudes, np.zeros(sample.draws.states.shape)
    whitened = sample.maps @ np.linalg.pinv(sample.turn @ shapes.basis).T
    for amplitude, noise in zip(amplitudes.transpose(2, 0, 1), courses.noise):
        relative = np.linalg.inv(noise) * np.linalg.eigvalsh(noise)[0]
        energy += amplitude**2 * (whitened @ relative * whitened).sum(axis=2)
    in_space = (whitened @ (problem.unwhitener.T @ problem.unwhitener) * whitened).sum(axis=2)
    power = np.abs(in_space * (amplitudes @ (temporal @ temporal.T) * amplitudes).sum(axis=2))
    burst = BURST[problem.mode_excess is None] * courses.loudest
    clump = CLUMP**2 * sample.diffuse_power(shapes) @ (temporal**2).sum(axis=1) + WEAK**2 * power.sum(axis=1)
    heard, power = np.tile(energy**4 / (energy**4 + burst**4 + 1e-300), 2), np.tile(power, 2) * drawn.shares
    together = power / np.maximum(drawn.shares, 0.5)  # twins of equal strength count as the one source that they are
    return drawn.real * heard / (1 + (clump[:, None] / (together + 1e-60)) ** 2), np.sqrt(power)
