"""The keys `head` and `atlas`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from eegloc.base.settings import Settings, UserPath, listed

# From Oostendorp, Delbeke and Stegeman (2000) to Rush and Driscoll (1968).
PUBLISHED_SKULL_RATIOS = (15.0, 80.0)
SEGMENTATIONS = ("mri/aseg.mgz", "mri/aparc+aseg.mgz")  # in a FreeSurfer subject's folder; either will do


Labels = Annotated[list[int], BeforeValidator(listed)]


class TissueLabels(Settings):
    scalp: Labels = Field(min_length=1, description="The value or values of skin, fat, muscle and eyes.")
    skull: Labels = Field(min_length=1, description="Those of bone.")
    csf: Labels = Field(min_length=1, description="Those of cerebrospinal fluid.")
    grey: Labels = Field(min_length=1, description="Those of grey matter.")
    white: Labels = Field(min_length=1, description="Those of white matter.")
    air: Labels = Field([], description="Those of air, besides 0.")

    @model_validator(mode="after")
    def _one_tissue_each(self) -> Self:
        owners: dict[int, str] = {}
        for name, values in self:
            for value in values:
                if owners.setdefault(value, name) != name:
                    raise ValueError(f"{value} is both `{owners[value]}` and `{name}`: give it to one")
        return self


def simnibs_labels() -> TissueLabels:
    """Blood, 9, is left out: it lies on both sides of the skull."""
    return TissueLabels(scalp=[5, 6, 10, 11, 12], skull=[4, 7, 8], csf=[3], grey=[2], white=[1])


class Head(Settings):
    subjects_dir: UserPath | None = Field(None, description="FreeSurfer's subjects folder.")
    subject: str | None = Field(None, description="The subject in it.")
    mri: UserPath | None = Field(None, description="A whole-head T1, as NIfTI or MGZ, instead of a subject.")
    tissues: UserPath | None = Field(None, description="A segmentation of the head, instead of a subject.")
    labels: TissueLabels | None = Field(
        None,
        description="Its values for `scalp`, `skull`, `csf`, `grey`, `white` and perhaps `air`. Default: SimNIBS's.",
    )
    trans: UserPath | None = Field(None, description="A `-trans.fif`. Without it the cap is fitted to the scalp.")
    forward: UserPath | None = Field(None, description="Any MNE forward, instead of the keys above.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        own = [key for key in ("subject", "mri", "tissues") if getattr(self, key)]
        if self.forward and (own or self.subjects_dir or self.labels or self.trans):
            raise ValueError("`forward` is a whole head model: remove the other keys")
        if len(own) > 1:
            raise ValueError(f"`{own[0]}` and `{own[1]}` are each a whole head: remove one")
        if self.labels and not self.tissues:
            raise ValueError("`labels` says what the values of `tissues` mean: give that too, or remove it")
        if (self.subjects_dir is None) != (self.subject is None) or (self.trans and not own):
            raise ValueError(
                "give both `subjects_dir` and `subject`, or `mri`, `tissues` or `forward`, or write `head: template`"
            )
        return self

    @property
    def folder(self) -> Path | None:
        return self.subjects_dir / self.subject if self.subjects_dir and self.subject else None


class SurfaceAtlas(Settings):
    lh: UserPath = Field(description="The left hemisphere's `.annot` or `.label.gii`.")
    rh: UserPath = Field(description="The right hemisphere's.")


class VolumeAtlas(Settings):
    volume: UserPath = Field(description="A NIfTI or MGZ with a whole number per region.")
    space: Literal["mni152", "scanner"] | None = Field(
        None, description="Default: `scanner` if its grid has the centre of the head's own image, else `mni152`."
    )
    labels: UserPath | None = Field(None, description="A table with the columns `index` and `name`.")


Atlas = SurfaceAtlas | VolumeAtlas
