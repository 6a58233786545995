"""Currents that oscillate, fade and spread along the cortex, by Kalman filter and smoother.

At any one time the prior is that of `smooth`. The reduced basis is its patterns that the electrodes can see, one
for each dimension of the data; they are independent under the prior, and each shows in one whitened channel. Every
pattern is a damped oscillator. Diffusion along the cortex couples neighbours, and in this basis is taken as
extra damping, in proportion to each pattern's roughness.
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from eegloc.base.arrays import Array
from eegloc.base.settings import one_of
from eegloc.inverse.covariance import Decomposition, Family
from eegloc.inverse.gaussian import best_supported, context_details
from eegloc.inverse.prior import recorded
from eegloc.inverse.regularization import FixedSnr, choose_snr, eased, head_share, pooled_scatter, rule_name
from eegloc.inverse.solvers.field import OnField
from eegloc.model.estimate import Details, Estimate
from eegloc.model.problem import Observation, Problem

FEWEST_TIMES = 5
# Log-normal hyperpriors on the rate of fading (1/s), the frequency (Hz) and the rate of spreading (1/s). They
# describe an evoked response. They count for CAUTION times their worth, or weak data would learn the alpha
# rhythm in its noise. Set on simulated weak patches (`planted` in benchmarks/priors.py, seeds 2 and 5).
USUAL, LOG_SDS = np.log([40, 3, 5]), np.array([0.4, 0.7, 1])
CAUTION = 10
MOST_DENSE_TIMES = 400  # the common scale of evidence has a dense noise covariance, and costs the cube of this


@dataclass(frozen=True)
class Dynamics:
    snr: float
    time_constant: float  # s, of a pattern that is the same everywhere
    frequency: float  # Hz
    diffusion: float  # m²/s

    def coefficients(self, roughness: Array, step: float) -> Array:
        """(patterns, 2) of each one's autoregression, at samples `step` s apart."""
        radius = np.exp(-step * (1 / self.time_constant + self.diffusion * roughness))
        return np.column_stack([2 * radius * np.cos(2 * np.pi * self.frequency * step), -(radius**2)])


def roughness_of(problem: Problem, decomposition: Decomposition) -> Array:
    """(patterns,) 1/m²: the Laplacian's Rayleigh quotient, for the normal current."""
    from eegloc.inverse.solvers.matern import stiffness_and_mass

    (stiffness, mass), patterns = stiffness_and_mass(problem.space), np.ascontiguousarray(decomposition.cross[:, 0])
    return (patterns * (stiffness @ patterns)).sum(axis=0) / (mass @ patterns**2 + 1e-300)


