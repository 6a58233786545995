"""The share of band power that is noise of single electrodes."""

from dataclasses import dataclass

import numpy as np

from eegloc.analysis.problems import Analysis
from eegloc.base.arrays import Array
from eegloc.groups.operator import Operator

RIDGE = 0.01  # of the mean eigenvalue of the lead field's Gram matrix. On eegbci, a tenth of it changes little
# Of the usual noise; levelled power below that flattens out. Set on simulated groups with 16 times each other's
# sensor noise, where it makes the noisier group's values symmetric.
SOFTNESS = 2


@dataclass(frozen=True)
class SensorNoise:
    weights: Array  # (channels, channels): large for the patterns that sources give least
    brain: Array  # (channels, channels): the covariance of independent sources, seen through `weights` twice
    solver: Array  # (channels, channels + 1) from a covariance's products with those to each electrode's variance
    reach: Array  # (sources, channels): the power that unit variance at an electrode gives

    def power(self, covariance: Array) -> Array:
        """(sources, 1). It is linear in the covariance and exact for noise that is independent between
        electrodes, so on average what it leaves is the same however much of that there is."""
        products = np.append(np.diag(self.weights @ covariance @ self.weights), (self.brain * covariance).sum())
        return self.reach @ (self.solver @ products)[:, None]


def sensor_noise(analysis: Analysis, operator: Operator) -> SensorNoise:
    """A weighted least-squares fit of a variance for each electrode, and one for all sources."""
    basis, gain = analysis.recording.basis, analysis.lead_field.gain
    fields = basis @ gain.reshape(len(gain), -1)
    gram = fields @ fields.T
    gram *= len(gram) / np.trace(gram)
    weights = basis.T @ np.linalg.solve(gram + RIDGE * np.eye(len(gram)), basis)
    sources = basis.T @ gram @ basis
    brain = weights @ sources @ weights
    normal = np.block([[weights**2, np.diag(brain)[:, None]], [np.diag(brain), (brain * sources).sum()]])
    reach = np.einsum("voc,voc->vc", operator.kernel, operator.kernel, dtype=float)
    return SensorNoise(weights, brain, np.linalg.pinv(normal, hermitian=True)[:-1], reach)


def levelled(log_power: Array, power: Array, noise: Array, usual: Array) -> Array:
    """The log10 of the power that there would be with the `usual` sensor noise in place of its own:

        v = P - N + N̄        f(v) = log10((v + h) / 2)        h = √(v² + (SOFTNESS N̄)²)

    f is the log where sensors add little, and stays finite where an estimate of N leaves nothing. It bends
    (v / h)³ times as much as the log, so it takes that share of the jackknife's correction in `log_power`.

    On real data the estimate of N errs in proportion to the brain's power, so this is tested and never shown."""
    power = np.where(power > 0, power, 1).astype(float)  # where the prior allows no source, all the others are 0
    v = power - noise + usual
    h = np.hypot(v, SOFTNESS * usual)
    return np.log10((v + h) / 2) + (v / h) ** 3 * (log_power - np.log10(power))
