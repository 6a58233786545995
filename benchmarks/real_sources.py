"""`patches` on real recordings: whether its confident sources are found again, and how often it finds an N400.

python benchmarks/real_sources.py
"""

from dataclasses import replace

import mne
import numpy as np
from measuring import write_row
from population import PAGE
from setups import DATA

import eegloc
from eegloc.config.priors import make_prior

SAMPLE = PAGE.parents[1] / "config" / "data" / "sample_audvis_raw.fif"
N400 = {"events": ["Control", "Violation"], "contrasts": {"n400": ["Violation", "Control"]}}
RECORDINGS = {
    "The sample, three conditions": [
        (SAMPLE, window, {"events": {"auditory": [1, 2], "left": 3, "right": 4}, "epoch": [-0.2, 0.4]})
        for window in ([0.07, 0.13], [0.07, 0.2])
    ],
    "P300": [(DATA / "eeglab" / "eeglab_data.set", [0.3, stop], {"events": ["square"]}) for stop in (0.45, 0.5)],
    "N170": [(DATA / "n170" / "binary-avfaces.vhdr", window, {}) for window in ([0.15, 0.18], [0.13, 0.2])],
    "N400, 26 difference waves": [(path, [0.4, 0.6], N400) for path in sorted((DATA / "n400").glob("*-ave.fif"))],
}


def tries(path, window, keys) -> list[list]:
    """For each condition, the places and sources in the window, with another seed, and 20 ms earlier and later."""
    windows = {str(shift): [time + shift for time in window] for shift in (0, -0.02, 0.02)}
    problems = eegloc.prepare(path, window=windows, **keys).analysis.problems
    if "contrasts" in keys:
        problems = [replace(each, observations=each.observations[-1:]) for each in problems]
    problems = [replace(each, seed=seed) for seed, each in enumerate([problems[0], *problems])]
    positions = problems[0].space.positions
    fits = zip(*(make_prior("patches").infer(each) for each in problems))
    return [
        [[(positions[s.index] + s.offset, s) for s in each.sources if s.probability] for each in fit] for fit in fits
    ]


def main() -> None:
    mne.set_log_level("ERROR")
    for name, cases in RECORDINGS.items():
        found, again = [], []
        for first, *others in (fit for case in cases for fit in tries(*case)):
            found.append(any(source.probability >= 0.5 for _, source in first))
            again += [
                any(
                    np.linalg.norm(there - here) <= source.radius90 and each.probability >= 0.5 for there, each in other
                )
                for here, source in first
                if source.probability >= 0.9
                for other in others
            ]
        print(name, *(cells := [f"{sum(each)} of {len(each)}" for each in (found, again)]), flush=True)
        write_row(PAGE, "real", [name], cells)


if __name__ == "__main__":
    main()
