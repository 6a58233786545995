"""Which electrodes are used, and which of the file's channels holds each."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.base.errors import InputError, listing
from eegloc.model.cap import Cap
from eegloc.model.checks import Change
from eegloc.recordings import rank, scalp_model, wiring
from eegloc.recordings.bad_channels import bad_channels, dead_channels, missing_channels, popping_channels
from eegloc.recordings.cap_fit import FEWEST_CHANNELS, FEWEST_SECONDS, OVERRIDE, Fit, fit_of
from eegloc.recordings.split_reference import own_references
from eegloc.recordings.survey import Survey

WILD = 5  # times the median channel's amplitude; such a channel would hide the pattern of the rest


@dataclass(frozen=True)
class Channels:
    electrodes: Array  # (good,) indices into the cap, rising
    rows: Array  # (good,) the surveyed channel that holds each
    fit: Fit | None  # None where the channels weren't checked
    own_references: list[Array]  # (good,) bool, for each part of the cap that has another reference than the rest


def _rewired(survey: Survey, cap: Cap, averaged: bool, changes: list[Change]) -> Array:
    """The electrode that each surveyed channel really recorded."""
    sockets, places = np.flatnonzero(cap.good), scalp_model.directions(cap.positions)
    size = survey.above_median.std(axis=1)
    sound = size < WILD * np.median(size)
    sound[list(dead_channels(survey))] = False
    if sound.sum() < FEWEST_CHANNELS:
        return sockets
    pattern = survey.pattern(sound)
    if not fit_of(scalp_model.levelled(pattern), places[sockets[sound]]).can_be_judged:
        return sockets
    order = wiring.exchanged_cables(scalp_model.levelled(pattern), places, sockets[sound])
    if moved := [name for i, name in enumerate(cap.names) if order[i] != i]:
        reason = f"their signals show that cables were exchanged or reversed: {listing(moved, 4)}"
        changes.append(Change("electrodes", f"{len(moved)} channels", "rewired", reason))
    electrodes = order[sockets]
    if wiring.is_one_row_off(pattern, places[order], sockets[sound]):
        raise InputError(
            "The data doesn't fit the cap: the channels' names seem to be one row off, as when a reference or an EOG "
            f"channel is missing from their list. Check the names and their order. {OVERRIDE}"
        )
    brief = averaged or survey.data.shape[1] < FEWEST_SECONDS * survey.sfreq
    found = electrodes[sound][wiring.exchanged_leads(pattern, places[electrodes[sound]], brief)]
    if not fit_of(pattern, places[found]).is_smooth:  # then no exchange can be trusted
        return electrodes
    if len(astray := [cap.names[i] for i in sockets[sound][found != electrodes[sound]]]) > wiring.MOST_LEADS:
        raise InputError(
            f"The data doesn't fit the cap: the signals of {listing(astray, 8)} belong elsewhere, which is too many "
            f"for exchanged leads. Check `electrodes`, the channels' names and order, and the cables. {OVERRIDE}"
        )
    for socket, before, after in zip(sockets[sound], electrodes[sound], found):
        if before != after:
            reason = "its signal fits the neighbours there, and not its own: leads were exchanged"
            changes.append(Change("electrodes", cap.names[socket], f"taken as {cap.names[after]}", reason))
    electrodes[sound] = found
    return electrodes


def check_channels(surveys: list[Survey], cap: Cap, averaged: bool, clean: bool, changes: list[Change]) -> Channels:
    """`surveys` hold the cap's good channels: the recording's, and then the noise recording's."""
    names = cap.good_names
    for survey in surveys:
        if not any(np.ptp(block.data, axis=0).any() for block in survey.blocks):
            raise InputError("Every EEG channel is flat, NaN or the same as the rest. Export the recording again.")
    # Among a few components a focal source looks like a noisy channel, and their maps needn't tell neighbours.
    everything = np.eye(len(names))
    rebuilt = rank.is_rebuilt(rank.filled(everything, surveys[0], np.arange(len(names))), everything)
    judged = clean and (averaged or not rebuilt)
    electrodes = _rewired(surveys[0], cap, averaged, changes) if judged else np.flatnonzero(cap.good)
    positions, bad = cap.positions[electrodes], dict[int, str]()
    for survey in surveys:
        own = survey is surveys[0]
        bad |= bad_channels(survey, positions, own and (averaged or rebuilt)) if clean else missing_channels(survey)
    if clean and averaged:
        bad |= popping_channels(surveys[0], positions, bad)
    changes += [Change("channels", names[i], "dropped", reason) for i, reason in bad.items()]
    rows = np.array([row for row in np.argsort(electrodes) if row not in bad], int)
    places = scalp_model.directions(cap.positions)[electrodes[rows]]
    if not judged or len(rows) < FEWEST_CHANNELS:
        return Channels(electrodes[rows], rows, None, [])
    pattern = surveys[0].pattern(rows)
    fit = fit_of(pattern, places)
    parts = own_references(pattern, np.flatnonzero(cap.good)[rows], places) if fit.is_smooth and not averaged else []
    for part in parts:
        reason = f"they have another reference than the rest: {listing([names[i] for i in rows[part]], 4)}"
        changes.append(Change("reference", f"{part.sum()} channels", "given their own average reference", reason))
    return Channels(electrodes[rows], rows, fit, parts)
