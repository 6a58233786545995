"""Averages of pure real EEG noise, from raw data with `noise: auto`: what is reported where there is nothing.

python benchmarks/noise.py
"""

import mne
import numpy as np
from setups import DATA, SUBJECTS

import eegloc

CONDITIONS, RECORDINGS = 5, 20
TRIALS = (25, 25, 25, 6)  # per average, by turns


def recording(number: int) -> mne.io.BaseRaw:
    """Two minutes of rest, with events at random times that don't overlap."""
    subject, random = SUBJECTS[number % len(SUBJECTS)], np.random.default_rng(number)
    raws = [mne.io.read_raw_edf(DATA / "eegbci" / subject / f"{subject}R0{run}.edf") for run in (1, 2)]
    raw = mne.concatenate_raws([each.crop(0, 59.9).set_annotations(None) for each in raws])
    onsets = random.permutation(np.arange(1, 118, 0.8))[: TRIALS[number % len(TRIALS)] * CONDITIONS]
    raw.annotations.append(
        onsets + random.uniform(0, 0.2, len(onsets)), 0, [f"c{i % CONDITIONS}" for i in range(len(onsets))]
    )
    return raw


def whitened_variance(prepared) -> list[float]:
    return [(each.data**2).mean() / each.variance for each in prepared.analysis.problems[0].observations]


def prepared_recordings():
    for number in range(RECORDINGS):
        yield eegloc.prepare(recording(number), epoch=[-0.2, 0.3], window=[0.05, 0.25])


def as_average(prepared) -> mne.Evoked:
    cleaned = prepared.analysis.recording
    info, average = mne.create_info(cleaned.cap.good_names, cleaned.sfreq, "eeg"), cleaned.averages["c0"]
    return mne.EvokedArray(average.data, info, cleaned.times[0], nave=average.n_trials).add_proj(
        prepared.noise_cov["projs"]
    )


def main() -> None:
    mne.set_log_level("ERROR")
    from_trials, from_baseline, alarms = [], [], {"eloreta": 0, "sloreta": 0, "patches": 0}
    for prepared in prepared_recordings():
        from_trials += whitened_variance(prepared)
        from_baseline += whitened_variance(
            eegloc.prepare(as_average(prepared), window=[0.05, 0.25], head=prepared.forward)
        )
        for kind in alarms:
            alarms[kind] += len(
                {row["condition"] for row in prepared.localize(kind).tables.sources if row["above_noise"]}
            )
    for name, values in {"single trials": from_trials, "the baseline of one average": from_baseline}.items():
        low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
        print(f"Whitened variance, noise from {name}: {middle:.2f} (10% {low:.2f}, 90% {high:.2f})")
    for kind, count in alarms.items():
        print(f"{kind}: a source is reported in {count} of {len(from_trials)} averages")


if __name__ == "__main__":
    main()
