"""The keys of a study: who is in which group, and how groups are tested."""

import re
import unicodedata
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from eegloc.base.errors import InputError, choices, listing
from eegloc.base.settings import Names, Settings, listed, one_of
from eegloc.base.tables import column_of
from eegloc.config.entries import Entry
from eegloc.config.patterns import Facts
from eegloc.config.recordings_table import TITLES


def _words(given: Any) -> list[Any]:
    """YAML reads yes and true alike, and a table may hold either."""
    spellings = {True: ["yes", "true"], False: ["no", "false"]}
    return [word for each in listed(given) for word in (spellings[each] if isinstance(each, bool) else [each])]


class Range(Settings):
    above: float | None = Field(None, description="A member's number is larger than this.")
    below: float | None = Field(None, description="A member's number is smaller than this.")

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("give `above`, `below` or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError(f"no number is above {self.above:g} and below {self.below:g}. Swap them")
        return self

    def holds(self, number: float) -> bool:
        return (self.above is None or number > self.above) and (self.below is None or number < self.below)


Wanted = Annotated[Range | list[str], one_of(mapping=Range, other=Annotated[list[str], BeforeValidator(_words)])]


class Where(Settings):
    where: dict[str, Wanted] = Field(
        min_length=1,
        description="Columns of `recordings_table` or `participants.tsv`, or placeholders, each with the value "
        "or values that a member has, or with `{above: 60}`, `{below: 30}` or both.",
    )


class Statistics(Settings):
    permutations: int = Field(1024, ge=100, le=100_000, description="How many; all of them where there are fewer.")
    cluster_threshold: float = Field(
        0.05, gt=0, le=0.2, description="The uncorrected two-sided p below which a point joins a cluster."
    )
    compare: Literal["auto", "power", "currents"] = Field(
        "auto",
        description="What group contrasts and models compare responses by. `auto` is `power` for different "
        "subjects with single trials, and else signed `currents`.",
    )


Group = Annotated[Where | list[str], one_of(mapping=Where, other=Names)]


def _check_one_meaning(pattern: str, found: dict[str, Entry], where: str) -> None:
    """`p*`, meant for the patients, also fits everyone's recordings of an entry `p300`."""
    subjects = {name: entry.subject(name) for name, entry in found.items() if entry.family}
    meant = sorted({subject for subject in subjects.values() if fnmatchcase(subject, pattern)})
    if meant and (others := [name for name, subject in subjects.items() if not fnmatchcase(subject, pattern)]):
        raise InputError(
            f"{where}: '{pattern}' fits the subjects {listing(meant, 3)}, but also other subjects' recordings, "
            f"such as {others[0]}. Narrow it, or list the names."
        )


def named(patterns: list[str], entries: dict[str, Entry], where: str) -> list[str]:
    """The recordings whose own name, subject or entry under `recordings` matches."""
    aliases = {name: {name, entry.subject(name), entry.family or name} for name, entry in entries.items()}
    owners: dict[str, list[str]] = {}
    for name, words in aliases.items():
        for word in sorted(words):
            owners.setdefault(word, []).append(name)
    chosen = set()
    for pattern in patterns:
        matching = [pattern] if pattern in owners else [word for word in owners if fnmatchcase(word, pattern)]
        if not matching:
            raise InputError(f"{where}: no recording or subject is '{pattern}'. {choices(pattern, owners)}")
        found = {name for word in matching for name in owners[word]}
        if pattern not in owners:
            _check_one_meaning(pattern, {name: entries[name] for name in sorted(found)}, where)
        chosen |= found
    return [name for name in entries if name in chosen]


def plain(text: str) -> str | float:
    """A spreadsheet changes the case of TRUE and the spelling of 1.0, and typists add full stops."""
    text = unicodedata.normalize("NFKC", text).rstrip(".")
    with suppress(ValueError):
        return float(text.replace(",", "."))
    return " ".join(text.casefold().split())


def numbers_of(cells: dict[str, str], column: str, where: str, advice: str = "") -> dict[str, float]:
    """By recording. A comma or a point is a decimal sign, unless the column reads as well with thousands: 987 and
    1,034, or 987 and 1.034."""
    texts = {name: unicodedata.normalize("NFKC", cell).replace("−", "-") for name, cell in cells.items()}
    doubtful = set()
    for sign, beside in (",", r"[^,]*"), (".", r"-?\d{3}"):
        signed = {text for text in texts.values() if sign in text}
        may_be_thousands = all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text) for text in signed)
        if may_be_thousands and any(re.fullmatch(beside, text) for text in texts.values()):
            doubtful |= signed
    for name, text in texts.items():
        if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text) or text in doubtful:
            raise InputError(
                f"{where}: {name}'s cell under {column} is not a plain number. Write it like 1234.5, with no unit "
                f"or thousands separator. {advice}".strip()
            )
    return {name: float(text.replace(",", ".")) for name, text in texts.items()}


def facts_of(entries: dict[str, Entry]) -> dict[str, Facts]:
    return {name: entry.facts | {"subject": entry.subject(name)} for name, entry in entries.items()}


def column_named(title: str, facts: dict[str, Facts], where: str) -> str:
    column, columns = column_of(title), sorted({column for row in facts.values() for column in row})
    column = column if column in columns else next((k for k, same in TITLES.items() if column in same), column)
    if column not in columns:
        raise InputError(f"{where}: no column or placeholder is '{title}'. {choices(title, columns)}")
    return column


def members(group: Where | list[str], entries: dict[str, Entry], where: str) -> list[str]:
    if not isinstance(group, Where):
        return named(group, entries, where)
    facts, chosen = facts_of(entries), list(entries)
    for title, values in group.where.items():
        column = column_named(title, facts, where)
        cells = {name: cell for name in chosen if (cell := facts[name].get(column))}
        if isinstance(values, Range):
            chosen = [name for name, number in numbers_of(cells, title, where).items() if values.holds(number)]
            continue
        held = sorted({row[column] for row in facts.values() if row.get(column)})
        wanted = set(map(plain, values))
        absent = [value for value in values if plain(value) not in set(map(plain, held))]
        if len(absent) > (wanted in ({"yes", "true"}, {"no", "false"})):
            raise InputError(f"{where}: no recording has the {title} '{absent[0]}'. {choices(absent[0], held)}")
        chosen = [name for name, cell in cells.items() if plain(cell) in wanted]
    return chosen
