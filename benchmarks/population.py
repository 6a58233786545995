"""Activity of every kind on real five-tissue heads that the template was not made from, in real EEG.
The constants of `patches` are set on these cases, with seed 0 and the kinds small, large, bilateral and noise.

python benchmarks/population.py CACHE_FOLDER [--priors patches dipoles] [--kinds small large] [--cases 9]
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import mne
import numpy as np
from measuring import write_row
from scipy.spatial.transform import Rotation
from setups import DATA, SUBJECTS, TRIALS, WINDOW, real_noise

import eegloc
from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import peaks_of
from eegloc.base.arrays import unit
from eegloc.config.priors import make_prior
from eegloc.head import population
from eegloc.head.scalp_grid import directions_of, interpolation
from eegloc.model import activity
from eegloc.simulation.scoring import outcome, summary

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from build_population import build  # noqa: E402
from solved_heads import solved  # noqa: E402

HEADS, FOLDS = sorted((DATA / "heads").glob("*.nii.gz")), 5
PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
FIGURES = ["mean_mm", "coverage90", "mean_radius_mm", "confident_right", "false_sources"]


def leave_out(fold: int, cache: Path) -> list[Path]:
    """Make eegloc use a template and a population without this fold's heads, which are returned."""
    left_out, population.FILE = HEADS[fold::FOLDS], cache / f"fold{fold}.npz"
    if not population.FILE.exists():
        build(
            [each for each in HEADS if each not in left_out], DATA / "positions" / "digitised", cache, population.FILE
        )
    return left_out


def worn(head: dict, directions: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(channels, pieces): the head's fields under some skull, at a cap that is out of place and has wrong gains."""
    turn = Rotation.from_rotvec(np.radians(4) * random.standard_normal(3))
    placed = unit(
        turn.apply(directions)
        + 0.03 * random.standard_normal(3)
        + random.uniform(0.02, 0.05) * random.standard_normal(directions.shape)
    )
    gains = 1 + random.uniform(0.01, 0.15) * random.standard_normal((len(placed), 1))
    rows, share = (gains * interpolation(placed)).astype("f4"), np.float32(random.uniform(-0.2, 1.2))
    fields = (1 - share) * (rows @ head["fields"][0]) + share * (rows @ head["fields"][1])
    return fields - fields.mean(axis=0)


def seen(planted: activity.Activity, head: dict, fields: np.ndarray) -> np.ndarray:
    """Deep networks, and those whose currents cancel, are weaker at the scalp than the others."""
    points = [np.concatenate([patch.points for patch in network]) for network in planted.networks]
    sizes = np.array([fields[:, each].sum(axis=1).std() / head["areas"][each].sum() for each in points])
    return sizes / np.sqrt((sizes**2).mean())


def simulated(fold: int, kinds: list[str], n_cases: int, cache: Path, seed: int = 0, snr=(1.5, 15)):
    """Averages and a covariance as a user would give them, and each case's true centres, extents and power."""
    heads, random = [solved(path, cache) for path in leave_out(fold, cache)], np.random.default_rng([seed, fold])
    epochs = real_noise(SUBJECTS[(fold + seed) % len(SUBJECTS)]).apply_baseline((None, 0))
    swings = np.ptp(epochs.get_data(), axis=2).max(axis=1)
    epochs = epochs[np.flatnonzero(swings < 2.5 * np.median(swings))]
    noise, covariance = epochs[::2].get_data(), mne.compute_covariance(epochs[1::2], method="shrunk")
    directions = directions_of(
        eegloc.prepare(epochs[:9].average(), noise=covariance, clean={"channels": False}).analysis.lead_field.electrodes
    )
    inside, evokeds, truths = (epochs.times >= WINDOW[0]) & (epochs.times <= WINDOW[1]), [], {}
    level = (noise - noise.mean(axis=1, keepdims=True))[..., inside].std() / np.sqrt(TRIALS)
    for head in heads:
        head.update(fields=head["fields"].astype("f4"), sheet=activity.Sheet(head["places"], head["areas"]))
    for kind, number in ((kind, number) for kind in kinds for number in range(n_cases)):
        head, name = heads[number % len(heads)], f"{kind} {fold} {number}"
        data = np.tensordot(random.choice([-1, 1], TRIALS), random.permutation(noise)[:TRIALS], 1) / TRIALS
        truths[name] = np.empty((0, 3)), np.empty(0), None
        if kind != "noise":
            planted = activity.KINDS[kind](head["sheet"], 1 + (number + fold) % 3, inside.sum(), random)
            fields = worn(head, directions, random)
            sizes = level * np.exp(random.uniform(*np.log(snr)) + 0.35 * random.standard_normal(len(planted.networks)))
            signal, power = activity.scalp_signal(
                planted, head["sheet"], fields, sizes * seen(planted, head, fields), random
            )
            data[:, inside] += signal
            centres, extents = zip(*(activity.centre_of(patch, head["sheet"]) for patch in planted.patches))
            truths[name] = np.array(centres), np.array(extents), np.column_stack([head["places"], power])[power > 0]
        evokeds.append(mne.EvokedArray(data, epochs.info, epochs.tmin, name, TRIALS))
    return evokeds, covariance, truths


def cells_of(outcomes: list) -> list[str]:
    figures = summary(outcomes)
    return ["" if figures[key] is None else f"{figures[key]:.{1 if 'mm' in key else 2}f}" for key in FIGURES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="for the solved heads")
    parser.add_argument("--priors", nargs="+", default=["patches"])
    parser.add_argument("--kinds", nargs="+", default=[*activity.KINDS])
    parser.add_argument("--cases", type=int, default=9, help="of each kind, in each fold")
    parser.add_argument("--seed", type=int, default=1, help="the constants were set with 0")
    given, found = parser.parse_args(), defaultdict(list)
    mne.set_log_level("ERROR")
    for fold in range(FOLDS):
        evokeds, covariance, truths = simulated(fold, given.kinds, given.cases, given.cache, given.seed)
        problem = eegloc.prepare(evokeds, noise=covariance, window=WINDOW).analysis.problems[0]
        for prior in given.priors:
            for case, estimate in zip(problem.observations, make_prior(prior).infer(problem)):
                peaks = peaks_of(observation_map(problem, case, estimate))
                found[case.name.split()[0], prior].append(outcome(truths[case.name][0], peaks))
    for (kind, prior), outcomes in found.items():
        print(kind, prior, *(cells := cells_of(outcomes)))
        write_row(PAGE, "kinds", [kind, f"`{prior}`"], cells)


if __name__ == "__main__":
    main()
