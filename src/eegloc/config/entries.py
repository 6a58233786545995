"""Every recording's keys, from all the places that define recordings."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from eegloc.config.bids import Bids, bids_recordings
from eegloc.config.patterns import FILE_KEYS, Facts, filled, found, placeholders
from eegloc.config.recordings_table import read_facts, table_recordings
from eegloc.errors import InputError


@dataclass(frozen=True)
class Entry:
    keys: dict[str, Any]  # its own, without the defaults
    facts: Facts = field(default_factory=dict)  # for placeholders and `where`; they reach no output
    family: str | None = None  # the entry with a pattern that it came from

    def subject(self, name: str) -> str:
        return str(self.keys.get("subject") or self.facts.get("subject") or name)

    def settings(self, name: str, defaults: dict[str, Any]) -> dict[str, Any]:
        keys: dict[str, Any] = defaults | self.keys | {"subject": self.subject(name)}
        if head := keys.pop("head_keys", None):
            shared = keys["head"] if isinstance(keys.get("head"), dict) and "forward" not in head else {}
            own = {"subject": "{subject}"} if "subjects_dir" in head else {}
            keys["head"] = own | shared | head
        facts = self.facts | {"subject": keys["subject"], "recording": name}
        return keys | {k: filled(keys[k], facts, f"recordings > {name} > {k}") for k in FILE_KEYS if k in keys}


def _from_bids(bids: Bids) -> dict[str, Entry]:
    recordings, table = bids_recordings(bids), bids.root / "participants.tsv"
    people = {row.get("subject"): row for row in read_facts(table).rows} if table.exists() else {}
    entries = {}
    for name, keys in recordings.items():
        subject, _, session = name.partition("_ses-")
        entries[name] = Entry(keys, people.get(subject, {}) | {"subject": subject, "session": session})
    return entries


def _expanded(family: str, keys: dict[str, Any], path: Any) -> dict[str, Entry]:
    where, entries = f"recordings > {family} > path" if family else "defaults > path", dict[str, Entry]()
    for facts in found(path, where):
        name = filled(family, facts, where) if placeholders(family) else "_".join([family, *facts.values()]).lstrip("_")
        if name in entries:
            raise InputError(f"{where}: several files make the name '{name}'. Put every placeholder in the name.")
        entries[name] = Entry(keys, facts, family)
    return entries


def _with_table(entries: dict[str, Entry], path: Path) -> dict[str, Entry]:
    """A row adds to the recording of its name. One with no path adds to all of its subject's, if there are any."""
    joined, by_subject = dict(entries), dict[str, list[str]]()
    for name, entry in entries.items():
        by_subject.setdefault(entry.subject(name), []).append(name)
    for name, (keys, facts) in table_recordings(path).items():
        for each in [name] if name in entries or "path" in keys else by_subject.get(name, [name]):
            old = joined.get(each, Entry({}))
            joined[each] = Entry(old.keys | keys, facts | old.facts, old.family)
    return joined


def _written(given: Any) -> dict[str, dict[str, Any]]:
    example = "like `recordings: {first: {path: data/a.edf}}`"
    if not isinstance(given, dict):
        raise InputError(f"recordings: give each a name, {example}.")
    for name, keys in given.items():
        if not isinstance(keys, str | dict | None):
            raise InputError(f"recordings > {name}: give its keys, {example}.")
    return {str(name): {"path": keys} if isinstance(keys, str) else keys or {} for name, keys in given.items()}


def entries_of(written: Any, defaults: dict[str, Any], bids: Bids | None, table: Path | None) -> dict[str, Entry]:
    """Keys under `recordings` win over the table's, and those over a pattern's or BIDS's."""
    written, entries = _written(written), {} if bids is None else _from_bids(bids)
    patterns = {n: keys for n, keys in written.items() if placeholders(keys.get("path")) and "subject" not in keys}
    if not (entries or patterns or table) and placeholders(defaults.get("path")):
        patterns = {n: keys for n, keys in written.items() if placeholders(n)} or ({} if written else {"": {}})
    for family, keys in patterns.items():
        more = _expanded(family, keys, keys.get("path", defaults.get("path")))
        if twice := sorted(more.keys() & entries.keys()):
            raise InputError(f"recordings > {family}: '{twice[0]}' is made twice. Rename one of the entries.")
        entries |= more
    plain = {name: keys for name, keys in written.items() if name not in patterns}
    for name, keys in plain.items():
        old = entries.get(name, Entry({}))
        entries[name] = replace(old, keys=old.keys | keys)
    entries = entries if table is None else _with_table(entries, table)
    return {name: replace(entry, keys=entry.keys | plain.get(name, {})) for name, entry in entries.items()}
