"""Which of a draw's sources belong to the response.

Background EEG comes in bursts, a diffuse response in clumps, and a wrong head leaves ghosts. All look like weak
sources, and the sampler fits them as such. So a slot's prior is a mixture, and given its strength it is a source with
the probability

    Courses.responding, over its courses  x  1 / (1 + (clumps' and ghosts' power / its own)^3).
"""

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.inverse.likelihood.courses import Courses
from eegloc.inverse.sampling.draws import Drawn, Sample
from eegloc.inverse.sampling.shapes import Shapes
from eegloc.model.head_error import HeadError

# Set on benchmarks/population.py.
REPEAT, REPEATED = 0.025, 0.7  # m. A source this near a better one is ranked as if it were that much as likely
CERTAIN = 0.97  # the draws can't tell higher probabilities apart
MISMATCH = 0.2  # of a real scalp map, which no head model gives
CLUMP = 0.7  # its amplitude, over the diffuse response's


def strengths(
    shapes: Shapes, sample: Sample, drawn: Drawn, courses: Courses, temporal: Array, error: HeadError
) -> tuple[Array, Array]:
    """Twice, like `drawn`: the probability that each is a source, and its amplitude at the electrodes. `temporal`
    is the courses over time."""
    amplitudes, in_space = sample.draws.amplitudes, sample.volts(shapes)
    overlaps = amplitudes @ (temporal @ temporal.T) @ amplitudes.transpose(0, 2, 1)
    own = np.abs(np.diagonal(overlaps, axis1=1, axis2=2))
    power, others = in_space * own, 1 - np.eye(own.shape[1])
    in_step = (overlaps**2 * others * in_space[:, None]).sum(axis=2) / (own + 1e-60)  # the others' power in its course
    heard = amplitudes**2 @ courses.responding / ((amplitudes**2).sum(axis=2) + 1e-30)
    clump = CLUMP**2 * sample.diffuse_power(shapes) @ (temporal**2).sum(axis=1)
    clump = np.tile(clump[:, None] + (error.gain > 0) * MISMATCH**2 * in_step, 2)
    heard, power = np.tile(heard, 2), np.tile(power, 2) * drawn.shares
    together = power / np.maximum(drawn.shares, 0.5)  # twins of equal strength count as the one source that they are
    return drawn.real * heard / (1 + (clump / (together + 1e-60)) ** 3), np.sqrt(power)


def ranked(places: Array, drawn: Drawn, labels: Array, sizes: Array) -> list[int]:
    """The order of the (draws, sources) `labels`: by what each adds to those before it. Of certain sources the stronger
    come first, but a twin adds little to its other half.
    `places` is (draws, sources, 3); `sizes` is from `strengths`."""
    held = labels >= 0
    centres = (places * held[..., None]).sum(axis=0) / held.sum(axis=0)[:, None]
    power = (np.take_along_axis(sizes * np.where(drawn.shares < 0.5, 0.3, 1), labels, 1) * held).sum(axis=0)
    worth, order = np.minimum(held.mean(axis=0), CERTAIN), list[int]()
    near = (distances(centres, centres) < REPEAT) & (np.outer(centres[:, 0], centres[:, 0]) > 0)
    while len(order) < len(worth):
        left = [k for k in range(len(worth)) if k not in order]
        order.append(max(left, key=lambda k: (worth[k] * REPEATED ** near[k, order].any(), power[k])))
    return order
