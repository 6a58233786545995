"""A Gaussian Matérn field on the cortex, with its posterior SD and evidence."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from eegloc.arrays import Array
from eegloc.inverse.estimate import Estimate
from eegloc.inverse.gaussian import Linear, Spectrum, log_evidence, spectrum_of
from eegloc.inverse.problem import Problem
from eegloc.inverse.weighting import DepthWeighted

if TYPE_CHECKING:
    from eegloc.inverse.matern import MaternField

DRAWS = 8


@dataclass(frozen=True)
class FieldSpectrum(Spectrum):
    field: "MaternField"
    loadings: Array  # (sources, components, fields): currents from independent unit fields


class Smooth(Linear, DepthWeighted):
    method: ClassVar[str] = "a Gaussian Matérn prior on the cortex"
    citation: ClassVar[str] = "Lindgren, Rue and Lindström 2011"
    needs_mesh: ClassVar[bool] = True

    length_mm: float = Field(20, ge=2, le=200, description="Distance along the cortex over which sources are alike.")

    def loadings(self, problem: Problem) -> Array:
        """One field for the normal current. Tangents have no common direction over a mesh, so tangential
        currents are the projections of three more, along the MRI's axes."""
        sds = np.sqrt(self.variances(problem))
        if sds.shape[1] == 1:
            return sds[..., None]
        loadings = np.zeros((len(sds), 3, 4))
        loadings[:, 0, 0], loadings[:, 1:, 1:] = 1, problem.space.frames[:, 1:]
        return loadings * sds[..., None]

    def spectrum(self, problem: Problem) -> Spectrum:
        from eegloc.inverse.matern import MaternField

        field, loadings = MaternField(problem.space, self.length_mm / 1000), self.loadings(problem)
        of_fields = problem.lead_field[..., : loadings.shape[1]].transpose(1, 0, 2) @ loadings
        correlated = field.correlate(of_fields.reshape(len(loadings), -1)).reshape(of_fields.shape)
        weighted = (correlated @ loadings.transpose(0, 2, 1)).transpose(1, 0, 2)
        return FieldSpectrum(**vars(spectrum_of(problem.lead_field, weighted)), field=field, loadings=loadings)

    def completed(self, problem: Problem, spectrum: Spectrum, snr: float, estimates: list[Estimate]) -> list[Estimate]:
        assert isinstance(spectrum, FieldSpectrum)
        prior = spectrum.scale * (spectrum.loadings**2).sum(axis=(1, 2))
        sd = snr * np.sqrt(np.maximum(prior - spectrum.variance(spectrum.gains(snr)), 1e-12 * prior.max()))
        deviations = (_deviations(problem, spectrum, snr, estimates[0].spatial) / sd[:, None]).astype(np.float32)
        return [
            replace(
                estimate,
                sd=(sd * np.sqrt(observation.variance)).astype(np.float32),
                deviations=deviations,
                log_evidence=log_evidence(problem, observation, spectrum, self.snrs(snr)),
            )
            for estimate, observation in zip(estimates, problem.observations)
        ]


def _deviations(problem: Problem, spectrum: FieldSpectrum, snr: float, kernel: Array) -> Array:
    """Draws from the prior less their own estimates are draws of the posterior's error (Matheron's rule)."""
    random, (n, components, fields) = np.random.default_rng(problem.seed), spectrum.loadings.shape
    unit_fields = spectrum.field.draw(random, fields * DRAWS).reshape(n, fields, DRAWS)
    sources = snr * np.sqrt(spectrum.scale) * spectrum.loadings @ unit_fields
    data = np.tensordot(problem.lead_field[..., :components], sources, 2)
    return (sources - kernel @ (data + random.standard_normal(data.shape))).transpose(2, 0, 1)
