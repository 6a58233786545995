"""A group's report, in the same viewer as a recording's."""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.analysis.peaks import Peak
from eegloc.analysis.results import KEY
from eegloc.base.errors import listing
from eegloc.base.tables import Row
from eegloc.config.groups import Statistics
from eegloc.export.group_maps import statistic_maps
from eegloc.groups.operator import SNR
from eegloc.groups.result import LEVEL, GroupMap, GroupResult, worded
from eegloc.groups.tables import cluster_rows, peaks_of
from eegloc.groups.template import Template
from eegloc.inverse.prior import Prior
from eegloc.inverse.regularization import FixedSnr
from eegloc.model.checks import Check
from eegloc.report.methods import software
from eegloc.report.page import Listing, Page
from eegloc.report.viewer import Case, Layer, Shown, Viewer

CLUSTER_COLUMNS = ["prior", *KEY, "p", "larger", "region", *"xyz", "start", "end", "cohens_d"]
CLUSTER_NOTE = (
    "p is corrected over space, time and all tested maps. It says that there is a difference, not that every part "
    "of the cluster has one. Cohen's d is read at the peak, so it is too large on average."
)


@dataclass(frozen=True)
class UnderPrior:
    name: str
    prior: Prior
    result: GroupResult

    @property
    def is_tested(self) -> bool:
        return any(each.tested for each in self.result.maps)


def _sureness(each: GroupMap, peak: Peak, template: Template) -> str:
    if each.tested is None:
        return "Not tested" if each.above_noise is None else "in a cluster with p < 0.05"
    clusters = each.tested.test.label[template.nearest[peak.index]]
    return f"in a cluster with {worded(np.append(each.tested.p, 1)[clusters].min())}" if peak.above_noise else ""


def _shown(result: GroupResult, each: GroupMap, template: Template) -> Shown:
    label = " − ".join(result.sizes) if len(result.sizes) == 2 else "Group mean"
    layers = [Layer(label, each.unit, each.summary)]
    layers += [] if each.times is None else [Layer(f"{label}, in time", each.unit, each.values)]
    if each.tested is not None:
        maps = statistic_maps(each.tested, template)
        maps = {name: values[:, 0] if each.times is None else values for name, values in maps.items()}
        layers += [Layer("Significant clusters", each.tested.unit, maps["clusters"])] * bool(maps["clusters"].any())
        layers.append(Layer("Cohen's d", "d", maps["d"], "Not corrected for the search."))
    peaks = peaks_of(result, each, template)
    if each.above_noise is None:  # nothing speaks against the highest peak, and its remark says that it is untested
        peaks = [replace(peak, above_noise=True) for peak in peaks[:1]]
    empty = "No peak of the mean lies in a significant cluster."
    return Shown(layers, peaks, [_sureness(each, peak, template) for peak in peaks], empty)


def _viewer(priors: list[UnderPrior], template: Template) -> Viewer:
    cases: dict[tuple, Case] = {}
    for under in priors:
        for each in sorted(under.result.maps, key=lambda each: each.tested is None):
            case = cases.setdefault(each.key, Case(each.columns, each.times))
            case.maps[under.name] = _shown(under.result, each, template)
    viewer = Viewer(template.space, template.cortex)
    for case in cases.values():
        viewer.add(case)
    return viewer


def _estimation(under: UnderPrior) -> str:
    prior = under.prior
    method = f"{prior.method} ({prior.citation})".replace(") (", "; ") if prior.citation else prior.method
    if not under.result.linear:
        return f"Sources were estimated with {method}, summed over 10 mm and averaged, without a test."
    given = getattr(prior, "regularization", None)
    snr = given.snr if isinstance(given, FixedSnr) else SNR
    return f"Sources were estimated with {method}, assuming white sensor noise and an SNR of {snr:g} throughout."


def _methods(priors: list[UnderPrior], options: Statistics) -> str:
    sizes, n_subjects = priors[0].result.sizes, priors[0].result.n_subjects
    sentences = [_estimation(under) for under in priors if under.result.maps]
    sentences.append(
        f"Estimates were carried to fsaverage5, and averaged within and then over the {n_subjects} subjects."
    )
    if quantities := {each.tested.quantity for under in priors for each in under.result.maps if each.tested}:
        how = "t over flips of the subjects' signs"
        if n_subjects == sum(sizes.values()) and len(sizes) == 2:
            how = (
                "Welch's t over shuffles of the subjects and over flips of their residuals' signs, taking the larger p"
            )
        sentences.append(
            f"Differences in {' and '.join(sorted(quantities))} were tested with MNE-Python's two-sided cluster "
            f"permutation test (Maris and Oostenveld 2007) and up to {options.permutations} permutations, using {how}. "
            "Points "
            f"joined a cluster at p < {options.cluster_threshold:g}, and clusters were corrected over space, time "
            f"and maps at p < {LEVEL:g}."
        )
    if "log power" in quantities:
        sentences.append(
            "Clusters of band power were kept where they also held after subtracting a least-squares estimate of "
            "each electrode's own noise; noise that several electrodes share counts as power."
        )
    return " ".join([*sentences, software()])


def group_page(
    name: str, priors: list[UnderPrior], members: list[Row], options: Statistics, template: Template
) -> Page:
    checks = list(dict.fromkeys(check for under in priors for check in under.result.checks))
    if left_out := [f"{row['recording']} ({row['status']})" for row in members if row["status"] != "included"]:
        checks.insert(0, Check("Left out", "caution", f"The config leaves out {listing(left_out)}."))
    listings = [Listing("Recordings", "", ["group", "subject", "recording", "status"], members)]
    if any(under.is_tested for under in priors):
        rows = [{"prior": under.name} | row for under in priors for row in cluster_rows(under.result, template)]
        significant = [row for row in rows if row["significant"]]
        note = CLUSTER_NOTE if significant else "No cluster is significant. clusters.tsv lists the largest."
        listings.insert(0, Listing("Significant clusters", note, CLUSTER_COLUMNS, significant))
    who = " against ".join(f"{size} subjects in {group}" for group, size in priors[0].result.sizes.items())
    viewer = _viewer(priors, template)
    return Page(name, who, viewer, listings, checks, _methods(priors, options), home="../../index.html")
