"""Finding the mains' hum, and fitting it away."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from eegloc.base.arrays import Array

FREQUENCIES = (50.0, 60.0)
LEAKAGE = 3.0  # Hz, by which a line reaches into a band beside it
STANDS_OUT = 3.0  # times the power on either side
FIT_SECONDS, PIECES_OF_A_BLOCK = 2.0, 3


def harmonics(mains: float, sfreq: float) -> Array:
    return np.arange(mains, min(sfreq / 2 - 1, 500), mains)


def _periodogram(piece: Array) -> Array:
    """In any unit, against the average reference and through a Hann window."""
    data = np.nan_to_num(piece).astype(float)
    data -= data.mean(axis=0)
    data -= data.mean(axis=1, keepdims=True)
    return np.abs(np.fft.rfft(data * np.hanning(data.shape[1] + 1)[:-1])) ** 2


def find_mains(blocks: Iterable[Array], sfreq: float, bands: list[tuple[float, float]]) -> float | None:
    """50 or 60, if a line at it or a harmonic stands out within one of the bands."""
    lines = [
        (mains, line)
        for mains in FREQUENCIES
        for line in harmonics(mains, sfreq)
        if any(low - LEAKAGE < line < high + LEAKAGE for low, high in bands)
    ]
    if not lines:
        return None
    longest = round(FIT_SECONDS * sfreq)
    heads = [block[:, : PIECES_OF_A_BLOCK * longest].astype(np.float32) for block in blocks]
    n = min(longest, max(head.shape[1] for head in heads))
    if n < 0.3 * sfreq:
        return None
    pieces = [head[:, at : at + n] for head in heads for at in range(0, head.shape[1] - n + 1, n)]
    pieces = pieces[:: 1 + len(pieces) // 40]
    frequencies = np.fft.rfftfreq(n, 1 / sfreq)
    power, step = np.mean([_periodogram(piece) for piece in pieces], axis=0), frequencies[1]

    def prominence(line: float) -> float:
        """In the channel that has a tenth of the others above it."""
        apart = np.abs(frequencies - line)
        beside = np.median(power[:, (apart > 2 * step) & (apart < 2 * step + max(4, 3 * step))], axis=1)
        return float(np.quantile(power[:, apart.argmin()] / np.maximum(beside, 1e-40), 0.9))

    mains, line = max(lines, key=lambda each: prominence(each[1]))
    return mains if prominence(line) > STANDS_OUT * (1 + 2 / len(pieces)) else None


@lru_cache(maxsize=8)
def _sinusoids(n: int, sfreq: float, mains: float) -> Array:
    """Orthonormal columns: each harmonic, with an amplitude and phase that may drift as a polynomial."""
    phases = 2 * np.pi * np.outer(np.arange(n) / sfreq, harmonics(mains, sfreq))
    drifts = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), int(1.25 + n / sfreq))
    waves = np.hstack([np.cos(phases), np.sin(phases)])
    return np.linalg.qr((waves[:, :, None] * drifts[:, None]).reshape(n, -1))[0]


def without_mains(data: Array, sfreq: float, mains: float) -> Array:
    """A least-squares fit in each two seconds. Unlike a notch filter it works up to the ends, and so on epochs."""
    if data.shape[1] < 0.2 * sfreq:
        return data
    parts = []
    for part in np.array_split(data, max(1, round(data.shape[1] / sfreq / FIT_SECONDS)), axis=1):
        waves = _sinusoids(part.shape[1], sfreq, mains)
        # The slow, large part of the EEG is kept out of the fit, or its ends would leak into it.
        slow = np.linalg.qr(np.polynomial.legendre.legvander(np.linspace(-1, 1, part.shape[1]), 8))[0]
        parts.append(part - (part - part @ slow @ slow.T) @ waves @ waves.T)
    return np.hstack(parts)
