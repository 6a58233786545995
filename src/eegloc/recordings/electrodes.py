"""Deciding which channels are scalp EEG, and giving each a position."""

from dataclasses import replace

import mne
import numpy as np

from eegloc.base.arrays import Array, fit_sphere, transformed
from eegloc.base.errors import InputError, choices, listing
from eegloc.model.cap import Cap
from eegloc.model.checks import Change
from eegloc.recordings import names as naming
from eegloc.recordings.axes import find_frame, head_exponent, is_standard_layout
from eegloc.recordings.opened import laplacian_error
from eegloc.recordings.position_files import Positions, from_montage, read_positions
from eegloc.recordings.settings import RecordingSettings

FEWEST_CHANNELS, MOST_CHANNELS = 8, 512
SAME_CAP = 0.008  # m


def check_count(names: list[str]) -> None:
    if not FEWEST_CHANNELS <= len(names) <= MOST_CHANNELS:
        raise InputError(
            f"There are {len(names)} usable EEG channels ({listing(names, 8)}). "
            f"Localisation takes {FEWEST_CHANNELS} to {MOST_CHANNELS}, spread over the scalp."
        )


def _eeg_channels(info: mne.Info, bads: list[str], changes: list[Change]) -> list[str]:
    kinds = dict(zip(info.ch_names, info.get_channel_types()))
    if meg := sum(kind in ("mag", "grad", "ref_meg") for kind in kinds.values()):
        changes.append(Change("channels", f"{meg} MEG channels", "left out", "eegloc uses EEG alone"))
    eeg = [name for name, kind in kinds.items() if kind == "eeg"]
    if "csd" in kinds.values():
        raise laplacian_error("the file says so")
    changes += [Change("channels", n, "left out", "not scalp EEG, by its name") for n in eeg if not naming.is_eeg(n)]
    eeg = [name for name in eeg if naming.is_eeg(name)]
    keys = [naming.canonical(name) for name in eeg]
    eeg = [name for name, key in zip(eeg, keys) if not (name in bads and keys.count(key) > 1)]
    naming.check_one_reference([name for name in eeg if name not in bads])
    check_count(eeg)
    return eeg


def _by_name(names: list[str]) -> Cap | None:
    found, positions = naming.standard_positions(names)
    if len(found) < FEWEST_CHANNELS:
        return None
    return Cap([names[i] for i in found], positions, np.ones(len(found), bool), None, np.empty((0, 3)), "names")


def _by_position(names: list[str], bads: list[str], positions: Positions, changes: list[Change]) -> Cap | None:
    known = positions.electrodes
    # Numbered channels are called 1, E1 or EEG 001, depending on who wrote the file.
    bare = {key.removeprefix("E"): point for key, point in known.items() if key.removeprefix("E").isdigit()}
    keys = {name: naming.canonical(name) for name in names}
    points = {name: known.get(key, bare.get(key.removeprefix("E"))) for name, key in keys.items()}
    found = [name for name in names if points[name] is not None]
    if len(found) < max(FEWEST_CHANNELS, 0.7 * len(names)):
        return None
    given, good = np.array([points[name] for name in found]), np.array([name not in bads for name in found])
    frame = find_frame(found, given, good, positions.landmarks)
    if frame.misplaced:
        changes += [
            Change("electrodes", name, "ignored", "it lies far from its name's place") for name in frame.misplaced
        ]
        return _by_position([name for name in found if name not in frame.misplaced], bads, positions, changes)
    changes += [Change("electrodes", "positions", "corrected", reason) for reason in frame.corrections]
    placed = transformed(frame.to_head, given)
    if len(np.unique(placed[good].round(4), axis=0)) < good.sum():
        raise InputError("electrodes: two channels have the same position. Correct one, or list it under `bads`.")
    landmarks = None if positions.landmarks is None else transformed(frame.to_head, positions.landmarks)
    shape, (centre, radius) = transformed(frame.to_head, positions.head_shape), fit_sphere(placed)
    shape = shape[np.abs(np.linalg.norm(shape - centre, axis=1) - radius) < 0.6 * radius]
    standard, assumed = is_standard_layout(found, placed), frame.assumed and not positions.axes_stated
    return Cap(found, placed, good, landmarks, shape, "montage" if standard else "measured", None, assumed)


def _by_socket(names: list[str], bads: list[str], electrodes: str | None, changes: list[Change]) -> Cap | None:
    """BioSemi's A1 to B32. With 64 the layout goes without saying; the data is then checked against it like any."""
    places = naming.biosemi_names(names)
    montage, asked = f"biosemi{len(places)}", (electrodes or "").lower()
    if len(places) == 64 and asked in ("biosemi128", "biosemi160", "biosemi256"):
        raise InputError(
            f"electrodes: A1 to B32 of {asked} are only a part of that cap. A cap of 64 has its own layout: "
            "write `biosemi64`, or give a position file."
        )
    if not places or (asked != montage and (asked or len(places) < 64)):
        return None
    found = [name for name in names if naming.canonical(name) in places]
    named = naming.standard_positions([places[naming.canonical(name)] for name in found])
    changes.append(Change("electrodes", "positions", "placed by name", f"A1 and the rest are taken as {montage}'s"))
    return Cap(found, named[1], np.array([name not in bads for name in found]), None, np.empty((0, 3)), "names", named)


