"""Currents that follow Matérn fields on the cortex, as a source covariance."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from eegloc.base.arrays import Array
from eegloc.inverse.weighting import DepthWeighted
from eegloc.model.problem import Problem

if TYPE_CHECKING:
    from eegloc.inverse.solvers.matern import MaternField


@dataclass(frozen=True)
class FieldCovariance:
    field: "MaternField"
    loadings: Array  # (sources, components, fields): currents from independent unit fields

    def times(self, fields: Array) -> Array:
        of_fields = fields[..., : self.loadings.shape[1]].transpose(1, 0, 2) @ self.loadings
        correlated = self.field.correlate(of_fields.reshape(len(self.loadings), -1)).reshape(of_fields.shape)
        return (correlated @ self.loadings.transpose(0, 2, 1)).transpose(1, 0, 2)

    @property
    def variances(self) -> Array:
        return (self.loadings**2).sum(axis=(1, 2))

    def draw(self, random: np.random.Generator, count: int) -> Array:
        """(sources, components, count)."""
        n, _, fields = self.loadings.shape
        return self.loadings @ self.field.draw(random, fields * count).reshape(n, fields, count)


class OnField(DepthWeighted):
    length_mm: float = Field(20, ge=2, le=200, description="Distance along the cortex over which sources are alike.")

    def clauses(self, problem: Problem) -> list[str]:
        return [*super().clauses(problem), f"a correlation length of {self.length_mm:g} mm"]

    def loadings(self, problem: Problem) -> Array:
        """One field for the normal current. Tangents have no common direction over a mesh, so tangential
        currents are the projections of three more, along the MRI's axes."""
        sds = np.sqrt(self.variances(problem))
        if sds.shape[1] == 1:
            return sds[..., None]
        loadings = np.zeros((len(sds), 3, 4))
        loadings[:, 0, 0], loadings[:, 1:, 1:] = 1, problem.space.frames[:, 1:]
        return loadings * sds[..., None]

    def covariance(self, problem: Problem) -> FieldCovariance:
        from eegloc.inverse.solvers.matern import matern_field

        return FieldCovariance(matern_field(problem.space, self.length_mm / 1000), self.loadings(problem))
