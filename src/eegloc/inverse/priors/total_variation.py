"""Patches with edges: the MAP estimate of normal currents that are sparse in their gradient along the cortex."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from eegloc.arrays import Array
from eegloc.inverse.condensed import Condensed
from eegloc.inverse.estimate import Estimate
from eegloc.inverse.focal import source_of
from eegloc.inverse.penalised import Penalised, Solver
from eegloc.inverse.problem import Observation, Problem
from eegloc.inverse.weighting import depth_weights

if TYPE_CHECKING:
    from eegloc.inverse.parcels import Parcels
    from eegloc.inverse.variation import Variation

# Set on simulated patches of 3 to 25 mm radius (benchmarks/priors.py).
PENALTY = 0.5
RHO = 1.0
FIRST_STEPS, LATER_STEPS = 150, 40
EDGE = 0.1  # of the strongest parcel: weaker ones belong to no patch
SOFTNESS = 0.3  # of the largest jump: reweighting halves the penalty on one of this size
WORTH = 8  # the log evidence that a patch must add


class TotalVariation(Penalised):
    method: ClassVar[str] = "reweighted total variation on the cortex"
    citation: ClassVar[str] = "Ding 2009; Becker et al. 2017"
    needs_mesh: ClassVar[bool] = True

    depth: float = Field(1, ge=0, le=2, description="Exponent that offsets the weakness of deep sources.")
    extent_mm: float = Field(
        30, ge=1, le=200, description="A patch's area over this costs as much as its outline: more gives larger ones."
    )

    def solver(self, problem: Problem) -> Solver:
        from scipy import sparse

        from eegloc.inverse.parcels import Parcels
        from eegloc.inverse.variation import Variation

        parcels = Parcels(problem)
        costs = parcels.means(depth_weights(problem.gain - problem.gain.mean(axis=0), self.depth) ** -0.5)
        # Each row of the operator is a cost alone, so that all rows converge alike. Sizes go in the thresholds.
        on_edges = sparse.diags_array(costs[parcels.ends].mean(axis=0)) @ parcels.differences()
        operator = sparse.vstack([on_edges, 0.3 * sparse.diags_array(costs)], format="csr")
        sizes = np.concatenate([parcels.borders, parcels.areas / (self.extent_mm / 1000) / 0.3])
        fields = (parcels.members @ (problem.lead_field[..., 0] * problem.space.cortical).T).T.copy()
        return partial(
            self._solve, problem, parcels, Variation(fields, operator), costs, sizes / np.sqrt(parcels.areas.mean())
        )

    def _solve(
        self,
        problem: Problem,
        parcels: "Parcels",
        variation: "Variation",
        costs: Array,
        sizes: Array,
        data: Condensed,
        observation: Observation,
        strength: Array,
    ) -> tuple[Estimate, Array]:
        fields, strength = data.whitener @ variation.fields, parcels.means(strength)
        typical = np.sqrt(((fields / costs) ** 2).sum(axis=0).mean())
        alpha = PENALTY * typical * (np.sqrt(data.data.shape[1]) + 3) / 4
        thresholds = alpha * sizes * np.concatenate([strength[parcels.ends].mean(axis=0), strength])
        rho = RHO * 10 * alpha * strength.mean() * typical / (np.linalg.norm(data.data) + 1)
        advance, n = variation.stepper(data.whitener, data.data, rho, self.positive), len(parcels)
        split = advance(thresholds, FIRST_STEPS)
        for _ in range(self.reweightings if split.any() else 0):
            jumps = np.linalg.norm(split, axis=1)
            jumps[-n:] /= 0.3
            split = advance(thresholds / (1 + jumps / (SOFTNESS * jumps.max() + 1e-300)), LATER_STEPS)
        density = split[-n:] / (0.3 * costs[:, None])
        seen = np.linalg.norm(density, axis=1) * costs
        patches = parcels.connected(density, seen > EDGE * seen.max())
        return self._estimate(problem, parcels, data, fields, _supported(data, fields, _shapes(density, patches)))

    def _estimate(
        self, problem: Problem, parcels: "Parcels", data: Condensed, fields: Array, shapes: Array
    ) -> tuple[Estimate, Array]:
        columns, space = fields @ shapes, problem.space
        temporal = data.amplitudes(columns, self.positive)
        currents = shapes[parcels.labels] * (space.areas * space.cortical)[:, None]
        support = np.flatnonzero(currents.any(axis=1))
        sources = []
        for patch, course in zip(currents.T, temporal):
            inside = np.flatnonzero(patch)
            sources.append(source_of(space, inside, patch[inside, None, None], course[None], area=True))
        details = {"area_cm2": 1e4 * float(space.areas[support].sum())}
        spatial = currents[support, None].astype(np.float32)
        return Estimate(spatial, temporal, support, sources=sources, details=dict(details)), columns


def _shapes(density: Array, patches: list[Array]) -> Array:
    """(parcels, patches): each patch's profile, as an SD over the courses. A patch has one time course."""
    shapes = np.zeros((len(density), len(patches)))
    for k, patch in enumerate(patches):
        shapes[patch, k] = np.sqrt((density[patch] ** 2).mean(axis=1))
    return shapes


def _supported(data: Condensed, fields: Array, shapes: Array) -> Array:
    """Without the patches that the data can do without, and with the best supported first."""
    while True:
        columns = fields @ shapes
        without = [data.evidence(np.delete(columns, k, axis=1)) for k in range(shapes.shape[1])]
        shapes = shapes[:, np.argsort(without)]
        if not without or max(without) < data.evidence(columns) - WORTH:
            return shapes
        shapes = shapes[:, :-1]