def _unplaced(names: list[str]) -> InputError:
    fit = naming.montages_that_fit(names)
    montages = f" or name its montage. These have such names: {listing(fit, 10)}" if fit else ""
    return InputError(
        f"The recording has no positions, and names like {listing(names, 3)} don't say where an electrode is. "
        f"Under `electrodes:`, give your cap's position file{montages}."
    )


def _check_one_cap(caps: list[Positions]) -> None:
    def in_metres(cap: Positions) -> dict[str, Array]:
        scale = 10.0 ** head_exponent(np.array(list(cap.electrodes.values())))
        return {name: scale * point for name, point in cap.electrodes.items()}

    placed = [in_metres(cap) for cap in caps if len(cap.electrodes) >= FEWEST_CHANNELS]
    for other in placed[1:]:
        apart = [np.linalg.norm(placed[0][name] - other[name]) for name in placed[0].keys() & other.keys()]
        if apart and np.median(apart) > SAME_CAP:
            raise InputError(
                f"path: the files' electrode positions differ by {1000 * np.median(apart):.0f} mm at the median. "
                "Make each a recording of its own, or give one set under `electrodes`."
            )


def marked_bad(infos: list[mne.Info], settings: RecordingSettings) -> dict[str, str]:
    """Each channel that the user or a file calls bad, with the reason."""
    names = infos[0].ch_names
    bads: dict[str, str] = {}
    for info in infos:
        bads |= {names[i]: "marked bad in the file" for i in naming.indices(info["bads"], names) if i is not None}
        absent = [name for name, i in zip(names, naming.indices(names, info.ch_names)) if i is None]
        bads |= dict.fromkeys(absent, "missing from one of the files")
    for name, index in zip(settings.bads, naming.indices(settings.bads, names)):
        if index is None:
            raise InputError(f"bads: there is no channel '{name}'. {choices(name, names)}")
        bads[names[index]] = "listed under bads"
    return bads


def find_cap(
    infos: list[mne.Info],
    settings: RecordingSettings,
    forward: mne.Forward | None,
    own: list[Positions | None] | None = None,
) -> tuple[Cap, list[Change]]:
    """With a forward, positions serve only to clean the data and to draw it, and are the forward's. `own` are
    each file's positions, by default those in `infos`."""
    changes: list[Change] = []
    info, bads = infos[0], marked_bad(infos, settings)
    names = _eeg_channels(info, list(bads), changes)
    cap: Cap | None
    if forward is not None:
        cap = _from_forward(names, forward)
    elif settings.electrodes is not None:
        positions = read_positions(settings.electrodes)
        cap = _by_socket(names, list(bads), settings.electrodes, changes)
        cap = cap or _by_position(names, list(bads), positions, changes)
        if cap is None:
            raise InputError(
                f"electrodes: {settings.electrodes} has {listing(positions.electrodes, 6)}, but the recording's "
                f"channels are {listing(names, 6)}. Give positions under the recording's names."
            )
    else:
        if own is None:
            own = [(montage := each.get_montage()) and from_montage(montage, "The recording") for each in infos]
        cap = _by_position(names, list(bads), own[0], changes) if own[0] else None
        cap = cap or _by_socket(names, list(bads), None, changes) or _by_name(names)
        if cap is None:
            raise _unplaced(names)
        _check_one_cap([each for each in own if each])
    if cap.origin == "montage" and not (settings.head.trans or forward) and (named := _by_name(cap.names)):
        changes.append(Change("electrodes", "positions", "placed by name", "they are a standard layout, not measured"))
        cap = named
    changes += [Change("channels", name, "left out", "it has no position") for name in names if name not in cap.names]
    changes += [Change("channels", name, "dropped", why) for name, why in bads.items() if name in cap.names]
    good = np.array([name not in bads for name in cap.names])
    return replace(cap, good=good, named=cap.named or naming.standard_positions(cap.names)), changes


def _from_forward(names: list[str], forward: mne.Forward) -> Cap:
    channels = [forward["info"]["chs"][i] for i in mne.pick_types(forward["info"], eeg=True, exclude=[])]
    known = [channel["ch_name"] for channel in channels]
    found = {name: channels[i]["loc"][:3] for name, i in zip(names, naming.indices(names, known)) if i is not None}
    if len(found) < max(FEWEST_CHANNELS, 0.7 * len(names)):
        raise InputError(
            f"head: the forward has the EEG channels {listing(known, 6)}, but the recording has "
            f"{listing(names, 6)}. Give this recording's forward."
        )
    if not np.isfinite(places := np.array(list(found.values()))).all() or np.ptp(places, axis=0).min() == 0:
        raise InputError(
            "head: the forward holds no electrode positions. Save it with the montage that it was made for."
        )
    return Cap(
        list(found),
        places,
        np.ones(len(found), bool),
        None,
        np.empty((0, 3)),
        "measured",
    )
