"""Whether the data is voltage from a head under this cap: not another cap's, a Laplacian, or back to front."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import next_fast_len

from eegloc.base.arrays import Array, distances
from eegloc.base.errors import InputError
from eegloc.model.checks import Check
from eegloc.recordings import scalp_model
from eegloc.recordings.opened import laplacian_error
from eegloc.recordings.survey import Survey

# Set on eegbci, EEGLAB's and MNE's samples and 28 averages, as recorded, shuffled, and as MNE's Laplacian.
SMOOTH = 6  # `smoothness` is 11 to 70 in voltage, up to 4.2 in a Laplacian and up to 2.7 when shuffled
SCATTERED = 0.35  # `strangers` is up to 0.27 in voltage and Laplacians, 0.5 with cables exchanged and 0.9 when shuffled
STRUCTURED = 0.45  # `likeness` of noisy EEG; that of white noise is near 0
OPPOSED = 0.25  # `opposed` is up to 0.14 in voltage, and over this in Hjorth's Laplacian of all raw data
CLEARLY = -0.25  # the correlation of two signals that are clearly opposite
NEIGHBOURS, FEWEST_TO_JUDGE = 6, 24
FEWEST_CHANNELS, FEWEST_SECONDS = 12, 15
OVERRIDE = "If the cap is right, `clean: {channels: false}` skips this check."


@dataclass(frozen=True)
class Fit:
    likeness: float  # the median channel's correlation with the channel that is most like it
    strangers: float  # the share of channels for which that is none of their neighbours
    smoothness: float  # power in the three smoothest scalp patterns over that in the 9th to 24th
    dominance: float  # the share of the variance that one pattern holds
    spline_laplacian: bool
    opposed: float  # the share of channels whose most opposite signal is clearly so and a neighbour's, less chance

    @property
    def is_smooth(self) -> bool:
        return self.smoothness > SMOOTH

    @property
    def can_be_judged(self) -> bool:
        """White noise, or one artefact on all leads, says nothing of where the electrodes are."""
        return self.likeness > STRUCTURED and self.dominance < 0.9

    @property
    def is_laplacian(self) -> bool:
        """A spline's keeps neighbours alike. Hjorth's, a channel less its neighbours, makes them opposite."""
        alike = self.can_be_judged and self.strangers < SCATTERED
        return (alike and self.spline_laplacian) or (not self.is_smooth and (alike or self.opposed > OPPOSED))


def fit_of(covariance: Array, places: Array) -> Fit:
    n = len(places)
    centring = np.eye(n) - 1 / n
    covariance = centring @ covariance @ centring
    sd = np.sqrt(np.maximum(np.diag(covariance), 1e-30))
    correlation = covariance / np.outer(sd, sd)
    others = correlation - 2 * np.eye(n)
    nearness = distances(places, places).argsort(axis=1).argsort(axis=1)
    patterns = np.linalg.eigh(centring @ scalp_model.smooth_covariance(places) @ centring)[1][:, :0:-1]
    shares, powers, levelled = (
        ((matrix @ patterns) * patterns).sum(axis=0)
        for matrix in (correlation, covariance, scalp_model.levelled(covariance))
    )
    values = np.linalg.eigvalsh(covariance)[::-1]
    # A heavily regularised Laplacian is smooth too. But it has lost the finest patterns, which sensor noise fills,
    # and the broadest don't stand out from the next as they do in voltage.
    no_fine_patterns = n >= FEWEST_TO_JUDGE and levelled[-n // 4 :].mean() < 0.02 * levelled[n // 4 : n // 2].mean()
    many_maps = values[n // 3] > 1e-9 * values[0]  # a few sources without noise lack them too; ICA leaves enough
    opposite_neighbour = nearness[np.arange(n), correlation.argmin(axis=1)] <= NEIGHBOURS
    return Fit(
        float(np.median(others.max(axis=1))),
        float((nearness[np.arange(n), others.argmax(axis=1)] > NEIGHBOURS).mean()),
        float(shares[:3].mean() / max(shares[min(8, n // 2) : 24].mean(), 1e-30)),
        float(values[0] / max(values.sum(), 1e-30)),
        bool(no_fine_patterns and many_maps and powers[3:8].mean() > 0.2 * powers[:3].mean()),
        float((opposite_neighbour & (correlation.min(axis=1) < CLEARLY)).mean() - NEIGHBOURS / (n - 1)),
    )


def check_fit(fit: Fit, n_channels: int) -> list[Check]:
    if fit.is_laplacian:
        evidence = "it lacks the broad patterns that voltage has on a scalp"
        if n_channels >= FEWEST_TO_JUDGE:
            raise laplacian_error(f"{evidence}. {OVERRIDE[:-1]}")
        # Among few electrodes, a source or two close under them look the same.
        return [Check("Cap against its data", "bad", f"The data may be a surface Laplacian: {evidence}.")]
    if fit.is_smooth or not fit.can_be_judged:
        return []
    detail = (
        f"The data doesn't fit the cap: for {fit.strangers:.0%} of the channels, the most similar signal is not a "
        "neighbour's. Check `electrodes`, the channels' names and order, and the cables."
    )
    if n_channels >= FEWEST_TO_JUDGE and fit.likeness > 0.6:
        raise InputError(f"{detail} {OVERRIDE}")
    return [Check("Cap against its data", "bad", detail)]


def check_front(survey: Survey, places: Array, blinks: tuple[int, int], assumed: bool) -> list[Check]:
    """`blinks` are how many were found at the front, and at the back. A cap that is back to front isn't mended: it
    may have been turned or mirrored, and the two differ in left and right."""
    front, back = places[:, 1] > 0.6, places[:, 1] < -0.6
    if not (front.any() and back.any()) or survey.data.shape[1] < FEWEST_SECONDS * survey.sfreq:
        return []
    n = next_fast_len(survey.data.shape[1], real=True)
    power = np.abs(np.fft.rfft(survey.above_median[front | back], n)) ** 2
    frequencies, front = np.fft.rfftfreq(n, 1 / survey.sfreq), front[front | back]
    slow, theta, alpha = (
        power[:, (low < frequencies) & (frequencies < high)].mean(axis=1) + 1e-40
        for low, high in [(1, 3), (3, 7), (8, 13)]
    )

    def forwardness(values: Array) -> float:
        return float(np.median(values[front]) / np.median(values[~front]))

    # In the 17 real recordings at hand, alpha over theta is 0.1 to 0.8 times as large at the front as at the back.
    if forwardness(alpha / theta) < 1.4:
        return []
    eyes_behind = blinks[1] > 2 + 3 * blinks[0] or (forwardness(alpha) > 1 and forwardness(slow) < 0.5)
    alpha_in_front = forwardness(alpha) > 2 and np.median((alpha / theta)[front]) > 1
    evidence = "alpha is strongest at the forehead" + (", and the eyes show at the back" if eyes_behind else "")
    detail = f"The cap seems back to front: {evidence}. Check `electrodes`, and how the cap was put on."
    if eyes_behind or (alpha_in_front and assumed):
        raise InputError(f"{detail} {OVERRIDE}")
    return [Check("Front and back", "bad", f"{detail} Anaesthesia can do the same.")] if alpha_in_front else []
