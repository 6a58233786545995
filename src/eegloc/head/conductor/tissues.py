"""The labels of a tissue volume, and how well each tissue conducts."""

from dataclasses import dataclass

AIR, SCALP, SKULL, CSF, GREY, WHITE = range(6)


@dataclass(frozen=True)
class Conductivities:
    """S/m. CSF is from Baumann et al. 1997, and the rest from the review by McCann, Pisano and Beltrachini 2019."""

    scalp: float = 0.41
    skull: float = 0.01
    csf: float = 1.79
    grey: float = 0.33
    white: float = 0.14

    @classmethod
    def with_skull_ratio(cls, ratio: float) -> "Conductivities":
        """`ratio` is grey matter's conductivity over the skull's."""
        return cls(skull=cls.grey / ratio)
