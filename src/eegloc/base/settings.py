"""The base of every settings model, and the value types that they share."""

from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    FiniteFloat,
    GetPydanticSchema,
    Tag,
    model_validator,
)

from eegloc.base.errors import choices


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(f"unknown key '{key}'. {choices(key, known)}")
        return given


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"write the smaller number first: [{pair[1]:g}, {pair[0]:g}]")
    return pair


def _two(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(f"give two numbers with decimal points, like [0.1, 0.25], not {given}")
    return given


def one_of(**forms: Any) -> GetPydanticSchema:
    """Validate a union by the YAML shape of the value, so that a mistake gets one error and not one per
    member. Keys are `mapping`, `sequence`, `text`, and `other` for the rest."""

    def shape(given: Any) -> str:
        kinds = {"mapping": (dict, BaseModel), "sequence": (list, tuple), "text": (str,)}
        return "~" + next((n for n, kind in kinds.items() if isinstance(given, kind) and n in forms), "other")

    members = [Annotated[form, Tag(f"~{name}")] for name, form in forms.items()]
    union: Any = Annotated[reduce(or_, members), Discriminator(shape)]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(union))


def listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


Interval = Annotated[tuple[FiniteFloat, FiniteFloat], BeforeValidator(_two), AfterValidator(_rising)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Names = Annotated[list[str], BeforeValidator(listed)]