class Kalman(OnField):
    method: ClassVar[str] = "a state-space prior with learned dynamics, by Kalman filter and smoother"
    citation: ClassVar[str] = "Galka et al. 2004; Durbin and Koopman 2012"
    needs_mesh: ClassVar[bool] = True
    honours: ClassVar[tuple[str, ...]] = ("within", "context", "after")

    regularization: Annotated[Literal["evidence"] | FixedSnr, one_of(mapping=FixedSnr, other=Literal["evidence"])] = (
        Field("evidence", description="`evidence`, or a fixed `{snr: 3}`.")
    )

    def obstacle(self, problem: Problem) -> str | None:
        if not problem.is_rhythm and len(problem.sample_times) < FEWEST_TIMES:
            return f"it learns dynamics, which takes a window of {FEWEST_TIMES} samples or more"
        return super().obstacle(problem)

    def sentences(self, estimates: list[Estimate]) -> list[str]:
        return [
            f"The dynamics, shared by all conditions, had a time constant of {recorded(estimates, 'time_constant')} s "
            f"and a frequency of {recorded(estimates, 'frequency')} Hz, at an SNR of {recorded(estimates, 'snr')}."
        ]

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fit_all(replace(problem, observations=[observation]))[0]

    def fit_all(self, problem: Problem) -> list[Estimate]:
        """All conditions share their dynamics, and so their operator."""
        from eegloc.inverse.solvers import state_space

        assert problem.temporal_noise is not None
        family = Family(problem.lead_field, self.covariance(problem), problem.context)
        seen = best_supported(family, problem)
        decomposition, values = family.decomposition(seen), np.maximum(seen.values, 1e-9)
        roughness, step = roughness_of(problem, decomposition), float(problem.sample_times[1] - problem.sample_times[0])
        weights = state_space.noise_filter(problem.temporal_noise)
        data = np.array([seen.vectors.T @ each.data / np.sqrt(each.variance) for each in problem.observations])
        white = np.ascontiguousarray(state_space.filtered(data, weights).transpose(1, 2, 0))
        snr = choose_snr(self.regularization, seen.values, seen.power(pooled_scatter(problem))).chosen
        dynamics = self._learned(problem, white, weights, values, roughness, snr)
        model = dynamics.coefficients(roughness, step), dynamics.snr**2 * values
        used = eased(dynamics.snr, head_share(self.regularization, problem))
        noise = (dynamics.snr / used) ** 2  # with the head's error in it
        means, left = state_space.smoothed(white, weights, model[0], model[1] / noise)
        prior = dynamics.snr**2 * decomposition.variances
        learned = decomposition.variance((model[1] - noise * left.mean(axis=1)) / values**2)
        sd = np.sqrt(np.maximum(prior - learned, 1e-12 * prior))
        spatial, evidences = (
            (decomposition.cross / values).astype(np.float32),
            _evidences(problem, seen.vectors, *model),
        )
        # The filter's density is of every sample, under its own form of the noise.
        volts = len(problem.sample_times) * np.log(np.linalg.svd(problem.whitener, compute_uv=False)).sum()
        own = state_space.log_likelihood(white, weights, *model) + volts
        details = self._details(replace(dynamics, snr=used)) | context_details(problem, seen)
        return [
            Estimate(
                spatial,
                means[..., k] * np.sqrt(each.variance),
                sd=(sd * np.sqrt(each.variance)).astype(np.float32),
                log_evidence=evidences[k],
                details=details | {"filter_log_evidence": own[k] - each.data.size / 2 * np.log(each.variance)},
            )
            for k, each in enumerate(problem.observations)
        ]

    def _details(self, dynamics: Dynamics) -> Details:
        return {
            "regularization": rule_name(self.regularization),
            "snr": dynamics.snr,
            "time_constant": dynamics.time_constant,
            "frequency": dynamics.frequency,
            "diffusion_mm2_per_s": 1e6 * dynamics.diffusion,
        }

    def _learned(
        self, problem: Problem, white: Array, weights: Array, values: Array, roughness: Array, snr: float
    ) -> Dynamics:
        """The most probable, from the best of a few frequencies."""
        from scipy.optimize import minimize

        from eegloc.inverse.solvers.state_space import log_likelihood

        step = problem.sample_times[1] - problem.sample_times[0]
        conditions = [not each.is_contrast for each in problem.observations]
        white = np.ascontiguousarray(white[..., conditions]) if any(conditions) else white

        def dynamics(logs: Array) -> Dynamics:
            factor, fading, frequency, spreading = np.exp(logs).tolist()
            return Dynamics(snr * factor, 1 / fading, frequency, spreading / (roughness.mean() + 1e-30))

        def cost(logs: Array) -> float:
            tried = dynamics(logs)
            model = tried.coefficients(roughness, step), tried.snr**2 * values
            surprise = CAUTION * (((logs[1:] - USUAL) / LOG_SDS) ** 2).sum() / 2
            return (surprise - log_likelihood(white, weights, *model).sum()) / white[:, 0].size

        room = 0 if isinstance(self.regularization, FixedSnr) else 4
        bounds = np.array([(-room, room), *np.log([(0.5, 3 / step), (0.2, 0.45 / step), (0.01, 3 / step)])])
        grid = [np.clip([0, USUAL[0], np.log(hertz), USUAL[2]], *bounds.T) for hertz in (2, 5, 10, 20, 40)]
        return dynamics(minimize(cost, min(grid, key=cost), method="L-BFGS-B", bounds=bounds, tol=1e-6).x)


def _evidences(problem: Problem, vectors: Array, coefficients: Array, variances: Array) -> list[float | None]:
    """On the scale that all priors share: of Problem.independent, under the full noise covariance."""
    from scipy.linalg import solve_triangular, toeplitz

    from eegloc.inverse.solvers.state_space import autocorrelation

    if len(problem.sample_times) > MOST_DENSE_TIMES:
        return [None] * len(problem.observations)
    modes = problem.temporal_modes[1] / np.sqrt(problem.temporal_modes[0])
    data = np.stack([vectors.T @ problem.independent(each) for each in problem.observations], axis=2)
    logs = np.array([problem.log_jacobian(each) for each in problem.observations])
    for channel, lags in zip(data, variances[:, None] * autocorrelation(coefficients, len(modes))):
        root = np.linalg.cholesky(modes.T @ toeplitz(lags) @ modes + np.eye(len(channel)))
        logs -= (solve_triangular(root, channel, lower=True) ** 2).sum(axis=0) / 2
        logs -= np.log(np.sqrt(2 * np.pi) * np.diag(root)).sum()
    return logs.tolist()
