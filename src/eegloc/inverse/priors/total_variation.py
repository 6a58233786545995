"""Patches with edges: the MAP estimate of normal currents that are sparse in their gradient along the cortex."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.condensed import Condensed
from eegloc.inverse.penalised import Penalised
from eegloc.inverse.weighting import ORIENTATIONS
from eegloc.model.problem import Problem

if TYPE_CHECKING:
    from eegloc.inverse.learned.mcmc.convex import Convex
    from eegloc.inverse.solvers.patches import PatchFinder


class TotalVariation(Penalised):
    method: ClassVar[str] = "total variation on the cortex"
    citation: ClassVar[str] = "Ding 2009; Becker et al. 2017"
    needs_mesh: ClassVar[bool] = True
    needs_normals: ClassVar[bool] = True

    depth: float = Field(1, ge=0, le=2, description="Exponent that offsets the weakness of deep sources.")
    extent_mm: float = Field(
        5, ge=1, le=200, description="A patch costs its outline plus its area over this: more gives larger patches."
    )

    def clauses(self, problem: Problem) -> list[str]:
        own = [ORIENTATIONS["fixed"], f"a depth exponent of {self.depth:g}", f"a patch scale of {self.extent_mm:g} mm"]
        return [*own, *super().clauses(problem)]

    def convex(self, problem: Problem, data: Condensed, strength: Array) -> "Convex":
        return self.solver(problem).convex(data, strength)

    def solver(self, problem: Problem) -> "PatchFinder":
        from eegloc.inverse.solvers.patches import PatchFinder

        return PatchFinder(problem, self.depth, self.extent_mm / 1000, self.reweightings, self.positive)
