"""Which of a draw's sources belong to the response.

Background EEG comes in bursts, and a diffuse response in clumps. Both look like weak sources, and the sampler fits
them as such. So a slot's prior is a mixture of three, and given its strength it is a source with the probability

    1 / (1 + (burst / energy)^4)  x  1 / (1 + (WEAK / share)^8).
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.courses import Courses
from eegloc.inverse.sampling.draws import Sample
from eegloc.inverse.sampling.shapes import Shapes
from eegloc.model.problem import Observation, Problem

# Set on benchmarks/population.py and benchmarks/noise.py.
BURST = (0.45, 0.8)  # of Courses.loudest: where trials show the noise at each frequency, and where there are none
CLUMP, A, B = 0.7, 4, 2
WEAK = 0.05  # of the response's amplitude


def strengths(
    problem: Problem, shapes: Shapes, sample: Sample, observation: Observation, courses: Courses
) -> tuple[Array, Array]:
    """(draws, slots) twice: the probability that each is a source, and its amplitude at the electrodes."""
    amplitudes, temporal = sample.draws.amplitudes, courses.over_time(observation)
    whitened = sample.maps @ np.linalg.pinv(sample.turn @ shapes.basis).T
    energy = sum(
        amplitudes[..., j] ** 2
        * (whitened @ np.linalg.inv(noise) * whitened).sum(axis=2)
        * np.linalg.eigvalsh(noise)[0]
        for j, noise in enumerate(courses.noise)
    )
    in_space = (whitened @ (problem.unwhitener.T @ problem.unwhitener) * whitened).sum(axis=2)
    power = in_space * (amplitudes @ (temporal @ temporal.T) * amplitudes).sum(axis=2)
    burst = BURST[problem.mode_excess is None] * courses.loudest
    to_volts = problem.unwhitener @ np.linalg.pinv(shapes.basis)
    everywhere = np.trace(to_volts @ shapes.diffuse @ to_volts.T) * (courses.columns**2).sum()
    clump = CLUMP**2 * everywhere * sample.levels[..., 2] @ (temporal**2).sum(axis=1) + WEAK**2 * power.sum(axis=1)
    power = np.abs(power)
    return energy**A / (energy**A + burst**A + 1e-300) / (1 + (clump[:, None] / (power + 1e-60)) ** B), np.sqrt(power)
