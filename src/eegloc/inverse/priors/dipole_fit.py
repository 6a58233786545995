"""The maximum-likelihood fit of a given number of dipoles, by alternating projection."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from eegloc.base.arrays import Array, square_root, unit
from eegloc.inverse.weighting import Oriented
from eegloc.model.estimate import Estimate, Source
from eegloc.model.problem import Observation, Problem

MOST_SWEEPS = 20


class DipoleFit(Oriented):
    method: ClassVar[str] = "a maximum-likelihood dipole fit by alternating projection"
    citation: ClassVar[str] = "Ziskind and Wax 1988"

    n_sources: int = Field(1, ge=1, le=10, description="How many dipoles to fit.")
    orientation: Literal["free", "fixed"] | None = Field(
        None, description="`free`, the default, fits one orientation per dipole; `fixed` takes the cortex's normal."
    )

    def orientation_in(self, problem: Problem) -> str:
        return self.orientation or ("fixed" if problem.gain.shape[2] == 1 else "free")

    def clauses(self, problem: Problem) -> list[str]:
        return [*super().clauses(problem), f"the number of dipoles set to {self.n_sources}"]

    def obstacle(self, problem: Problem) -> str | None:
        if 3 * self.n_sources >= len(problem.whitener):
            return f"{self.n_sources} dipoles are too many for data of rank {len(problem.whitener)}"
        return super().obstacle(problem)

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        gains = problem.lead_field[..., : len(self.component_variances(problem))]
        independent = problem.independent(observation)
        data, grams = square_root(independent @ independent.T), np.einsum("rvo,rvp->vop", gains, gains, optimize=True)
        vertices, directions = np.zeros(self.n_sources, int), np.zeros((self.n_sources, gains.shape[2]))
        profiles, best = np.zeros((self.n_sources, len(grams))), -np.inf
        for sweep in range(1 if self.n_sources == 1 else MOST_SWEEPS):
            for k in range(self.n_sources):
                others = [i for i in range(self.n_sources if sweep else k) if i != k]
                fields = np.einsum("rko,ko->rk", gains[:, vertices[others]], directions[others])
                profiles[k], turned = _scan(gains, grams, data, np.linalg.qr(fields)[0])
                vertices[k] = np.where(problem.space.cortical, profiles[k], -np.inf).argmax()
                directions[k] = turned[vertices[k]]
            best, previous = profiles[-1, vertices[-1]], best
            if best - previous < 0.01:
                break
        directions *= np.where(directions[:, :1] < 0, -1, 1)
        fields = np.einsum("rko,ko->rk", gains[:, vertices], directions)
        courses = np.linalg.lstsq(fields, observation.data, rcond=None)[0]
        order = np.argsort(-np.linalg.norm(fields, axis=0) * np.linalg.norm(courses, axis=1))
        support, rows = np.unique(vertices, return_inverse=True)
        spatial = np.zeros((len(support), gains.shape[2], self.n_sources))
        spatial[rows, :, np.arange(self.n_sources)] = directions
        return Estimate(
            spatial,
            courses,
            support,
            sources=[Source(int(vertices[k]), np.zeros(3), courses[k]) for k in order],
            log_likelihood=((profiles - profiles.max(axis=1, keepdims=True)).max(axis=0) / 2).astype(np.float32),
        )


def _scan(gains: Array, grams: Array, data: Array, taken: Array) -> tuple[Array, Array]:
    """At each source: the energy that it explains together with the orthonormal fields `taken`, at its best
    orientation, and that orientation."""
    shared, rest = np.tensordot(gains, taken, (0, 0)), data - taken @ (taken.T @ data)
    ridge = 1e-9 * np.trace(grams, axis1=1, axis2=2)[:, None, None] * np.eye(grams.shape[1]) + 1e-30
    inverse = np.linalg.inv(np.linalg.cholesky(grams - shared @ shared.transpose(0, 2, 1) + ridge))
    seen = inverse @ np.tensordot(gains, rest, (0, 0))
    values, vectors = np.linalg.eigh(seen @ seen.transpose(0, 2, 1))
    return values[:, -1] + ((taken.T @ data) ** 2).sum(), unit(np.einsum("vpo,vp->vo", inverse, vectors[..., -1]))
