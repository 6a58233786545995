"""What a stage did to the data, and its verdicts on what it saw."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Change:
    """A row of cleaning.tsv."""

    step: str
    item: str
    action: str
    reason: str
    condition: str | None = None


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Literal["good", "caution", "bad"]
    detail: str


def graded(name: str, value: float, caution: float, bad: float, detail: str) -> Check:
    """A check on a figure for which more is worse."""
    return Check(name, "bad" if value > bad else "caution" if value > caution else "good", detail)
