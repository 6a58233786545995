"""What all Gaussian priors share: with source covariance R, the estimate is R G' (G R G' + I / snr²)⁻¹ y."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.prose import spanned
from eegloc.inverse.covariance import Covariance, Decomposition, Family, Seen
from eegloc.inverse.prior import recorded
from eegloc.inverse.regularization import (
    RULES,
    SNRS,
    FixedSd,
    FixedSnr,
    Regularization,
    choose_snr,
    eased,
    head_share,
    pooled_scatter,
    rule_name,
)
from eegloc.inverse.weighting import Oriented
from eegloc.model.checks import Check
from eegloc.model.estimate import Curve, Details, Estimate
from eegloc.model.problem import Observation, Problem


def log_evidence(problem: Problem, observation: Observation, seen: Seen, snrs: Array = SNRS) -> float:
    """For sources with the noise's temporal correlation, averaged over equally likely `snrs`."""
    data = seen.vectors.T @ problem.independent(observation)
    variances = 1 + np.outer(snrs**2, seen.values)
    logs = -0.5 * ((data**2).sum(axis=1) / variances + data.shape[1] * np.log(2 * np.pi * variances)).sum(axis=1)
    return float(np.logaddexp.reduce(logs) - np.log(len(snrs)) + problem.log_jacobian(observation))


def best_supported(family: Family, problem: Problem) -> Seen:
    """The context's weight, by the evidence of all conditions together, so that they keep one operator."""
    scatter = pooled_scatter(problem)

    def log_posterior(seen: Seen) -> float:
        misfit = choose_snr("evidence", seen.values, seen.power(scatter)).criterion.min()
        return seen.log_prior - len(scatter) * misfit / 2

    return max(family.members, key=log_posterior)


def context_details(problem: Problem, seen: Seen) -> Details:
    return {} if problem.context is None else {"context_weight": (1 + seen.lift) ** 2}


def _check(curve: Curve, used: float, fixed: bool) -> Check:
    if fixed:
        return Check("Regularisation", "good", f"Fixed at an SNR of {curve.chosen:g}.")
    if curve.chosen < SNRS[40]:
        return Check("Regularisation", "bad", "The data shows no signal above its noise.")
    if curve.chosen > SNRS[-40]:
        return Check("Regularisation", "caution", "The data is fitted almost exactly. Is the noise too small?")
    allowed = f"; {used:.3g} is used, to allow for error in the head" if used < 0.99 * curve.chosen else ""
    return Check("Regularisation", "good", f"The data sets a clear optimum, at an SNR of {curve.chosen:.3g}{allowed}.")


UNEQUAL = Check(
    "Regularisation",
    "caution",
    "With a fixed prior SD, conditions with more trials shrink less. Don't compare their strengths.",
)


class Linear(Oriented):
    """A prior whose estimate is one matrix times the data."""

    needs_time_courses: ClassVar[bool] = False
    linear: ClassVar[bool] = True
    marginal_evidence: ClassVar[bool] = True
    honours: ClassVar[tuple[str, ...]] = ("within", "context", "after")

    regularization: Regularization = "evidence"

    @abstractmethod
    def covariance(self, problem: Problem) -> Covariance: ...

    def fit(self, problem: Problem, observation: Observation) -> Estimate:
        return self.fit_all(replace(problem, observations=[observation]))[0]

    def fit_all(self, problem: Problem) -> list[Estimate]:
        family = Family(problem.lead_field, self.covariance(problem), problem.context)
        seen = best_supported(family, problem)
        decomposition, power = family.decomposition(seen), seen.power(pooled_scatter(problem))
        groups: dict[float | None, list[Observation]] = {}
        for observation in problem.observations:
            groups.setdefault(self._fixed_snr(family, seen, observation), []).append(observation)
        estimates: dict[int, Estimate] = {}
        for snr, observations in groups.items():
            curve = choose_snr(self.regularization if snr is None else FixedSnr(snr=snr), seen.values, power)
            part = replace(problem, observations=observations)
            used = eased(curve.chosen, head_share(self.regularization, problem))
            gains = self.gains(decomposition, power, used)
            kernel, factors = decomposition.kernel(gains), family.factors(seen, gains)
            details: Details = {"regularization": rule_name(self.regularization), "snr": used, "lambda2": used**-2}
            details |= context_details(problem, seen)
            checks = [UNEQUAL if len(groups) > 1 else _check(curve, used, snr is not None)]
            shared = Estimate(kernel, power, linear=True, curve=curve, details=details, checks=checks, factors=factors)
            plain = [
                replace(shared, temporal=each.data, log_evidence=self.evidence(problem, each, family))
                for each in observations
            ]
            for observation, estimate in zip(observations, self.completed(part, decomposition, used, plain)):
                # Easing raised the noise; it didn't lower the prior.
                sd = None if estimate.sd is None else estimate.sd * (curve.chosen / used)
                estimates[id(observation)] = replace(estimate, sd=sd)
        return [estimates[id(observation)] for observation in problem.observations]

    def sentences(self, estimates: list[Estimate]) -> list[str]:
        used = recorded(estimates, "snr")
        if isinstance(self.regularization, FixedSd):
            return [f"Its prior SD was fixed at {self.regularization.sd_nAm:g} nAm, which is an SNR of {used}."]
        if isinstance(self.regularization, FixedSnr):
            return [f"It was regularised for an SNR of {self.regularization.snr:g}."]
        rule, optima = RULES[self.regularization], spanned(each.curve.chosen for each in estimates if each.curve)
        if optima == used:
            return [f"It was regularised for an SNR of {used}, found by {rule}."]
        return [
            f"It was regularised for an SNR of {used}: {rule} gave {optima}, "
            "which was lowered to allow for error in the head model and in the electrodes' gains."
        ]

    def gains(self, decomposition: Decomposition, power: Array, snr: float) -> Array:
        return decomposition.gains(snr)

    def completed(
        self, problem: Problem, decomposition: Decomposition, snr: float, estimates: list[Estimate]
    ) -> list[Estimate]:
        """Add whatever else this prior can give."""
        return estimates

    def evidence(self, problem: Problem, observation: Observation, family: Family) -> float | None:
        """Averaged over the context's weights, and over a log-uniform SNR unless the user fixed it."""
        if problem.is_rhythm or not self.marginal_evidence:
            return None
        logs, priors = [], np.array([seen.log_prior for seen in family.members])
        for seen in family.members:
            snr = self._fixed_snr(family, seen, observation)
            logs.append(log_evidence(problem, observation, seen, SNRS if snr is None else np.array([snr])))
        return float(np.logaddexp.reduce(priors + logs) - np.logaddexp.reduce(priors))

    def _fixed_snr(self, family: Family, seen: Seen, observation: Observation) -> float | None:
        if isinstance(self.regularization, FixedSd):
            return 1e-9 * self.regularization.sd_nAm / (observation.variance * family.mean_variance(seen)) ** 0.5
        return self.regularization.snr if isinstance(self.regularization, FixedSnr) else None


def standardised(problem: Problem, estimates: list[Estimate], variance: Array, unit: str) -> list[Estimate]:
    """Divide by each source's SD, given its `variance` for data of unit noise."""
    inverse = (1 / np.sqrt(np.maximum(variance, 1e-20 * variance.max()))).astype(np.float32)
    return [
        replace(estimate, scale=inverse / np.float32(np.sqrt(observation.variance)), unit=unit)
        for estimate, observation in zip(estimates, problem.observations)
    ]
