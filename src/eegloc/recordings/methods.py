"""The methods paragraph's sentences on reading and cleaning, from what the Recording says was done."""

from eegloc.base.prose import joined
from eegloc.model.cap import Cap
from eegloc.model.recording import Recording, Span
from eegloc.recordings.bad_trials import SMALLEST_SWING, TIMES_USUAL
from eegloc.recordings.settings import RecordingSettings


def interval_in_words(recording: Recording, span: Span) -> str:
    start, stop = (round(1000 * recording.times[sample]) for sample in (span[0], span[1] - 1))
    return f"{start} to {stop} ms".replace("-", "−")


def filtering_sentence(recording: Recording, settings: RecordingSettings) -> str:
    low, high = recording.pass_band
    steps = []
    if low or high:
        band = f"band-pass filtered from {low:g} to {high:g} Hz" if low and high else None
        steps.append(
            f"{band or f'''{'high' if low else 'low'}-pass filtered at {low or high:g} Hz'''} (zero-phase FIR)"
        )
    if settings.notch:
        steps.append(f"notch filtered at {settings.notch:g} Hz and its harmonics")
    cap = recording.cap
    return (
        f"EEG from {len(cap.names)} electrodes, sampled at {recording.sfreq:.4g} Hz, was "
        f"{joined([*steps, 'referenced to the average'])}."
    )


def bad_channel_sentences(cap: Cap) -> list[str]:
    bad = [name for name, good in zip(cap.names, cap.good) if not good]
    subject = "One bad channel" if len(bad) == 1 else f"{len(bad)} bad channels"
    return [f"{subject} ({joined(bad)}) {'was' if len(bad) == 1 else 'were'} left out."] if bad else []


def cleaning_sentences(recording: Recording) -> list[str]:
    sentences = []
    if moved := [
        change.item
        for change in recording.changes
        if change.action.startswith(("taken as ", "rewired")) and change.step == "electrodes"
    ]:
        sentences.append(f"Exchanged leads ({joined(moved)}) were found from their neighbours' signals and put back.")
    for change in (each for each in recording.changes if each.step == "reference"):
        sentences.append(f"{change.item} had another reference than the rest, and were {change.action}.")
    readout = recording.readout
    if readout and readout.mains:
        sentences.append(f"Mains at {readout.mains:g} Hz and its harmonics was removed by least squares.")
    if readout and readout.removed:
        eog = " and EOG" if len(readout.channels) > len(readout.matrix) else ""
        sentences.append(
            f"{joined(list(readout.removed)).capitalize()} were subtracted with a minimum-variance spatial filter "
            f"over the EEG{eog}, learned from the recording, and their maps were nuisance sources in every fit."
        )
    for change in (each for each in recording.changes if each.step == "rank"):
        sentences.append(f"Of the data's rank, {change.item} were {change.action}: {change.reason}.")
    return sentences


def epoch_sentences(recording: Recording, settings: RecordingSettings) -> list[str]:
    counts = {name: len(numbers) for name, numbers in recording.kept.items()}
    whole, noun = interval_in_words(recording, (0, len(recording.times))), "trials"
    if recording.kind == "continuous":
        first, noun = f"The data was cut into segments of {len(recording.times) / recording.sfreq:.3g} s", "segments"
    elif recording.kind == "averages":
        first = f"Averages ran from {whole}"
        counts = {name: average.n_trials for name, average in recording.averages.items()}
    else:
        shift = f", after a trigger delay of {1000 * settings.event_shift:g} ms" if settings.event_shift else ""
        first = f"Epochs ran from {whole}{shift}"
    if recording.baseline:
        first += f", and the mean of {interval_in_words(recording, recording.baseline)} was removed"
    dropped = sum(change.step == "trials" and change.action == "dropped" for change in recording.changes)
    used = joined([f"{count} for {name}" for name, count in counts.items()])
    sentences = [f"{first}.", f"The {noun} used were {used}{f', with {dropped} left out' * bool(dropped)}."]
    if settings.clean.trials and recording.kind != "averages":
        sentences.append(
            f"A {noun[:-1]} was rejected for an artefact if a channel swung by over {1e6 * SMALLEST_SWING:g} µV and "
            f"by over {TIMES_USUAL:g} times its median swing{', once the response was taken off' * (noun == 'trials')}."
        )
    if settings.crop:
        until = "its end" if settings.crop[1] is None else f"{settings.crop[1]:g} s"
        sentences.append(f"Only the recording from {settings.crop[0]:g} s to {until} was used.")
    if settings.trials == "each":
        sentences.append("Each was fitted on its own.")
    if recording.bands:
        bands = [f"{low:g} to {high:g} Hz ({name})" for name, (low, high) in recording.bands.items()]
        sentences.append(f"Power at {joined(bands)} was estimated with sine tapers (Riedel and Sidorenko 1995).")
        if recording.intervals:
            sentences.append("A window and its baseline were measured in stretches of equal length.")
    return sentences


def described(recording: Recording, name: str) -> str:
    """What a contrast compares."""
    contrast = recording.contrasts[name]
    if contrast.reference:
        condition = next(each.parent for each in recording.intervals if each.condition in contrast.weights)
        first, last = contrast.reference
        return f"the log ratio of power in {condition}, in the window over that from {first:g} to {last:g} s"
    if recording.rhythms and sorted(contrast.weights.values()) != [-1, 1]:
        return f"a weighted sum of the conditions' log power, {contrast.worded}"
    if recording.rhythms:
        return f"the log ratio of power, {contrast.side(1)} over {contrast.side(-1)}"
    return f"the {'difference in source strength' if contrast.magnitude else 'difference wave'}, {contrast.worded}"
