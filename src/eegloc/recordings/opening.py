"""From the files of a recording to a Dataset."""

import mne

from eegloc.base.errors import InputError
from eegloc.recordings.continuous import Continuous
from eegloc.recordings.dataset import Dataset
from eegloc.recordings.files import format_of
from eegloc.recordings.opened import Data, Opened, opened
from eegloc.recordings.readers import read_file
from eegloc.recordings.segmented import Segmented
from eegloc.recordings.settings import RecordingSettings


def _dataset(files: list[tuple[str | None, Opened]], settings: RecordingSettings) -> Dataset:
    kinds = {(isinstance(file.data, mne.io.BaseRaw), isinstance(file.data, list)) for _, file in files}
    if len(kinds) > 1:
        raise InputError("path: raw data, epochs and averages can't be joined. Make each a recording of its own.")
    if any(isinstance(file.data, list) and not file.data for _, file in files):
        raise InputError("path: the file holds no average.")
    return Continuous(files, settings) if kinds.pop()[0] else Segmented(files, settings)


def dataset_of(files: list[tuple[str | None, Data]], settings: RecordingSettings) -> Dataset:
    """From MNE's objects, each with the condition that it stands for, if any."""
    return _dataset([(label, opened(data)) for label, data in files], settings)


def open_dataset(settings: RecordingSettings) -> Dataset:
    files = [(label, read_file(path)) for label, path in settings.files]
    if len({(label, file.path) for label, file in files}) < len(files) and not settings.events_file:
        raise InputError("path: one file is listed twice, so each of its trials would count twice. Remove one entry.")
    for number, (_, file) in enumerate(files, 1):
        # These averages have no name but their file's, and that is often a person's.
        if isinstance(file.data, list) and file.path and format_of(file.path) not in (".fif", ".mff"):
            if len(files) == 1:
                file.data[0].comment = "average"
            elif format_of(file.path) not in (".vhdr", ".ahdr"):
                file.data[0].comment = f"average{number}"
    return _dataset(files, settings)
