"""A sample of the recording in the band where EEG is strong, for judging channels, blinks and rank."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings.dataset import Block

BAND = (1.0, 40.0)


@dataclass(frozen=True)
class Survey:
    blocks: list[Block]  # band-passed and decimated, with NaN set to 0
    low_passed: list[Array]  # the same with their slow part, in which a step stays
    sfreq: float
    missing: Array  # (channels,) share of two-second pieces with a NaN that most channels don't have
    level: Array  # (channels,) V, median absolute value before filtering
    rounding: Array  # (channels,) V², variance that storage in whole numbers adds within the band

    def joined(self, keep: Array) -> Array:
        return np.hstack([block.data[keep] for block in self.blocks])

    def picked(self, rows: Array) -> "Survey":
        blocks = [Block(block.data[rows], block.events) for block in self.blocks]
        slow = [data[rows] for data in self.low_passed]
        return Survey(blocks, slow, self.sfreq, self.missing[rows], self.level[rows], self.rounding[rows])

    def pattern(self, keep: Array, of_changes: bool = False) -> Array:
        """The covariance, with equal weight for every half second so that no artefact rules it. That of the changes
        from sample to sample has more independent samples."""
        data = np.hstack([np.diff(block.data[keep], n=int(of_changes)) for block in self.blocks])
        parts = np.array_split(data - data.mean(axis=0), max(1, int(2 * data.shape[1] / self.sfreq)), axis=1)
        scaled = np.hstack([part / max(float(np.linalg.norm(part)), 1e-30) for part in parts])
        return scaled @ scaled.T + 1e-14 * np.eye(len(scaled))


def _passed(data: Array, sfreq: float, lows: list[float], high: float) -> list[Array]:
    """By FFT of the mirrored signal, which is quick and adds no step at the ends."""
    frequencies = np.fft.rfftfreq(2 * data.shape[1], 1 / sfreq)
    spectrum = np.fft.rfft(np.hstack([data, data[:, ::-1]])) / (1 + (frequencies / high) ** 16)
    gains = (1 / (1 + (low / np.maximum(frequencies, 1e-9)) ** 4) for low in lows)
    return [np.fft.irfft(spectrum * gain)[:, : data.shape[1]] for gain in gains]


def band_passed(data: Array, sfreq: float, low: float, high: float) -> Array:
    return _passed(data, sfreq, [low], high)[0]


def take_survey(blocks: list[Block], sfreq: float) -> Survey:
    blocks = [block for block in blocks if block.data.shape[1]]
    if not blocks:
        raise InputError("All of the recording is marked bad.")
    step = max(1, int(sfreq // 125))
    filtered, slow, missing, levels, steps = [], [], list[Array](), [], []
    for block in blocks:
        finite = np.isfinite(block.data)
        mean = np.where(finite, block.data, 0).sum(axis=1) / np.maximum(finite.sum(axis=1), 1)
        data = np.where(finite, block.data, mean[:, None])
        alone = np.array_split(~finite & (finite.mean(axis=0) > 0.5), max(1, int(data.shape[1] / sfreq / 2)), axis=1)
        missing += [np.asarray(part.any(axis=1)) for part in alone]
        levels.append(np.abs(mean))
        gaps = np.diff(np.sort(data[:, :4000], axis=1), axis=1, prepend=np.inf)
        steps.append(np.where(gaps > 0, gaps, np.inf).min(axis=1))
        passed, wide = (each[:, ::step].copy() for each in _passed(data - mean[:, None], sfreq, [BAND[0], 0], BAND[1]))
        slow.append(wide)
        filtered.append(Block(passed, [(round(at / step), name) for at, name in block.events]))
    quantum = np.nan_to_num(np.min(steps, axis=0), posinf=0)
    rounding = quantum**2 / 12 * min(1, BAND[1] / (sfreq / 2))
    return Survey(filtered, slow, sfreq / step, np.mean(missing, axis=0), np.median(levels, axis=0), rounding)
