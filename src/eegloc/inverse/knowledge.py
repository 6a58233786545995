"""Knowledge from outside the recording, about where sources are: the options `within` and `context`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, choices
from eegloc.base.settings import Names, Settings, UserPath
from eegloc.model.estimate import Estimate, Source
from eegloc.model.problem import Problem
from eegloc.model.space import SourceSpace

LOBES = {  # of the Desikan-Killiany atlas
    "frontal": "superiorfrontal rostralmiddlefrontal caudalmiddlefrontal parsopercularis parstriangularis "
    "parsorbitalis lateralorbitofrontal medialorbitofrontal precentral paracentral frontalpole",
    "parietal": "superiorparietal inferiorparietal supramarginal postcentral precuneus",
    "temporal": "superiortemporal middletemporal inferiortemporal bankssts fusiform transversetemporal "
    "entorhinal temporalpole parahippocampal",
    "occipital": "lateraloccipital lingual cuneus pericalcarine",
    "cingulate": "rostralanteriorcingulate caudalanteriorcingulate posteriorcingulate isthmuscingulate",
}


class Context(Settings):
    map: UserPath | None = Field(None, description="A NIfTI volume in MNI152 space, high where sources are likely.")
    regions: Names | None = Field(None, min_length=1, description="Regions in which sources are likely.")

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.map is None) == (self.regions is None):
            raise ValueError("give either {map: fmri.nii.gz} or {regions: [precentral-lh]}")
        return self


def _region_groups(space: SourceSpace) -> dict[str, list[int]]:
    """Every name that can be used: regions and lobes, with their side or without."""
    lobe_of = {region: lobe for lobe, regions in LOBES.items() for region in regions.split()}
    groups: dict[str, list[int]] = {}
    for number, name in enumerate(space.region_names):
        stem, side = (name[:-3], name[-3:]) if name.endswith(("-lh", "-rh")) else (name, "")
        for word in {stem, lobe_of.get(stem, stem)}:
            for alias in {word, word + side}:
                groups.setdefault(alias, []).append(number)
    return dict(sorted(groups.items()))


def in_regions(space: SourceSpace, names: list[str], option: str) -> Array:
    """(sources,) true in any of the named regions."""
    if not space.region_names:
        raise InputError(f"{option}: a bare forward has no regions. Give the recording an `atlas`.")
    groups = _region_groups(space)
    for name in names:
        if name not in groups:
            raise InputError(f"{option}: there is no region '{name}'. {choices(name, groups)}")
    inside = np.isin(space.region, [number for name in names for number in groups[name]])
    if not inside.any():
        raise InputError(f"{option}: this head has no source in {', '.join(names)}. Name other regions.")
    return inside


def context_of_map(values: Array, name: object) -> Array:
    """Problem.context from a statistical map's values at the sources: variance goes as the square of activation."""
    values = np.maximum(np.nan_to_num(values, posinf=0), 0)
    if not values.any():
        raise InputError(f"context: {name} is positive at none of the sources. Is it in MNI152 space?")
    return np.minimum(values / np.quantile(values[values > 0], 0.99), 1) ** 2


def place_prior(problem: Problem, share: float = 0.5) -> Array:
    """(sources,) the probability of each place for one source, if `share` of sources follow the context."""
    anywhere = problem.space.areas * problem.space.cortical
    favoured = anywhere if problem.context is None else anywhere * problem.context
    if not favoured.any():
        favoured = anywhere
    return (1 - share) * anywhere / anywhere.sum() + share * favoured / favoured.sum()


def context_share(problem: Problem, found: Array) -> float:
    """The posterior mean of that share, from a uniform prior, given sources at the indices `found`."""
    shares = np.linspace(0.025, 0.975, 20)[:, None]
    places = (1 - shares) * place_prior(problem, 0)[found] + shares * place_prior(problem, 1)[found]
    logs = np.log(places + 1e-300).sum(axis=1)
    return float(np.average(shares[:, 0], weights=np.exp(logs - logs.max())))


def restricted(problem: Problem, keep: Array) -> Problem:
    """With the sources at the indices `keep` alone."""
    return replace(
        problem,
        space=problem.space.subset(keep),
        gain=problem.gain[:, keep],
        context=None if problem.context is None else problem.context[keep],
        earlier=tuple(restricted(each, keep) for each in problem.earlier),
    )


def _spreader(keep: Array, n_sources: int) -> Callable[..., Any]:
    """Arrays that estimates share stay shared."""
    done: dict[int, Array] = {}

    def spread(values: Array | None, axis: int = 0, outside: float = 0) -> Array | None:
        if values is None:
            return None
        if id(values) not in done:
            shape = (*values.shape[:axis], n_sources, *values.shape[axis + 1 :])
            done[id(values)] = np.full(shape, outside, values.dtype)
            done[id(values)][(slice(None),) * axis + (keep,)] = values
        return done[id(values)]

    return spread


def unrestricted(estimates: list[Estimate], keep: Array, n_sources: int) -> list[Estimate]:
    """Estimates of a `restricted` problem, on the whole space."""
    spread = _spreader(keep, n_sources)

    def renumbered(source: Source) -> Source:
        centres = None if source.centres is None else keep[source.centres]
        return replace(source, index=int(keep[source.index]), centres=centres)

    return [
        replace(
            each,
            spatial=spread(each.spatial) if each.support is None else each.spatial,
            support=None if each.support is None else keep[each.support],
            scale=spread(each.scale),
            sd=spread(each.sd),
            deviations=spread(each.deviations, axis=1),
            sampled={name: spread(values) for name, values in each.sampled.items()},
            probability=spread(each.probability),
            activity=spread(each.activity),
            log_likelihood=spread(each.log_likelihood, outside=-np.inf),
            configurations=None if each.configurations is None else np.append(keep, -1)[each.configurations],
            sources=each.sources and [renumbered(source) for source in each.sources],
        )
        for each in estimates
    ]
