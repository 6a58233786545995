"""EEG with no response in it: from between the events, or from the user's noise recording."""

import mne

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError
from eegloc.recordings.bad_trials import artefacts, silent
from eegloc.recordings.cleaning import Sensors
from eegloc.recordings.continuous import Continuous
from eegloc.recordings.dataset import Dataset, common_rate
from eegloc.recordings.readers import read_file
from eegloc.recordings.settings import RecordingSettings

MOST_PIECES, FEWEST_PIECES = 200, 5


def open_noise(dataset: Dataset, settings: RecordingSettings) -> Continuous | None:
    """The noise recording, if there is one, cut and filtered like the data."""
    if settings.noise is None or settings.noise_is_covariance:
        return None
    file = read_file(settings.noise)
    if not isinstance(raw := file.data, mne.io.BaseRaw):
        raise InputError(f"noise: {settings.noise} is neither a raw recording nor named like a -cov.fif.")
    common_rate([*dataset.infos, raw.info])
    saved = dataset.infos[0]
    low = dataset.filter.low or saved["highpass"] or None
    high = dataset.filter.high or (saved["lowpass"] if saved["lowpass"] < 0.45 * dataset.sfreq else None)
    keys = {"filter": (low, high), "notch": settings.notch, "segment": len(dataset.times) / dataset.sfreq}
    return Continuous([(None, file)], RecordingSettings.model_validate({"path": settings.noise, **keys}))


def background_pieces(dataset: Dataset, noise: Continuous | None, sensors: Sensors, clean: bool) -> list[Array]:
    found = (noise or dataset).background(sensors.readout.channels, MOST_PIECES)
    if noise and len(found) < FEWEST_PIECES:
        seconds = FEWEST_PIECES * len(dataset.times) / dataset.sfreq
        raise InputError(f"noise: the recording has under {seconds:.0f} s of usable data. Give a longer one.")
    pieces = [sensors.readout.matrix @ piece for piece in found]
    flat = silent(pieces) if clean else []
    pieces = [piece for i, piece in enumerate(pieces) if i not in flat]
    bad = artefacts(pieces, locked=False) if clean else {}
    return [piece for i, piece in enumerate(pieces) if i not in bad]
