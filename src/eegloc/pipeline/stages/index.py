"""The index of a run in which all went well."""

from collections.abc import Iterable

from eegloc.pipeline.graph import Outputs
from eegloc.report.index import Card, Entry, write_index


def index(cards: dict[str, Card], groups: Iterable[str], excluded: list[str]) -> Outputs:
    entries = [Entry(name, card) for name, card in cards.items()]
    yield "page", lambda path: write_index(path, entries, list(groups), excluded=excluded)
