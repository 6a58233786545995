"""config/README.md, made from the models: python -m eegloc.config.reference > config/README.md"""

from pathlib import Path

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from eegloc.config.groups import Statistics
from eegloc.config.models import Model
from eegloc.config.project import Project, Recording
from eegloc.head.settings import Head
from eegloc.inverse.prior import KNOWLEDGE, Prior
from eegloc.inverse.priors import KINDS, prior_class
from eegloc.recordings.bids import Bids
from eegloc.recordings.settings import Clean

INTRODUCTION = """# Config reference

`recordings: {a: {path: data/a.edf}}` is a complete config. Paths are relative to the working directory.
Positions are in mm, times in s and frequencies in Hz. This page is generated from the code.
"""
SECTIONS: dict[str, type[BaseModel]] = {
    "Top level": Project,
    "A recording, or `defaults`": Recording,
    "`head`": Head,
    "`clean`": Clean,
    "`bids`": Bids,
    "A model": Model,
    "`statistics`": Statistics,
}


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "needed"
    if value is None or value in ([], {}) or isinstance(value, BaseModel):
        return ""
    plain = list(value) if isinstance(value, tuple) else str(value) if isinstance(value, Path) else value
    return f"`{yaml.safe_dump([plain], default_flow_style=True).strip()[1:-1]}`"


def _row(name: str, field: FieldInfo) -> str:
    assert field.description, f"{name} has no description"
    return f"| `{name}` | {_default(field)} | {field.description} |"


def _options(kind: type[Prior]) -> dict[str, FieldInfo]:
    return {name: field for name, field in kind.model_fields.items() if name in kind.honours or name not in KNOWLEDGE}


def reference() -> str:
    lines = [INTRODUCTION]
    for title, model in SECTIONS.items():
        rows = [_row(name, field) for name, field in model.model_fields.items()]
        lines += [f"## {title}\n", "| key | default | meaning |", "| --- | --- | --- |", *rows, ""]
    kinds = {kind: prior_class(kind) for kind in KINDS}
    lines += ["## Priors\n", "| `kind` | method |", "| --- | --- |"]
    lines += [f"| `{kind}` | {prior.method[0].upper()}{prior.method[1:]} |" for kind, prior in kinds.items()]
    takers: dict[str, list[str]] = {}
    for kind, prior in kinds.items():
        for name, field in _options(prior).items():
            takers.setdefault(_row(name, field), []).append(f"`{kind}`")
    lines += ["", "| option | default | meaning | kinds |", "| --- | --- | --- | --- |"]
    lines += [f"{row} {'all' if len(who) == len(kinds) else ', '.join(who)} |" for row, who in sorted(takers.items())]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
