"""A wavelet basis over a window's times."""

import numpy as np

from eegloc.base.arrays import Array
from eegloc.model.problem import TEMPORAL_FLOOR

WAVELET = "sym4"


def wavelet_basis(temporal_noise: Array) -> tuple[Array, Array]:
    """(times, coefficients), which takes data to coefficients of unit noise, and (coefficients, times), which
    takes them back. Those outside the filter's pass band are left out."""
    import pywt

    n = len(temporal_noise)
    level = pywt.dwt_max_level(n, WAVELET)
    padded = np.pad(np.eye(n), ((0, 0), (0, -n % 2**level)), "symmetric")
    analysis, synthesis = (
        np.hstack(pywt.wavedec(rows, WAVELET, "periodization", level)) for rows in (padded, np.eye(*padded.shape))
    )
    variances = (analysis * (temporal_noise @ analysis)).sum(axis=0)
    kept = variances > TEMPORAL_FLOOR * variances.max()
    return analysis[:, kept] / np.sqrt(variances[kept]), (synthesis[:, kept] * np.sqrt(variances[kept])).T
