"""What is expected of a head before its image is seen. scripts/mri_prior.py makes it from ten real heads."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from eegloc.base.arrays import Array
from eegloc.head.tissues.rays import Rays, blur, neighbours
from eegloc.head.tissues.volume import Volume

PATH = Path(__file__).parents[2] / "data" / "mri_prior.npz"
ENVELOPE_BLUR_DEGREES = 3


@dataclass(frozen=True)
class HeadPrior:
    scalp: Volume  # the share of heads that have it there, in MNI305
    skull: Volume
    cavity: Volume  # all that is within the skull
    depths: Array  # (3, rays) mm from the brain's envelope out to the inner skull, outer skull and skin
    sds: Array  # (3, rays) mm


@cache
def head_prior() -> HeadPrior:
    with np.load(PATH) as stored:
        scalp, skull, cavity = (Volume(shares / np.float32(255), stored["affine"]) for shares in stored["shares"])
        return HeadPrior(scalp, skull, cavity, stored["depths"], stored["sds"])


def envelope(rays: Rays, brain: Volume) -> Array:
    """(rays,) mm to a smooth surface over the crowns of the gyri: a closing over neighbouring rays."""
    closed = rays.outermost(brain)[neighbours()].max(axis=1)[neighbours()].min(axis=1)
    return blur(ENVELOPE_BLUR_DEGREES) @ closed
