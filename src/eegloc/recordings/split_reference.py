"""Finding part of a cap that was recorded against another reference, as by a second amplifier.

Its channels all hold one extra signal: x = field + h s, where h is 1 in that part and 0 elsewhere. With Q the precision
of the scalp model, s = h'Q x / h'Q h is the step across the part's border. Projecting h out mends it exactly.
"""

from collections.abc import Iterator

import numpy as np

from eegloc.base.arrays import Array
from eegloc.recordings import scalp_model

BANK, SMALLEST_PART, MOST_PARTS = 16, 5, 3
MIDLINE = 0.05  # head radii
# The step's variance over the median channel's leave-one-out variance, each against what the model expects. It is up
# to 4.3 in eegbci and the EEGLAB and MNE samples, and 6 to 70 with half their channels against Cz or T9.
STANDS_OUT = 7
# The share of the step that three quarters of the border's channels must show. A second reference gives over 0.8 under
# 19 to 64 electrodes of eegbci, and a rhythm of the whole medial wall about 0.5.
EVENLY = 0.7


def _parts(sockets: Array, places: Array) -> Iterator[Array]:
    """(channels,) bool: the first banks of sockets, and each side of the head."""
    yield from (sockets < end for end in range(BANK, sockets.max(), BANK))
    yield from (side * places[:, 0] > MIDLINE for side in (-1, 1))


def own_references(covariance: Array, sockets: Array, places: Array) -> list[Array]:
    """(channels,) bool for each part that has one. `sockets` are the channels' places in the file's list of EEG."""
    parts = [part for part in _parts(sockets, places) if min(part.sum(), (~part).sum()) >= SMALLEST_PART]
    precision, found = scalp_model.precision(places), list[Array]()
    while parts and len(found) < MOST_PARTS:
        errors = precision @ covariance @ precision
        usual = max(np.median(np.diag(errors) / np.diag(precision)), 1e-30)
        sizes = [part @ errors @ part / max(part @ precision @ part, 1e-9) / usual for part in parts]
        part = parts.pop(int(np.argmax(sizes)))
        weights = precision @ part
        border = np.abs(weights) > np.quantile(np.abs(weights), 0.9) / 2
        if (
            max(sizes) < STANDS_OUT
            or np.quantile((errors @ part / weights)[border], 0.25) < EVENLY * max(sizes) * usual
        ):
            break
        found.append(part)
        precision = precision - np.outer(weights, weights) / (weights @ part)  # that of a model in which s is free
    return found
