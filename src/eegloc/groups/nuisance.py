"""Taking the untested columns off, so that what is left of each subject is as nearly as possible their own error.

A flip of signs assumes that subjects' residuals are independent. Ordinary least squares copies a share of a noisy
subject's error into everyone's residual, the more so at the end of a column. Flips then give maps whose t is high
or low all over, and so larger clusters than chance does. A fit that weights each subject by 1 / v copies the least:

    R = I - Z (Z' V⁻¹ Z)⁻¹ Z' V⁻¹        V = diag(v)

Z is the nuisance columns. A subject has one variance v for a whole map, by restricted maximum likelihood. With G the
mean over tests of y y', an EM step is

    v ← diag(R G R') + v (1 - diag R)

The data's own t is the same whatever is taken off along Z. Only the flips change.

Two groups keep the plain fit. Their effect rests on all of a group alike, so they hold their level with it. And weights
would leave a real effect wholly in the residuals of a small, variable group, whose few flips often restore it.
"""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.design import Design

EM_STEPS = 12
FLOOR = 0.01  # of the mean variance, added to each: a map of few tests can make a subject seem to have none


def is_weighted(design: Design) -> bool:
    return design.nuisance_basis.size > 0 and not design.compares_two_groups


def weighted_residual_maker(design: Design, gram: Array) -> Array:
    """(subjects, subjects) R, from G up to a factor."""
    nuisance, maker = design.nuisance_basis, design.null_residual_maker
    if not np.trace(gram):
        return maker
    variances = np.full(len(gram), np.trace(gram) / np.trace(maker))
    for _ in range(EM_STEPS):
        variances = np.diag(maker @ gram @ maker.T) + variances * (1 - np.diag(maker))
        weighted = nuisance.T / (variances + FLOOR * variances.mean())
        maker = np.eye(len(gram)) - nuisance @ np.linalg.solve(weighted @ nuisance, weighted)
    return maker
