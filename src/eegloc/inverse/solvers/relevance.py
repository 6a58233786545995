"""Sparse Bayesian learning, one atom at a time (Tipping and Faul 2003).

The data's covariance is s² (I + sum of variance A A'), over the atoms A in use. With the others held, each atom's
best variance and what it adds to the evidence follow from A' C⁻¹ A and A' C⁻¹ Y. The noise level s² is
integrated out. Neighbouring atoms are nearly alike, so each in turn is taken out and the best put in its place.
"""

import numpy as np
from numba import njit

from eegloc.base.arrays import Array
from eegloc.inverse.likelihood.condensed import NOISE_SAMPLES, Condensed

MOST_SWEEPS = 6
SMALLEST_STEP = 0.5  # in log evidence
FACTORS = np.geomspace(0.4, 40, 6)  # tried around a first guess at an atom's variance


@njit(cache=True, fastmath=True)
def _gains(
    own: Array, seen: Array, n_courses: int, misfit: float, n_samples: float, floor: float
) -> tuple[Array, Array]:
    """`own` is (atoms, c, c) A'A. `seen` is (atoms, c, n): A' C⁻¹ Y, and then A' U with C⁻¹ = I - U U'.
    For S = A' C⁻¹ A, both det(I + v S) and its adjugate are polynomials in the variance v."""
    gains, variances, c = np.zeros(len(own)), np.zeros(len(own)), own.shape[1]
    s, b = np.zeros((3, 3)), np.zeros((3, 3))
    for atom in range(len(own)):
        for i in range(c):
            for j in range(i + 1):
                taken, power = 0.0, 0.0
                for k in range(n_courses):
                    power += np.float64(seen[atom, i, k]) * seen[atom, j, k]
                for k in range(n_courses, seen.shape[2]):
                    taken += np.float64(seen[atom, i, k]) * seen[atom, j, k]
                s[i, j] = s[j, i] = own[atom, i, j] * (1 + 1e-5 * (i == j)) - taken  # above float32's rounding
                b[i, j] = b[j, i] = power
        e1, b0, b1, b2, squares = s[0, 0] + s[1, 1] + s[2, 2], b[0, 0] + b[1, 1] + b[2, 2], 0.0, 0.0, 0.0
        for i in range(c):
            for j in range(c):
                squares += s[i, j] ** 2
                b1 += s[i, j] * b[i, j]
                b2 += (s[i, 0] * s[0, j] + s[i, 1] * s[1, j] + s[i, 2] * s[2, j]) * b[i, j]
        if b1 <= 0:
            continue
        e2, along = (e1**2 - squares) / 2, b1 / b0
        e3 = s[0, 0] * (s[1, 1] * s[2, 2] - s[1, 2] ** 2) - s[1, 1] * s[0, 2] ** 2 - s[2, 2] * s[0, 1] ** 2
        e3 += 2 * s[0, 1] * s[1, 2] * s[0, 2]
        noise = max(misfit - b0 / along, floor) / n_samples
        guess = (b0 / (n_courses * noise) - along) / along**2
        for factor in FACTORS:
            v = guess * factor
            volume = 1 + v * (e1 + v * (e2 + v * e3))
            if v <= 0 or volume <= 1:
                break
            explained = v * (b0 + v * (e1 * b0 - b1 + v * (b2 - e1 * b1 + e2 * b0))) / volume
            left = max(misfit - explained, floor)
            gain = (n_samples * np.log(misfit / left) - n_courses * np.log(volume)) / 2
            if gain < gains[atom] and gains[atom] > 0:
                break
            if gain > gains[atom]:
                gains[atom], variances[atom] = gain, v
    return gains, variances


class Learner:
    def __init__(self, fields: Array, data: Condensed) -> None:
        """`fields` is (atoms, components, rank) behind the data's whitener."""
        self.fields, self.data = fields, data
        self.own = np.einsum("air,ajr->aij", fields, fields)
        self.variances: dict[int, float] = {}  # of the atoms in use

    def columns(self, without: int | None = None) -> Array:
        parts = [self.fields[atom].T * np.sqrt(v) for atom, v in self.variances.items() if atom != without]
        return np.hstack([np.zeros((self.fields.shape[2], 0)), *parts])

    def scan(self, without: int | None = None) -> tuple[Array, Array]:
        """Each atom's gain in log evidence and its best variance, were it added."""
        axes, sizes, _ = np.linalg.svd(self.columns(without), full_matrices=False)
        taken, data = axes * sizes / np.sqrt(1 + sizes**2), self.data.data
        residual = data - taken @ (taken.T @ data)
        seen = self.fields.reshape(-1, len(data)) @ np.hstack([residual, taken]).astype(np.float32)
        misfit = (data * residual).sum() + NOISE_SAMPLES
        seen = seen.reshape(*self.fields.shape[:2], -1)
        return _gains(self.own, seen, data.shape[1], misfit, float(data.size + NOISE_SAMPLES), NOISE_SAMPLES)

    def _revise(self, atom: int | None, log_prior: Array) -> bool:
        """Put the best atom in the place of `atom`, or none if none is worth its prior. True if much changed."""
        gains, variances = self.scan(atom)
        scores = gains + log_prior
        scores[[other for other in self.variances if other != atom]] = -np.inf
        best, before = int(scores.argmax()), 0 if atom is None else scores[atom]
        self.variances.pop(-1 if atom is None else atom, None)
        if scores[best] > 0:
            self.variances[best] = variances[best]
        return max(scores[best], 0) > before + SMALLEST_STEP

    def settle(self, log_prior: Array, sweeps: int = MOST_SWEEPS) -> None:
        for _ in range(sweeps):
            if not sum(self._revise(atom, log_prior) for atom in list(self.variances)):
                return

    def learn(self, log_prior: Array, most: int) -> None:
        for _ in range(most + 2):
            if len(self.variances) >= most or not self._revise(None, log_prior):
                break
            if len(self.variances) > 1:
                self.settle(log_prior, MOST_SWEEPS if len(self.variances) < 5 else 1)

    def noise_level(self) -> float:
        data, columns = self.data.data, self.columns()
        misfit = (data * np.linalg.solve(np.eye(len(data)) + columns @ columns.T, data)).sum()
        return float((misfit + NOISE_SAMPLES) / (data.size + NOISE_SAMPLES))
