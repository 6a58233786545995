"""results/index.html: every recording, worst first. It reads no results, and imports nothing heavy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eegloc.report.rendering import render, worst

# Worst first, with the words that are shown.
STATES = {
    "failed": "Failed",
    "unfinished": "Not finished",
    "bad": "Problem",
    "caution": "Caution",
    "good": "Good",
}


@dataclass(frozen=True)
class Card:
    checks: list[dict[str, str]]  # each with `name`, `verdict` and `detail`
    thumbnail: str  # a data: URL
    caption: str


@dataclass(frozen=True)
class Entry:
    name: str
    card: Card | None  # None unless the report is up to date
    failures: Sequence[str] = field(default_factory=list)  # never shown: a message can hold a participant's name

    @property
    def state(self) -> str:
        if self.failures or self.card is None:
            return "failed" if self.failures else "unfinished"
        return worst(check["verdict"] for check in self.card.checks)

    @property
    def concerns(self) -> list[dict[str, str]]:
        checks = [] if self.card is None else [check for check in self.card.checks if check["verdict"] != "good"]
        return sorted(checks, key=lambda check: check["verdict"] != "bad")


def write_index(
    path: str | Path,
    entries: list[Entry],
    groups: Sequence[str] = (),
    unmade: Mapping[str, Sequence[str]] | None = None,
    excluded: Sequence[str] = (),
) -> None:
    """`groups` have a report. `unmade` holds the others, each with its recordings that failed."""
    entries = sorted(entries, key=lambda entry: (list(STATES).index(entry.state), -len(entry.concerns)))
    counts, study = (
        Counter(entry.state for entry in entries),
        {"groups": groups, "unmade": unmade, "excluded": excluded},
    )
    render(path, "index.html", entries=entries, counts=counts, STATES=STATES, **study)
