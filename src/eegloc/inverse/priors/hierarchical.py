"""Sparse Bayesian learning: each source and patch has its own variance, and the evidence sets most to zero."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field

from eegloc.base.arrays import Array
from eegloc.base.prose import joined
from eegloc.inverse.covariance import Seen
from eegloc.inverse.focal import Focal, clusters, source_of
from eegloc.inverse.gaussian import log_evidence
from eegloc.inverse.knowledge import context_share, place_prior
from eegloc.inverse.likelihood.condensed import Condensed, condensed
from eegloc.inverse.likelihood.head_noise import HeadNoise
from eegloc.inverse.weighting import Oriented
from eegloc.model.estimate import Details, Estimate
from eegloc.model.problem import Observation, Problem

if TYPE_CHECKING:
    from eegloc.inverse.solvers.atoms import Atoms


class Hierarchical(Focal, Oriented):
    method: ClassVar[str] = "sparse Bayesian learning of the variances of sources and patches, and of the noise level"
    citation: ClassVar[str] = "Tipping and Faul 2003; Wipf and Nagarajan 2009"
    honours: ClassVar[tuple[str, ...]] = ("within", "context", "after")

    patch_mm: list[Annotated[float, Field(gt=0, le=20)]] = Field(
        [4, 8], max_length=6, description="SDs along the cortex of the patches that are tried besides single sources."
    )
    max_sources: int = Field(8, ge=1, le=20, description="The most sources and patches that a window may hold.")

    def clauses(self, problem: Problem) -> list[str]:
        sizes = joined([f"{size:g}" for size in self.patch_mm]) if problem.space.triangles is not None else ""
        patches = [f"Gaussian patches of {sizes} mm SD"] if sizes else []
        return [*super().clauses(problem), *patches, f"at most {self.max_sources} sources"]

    def fitter(self, problem: Problem) -> Callable[[Observation], Estimate]:
        from eegloc.inverse.solvers.atoms import Atoms

        atoms = Atoms(problem, np.sqrt(self.source_variances(problem)), [size / 1000 for size in self.patch_mm])
        return partial(self._fit, problem, atoms, HeadNoise(problem))

    def _fit(self, problem: Problem, atoms: "Atoms", head: HeadNoise, observation: Observation) -> Estimate:
        from eegloc.inverse.solvers.relevance import Learner

        def log_prior(share: float) -> Array:
            return np.log(place_prior(problem, share)[atoms.centres] * atoms.shares + 1e-300)

        data = condensed(problem, observation, head)
        learner = Learner(data.fields(atoms.fields), data)
        learner.learn(log_prior(0.5), self.max_sources)
        details: Details = {"regularization": "evidence"}
        if problem.context is not None:
            details["context_weight"] = share = context_share(problem, atoms.centres[list(learner.variances)])
            learner.settle(log_prior(share))
        columns, used, n = learner.columns(), list(learner.variances), atoms.sds.shape[1]
        parts = [atoms.currents(atom) * np.sqrt(variance) for atom, variance in learner.variances.items()]
        spatial, temporal = np.dstack([np.zeros((len(problem.space), n, 0)), *parts]), data.amplitudes(columns)
        support = np.flatnonzero(spatial.any(axis=(1, 2)))
        spatial, sources = spatial[support], []
        losses = data.evidence(columns) - np.array([data.evidence(learner.columns(atom)) for atom in used])
        for group in clusters(problem.space.positions[atoms.centres[used]], losses):
            own = (n * group[:, None] + np.arange(n)).ravel()
            sources.append(source_of(problem.space, support, spatial[..., own], temporal[own]))
        return Estimate(
            spatial.astype(np.float32),
            temporal,
            support,
            sources=sources,
            log_evidence=_evidence(problem, observation, data, columns),
            details=details | {"noise_level": learner.noise_level()},
        )


def _evidence(problem: Problem, observation: Observation, data: Condensed, columns: Array) -> float:
    """Of all the data under the learned covariance, with only its overall size integrated out."""
    fields = np.linalg.solve(data.whitener, columns)
    if not fields.size:
        return log_evidence(problem, observation, Seen.of(np.eye(len(fields))), np.zeros(1))
    return log_evidence(problem, observation, Seen.of(fields @ fields.T))
