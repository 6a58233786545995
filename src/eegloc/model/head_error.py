"""How far the modelled head may be from the real one, given what the user supplied."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class HeadError:
    """Standard deviations, per axis where there are several."""

    electrode: float  # m, each electrode on its own
    cap_turn: float  # degrees, the cap as a whole
    cap_shift: float  # m
    gain: float  # share of a topography that the volume conductor gets wrong; at 0, electrodes' gains are exact too
    normal: float  # degrees between a source and the modelled cortex's normal
    position: float  # m, where this brain lies in the modelled head
    cap_stretch: float = 0  # as a share of how digitised caps differ in shape
    anatomy: float = 0  # as a share of how real heads' conductors differ from the template's
    skull: float = 0  # of the logarithm of the skull ratio
    depth: float = 0  # share of a source's distance from the nearest electrode, by which wrong tissues move it

    def within(self, ratios: tuple[float, float]) -> "HeadError":
        """With a skull ratio that is log-uniform over that range."""
        return replace(self, skull=math.log(ratios[1] / ratios[0]) / math.sqrt(12))


GAIN_ERRORS = (0.01, 0.15)  # the SD of a cap's gains is log-uniform between these
SKULL = math.log(80 / 15) / math.sqrt(12)
OWN_ANATOMY = 0.5  # an own head's shape is known, but not how its tissues conduct
# What eegloc's own cortex adds to its normals, in degrees, and a T1's tissues to the sources' places, in m. Set on
# MNE's sample_ecog: the normals are a median 12 degrees from FreeSurfer's, and errors double towards the skull's base.
SEGMENTED_NORMAL, SEGMENTED_POSITION, SEGMENTED_DEPTH = 15, 0.002, 0.11
EXACT = HeadError(0, 0, 0, 0, 20, 0)
BARE_FORWARD = HeadError(0.002, 1.5, 0.002, 0.04, 25, 0.003, 0, OWN_ANATOMY, SKULL)


def head_error(own_mri: bool, digitised: bool, anchored: bool, origin: str = "freesurfer") -> HeadError:
    """`anchored`: the user coregistered the cap, or there are head-shape points to fit it by. `origin` says what
    an own head was made from."""
    if own_mri and digitised:
        # On four tissue heads, the scalp's shape held a simulated cap to 1.4 degrees and 0.6 mm, with ears 10 mm off.
        anchored = anchored or origin != "freesurfer"
        error = (
            HeadError(0.002, 1.5, 0.002, 0.02, 20, 0.001) if anchored else HeadError(0.002, 3, 0.003, 0.02, 25, 0.004)
        )
    elif own_mri:
        error = HeadError(0.004, 4, 0.004, 0.02, 30, 0.005)
    elif digitised:
        error = HeadError(0.002, 4, 0.004, 0.04, 50, 0.007 if anchored else 0.008)
    else:
        error = HeadError(0.004, 4, 0.004, 0.04, 60, 0.0035)
    if origin in ("mri", "tissues"):
        error = replace(error, normal=math.hypot(error.normal, SEGMENTED_NORMAL))
    if origin == "mri":
        error = replace(error, position=math.hypot(error.position, SEGMENTED_POSITION), depth=SEGMENTED_DEPTH)
    anatomy = OWN_ANATOMY if own_mri else 1.0
    return replace(error, cap_stretch=float(not digitised), anatomy=anatomy, skull=SKULL)
