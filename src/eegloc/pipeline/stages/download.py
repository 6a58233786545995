"""Fetching MNE's sample data. MNE keeps what is already there."""

from pathlib import Path
from typing import Any

import mne

from eegloc.base.errors import InputError


def download(job: Any) -> None:
    folder = Path(job.params.folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        mne.datasets.sample.data_path(folder, update_path=False)
    except OSError as error:
        raise InputError(
            f"mne_sample: the download failed ({error}). Check the network, or put MNE-sample-data in {folder}."
        ) from None
    Path(job.output[0]).touch()
