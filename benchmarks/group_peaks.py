"""How often a group peak's 90% region holds the planted source's centre: python benchmarks/group_peaks.py FOLDER

FOLDER holds the real five-tissue heads that scripts/solved_heads.py solves. Each of a study's 20 subjects has one of
them, with a cap that is turned by 4°, jittered by 4 mm and 5% wrong in its gains. Their patch of 10 mm radius lies
within about 4 mm of the study's centre, on their own cortex. The analysis has the template and 64 channel names.
"""

import argparse
from pathlib import Path

import mne
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import eegloc
from eegloc.base.arrays import unit
from eegloc.config.priors import make_prior
from eegloc.groups.contribution import Morph, resolution_of
from eegloc.groups.operator import group_operator
from eegloc.groups.peak_region import peak_region
from eegloc.groups.template import template
from eegloc.head.scalp_grid import directions_of, interpolation
from eegloc.model.design import Design

SUBJECTS, CAPS_PER_HEAD = 20, 6
SNR = (0.5, 3)  # of a subject's amplitude; a study's is log-uniform between these


def prepared_by_name():
    names, random = mne.channels.make_standard_montage("biosemi64").ch_names, np.random.default_rng(0)
    epochs = mne.EpochsArray(1e-6 * random.standard_normal((20, 64, 40)), mne.create_info(names, 100, "eeg"), tmin=-0.2)
    return eegloc.prepare(epochs, clean=False).analysis


def people(folder: Path, electrodes: np.ndarray, random: np.random.Generator) -> list[tuple]:
    """Each one's pieces of cortex, their fields on the scalp grid, and the map from there to the cap."""
    made = []
    for path in sorted(folder.glob("head*.npz")):
        head = np.load(path)
        pieces, fields = KDTree(head["places"]), head["fields"]
        for number in range(CAPS_PER_HEAD):
            turn = Rotation.from_rotvec(np.radians(4) * random.standard_normal(3)).as_matrix()
            worn = unit(directions_of(electrodes + 0.004 * random.standard_normal(electrodes.shape)) @ turn)
            gains = 1 + 0.05 * random.standard_normal((len(worn), 1))
            made.append((pieces, fields[number % len(fields)], gains * interpolation(worn)))
    return made


def scalp_map(person: tuple, centres: np.ndarray, snr: float, random: np.random.Generator) -> np.ndarray:
    def scaled(values: np.ndarray) -> np.ndarray:
        return (values - values.mean()) / values.std()

    pieces, fields, cap = person
    own = pieces.data[pieces.query(centres + 0.004 / np.sqrt(3) * random.standard_normal(centres.shape))[1]]
    signal = cap @ fields[:, np.concatenate(pieces.query_ball_point(own, 0.01))].sum(axis=1, dtype=float)
    brain = cap @ (fields[:, random.choice(fields.shape[1], 100)] @ random.standard_normal(100))
    noise = scaled(brain) + 0.3 * random.standard_normal(len(cap))
    return 1e-6 * (snr * random.lognormal(0, 0.3) * scaled(signal) + noise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--twins", action="store_true", help="add its mirror image; either centre counts")
    parser.add_argument("--priors", nargs="+", default=["eloreta", "sloreta", "dspm", "minimum_norm"])
    given = parser.parse_args()
    mne.set_log_level("ERROR")
    analysis, surface, random = prepared_by_name(), template(), np.random.default_rng(given.seed)
    morph, places = Morph(analysis.lead_field, surface), surface.space.positions[surface.tested]
    everyone, design = people(given.folder, analysis.lead_field.electrodes, random), Design.one_sample(SUBJECTS)
    studies = []
    for centre in places[random.choice(len(places), given.studies)]:
        snr, chosen = np.exp(random.uniform(*np.log(SNR))), random.choice(len(everyone), SUBJECTS, replace=False)
        centres = np.array([centre, centre * [-1, 1, 1]] if given.twins else [centre])
        studies.append((centres, np.array([scalp_map(everyone[i], centres, snr, random) for i in chosen])))
    for prior in given.priors:
        operator, errors, regions = group_operator(analysis, make_prior(prior)), [], []
        kernel, resolution = operator.kernel[morph.points], resolution_of(operator, morph)
        for seed, (centres, maps) in enumerate(studies):
            currents = np.tensordot(maps.astype(np.float32), kernel, (1, 2))[:, :, None]
            peak = places[(currents.mean(axis=0) ** 2).sum(axis=(1, 2)).argmax()]
            regions.append(peak_region(peak, design, currents, False, resolution, surface, seed))
            errors.append(np.linalg.norm(peak - centres, axis=1).min())
        radii, located = [each.radius90 for each in regions], np.mean([not each.doubt for each in regions])
        held, error, radius = np.less_equal(errors, radii).mean(), 1000 * np.median(errors), 1000 * np.median(radii)
        print(
            f"{prior:14}{held:.1%} of {len(studies)}; median error {error:.0f} mm, radius {radius:.0f} mm; "
            f"{located:.0%} located",
            flush=True,
        )


if __name__ == "__main__":
    main()
