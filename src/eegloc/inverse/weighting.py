"""The options `orientation` and `depth`."""

from typing import Literal

import numpy as np
from pydantic import Field

from eegloc.base.arrays import Array
from eegloc.inverse.prior import Prior
from eegloc.model.problem import Problem

LOOSE = 0.2  # variance along the cortex, over that along its normal (Lin et al. 2006)
DEPTH_LIMIT = 100  # no source is lifted by more than this in power, as in MNE
ORIENTATIONS = {
    "fixed": "currents along the cortical normal",
    "loose": f"loose orientation ({LOOSE:g})",
    "free": "free orientation",
}


class Oriented(Prior):
    orientation: Literal["free", "loose", "fixed"] | None = Field(
        None, description="`fixed` to the cortex's normal, `loose` or `free`. Default: `loose` on a cortex."
    )

    def orientation_in(self, problem: Problem) -> str:
        usual = "fixed" if problem.gain.shape[2] == 1 else "loose" if problem.space.on_surface.any() else "free"
        return self.orientation or usual

    def clauses(self, problem: Problem) -> list[str]:
        return [ORIENTATIONS[self.orientation_in(problem)], *super().clauses(problem)]

    def component_variances(self, problem: Problem) -> Array:
        """(3,), or (1,) where only the normal is used."""
        return np.array({"fixed": [1.0], "loose": [1, LOOSE, LOOSE], "free": [1.0, 1, 1]}[self.orientation_in(problem)])

    def source_variances(self, problem: Problem) -> Array:
        """(sources, components). A source in a volume has no normal, so it is free, as in MNE."""
        return np.where(problem.space.on_surface[:, None], self.component_variances(problem), 1.0)

    def obstacle(self, problem: Problem) -> str | None:
        if problem.gain.shape[2] == 1:
            if self.orientation_in(problem) != "fixed":
                return f"`orientation: {self.orientation}` needs three components, and this forward has one"
        elif self.orientation_in(problem) == "fixed" and problem.space.kind == "mixed":
            return "`orientation: fixed` needs normals, and the sources of `deep` or of a mixed forward have none"
        elif self.orientation_in(problem) != "free" and not problem.space.on_surface.any():
            return f"`orientation: {self.orientation}` needs a cortex, and this forward is a {problem.space.kind} one"
        return super().obstacle(problem)


class DepthWeighted(Oriented):
    depth: float = Field(0.8, ge=0, le=2, description="Exponent that offsets the weakness of deep sources.")

    def clauses(self, problem: Problem) -> list[str]:
        return [*super().clauses(problem), f"a depth exponent of {self.depth:g}"]

    def variances(self, problem: Problem) -> Array:
        """(sources, components): relative prior variances."""
        return depth_weights(problem.gain, self.depth)[:, None] * self.source_variances(problem)


def depth_weights(gain: Array, exponent: float) -> Array:
    per_source = gain.transpose(1, 2, 0).astype(float)
    power = np.linalg.eigvalsh(per_source @ per_source.transpose(0, 2, 1))[:, -1]
    weights = 1 / np.maximum(power, 1e-12 * power.max())
    capped = weights[weights > DEPTH_LIMIT * weights.min()]
    return np.minimum(weights / (capped.min() if len(capped) else weights.max()), 1) ** exponent
