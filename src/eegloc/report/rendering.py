"""Templates to files. All text is escaped, so users' names stay text."""

import math
from collections.abc import Iterable
from pathlib import Path

import jinja2

from eegloc.base.storage import whole

FOLDER = Path(__file__).parent
VERDICTS = {"good": "Good", "caution": "Caution", "bad": "Problem"}  # best first, with the word that is shown


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=list(VERDICTS).index, default="good")


def cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "n/a"
    if isinstance(value, float):
        return (f"{value:.3g}" if abs(value) < 100 else f"{value:.1f}").replace("-", "−", value < 0)
    return str(value)


def render(path: str | Path, template: str, **values: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([FOLDER / "templates", FOLDER / "styles"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["cell"] = cell
    with whole(path) as scratch:
        scratch.write_text(environment.get_template(template).render(VERDICTS=VERDICTS, **values), encoding="utf-8")
