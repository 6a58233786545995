"""How far the modelled head may be from the real one, given what the user supplied."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HeadError:
    """Standard deviations, per axis where there are several."""

    electrode: float  # m, each electrode on its own
    cap_turn: float  # degrees, the cap as a whole
    cap_shift: float  # m
    gain: float  # share of a topography that the volume conductor gets wrong
    normal: float  # degrees between a source and the modelled cortex's normal
    position: float  # m, that no fit can see: where this brain lies in the modelled head


EXACT = HeadError(0, 0, 0, 0, 20, 0)
BARE_FORWARD = HeadError(0.002, 1.5, 0.002, 0.04, 25, 0.003)


def head_error(own_mri: bool, digitised: bool, anchored: bool) -> HeadError:
    """`anchored`: the user coregistered the cap, or there are head-shape points to fit it by."""
    if own_mri and digitised:
        return (
            HeadError(0.002, 1.5, 0.002, 0.02, 20, 0.001) if anchored else HeadError(0.002, 3, 0.003, 0.02, 25, 0.004)
        )
    if own_mri:
        return HeadError(0.004, 4, 0.004, 0.02, 30, 0.005)
    if digitised:
        return HeadError(0.002, 4, 0.004, 0.04, 50, 0.007 if anchored else 0.008)
    return HeadError(0.004, 4, 0.004, 0.04, 60, 0.006)
