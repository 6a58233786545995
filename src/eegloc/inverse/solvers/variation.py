"""Minimise ½ |Y - G X|² + sum over rows of  t |(K X)_row|, where K takes differences across edges, then values.

By the alternating direction method of multipliers (Boyd et al. 2011). G'G has the rank of the data, so with
Woodbury's identity one sparse factorisation of K'K serves every condition, penalty and reweighting.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from eegloc.base.arrays import Array

RELAXATION = 1.7


class Variation:
    def __init__(self, fields: Array, operator: sparse.csr_array) -> None:
        """`fields` is (rank, nodes). The last rows of `operator` are diagonal."""
        self.fields, self.operator, self.adjoint = fields, operator, sparse.csr_array(operator.T)
        normal = sparse.csc_array(self.adjoint @ operator)
        self.factor = splu(normal, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        self.solved = self.factor.solve(np.ascontiguousarray(fields.T))

    def stepper(self, whitener: Array, data: Array, rho: float, positive: bool) -> Callable[[Array, int], Array]:
        """A function of the thresholds t and a number of steps, which goes on from where it last stopped and
        returns K X. `data` is behind `whitener`."""
        gram = whitener @ self.fields @ self.solved @ whitener.T
        gain = whitener.T @ np.linalg.inv(gram + rho * np.eye(len(gram)))
        pull, target = gain @ whitener, gain @ data
        split, dual = np.zeros((2, self.operator.shape[0], data.shape[1]))
        values = slice(-self.operator.shape[1], None)

        def advance(thresholds: Array, steps: int) -> Array:
            nonlocal split, dual
            scaled = thresholds / rho
            for _ in range(steps):
                x = self.factor.solve(self.adjoint @ (split - dual))
                x += self.solved @ (target - pull @ (self.fields @ x))
                dual += RELAXATION * (self.operator @ x) + (1 - RELAXATION) * split
                split = dual.copy()
                if positive:
                    np.maximum(split[values], 0, out=split[values])
                split *= (1 - scaled / np.maximum(np.sqrt(np.einsum("ek,ek->e", split, split)), scaled))[:, None]
                dual -= split
            return split

        return advance
