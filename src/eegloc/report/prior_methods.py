"""The methods paragraph's sentences on the priors, from their options and from what their fits recorded."""

from eegloc.analysis.comparison import evidence_of, model_probabilities
from eegloc.analysis.problems import Analysis, Solution
from eegloc.inverse.beamformer import Beamformer
from eegloc.inverse.prior import Prior
from eegloc.inverse.priors.patches import Patches
from eegloc.inverse.weighting import LOOSE, Oriented
from eegloc.model.estimate import Estimate
from eegloc.report.prose import joined, spanned

RULES = {
    "evidence": "maximising the marginal likelihood",
    "discrepancy": "the discrepancy principle",
    "cross_validation": "generalised cross-validation",
    "noise": "the level that noise alone rarely passes",
}
ORIENTATIONS = {
    "fixed": "currents along the cortical normal",
    "loose": f"loose orientation ({LOOSE:g})",
    "free": "free orientation",
    "max_power": "the orientation of most power",
}
UNCERTAIN_NORMAL = "currents near the cortical normal as far as that is known"
OPTIONS = {
    "depth": "a depth exponent of {:g}",
    "length_mm": "a correlation length of {:g} mm",
    "n_sources": "the number of dipoles set to {}",
    "max_sources": "at most {} sources",
    "reweightings": "up to {} reweightings",
    "extent_mm": "a patch scale of {:g} mm",
}
SAMPLERS = {
    "nuts": "Its posterior was drawn by the No-U-Turn sampler (Hoffman and Gelman 2014).",
    "langevin": "Its posterior was drawn by the Metropolis-adjusted Langevin algorithm.",
}


def _settings(analysis: Analysis, prior: Prior) -> list[str]:
    clauses = [wording.format(getattr(prior, option)) for option, wording in OPTIONS.items() if hasattr(prior, option)]
    if isinstance(prior, Oriented):
        wordings = (ORIENTATIONS | {"loose": UNCERTAIN_NORMAL}) if isinstance(prior, Patches) else ORIENTATIONS
        clauses.insert(0, wordings[prior.orientation_in(analysis.problems[0])])
    elif isinstance(prior, Beamformer):
        clauses.insert(0, ORIENTATIONS[prior.orientation])
    given = {
        "within": f"sources confined to {joined(list(prior.within or []))}",
        "context": "a preference for places that the user named, whose weight the data set",
        "positive": "outward currents only",
        "after": f"the posterior of the recording {prior.after} as its start",
        "maps": "training maps supplied by the user",
    }
    clauses += [clause for option, clause in given.items() if getattr(prior, option, None)]
    if getattr(prior, "basis", None) == "wavelet":
        clauses.append("time courses of a few wavelets")
    return clauses


def _recorded(estimates: list[Estimate], name: str) -> list[float]:
    return [float(value) for each in estimates if isinstance(value := each.details.get(name), float | int)]


def _regularisation(estimates: list[Estimate]) -> list[str]:
    rule = RULES.get(str(estimates[0].details.get("regularization")))
    if penalties := _recorded(estimates, "penalty"):
        if rule == RULES["noise"]:
            return [f"Its penalty was {rule}."]
        return [f"Its penalty, set by {rule or 'the user'}, was {spanned(penalties)} times {RULES['noise']}."]
    if loadings := _recorded(estimates, "reg"):
        return [f"The whitened covariance was loaded with {spanned(loadings)} times its mean eigenvalue."]
    if not (snrs := _recorded(estimates, "snr")):
        return []
    used, optima = spanned(snrs), [each.curve.chosen for each in estimates if each.curve]
    if rule is None or not optima:
        return [f"It was regularised for an SNR of {used}."]
    if spanned(optima) == used:
        return [f"It was regularised for an SNR of {used}, found by {rule}."]
    return [
        f"It was regularised for an SNR of {used}: {rule} gave {spanned(optima)}, "
        "which was lowered to allow for error in the head model."
    ]


def prior_sentences(analysis: Analysis, name: str, prior: Prior, solution: Solution) -> list[str]:
    estimates = [estimate for each in solution.estimates for estimate in each.values()]
    cited = f"{prior.method} ({prior.citation})".replace(") (", "; ") if prior.citation else prior.method
    settings = joined(_settings(analysis, prior))
    sentences = [f"The results named {name} are from {cited}{settings and f', with {settings}'}."]
    if sampler := getattr(prior, "sampler", None):
        sentences.append(SAMPLERS[sampler])
    sentences += _regularisation(estimates)
    if analysis.recording.bands and estimates[0].linear and estimates[0].scale is None:
        sentences.append("The power that the electrodes' own noise adds was taken off each condition's map.")
    if solution.excesses:
        sentences.append(
            "It was fitted to the scalp maps that a band had beyond a background: for a contrast its other side, and "
            "for a condition the frequencies beside the band (Nikulin et al. 2011). These were found by a generalised "
            "eigendecomposition, and kept if a wild bootstrap over parts of the data gave p < 0.05."
        )
    return sentences


def average_sentences(analysis: Analysis, priors: dict[str, Prior], solutions: dict[str, Solution]) -> list[str]:
    """Of the map that is averaged over priors: which of them it holds, and how their evidence was tempered."""
    candidates = [name for name, prior in priors.items() if prior.marginal_evidence and name in solutions]
    evidence = {name: evidence_of(analysis, solutions[name]) for name in candidates}
    temperatures = {key: temperature for key, (_, temperature) in evidence[candidates[0]].items()}
    weighted = {
        name
        for key, temperature in temperatures.items()
        for name in model_probabilities({name: evidence[name][key][0] for name in candidates}, temperature)
    }
    return [
        f"The model average weights the currents of {joined([name for name in candidates if name in weighted])} by "
        f"their posterior probabilities, from log evidences that were divided by {spanned(temperatures.values())} "
        "to allow for error in the model."
    ]
