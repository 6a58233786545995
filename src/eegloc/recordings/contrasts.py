"""The key `contrasts`: its forms, and the weights on conditions that each comes to."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, Field, Tag

from eegloc.base.errors import InputError, choices, listing
from eegloc.base.settings import Interval, Settings
from eegloc.model.recording import Contrast

Pair = Annotated[tuple[str, str], Field(description="Two conditions.")]
ROUNDING = 0.02  # of the largest weight, so that 0.33 three times cancels 1


class Magnitude(Settings):
    magnitude: Pair


class Weights(Settings):
    weights: dict[str, float] = Field(min_length=1, description="Conditions, or other contrasts, each with a number.")


class PowerChange(Settings):
    model_config = ConfigDict(serialize_by_alias=True)

    change: str = Field(description="A condition.")
    reference: Interval = Field(alias="from", description="Times of the same trials that its window is compared with.")


def _form(given: Any) -> str:
    if not isinstance(given, dict | Settings):
        return "~pair"
    if dict(given).keys() & {"change", "from"}:
        return "~change"
    return "~magnitude" if "magnitude" in dict(given) else "~weights"


GivenContrast = Annotated[
    Annotated[Pair, Tag("~pair")]
    | Annotated[Magnitude, Tag("~magnitude")]
    | Annotated[Weights, Tag("~weights")]
    | Annotated[PowerChange, Tag("~change")],
    Discriminator(_form),
]


def power_changes(given: Mapping[str, GivenContrast]) -> dict[str, PowerChange]:
    return {name: each for name, each in given.items() if isinstance(each, PowerChange)}


def interval_names(name: str, given: PowerChange) -> tuple[str, str]:
    """What the two sides of a change are called among Recording.intervals."""
    return f"{given.change} (window of {name})", f"{given.change} (baseline of {name})"


def _terms(name: str, given: GivenContrast) -> dict[str, float]:
    if isinstance(given, PowerChange):
        return dict(zip(interval_names(name, given), (1, -1)))
    if isinstance(given, Weights):
        return given.weights
    first, second = given.magnitude if isinstance(given, Magnitude) else given
    if first == second:
        raise InputError(f"contrasts > {name}: it needs two different conditions.")
    return {first: 1, second: -1}


def _weights(given: Mapping[str, GivenContrast], name: str, users: tuple[str, ...] = ()) -> dict[str, float]:
    """On conditions. A contrast combines either conditions or other contrasts, so a misspelt contrast shows
    before any file is read."""
    if name in users:
        raise InputError(f"contrasts > {name}: it is made of itself. Give it a name that no condition has.")
    terms = _terms(name, given[name])
    if not terms.keys() & given.keys():
        return terms
    weights: dict[str, float] = {}
    for term in sorted(terms, key=lambda term: term != name):
        if term not in given:
            raise InputError(
                f"contrasts > {name}: it combines contrasts, and no contrast is '{term}'. "
                f"{choices(term, [other for other in given if other != name])}"
            )
        for condition, weight in _weights(given, term, (*users, name)).items():
            weights[condition] = weights.get(condition, 0) + terms[term] * weight
        if isinstance(given[name], Magnitude) or isinstance(given[term], Magnitude):
            raise InputError(f"contrasts > {name}: `magnitude` compares two conditions, and can't be combined.")
    return weights


def _balanced(name: str, weights: dict[str, float]) -> dict[str, float]:
    """Log powers have an arbitrary zero, which cancels only if the weights do."""
    total = sum(weights.values())
    if abs(total) > ROUNDING * max(map(abs, weights.values())):
        raise InputError(
            f"contrasts > {name}: for band power the weights must add up to 0, and those of {listing(weights)} "
            f"add up to {total:g}. To pool conditions, list their events under one name."
        )
    return {condition: weight - total / len(weights) for condition, weight in weights.items()}


def conditions_in_files(
    given: Mapping[str, GivenContrast], files: Collection[str], events: Collection[str] | None
) -> list[str]:
    """All that can be a condition where `path` names its files. Without `events`, a file is one condition or has
    those of its own labels, so any `file/label` that a contrast names may be there."""
    if events:
        return [f"{file}/{event}" for file in files for event in events]
    terms = [each.change for each in power_changes(given).values()]
    terms += [term for name, each in given.items() if not isinstance(each, PowerChange) for term in _terms(name, each)]
    labelled = [term for term in terms if term.startswith(tuple(f"{file}/" for file in files))]
    return [name for name in dict.fromkeys([*files, *labelled]) if name not in given]


def resolved(
    given: Mapping[str, GivenContrast], conditions: Collection[str] | None, of_power: bool
) -> dict[str, Contrast]:
    """`conditions` is None while they are known only to the files."""
    contrasts, changes = {}, power_changes(given)
    parents = {side: each.change for name, each in changes.items() for side in interval_names(name, each)}
    for name in given:
        if name in changes and not of_power:
            raise InputError(f"contrasts > {name}: `change` compares band power. Give the recording `bands`.")
        if conditions is not None and name in conditions:
            raise InputError(f"contrasts > {name}: a condition has that name too. Rename the contrast.")
        weights = _weights(given, name)
        for term in (parents.get(term, term) for term in weights):
            if conditions is not None and term not in conditions:
                known = [*conditions, *(other for other in given if other != name)]
                raise InputError(f"contrasts > {name}: no condition is '{term}'. {choices(term, known)}")
        weights = {condition: weight for condition, weight in weights.items() if abs(weight) > 1e-12}
        if not weights:
            raise InputError(f"contrasts > {name}: every condition's weight comes to 0. Check the signs.")
        weights = _balanced(name, weights) if of_power else weights
        reference = changes[name].reference if name in changes else None
        contrasts[name] = Contrast(weights, isinstance(given[name], Magnitude), reference)
    return contrasts
