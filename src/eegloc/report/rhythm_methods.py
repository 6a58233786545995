"""The methods paragraph's sentences on time-frequency and connectivity."""

from eegloc.analysis.coupling import FLIPS
from eegloc.analysis.time_frequency import COMPONENTS
from eegloc.analysis.wavelets import CYCLES
from eegloc.base.prose import joined
from eegloc.inverse.beamformer import REGION_MODES, Beamformer
from eegloc.inverse.prior import Prior
from eegloc.model.dynamics import TimeFrequency

MEASURES = {
    "wpli": "the weighted phase lag index (Vinck et al. 2011)",
    "imaginary_coherence": "the size of the imaginary part of coherency (Nolte et al. 2004)",
    "envelope": "the correlation of pairwise orthogonalised log envelopes (Hipp et al. 2012)",
}
LAGGED = (
    "Lagged sources were located by a subspace scan of the imaginary part of the sensors' cross-spectrum. Each had its "
    "own signal, was removed from every region's, and counted in a region by the relative probability of lying there."
)
ENVELOPE = (
    "For envelopes the tested statistic was the log of twice the mean squared imaginary cross-product over the "
    "determinant of the real cross-spectrum, which mixing of independent sources leaves at zero."
)


def _measured_by(measures: list[str]) -> str:
    return f"Coupling between regions was measured by {joined([MEASURES[each] for each in measures])}."


def time_frequency_sentences(results: dict[str, TimeFrequency], priors: dict[str, Prior]) -> list[str]:
    signals = [
        f"a filter that passes its {REGION_MODES} leading scalp maps under {name} (Limpiti et al. 2006)"
        if isinstance(priors[name], Beamformer)
        else f"the {COMPONENTS} leading components of its currents under {name}"
        for name in results
    ]
    return [
        f"Each region's total power and phase locking were computed from {joined(signals)}, "
        f"by Morlet wavelets from {each.frequencies[0]:g} to {each.frequencies[-1]:g} Hz with f/2 cycles, "
        f"kept between {CYCLES[0]} and {CYCLES[1]}. Power is the log ratio to its geometric mean from "
        f"{each.baseline[0]:.3g} to {each.baseline[1]:.3g} s."
        for each in [*results.values()][:1]
    ]


def connectivity_sentences(measures: list[str], priors: dict[str, Prior]) -> list[str]:
    if not priors:
        return []
    signals = [
        f"the first principal component of its outputs under {name}"
        if prior.adaptive
        else f"the sign-flipped mean of its currents under {name}"
        for name, prior in priors.items()
    ]
    return [
        f"{_measured_by(measures)} A region's signal was {joined(signals)}.",
        LAGGED,
        f"Links were tested by {FLIPS} sign flips of blocks of the data, corrected over the pairs by the largest "
        "statistic.",
        *([ENVELOPE] if "envelope" in measures else []),
    ]


def group_sentences(measures: list[str]) -> list[str]:
    if not measures:
        return []
    sentences = [_measured_by(measures), LAGGED, *([ENVELOPE] if "envelope" in measures else [])]
    if set(measures) - {"envelope"}:
        sentences.append(
            "A phase measure entered as the product of its signed values in the two halves of a subject's data, "
            "which estimates its square without bias."
        )
    return [*sentences, "Pairs were tested in the same model, and corrected over all pairs by the largest t."]
