"""The option `regularization`: how much of the data is taken for signal.

With the sources' covariance at the sensors scaled to a mean eigenvalue of 1, the data's covariance is
snr² times that, plus the identity. MNE's lambda² is 1 / snr².
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from eegloc.base.arrays import Array
from eegloc.base.settings import Settings, one_of
from eegloc.inverse.likelihood.head_noise import error_share
from eegloc.model.estimate import Curve
from eegloc.model.problem import Problem

SNRS = np.geomspace(0.03, 3000, 2001)
Rule = Literal["evidence", "discrepancy", "cross_validation"]
RULES = {
    "evidence": "maximising the marginal likelihood",
    "discrepancy": "the discrepancy principle",
    "cross_validation": "generalised cross-validation",
}


class FixedSnr(Settings):
    snr: float = Field(gt=0, description="Signal over noise amplitude; MNE's lambda² is 1 / snr².")


class FixedSd(Settings):
    sd_nAm: float = Field(gt=0, description="The prior SD of a source's current, as a root mean square over sources.")


def _form(given: Any) -> str:
    keys = given if isinstance(given, dict) else vars(given) if isinstance(given, Settings) else None
    return "~rule" if keys is None else "~sd" if any(str(key).startswith("sd") for key in keys) else "~snr"


Regularization = Annotated[
    Annotated[Rule, Tag("~rule")] | Annotated[FixedSnr, Tag("~snr")] | Annotated[FixedSd, Tag("~sd")],
    Discriminator(_form),
    Field(description="`evidence`, `discrepancy`, `cross_validation`, or fixed: `{snr: 3}` or `{sd_nAm: 0.05}`."),
]
Relative = Annotated[  # for estimators that have no prior in physical units
    Rule | FixedSnr,
    one_of(mapping=FixedSnr, other=Rule),
    Field(description="`evidence`, `discrepancy`, `cross_validation`, or a fixed `{snr: 3}`."),
]


def rule_name(regularization: str | Settings) -> str:
    return regularization if isinstance(regularization, str) else "fixed"


def pooled_scatter(problem: Problem) -> Array:
    """The conditions' mean (rank, rank) power over their noise. They are regularised together: apart, the
    cleaner would shrink less, and a difference would appear from nothing."""
    conditions = [each for each in problem.observations if not each.is_contrast] or problem.observations
    return np.mean([o.data @ o.data.T / (o.data.shape[1] * o.variance) for o in conditions], axis=0)


def criterion(rule: Rule, unfitted: Array, power: Array) -> Array:
    """For each row of `unfitted`, the share of each eigendirection that an estimate leaves as residual."""
    residual = unfitted**2 @ power
    if rule == "discrepancy":
        return np.abs(residual / len(power) - 1)
    if rule == "cross_validation":  # generalised: Golub, Heath and Wahba 1979
        return len(power) * residual / unfitted.sum(axis=1) ** 2
    return (unfitted @ power - np.log(unfitted).sum(axis=1)) / len(power)


def choose_snr(regularization: Rule | FixedSnr | FixedSd, eigenvalues: Array, power: Array) -> Curve:
    """`power` is the pooled scatter along each eigenvector."""
    rule: Rule = regularization if isinstance(regularization, str) else "evidence"
    scores = criterion(rule, 1 / (1 + np.outer(SNRS**2, eigenvalues)), power)
    chosen = regularization.snr if isinstance(regularization, FixedSnr) else SNRS[scores.argmin()]
    return Curve(SNRS[::25], scores[::25], float(chosen))


def head_share(regularization: Rule | FixedSnr | FixedSd, problem: Problem) -> float:
    """What the rules that would fit the head's error add to lambda²: it is noise in proportion to the signal."""
    return error_share(problem) if regularization in ("evidence", "cross_validation") else 0


def eased(snr: float, share: float) -> float:
    return (snr**-2 + share) ** -0.5 if share else snr
