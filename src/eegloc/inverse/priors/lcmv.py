"""A beamformer made from the covariance of the single trials in the window, or of a band."""

from typing import ClassVar

from eegloc.inverse.beamformer import Beamformer


class Lcmv(Beamformer):
    method: ClassVar[str] = (
        "a linearly constrained minimum-variance (LCMV) beamformer with unit noise gain, common to all conditions"
    )
    citation: ClassVar[str] = "Van Veen et al. 1997"
