"""Paths with placeholders, such as data/{subject}.edf."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from eegloc.base.errors import InputError, choices, listing

PLACEHOLDER = re.compile(r"\{(\w+)\}")
FILE_KEYS = ("path", "electrodes", "events_file", "head", "noise", "atlas")
Facts = dict[str, str]  # what is known of a recording by name: its subject, session, diagnosis


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def placeholders(value: Any) -> list[str]:
    return list(dict.fromkeys(name for text in _texts(value) for name in PLACEHOLDER.findall(text)))


def filled(value: Any, facts: Facts, where: str) -> Any:
    def fact(match: re.Match[str]) -> str:
        if not facts.get(match[1].lower()):
            known = [name for name in facts if facts[name]]
            raise InputError(f"{where}: there is no value for {match[0]}. {choices(match[1], known)}")
        return facts[match[1].lower()]

    if isinstance(value, dict):
        return {key: filled(part, facts, where) for key, part in value.items()}
    if isinstance(value, list):
        return [filled(part, facts, where) for part in value]
    return PLACEHOLDER.sub(fact, value) if isinstance(value, str) else value


def _matches(pattern: str) -> Iterator[Facts]:
    parts = PLACEHOLDER.split(Path(pattern).expanduser().as_posix())
    texts, names = parts[::2], [name.lower() for name in parts[1::2]]
    groups = [f"(?P=_{name})" if name in names[:i] else f"(?P<_{name}>[^/]+)" for i, name in enumerate(names)]
    # Among .edf files, an .EDF is found too: it is then missed by name, and not left out in silence.
    texts[-1], suffix, _ = re.split(r"(\.[A-Za-z]+|)$", texts[-1], maxsplit=1)
    any_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", suffix.lower())
    regex = re.compile(
        "".join(re.escape(text) + group for text, group in zip(texts, [*groups, f"(?i:{re.escape(suffix)})"]))
    )
    wildcards = "*".join(map(glob.escape, texts)) + any_case
    for path in glob.glob(wildcards):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        if match := regex.fullmatch(Path(path).as_posix()):
            yield {name: match[f"_{name}"] for name in names}


def found(path: Any, where: str) -> list[Facts]:
    """The values for which any file of `path` exists. One that lacks the others then fails by name."""
    names = [name.lower() for name in placeholders(path)]
    patterns = [text for text in _texts(path) if len(placeholders(text)) == len(names)]
    values = {tuple(facts[name] for name in names) for pattern in patterns for facts in _matches(pattern)}
    if not values:
        raise InputError(f"{where}: no file matches {listing(_texts(path))}. Paths start from {Path.cwd()}.")
    return [dict(zip(names, each)) for each in sorted(values)]
