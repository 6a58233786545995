"""Few sources, the same at all times: the MAP estimate under a mixed L2,1 norm, reweighted towards L0."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from eegloc.base.arrays import Array
from eegloc.inverse.equalising import equalisers
from eegloc.inverse.focal import clusters, source_of
from eegloc.inverse.likelihood.condensed import Condensed
from eegloc.inverse.penalised import Penalised, Solver
from eegloc.inverse.solvers.wavelets import wavelet_basis
from eegloc.inverse.weighting import Oriented
from eegloc.model.checks import Check
from eegloc.model.estimate import Estimate
from eegloc.model.problem import Observation, Problem

if TYPE_CHECKING:
    from eegloc.inverse.learned.mcmc.convex import Convex
    from eegloc.inverse.solvers.mixed_norm import Optimum

TOLERANCE = 1e-4
MARGIN = 3.5  # SDs by which noise must stand out at some source to pass the penalty
WAVELET_THRESHOLD = 2.0  # SDs under which a wavelet coefficient is zero
UNFINISHED = Check("Convergence", "caution", "The solver stopped short of the optimum. Try a stronger penalty.")


class Sparse(Penalised, Oriented):
    method: ClassVar[str] = "the mixed-norm (L2,1) estimate"
    citation: ClassVar[str] = "Gramfort, Kowalski and Hämäläinen 2012; Candès, Wakin and Boyd 2008"

    depth: float = Field(1, ge=0, le=2, description="Exponent that offsets the weakness of deep sources.")
    basis: Literal["sources", "wavelet"] = Field(
        "sources", description="With `wavelet`, each source's time course is a few wavelets."
    )

    @model_validator(mode="after")
    def _options_go_together(self) -> Self:
        if self.positive and self.basis == "wavelet":
            raise ValueError("`basis: wavelet` can't honour `positive`, since wavelets swing both ways. Drop one.")
        if self.sampler and self.basis == "wavelet":
            raise ValueError("`sampler` can't honour `basis: wavelet`. Drop one.")
        if self.positive and self.orientation not in (None, "fixed"):
            raise ValueError("`positive` keeps currents along the normal. Leave out `orientation`.")
        return self

    def clauses(self, problem: Problem) -> list[str]:
        wavelets = ["time courses of a few wavelets"] if self.basis == "wavelet" else []
        return [*super().clauses(problem), f"a depth exponent of {self.depth:g}", *wavelets]

    def orientation_in(self, problem: Problem) -> str:
        return "fixed" if self.positive and problem.space.kind == "surface" else super().orientation_in(problem)

    def _fields(self, problem: Problem) -> Array:
        sds = np.sqrt(self.source_variances(problem))
        return (problem.lead_field[..., : sds.shape[1]] * sds).transpose(1, 2, 0).astype(np.float32, order="C")

    def _weighted(self, problem: Problem, fields: Array) -> tuple[Array, Array]:
        """The fields with depth offset, and the (sources, components) A m that a coefficient of 1 stands for."""
        norms = np.sqrt(np.einsum("vor,vor->v", fields, fields))
        norms = np.maximum(norms, 1e-6 * norms.max())
        scales = (norms.max() / norms) ** self.depth
        scales = scales / (scales * norms).max() * (problem.space.cortical | ~problem.space.cortical.any())
        fields *= scales[:, None, None]
        return fields, scales[:, None] * np.sqrt(self.source_variances(problem))

    def convex(self, problem: Problem, data: Condensed, strength: Array) -> "Convex":
        from eegloc.inverse.learned.mcmc.convex import Convex

        (fields, to_currents), space = self._weighted(problem, data.fields(self._fields(problem))), problem.space
        return Convex(
            fields.transpose(2, 0, 1), _alpha(data, strength), space.positions, np.arange(len(space)), to_currents
        )

    def solver(self, problem: Problem) -> Solver:
        assert problem.temporal_noise is not None
        basis = wavelet_basis(problem.temporal_noise) if self.basis == "wavelet" else None
        return partial(self._solve, problem, self._fields(problem), basis)

    def _solve(
        self,
        problem: Problem,
        fields: Array,
        basis: tuple[Array, Array] | None,
        data: Condensed,
        observation: Observation,
        strength: Array,
    ) -> tuple[Estimate, Array]:
        (fields, to_currents), noise = self._weighted(problem, data.fields(fields)), np.sqrt(observation.variance)
        to_currents = to_currents[..., None] * np.eye(fields.shape[1], dtype=np.float32)
        deep = problem.space.is_deep & (not self.sampler)  # the sampler's prior has one scale for each component
        mixing = _equal_directions(fields[deep], data)
        fields[deep], to_currents[deep] = mixing @ fields[deep], to_currents[deep] @ mixing
        if basis is None:
            found, weights = self._reweighted(fields, data.data, _alpha(data, strength), 0)
        else:
            total, coefficients = WAVELET_THRESHOLD + MARGIN, data.full @ basis[0] / noise
            found, weights = self._reweighted(fields, coefficients, strength * total, WAVELET_THRESHOLD / total)
        # At the optimum, the currents are those of a Gaussian prior with these SDs. That gives them at all times.
        sizes, (n, c, _) = np.sqrt((found.currents**2).sum(axis=(1, 2))), found.currents.shape
        sds = np.repeat(np.sqrt(sizes / weights[found.support]), c)
        columns = fields[found.support].reshape(n * c, fields.shape[2]).T * sds
        if basis is None:
            temporal = sds[:, None] * data.amplitudes(columns, self.positive)
        else:
            temporal = noise * _few_wavelets(fields[found.support], coefficients) @ basis[1]
        groups = clusters(problem.space.positions[found.support], sizes)
        by_source = columns.reshape(len(columns), n, c)
        listed = data.supported([by_source[:, group].reshape(len(columns), -1) for group in groups])
        currents = to_currents[found.support] @ temporal.reshape(n, c, temporal.shape[1])
        return _estimate(problem, found, [groups[k] for k in listed], currents.reshape(temporal.shape)), columns

    def _reweighted(self, fields: Array, data: Array, alpha: Array, share: float) -> tuple["Optimum", Array]:
        """Each step minimises a tangent of the penalty alpha² log(1 + |x| / alpha)."""
        from eegloc.inverse.solvers.mixed_norm import Penalty, minimise

        weights, found = alpha, minimise(fields, data, Penalty(alpha, share, self.positive), TOLERANCE)
        for _ in range(self.reweightings):
            weights = alpha.copy()
            weights[found.support] /= 1 + np.sqrt((found.currents**2).sum(axis=(1, 2))) / alpha[found.support]
            found = minimise(fields, data, Penalty(weights, share, self.positive), TOLERANCE, found)
        return found, weights


def _alpha(data: Condensed, strength: Array) -> Array:
    return strength * (np.sqrt(data.data.shape[1]) + MARGIN)


def _equal_directions(fields: Array, data: Condensed) -> Array:
    """(sources, 3, 3) symmetric: each makes a source's fields orthogonal and equally long, at the length at which
    noise in three directions passes the penalty as rarely as it does in one."""
    courses = data.data.shape[1]
    length = (np.sqrt(courses) + MARGIN) / (np.sqrt(3 * courses) + MARGIN)
    return float(np.sqrt(3) * length) * equalisers(fields)


def _few_wavelets(fields: Array, coefficients: Array) -> Array:
    """(sources × components, coefficients). Reweighting eased the threshold on wavelets along with that on their
    sources. Here the full threshold picks each source's wavelets, and those are fitted almost without shrinkage."""
    from eegloc.inverse.solvers.mixed_norm import Penalty, minimise

    (n, c, rank), kept = fields.shape, np.zeros((len(fields), coefficients.shape[1]), bool)
    if n:
        picked = minimise(fields, coefficients, Penalty(np.full(n, WAVELET_THRESHOLD / 0.9), 0.9), TOLERANCE)
        kept[picked.support] = picked.currents.any(axis=1)
    flat, fitted = fields.reshape(n * c, rank), np.zeros((n * c, coefficients.shape[1]))
    for k, rows in enumerate(np.repeat(kept, c, axis=0).T):
        ridge = np.eye(rows.sum()) / (coefficients[:, k] @ coefficients[:, k] + 1)
        fitted[rows, k] = np.linalg.solve(flat[rows] @ flat[rows].T + ridge, flat[rows] @ coefficients[:, k])
    return fitted


def _estimate(problem: Problem, found: "Optimum", groups: list[Array], temporal: Array) -> Estimate:
    n, c, _ = found.currents.shape
    spatial, space = np.eye(n * c, dtype=np.float32).reshape(n, c, n * c), problem.space
    return Estimate(
        spatial,
        temporal,
        found.support,
        sources=[source_of(space, found.support[group], spatial[group], temporal) for group in groups],
        details={"objective": found.objective, "duality_gap": found.gap},
        checks=[UNFINISHED] if found.gap > 10 * TOLERANCE * found.objective else [],
    )
