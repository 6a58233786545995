"""From the files of a recording to a Dataset."""

import mne

from eegloc.base.errors import InputError
from eegloc.recordings.continuous import Continuous
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.readers import Data, read_data
from eegloc.recordings.segmented import Segmented
from eegloc.recordings.settings import RecordingSettings


def dataset_of(files: list[tuple[str | None, Data]], settings: RecordingSettings) -> Dataset:
    kinds = {(isinstance(data, mne.io.BaseRaw), isinstance(data, list)) for _, data in files}
    if len(kinds) > 1:
        raise InputError("path: raw data, epochs and averages can't be joined. Make each a recording of its own.")
    if any(isinstance(data, list) and not data for _, data in files):
        raise InputError("path: the file holds no average.")
    return Continuous(files, settings) if kinds.pop()[0] else Segmented(files, settings)


def open_dataset(settings: RecordingSettings) -> Dataset:
    files = [(label, read_data(path)) for label, path in settings.files]
    (_, first), suffixes = files[0], settings.files[0][1].suffixes
    if len(files) == 1 and isinstance(first, list) and ".fif" not in map(str.lower, suffixes):
        first[0].comment = "average"  # a BrainVision average is named after its file, and that often after a person
    return dataset_of(files, settings)
