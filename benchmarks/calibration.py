"""`patches` over the varied heads, caps and noise of setups.py. Writes a table of docs/accuracy.md.

python benchmarks/calibration.py [only the set-ups with this in their name]
"""

import sys

import mne
from measuring import write_row
from population import PAGE, cells_of
from setups import Setup, simulated

from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import peaks_of
from eegloc.config.priors import make_prior
from eegloc.simulation.scoring import outcome

HEADS, CASES = range(6, 9), 20
SETUPS = {
    "Own MRI, digitised, 64 channels": Setup(True, True),
    "Own MRI, digitised, 19 channels": Setup(True, True, 19),
    "Own MRI, digitised, 32 channels": Setup(True, True, 32),
    "Own MRI, digitised, 256 channels": Setup(True, True, 256),
    "Own MRI, digitised, blinks left in": Setup(True, True, blinks=True),
    "Own MRI, digitised, two synchronous sources": Setup(True, True, kind="synchronous"),
    "Template, digitised": Setup(False, True),
    "Template, by name": Setup(False, False),
}


def main() -> None:
    mne.set_log_level("ERROR")
    outcomes: dict[str, list] = {name: [] for name in SETUPS if " ".join(sys.argv[1:]) in name}
    for head in HEADS:
        for name in outcomes:
            problem, places = simulated(SETUPS[name], head, CASES)
            for true, observation, estimate in zip(places, problem.observations, make_prior("patches").infer(problem)):
                outcomes[name].append(outcome(true, peaks_of(observation_map(problem, observation, estimate))))
    for name, found in outcomes.items():
        print(name, *(cells := cells_of(found)))
        write_row(PAGE, "caps", [name, "`patches`"], cells)


if __name__ == "__main__":
    main()
