"""The prior over sources, and one observation as the sampler sees it. docs/patches.md has the equations.

The constants are set on benchmarks/population.py.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from eegloc.base.arrays import Array
from eegloc.inverse.knowledge import place_prior
from eegloc.inverse.likelihood.courses import Courses
from eegloc.inverse.sampling.density import Target
from eegloc.inverse.sampling.shapes import EXTENTS, Shapes
from eegloc.model.problem import Problem

SIZE_SHARES, TWIN_SHARES = (0.5, 0.17, 0.17, 0.16), (0.05, 0.15, 0.4, 0.5)  # by shapes.EXTENTS
IF_SMALL = (0.925, 0.025, 0.025, 0.025)  # larger ones are kept only to see whether the data insists on them
OTHER_SHARES = (0.03, 0.05, 0.15)  # of slots hold the hindbrain, the eyes, or an electrode with a signal of its own
UNRESOLVED = 0.03  # m. Small twins that are closer than this are one source
SLOTS = 6
FURTHER, EMPTY_ODDS = 0.15, 1.5  # the prior odds of each further slot's being in use; and of no source at all
SYNCHRONOUS = 0.25  # the chance that a further source shows no time course of its own
VISIBILITY = 0.5
SIZE = (0.55, 0.65)  # a source's amplitude over the whole response's: the median, and the SD of the logarithm
# Amplitudes too. Each has a mode, and the SDs of the logarithm below and above it.
NOISE = (1.0, 0.15, 0.15)  # a course's noise, over what was measured
ROUGH = (0.04, 0.9, 0.45)  # each electrode's own error, over the RMS of the sources' map
DIFFUSE = (0.09, 1.0, 0.4)  # activity everywhere, in a course, over the sources
UNEVEN = (1.0, 0.9, 0.35)  # and in one course over that
MISFIT = (0.7, 0.5)  # this cap's error over the population's RMS: the median, and the SD of the logarithm
NEIGHBOURS = 40
HINDBRAIN_TRIES = 10  # times its prior: no small step leads there, so it is proposed more often


@dataclass(frozen=True)
class Places:
    """The prior of one slot's state."""

    row: Array
    prior: Array
    sources: Array
    neighbours: Array
    centres: Array  # (sources of the space,) the prior of each as a centre


def places_of(problem: Problem, shapes: Shapes, small_only: bool) -> Places:
    # Of equally strong sources, those that the electrodes see well are the likelier to stand out of the noise.
    visibility = problem.gain.var(axis=0, dtype=float).sum(axis=1) ** (VISIBILITY / 2)
    centres, cells, others = place_prior(problem) * visibility, shapes.cells, sum(shapes.others)
    alone = cells.sums @ centres / centres.sum()
    paired = np.sqrt(alone * alone[shapes.mirror]) * (shapes.mirror >= 0)
    sizes, twins = np.array(IF_SMALL if small_only else SIZE_SHARES), np.array(TWIN_SHARES)
    apart = np.linalg.norm(cells.places - cells.places[shapes.mirror], axis=1)
    distinct = (apart > UNRESOLVED) | (np.array(EXTENTS)[:, None] > UNRESOLVED / 3)
    kinds = np.vstack([np.outer(sizes * (1 - twins), alone), np.outer(sizes * twins, paired) * distinct])
    shares = np.array(OTHER_SHARES)
    shares[0] *= problem.space.on_surface.any()  # a volume has a hindbrain of its own
    prior = np.append((1 - shares.sum()) * kinds / kinds.sum(), np.repeat(shares / shapes.others, shapes.others))
    nearest = KDTree(cells.places).query(cells.places, np.arange(1, min(NEIGHBOURS, len(cells)) + 1))[1]
    row = np.append(shapes.row, np.arange(-others, 0) + len(shapes.factors))
    return Places(
        row,
        prior,
        np.repeat([1, 2, 1, 1, 0], [kinds.size // 2, kinds.size // 2, *shapes.others]),
        nearest.astype(np.int32),
        centres,
    )


def target_of(problem: Problem, shapes: Shapes, places: Places, courses: Courses, most: int) -> Target:
    """In its basis the diffuse response is uncorrelated, and so is the sum of the noise and a typical error of the
    electrodes. What is left off the diagonal is neglected."""
    volts = ((courses.columns @ problem.unwhitener.T) ** 2).sum(axis=1) + 1e-300
    energies, n = volts / shapes.diffuse_volts, len(volts)
    rough = volts[:, None, None] / len(problem.electrodes) * shapes.rough
    noise = shapes.basis @ courses.noise @ shapes.basis.T
    usual = noise + ROUGH[0] ** 2 * rough
    diffuse, turn = linalg.eigh(shapes.diffuse, (usual / np.trace(usual, axis1=1, axis2=2)[:, None, None]).mean(axis=0))
    parts = [((each @ turn) * turn).sum(axis=1) for each in (noise, rough)]
    parts.append(np.tile(energies.sum() * np.maximum(diffuse, 0), (n, 1)))
    priors = np.array([NOISE] * n + [ROUGH, DIFFUSE] + [UNEVEN] * n)
    signal = (
        energies if courses.loudness is None else energies * np.maximum(1 - 1 / (courses.loudness + 1e-9), 0.2) ** 2
    )
    tries = np.ones(len(places.prior))
    tries[shapes.row.size :][: shapes.others[0]] = HINDBRAIN_TRIES
    tries /= tries @ places.prior
    slots, basis = max(most, min(most + 2, SLOTS)), turn.T @ shapes.basis
    own_course = np.concatenate([[1], np.sort(courses.responding)[-2::-1], np.zeros(slots)])[:slots]
    return Target(
        data=(courses.columns @ basis.T).astype("f4"),
        parts=np.stack(parts, axis=1).astype("f4"),
        owner=np.column_stack([np.arange(n), np.full(n, n), np.full(n, n + 1), n + 2 + np.arange(n)]),
        level_modes=2 * np.log(priors[:, 0]),
        level_sds=2 * priors[:, 1:],
        factors=shapes.factors,
        erring=shapes.erring,
        misfit=MISFIT,
        turn=np.ascontiguousarray(turn.T, "f4"),
        skull=(turn.T @ shapes.skull).astype("f4"),
        row=places.row,
        prior=places.prior,
        cumulative=np.cumsum(places.prior * tries),
        log_tries=np.log(tries),
        sources=places.sources,
        neighbours=places.neighbours,
        kinds=len(shapes.row),
        log_odds=np.log(
            FURTHER * (SYNCHRONOUS + (1 - SYNCHRONOUS) * own_course) * np.arange(1, slots + 1) / np.arange(slots, 0, -1)
        ),
        most_sources=most,
        log_empty=float(np.log(EMPTY_ODDS)),
        scales=np.sqrt(signal / signal.sum()),
        log_size=float(np.log(SIZE[0] * np.sqrt(energies.sum()))),
        size_sd=SIZE[1],
        energy=float(energies.sum()),
    )
