"""Every recording's keys, from all the places that define recordings."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from eegloc.base.errors import InputError, listing
from eegloc.config.patterns import FILE_KEYS, Facts, filled, found, placeholders
from eegloc.config.recordings_table import TITLES, TableRow, folded, read_facts, table_rows
from eegloc.recordings.bids import Bids, bids_recordings

SUBJECT_PLACEHOLDERS = (*TITLES["subject"], "sub", "subj")

HEAD_KINDS = ({"mri"}, {"tissues", "labels"}, {"subjects_dir", "subject"})
OF_A_KIND = {"forward"}.union(*HEAD_KINDS)


@dataclass(frozen=True)
class Entry:
    keys: dict[str, Any]  # its own, without the defaults
    facts: Facts = field(default_factory=dict)  # for placeholders and `where`; they reach no output
    family: str | None = None  # the entry with a pattern that it came from
    matched: Facts = field(default_factory=dict)  # what its files' names say, which nothing overrides in a path
    row: str | None = None  # the line of the table that made it

    def subject(self, name: str) -> str:
        return str(self.keys.get("subject") or self.facts.get("subject") or name)

    def settings(self, name: str, defaults: dict[str, Any]) -> dict[str, Any]:
        keys: dict[str, Any] = defaults | self.keys | {"subject": self.subject(name)}
        if head := keys.pop("head_keys", None):
            shared = keys["head"] if isinstance(keys.get("head"), dict) and "forward" not in head else {}
            if kind := next((kind for kind in HEAD_KINDS if head.keys() & kind), None):  # replaces another kind
                shared = {key: value for key, value in shared.items() if key in kind or key not in OF_A_KIND}
            own = {"subject": "{subject}"} if "subjects_dir" in head else {}
            keys["head"] = own | shared | head
        if self.row and "path" not in keys:
            raise InputError(
                f"{self.row}: '{name}' has no path, and no recording has its subject and session. "
                "Give it a file, or list it under `exclude`."
            )
        facts = self.facts | {"subject": keys["subject"], "recording": name} | self.matched
        return keys | {k: filled(keys[k], facts, f"recordings > {name} > {k}") for k in FILE_KEYS if k in keys}


def _participants(path: Path) -> dict[str, Facts]:
    people: dict[str, Facts] = {}
    for row in read_facts(path).rows if path.exists() else ():
        if (subject := row.get("subject")) and people.setdefault(subject, row) != row:
            raise InputError(f"{path} has two different rows for {subject}. BIDS allows one.")
    return people


def _from_bids(bids: Bids) -> dict[str, Entry]:
    recordings, people, entries = bids_recordings(bids), _participants(bids.root / "participants.tsv"), {}
    for name, keys in recordings.items():
        subject, _, session = name.partition("_ses-")
        matched = {"subject": subject} | ({"session": session} if session else {})
        entries[name] = Entry(keys, {"session": ""} | people.get(subject, {}) | matched, matched=matched)
    return entries


def _expanded(family: str, keys: dict[str, Any], path: Any) -> dict[str, Entry]:
    where, entries = f"recordings > {family} > path" if family else "defaults > path", dict[str, Entry]()
    for facts in found(path, where):
        name = filled(family, facts, where) if placeholders(family) else "_".join([family, *facts.values()]).lstrip("_")
        if name in entries:
            raise InputError(f"{where}: several files make the name '{name}'. Put every placeholder in the name.")
        subjects = [{"subject": facts[each]} for each in SUBJECT_PLACEHOLDERS if each in facts]
        entries[name] = Entry(keys, facts | next(iter(subjects), {}), family, facts)
    return entries


def _added(entry: Entry, row: TableRow) -> Entry:
    """The row's cells replace those of participants.tsv. Only one that names the recording changes its subject."""
    kept = {key: entry.facts[key] for key in ("subject", *entry.matched) if key in entry.facts}
    cells = {key: cell for key, cell in row.facts.items() if cell}
    if "recording" in cells and "subject" in cells and folded(cells["subject"]) != folded(kept.get("subject", "")):
        kept["subject"] = cells["subject"]
    return replace(entry, keys=entry.keys | row.keys, facts=row.facts | entry.facts | cells | kept)


def _with_table(entries: dict[str, Entry], path: Path) -> dict[str, Entry]:
    """A row adds to the recording of its name. One with no path adds to its subject's, if there are any: to all,
    or to those of its session or other placeholder."""
    joined, exact, alike = dict(entries), dict[str, list[str]](), dict[str, list[str]]()
    for name, entry in entries.items():
        exact.setdefault(entry.subject(name), []).append(name)
        alike.setdefault(folded(entry.subject(name)), []).append(name)

    def meant(row: TableRow) -> list[str]:
        by_name = "recording" in row.facts or row.name != row.facts.get("subject")
        if "path" in row.keys or (by_name and row.name in entries):
            return [row.name]
        subject = row.facts.get("recording") or row.facts.get("subject", row.name)
        names = exact.get(subject) or ([row.name] if row.name in entries else alike.get(folded(subject), []))
        if len({entries[name].subject(name) for name in names}) > 1:
            raise InputError(f"{row.place}: '{subject}' could be {listing(names, 5)}. Spell it as its files do.")
        given = {(key, folded(cell)) for key, cell in row.facts.items() if cell and key != "subject"}
        return [name for name in names if all(folded(entries[name].matched.get(k, v)) == v for k, v in given)]

    for row in table_rows(path):
        for name in meant(row) or [row.name]:
            joined[name] = _added(joined.get(name, Entry({}, row=row.place)), row)
    return joined


def _written(given: Any) -> dict[str, dict[str, Any]]:
    example = "like `recordings: {first: {path: data/a.edf}}`"
    if not isinstance(given, dict):
        raise InputError(f"recordings: give each a name, {example}.")
    for name, keys in given.items():
        if not isinstance(keys, str | dict | None):
            raise InputError(
                f"recordings > {name}: give its keys, {example}. If `{name}` is a recording's key, indent it further."
            )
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
    for name, entry in entries.items():
        if defaults.get("subject") and not entry.facts.get("subject"):
            subject = filled(str(defaults["subject"]), entry.facts, "defaults > subject")
            entries[name] = replace(entry, facts=entry.facts | {"subject": subject})
    return {name: replace(entry, keys=entry.keys | plain.get(name, {})) for name, entry in entries.items()}
