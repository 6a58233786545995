"""The posterior of `patches`, for sources that are known to be small."""

from typing import ClassVar

from pydantic import Field

from eegloc.inverse.priors.patches import SAMPLED, Patches


class Dipoles(Patches):
    method: ClassVar[str] = f"a posterior over the number and places of dipoles {SAMPLED}"
    small_only: ClassVar[bool] = True

    max_sources: int = Field(5, ge=1, le=10, description="The most sources that a window may hold.")
