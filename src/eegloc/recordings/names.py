"""Channel names as amplifiers write them."""

import re
from functools import cache

import mne
import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing

OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
REFERENCES = r"REF\w*|LE|AVG?|AVE|AR|CAR|GND|CMS|A1\+?A2|M1\+?M2|A12"
EOG = r"EOG|^[HV]EO|^(LOC|ROC|[LR]EYE|EYE|[IS]O[12Z]?$|LO[12]$)"
NOT_EEG = re.compile(
    rf"{EOG}|ECG|EKG|EMG|^(EXG|EXT|AUX|BIP|POL|DC\d|ERG\d)"
    r"|^(STATUS|TRIG|STI|MARK|EVENT|PHOTI|RESP|PULSE|PLET|SP?A?O2|TEMP|GSR|EDA|CHIN|SNORE|ACC|THOR|ABDO)"
)


def _parts(name: str) -> tuple[str, str]:
    """The electrode, and what the name says that it was measured against."""
    bare = re.sub(r"^EEG[\s_:-]+|[\s_-]+EEG$|[.\s\x00]+$", "", name.strip().upper())
    bare = re.sub(r"^EEG(?=\d)", "", bare)
    match = re.fullmatch(rf"(.+?)\s*(?:[-_:\s]\s*(?:{REFERENCES})|[-:]\s*(?:EEG )?([A-Z]+(?:\d+|Z)))", bare)
    electrode, against = (match[1], match[2] or "") if match else (bare, "")
    electrode = re.sub(r"^0+(?=\d)", "", re.sub(r"[.\s]", "", electrode))
    return OLD_NAMES.get(electrode, electrode), OLD_NAMES.get(against, against)


@cache
def canonical(name: str) -> str:
    """One spelling for `Fc5.`, `EEG FC5-Ref` and `fc5`."""
    return _parts(name)[0]


def is_eeg(name: str) -> bool:
    return not NOT_EEG.search(canonical(name))


def is_eog(name: str) -> bool:
    return bool(re.search(EOG, canonical(name)))


def check_one_reference(names: list[str]) -> None:
    against = {_parts(name)[1] for name in names} - {""}
    if len(against) > 1:
        raise InputError(
            f"The channels ({listing(names, 4)}) are a bipolar montage: they don't share one reference. "
            "Export the recording with a common reference."
        )
    keys = [canonical(name) for name in names]
    if twice := [name for name, key in zip(names, keys) if keys.count(key) > 1]:
        raise InputError(f"The channels {listing(twice, 6)} name the same electrode. List one under `bads`.")


def indices(wanted: list[str], names: list[str]) -> list[int | None]:
    """Where each wanted channel is among `names`, by exact name first."""
    where = {canonical(name): i for i, name in enumerate(names)} | {f"={n}": i for i, n in enumerate(names)}
    return [where.get(f"={name}", where.get(canonical(name))) for name in wanted]


@cache
def montage_positions(montage: str) -> dict[str, Array]:
    positions = mne.channels.make_standard_montage(montage).get_positions()["ch_pos"]
    return {canonical(name): position for name, position in positions.items()}


def standard_positions(names: list[str], montage: str = "fsaverage_1005") -> tuple[list[int], Array]:
    """Which names are 10-05 names, and their places in MNI space, in m. None is, unless most are: a few
    of BioSemi's A1 to D32 look like 10-05 names and are somewhere else."""
    known = montage_positions("colin27_1005") | montage_positions(montage)  # only Colin has ears and mastoids
    found = [i for i, name in enumerate(names) if canonical(name) in known]
    if len(found) < 0.7 * len(names):
        found = []
    return found, np.array([known[canonical(names[i])] for i in found]).reshape(-1, 3)


def biosemi_names(names: list[str]) -> dict[str, str]:
    """BioSemi's 10-20 caps of 16, 32 and 64 number their electrodes A1 to B32. Empty unless these are all of one."""
    sockets = [f"{bank}{number}" for bank in "AB" for number in range(1, 33)]
    keys = {canonical(name) for name in names} & {*sockets, "C1", "C2", "C31", "C32"}
    count = next((n for n in (16, 32, 64) if len(keys) > 0.9 * n and keys <= set(sockets[:n])), None)
    return dict(zip(sockets, montage_positions(f"biosemi{count}"))) if count else {}


def montages_that_fit(names: list[str]) -> list[str]:
    """Those that have nearly all the names, the closest in size first."""
    keys = {canonical(name) for name in names}
    if own := biosemi_names(names):
        return [f"biosemi{len(own)}"]
    sizes = {}
    for montage in mne.channels.get_builtin_montages():
        if len(keys & montage_positions(montage).keys()) >= 0.9 * len(keys):
            sizes[montage] = len(montage_positions(montage))
    return sorted(sizes, key=sizes.__getitem__)
