"""From the total-variation estimate to patches, each with one time course and an area."""

import numpy as np
from scipy import sparse

from eegloc.base.arrays import Array
from eegloc.inverse.focal import source_of
from eegloc.inverse.learned.mcmc.convex import Convex
from eegloc.inverse.likelihood.condensed import WORTH, Condensed
from eegloc.inverse.solvers.parcels import Parcels
from eegloc.inverse.solvers.variation import Variation
from eegloc.inverse.weighting import depth_weights
from eegloc.model.estimate import Details, Estimate
from eegloc.model.problem import Observation, Problem

# Set on simulated patches of 3 to 25 mm radius (`planted` in benchmarks/priors.py, seeds 1 and 3).
PENALTY = 0.15
EDGE = 0.2  # of the strongest parcel: weaker ones belong to no patch
SOFTNESS = 2.5  # of the largest jump: reweighting halves the penalty on one of this size
RHO, VALUE_ROWS = 30, 0.3  # these two only set how fast the solver converges
FIRST_STEPS, LATER_STEPS = 150, 40


class PatchFinder:
    def __init__(self, problem: Problem, depth: float, extent: float, reweightings: int, positive: bool) -> None:
        self.space, self.reweightings, self.positive = problem.space, reweightings, positive
        self.parcels = parcels = Parcels(problem)
        self.costs = parcels.means(depth_weights(problem.gain - problem.gain.mean(axis=0), depth) ** -0.5)
        # Rows of the operator hold only the depth's cost, so that all converge alike. Sizes go in the thresholds.
        jumps = sparse.diags_array(self.costs[parcels.ends].mean(axis=0)) @ parcels.differences()
        operator = sparse.vstack([jumps, VALUE_ROWS * sparse.diags_array(self.costs)], format="csr")
        self.sizes = np.append(parcels.borders, parcels.areas / extent / VALUE_ROWS) / np.sqrt(parcels.areas.mean())
        fields = parcels.members @ (problem.lead_field[..., 0] * problem.space.cortical).T
        self.variation = Variation(np.ascontiguousarray(fields.T), operator)

    def __call__(self, data: Condensed, observation: Observation, strength: Array) -> tuple[Estimate, Array]:
        """Reweighting sharpens edges, but may also break one patch into several. So the evidence, less the cost of
        each patch, chooses between its result and the convex one."""
        fields = data.whitener @ self.variation.fields
        found = [self._shapes(data, fields, each) for each in self._densities(data, fields, strength)]
        shapes = max(found, key=lambda each: data.evidence(fields @ each) - WORTH * each.shape[1])
        return self._estimate(shapes, data.amplitudes(fields @ shapes, self.positive)), fields @ shapes

    def _shapes(self, data: Condensed, fields: Array, density: Array) -> Array:
        """(parcels, patches), of the patches that the data supports."""
        sds = np.sqrt((density**2).mean(axis=1))
        patches = self.parcels.connected(density, sds * self.costs > EDGE * (sds * self.costs).max())
        shapes = np.zeros((len(sds), len(patches)))
        for k, patch in enumerate(patches):
            shapes[patch, k] = sds[patch]
        return shapes[:, data.supported([(fields @ shape)[:, None] for shape in shapes.T])]

    def _thresholds(self, data: Condensed, fields: Array, strength: Array) -> tuple[Array, float]:
        """One for each row of the operator; and the solver's rho."""
        typical = np.sqrt(((fields / self.costs) ** 2).sum(axis=0).mean())
        alpha = PENALTY * typical * (np.sqrt(data.data.shape[1]) + 3)
        thresholds = alpha * self.sizes * np.append(strength[self.parcels.ends].mean(axis=0), strength)
        return thresholds, RHO * alpha * strength.mean() * typical / (np.linalg.norm(data.data) + 1)

    def convex(self, data: Condensed, strength: Array) -> Convex:
        parcels, fields, n = self.parcels, data.whitener @ self.variation.fields, len(self.parcels)
        weights = (
            self._thresholds(data, fields, parcels.means(strength))[0] * self.variation.operator.max(axis=1).toarray()
        )
        places = parcels.members @ self.space.positions / parcels.areas[:, None]
        to_currents = (self.space.areas * self.space.cortical)[:, None]
        return Convex(fields[..., None], weights[-n:], places, parcels.labels, to_currents, parcels.ends, weights[:-n])

    def _densities(self, data: Condensed, fields: Array, strength: Array) -> list[Array]:
        """(parcels, courses) each: under the convex penalty, and after reweighting."""
        (thresholds, rho), n = self._thresholds(data, fields, self.parcels.means(strength)), len(self.parcels)
        advance = self.variation.stepper(data.whitener, data.data, rho, self.positive)
        split = advance(thresholds, FIRST_STEPS)
        convex = split[-n:].copy()
        for _ in range(self.reweightings if split.any() else 0):
            sizes = np.linalg.norm(split, axis=1)
            sizes[-n:] /= VALUE_ROWS
            split = advance(thresholds / (1 + sizes / (SOFTNESS * sizes.max() + 1e-300)), LATER_STEPS)
        return [each / (VALUE_ROWS * self.costs[:, None]) for each in (convex, split[-n:])]

    def _estimate(self, shapes: Array, temporal: Array) -> Estimate:
        currents = shapes[self.parcels.labels] * (self.space.areas * self.space.cortical)[:, None]
        support, sources = np.flatnonzero(currents.any(axis=1)), []
        for patch, course in zip(currents.T, temporal):
            inside = np.flatnonzero(patch)
            sources.append(source_of(self.space, inside, patch[inside, None, None], course[None], area=True))
        details: Details = {"area_cm2": 1e4 * float(self.space.areas[support].sum())}
        return Estimate(currents[support, None].astype(np.float32), temporal, support, sources=sources, details=details)
