"""Heads for simulations: the population's conductor, cap and electrodes, over a cortex that is folded otherwise."""

import numpy as np

from eegloc.base.arrays import Array, unit
from eegloc.head.population import drawn_heads
from eegloc.model.activity import Sheet
from eegloc.model.problem import Problem

FOLD, WAVES = 0.008, 12  # m over which the normals' error is alike, and the plane waves that make it


def sheet_of(problem: Problem) -> Sheet:
    return Sheet(problem.space.positions, problem.space.areas * problem.space.cortical)


def refolded_fields(problem: Problem, random: np.random.Generator) -> Array:
    """(channels, sources): what a unit current density along each source's true normal gives in the modelled head."""
    space, error = problem.space, problem.head_error
    phases = space.positions @ random.standard_normal((3, WAVES)) / FOLD + random.uniform(0, 2 * np.pi, WAVES)
    astray = np.cos(phases.astype("f4")) @ random.standard_normal((WAVES, 3)) * np.sqrt(2 / WAVES)
    normals = unit(
        space.frames[:, 0] * space.on_surface[:, None] + (np.radians(error.normal) / np.sqrt(2) + 1e-9) * astray
    )
    moments = np.einsum("vox,vx->vo", space.frames, normals)[:, : problem.gain.shape[2]] * space.areas[:, None]
    return np.einsum("cvo,vo->cv", problem.gain, moments.astype("f4"))


def true_fields(problem: Problem, random: np.random.Generator) -> Array:
    """The same in one drawn head, against the average."""
    head = drawn_heads(problem.electrodes, problem.space, problem.head_error, 1, random)[0]
    return (head - head.mean(axis=0)).astype("f4") @ refolded_fields(problem, random)
