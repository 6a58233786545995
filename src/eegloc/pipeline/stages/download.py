"""Fetching MNE's sample data. MNE keeps what is already there."""

from pathlib import Path

import mne

from eegloc.base.errors import InputError
from eegloc.pipeline.graph import Outputs


def download_mne_sample(folder: str) -> Outputs:
    Path(folder).mkdir(parents=True, exist_ok=True)
    try:
        mne.datasets.sample.data_path(folder, update_path=False)
    except OSError as error:
        raise InputError(
            f"mne_sample: the download failed ({error}). Check the network, or put MNE-sample-data in {folder}."
        ) from None
    yield "done", True
