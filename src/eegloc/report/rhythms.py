"""What the time-frequency and connectivity panels show. scripts/spectrogram.js and scripts/circle.js draw it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eegloc.analysis.results import KEY
from eegloc.base.arrays import Array
from eegloc.export.colours import DIFFERENCES, SPREADS
from eegloc.groups.connectivity import GroupLinks
from eegloc.model.dynamics import Connectivity, LinkKey, Links, TimeFrequency
from eegloc.model.recording import Recording
from eegloc.model.space import SourceSpace
from eegloc.report.packing import Spec, rounded
from eegloc.report.page import Page
from eegloc.report.rhythm_methods import group_sentences
from eegloc.report.viewer import Viewer

ROOM = 4_000_000  # characters, for all the time-frequency maps
MOST_LINKS, LEVEL = 40, 0.05
LEVELS = 127  # of colour on each side of zero. One less than the lowest marks a missing value
MEASURES = {"wpli": "wPLI", "imaginary_coherence": "Imaginary coherence", "envelope": "Envelope correlation"}


def _regions(space: SourceSpace) -> list[Spec]:
    """Clockwise from the top: the right side from front to back, then the left from back to front. Each has the
    source that is selected for it."""
    regions = []
    for number, name in enumerate(space.region_names):
        if len(inside := np.flatnonzero(space.region == number)):
            x, y, _ = centre = space.positions[inside].mean(axis=0)
            left = name.endswith("-lh") or (x < 0 and not name.endswith("-rh"))
            nearest = inside[np.linalg.norm(space.positions[inside] - centre, axis=1).argmin()]
            regions.append(((left, y if left else -y), {"name": name, "source": int(nearest)}))
    return [region for _, region in sorted(regions, key=lambda pair: pair[0])]


def _image(viewer: Viewer, values: Array, colours: str) -> Spec:
    """All regions share a scale, so that they can be compared."""
    limit = float(f"{np.nanquantile(np.abs(values), 0.998):.1g}") or 1.0
    codes = np.nan_to_num(np.rint(np.clip(values / limit, -1, 1) * LEVELS), nan=-LEVELS - 1)
    scale = {"low": -limit if colours == DIFFERENCES else 0, "high": limit, "colours": colours}
    return {"codes": viewer.store.array(codes, np.int8), "step": limit / LEVELS, "scale": scale}


def add_time_frequency(viewer: Viewer, recording: Recording, results: Mapping[str, TimeFrequency]) -> list[str]:
    """Before the maps take the room. It returns what the page must say was left out."""
    start, plots, left_out = viewer.store.size, [], False
    parents = {each.condition: each.parent for each in recording.intervals}
    for prior, result in results.items():
        for condition, power in result.power.items():
            if left_out := left_out or viewer.store.size - start > ROOM:
                continue
            contrasts = [
                name
                for name, contrast in recording.contrasts.items()
                if condition in (parents.get(term, term) for term in contrast.weights)
            ]
            trials = [f"{condition}/{number}" for number in recording.kept[condition]]
            plots.append(
                {
                    "prior": prior,
                    "condition": condition,
                    "cases": [condition, *contrasts, *trials],
                    "regions": result.regions,
                    "times": rounded(result.times),
                    "frequencies": rounded(result.frequencies),
                    "baseline": result.baseline,
                    "power": _image(viewer, power, DIFFERENCES),
                    "locking": _image(viewer, result.phase_locking[condition], SPREADS),
                }
            )
    if plots:
        viewer.rhythms |= {"regions": _regions(viewer.space), "plots": plots}
    return ["Some time-frequency maps are only in time_frequency.tsv."] if left_out else []


def add_links(viewer: Viewer, prior: str, key: LinkKey, pairs: list[tuple[str, str]], links: Links, unit: str) -> None:
    """The strongest of the significant links; or where there is no test, of all."""
    values, p = links.value, links.p
    chances = np.full(len(pairs), np.nan) if links.probability is None else links.probability
    chosen = np.flatnonzero(np.isfinite(values) if p is None else p < LEVEL)
    strongest = chosen[np.argsort(-np.abs(values[chosen]))[:MOST_LINKS]]
    if "regions" not in viewer.rhythms:
        viewer.rhythms["regions"] = _regions(viewer.space)
    viewer.rhythms.setdefault("networks", []).append(
        {
            "prior": prior,
            "key": dict(zip(KEY, key)),
            "measure": MEASURES[key[3]],
            "unit": unit,
            "pairs": len(pairs),
            "significant": None if p is None else len(chosen),
            "links": [
                [*pairs[i], value, None if np.isnan(chances[i]) else round(float(chances[i]), 2)]
                for i, value in zip(strongest, rounded(values[strongest]))
            ],
        }
    )


def add_connectivity(viewer: Viewer, results: Mapping[str, Connectivity]) -> None:
    for prior, result in results.items():
        pairs = result.pairs
        for key, links in result.links.items():
            if links.p is None:
                add_links(
                    viewer, prior, key, pairs, Links(links.debiased, links.debiased), "difference of debiased values"
                )
            else:
                add_links(viewer, prior, key, pairs, links, "")


def with_group_links(page: Page, results: Mapping[str, GroupLinks]) -> Page:
    """`results` are by prior."""
    for prior, result in results.items():
        for key, test in result.tests.items():
            p = test.p if np.isfinite(test.p).any() else None
            add_links(
                page.viewer, prior, key, result.pairs, Links(test.effect, test.effect, p), f"debiased, {result.effect}"
            )
    measures = list(dict.fromkeys(key[3] for result in results.values() for key in result.tests))
    return replace(page, methods=" ".join([page.methods, *group_sentences(measures)]))
