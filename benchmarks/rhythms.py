"""The figures of docs/rhythms.md: rhythms and responses planted in real resting EEG, on real five-tissue heads.

python benchmarks/rhythms.py CACHE_FOLDER {beamformers,speed,radius,links,false_links} [--cases 60] [--seed 0]

CACHE_FOLDER is as for population.py. The template never includes the head that made a case.
"""

import argparse
import time
import timeit
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path

import mne
import numpy as np
from population import FOLDS, leave_out, solved, worn
from scipy import stats
from scipy.spatial import KDTree
from setups import DATA, SUBJECTS

import eegloc
from eegloc.analysis.connectivity import METERS, connectivity
from eegloc.analysis.coupling import BandSpectra
from eegloc.analysis.lagged import SensorSpectrum
from eegloc.analysis.link_signals import LinkSignals
from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import local_maxima, peaks_of
from eegloc.analysis.signals import region_operator
from eegloc.base.arrays import square_root
from eegloc.config.priors import make_prior
from eegloc.groups.connectivity import link_test
from eegloc.groups.permutation import Tester
from eegloc.head.scalp_grid import directions_of
from eegloc.model.design import Design
from eegloc.recordings.opening import dataset_of

SFREQ, SECONDS = 160, 60
N = SFREQ * SECONDS
BANDS = (8, 13), (15, 25)


@cache
def resting(subject: str) -> mne.io.Raw:
    raw = mne.io.read_raw_edf(DATA / "eegbci" / subject / f"{subject}R01.edf", preload=True)
    raw.crop(0, SECONDS, include_tmax=False).set_annotations(None).filter(1, 40).rename_channels(lambda n: n.strip("."))
    return raw.set_montage("fsaverage_1005", match_case=False).set_eeg_reference().set_eeg_reference(projection=True)


def band_passed(values: np.ndarray, band: tuple) -> np.ndarray:
    """Analytic signals."""
    frequencies = np.fft.fftfreq(values.shape[-1], 1 / SFREQ)
    return 2 * np.fft.ifft(np.fft.fft(values) * ((frequencies > band[0]) & (frequencies < band[1])))


def rhythm(random: np.random.Generator, band: tuple) -> np.ndarray:
    signal = band_passed(random.standard_normal(N), band)
    return signal / signal.real.std()


def heads(options: argparse.Namespace, random: np.random.Generator) -> Iterator[tuple]:
    """For each case: the fold's prepared template, resting EEG, and a head's fields and their places."""
    for fold in range(FOLDS):
        own = [solved(path, options.cache) for path in leave_out(fold, options.cache)]
        own = [{"fields": head["fields"].astype("f4"), "places": head["places"]} for head in own]
        template = eegloc.prepare(resting(SUBJECTS[0]), clean=False)
        directions = directions_of(template.analysis.lead_field.electrodes)
        for number in range(fold, options.cases, FOLDS):
            head = own[number % len(own)]
            yield template, resting(random.choice(SUBJECTS)).copy(), worn(head, directions, random), head["places"]


def patch(fields: np.ndarray, places: np.ndarray, centre: np.ndarray, random: np.random.Generator) -> np.ndarray:
    field = fields[:, np.linalg.norm(places - centre, axis=1) < random.uniform(0.003, 0.01)].sum(axis=1)
    return (field - field.mean()) / field.std()


def plant(design: str, raw: mne.io.Raw, fields: np.ndarray, places: np.ndarray, random: np.random.Generator) -> tuple:
    """One or two patches. It returns the recording's keys, and their centres."""
    centres, band = places[random.integers(len(places), size=random.integers(1, 3))], BANDS[random.integers(2)]
    level = (raw.get_data() if design == "response" else band_passed(raw.get_data(), band).real).std()
    onsets, labels = np.arange(0, SECONDS, 2), random.permutation(["a", "b"] * (SECONDS // 4))
    if design == "response":
        onsets, labels = np.arange(0.5, SECONDS - 1), "a"
    for centre in centres:
        course = rhythm(random, (band[0] + 1, band[1] - 1)).real
        if design == "contrast":
            course *= np.repeat(labels == "a", 2 * SFREQ)
        if design == "response":
            lags = raw.times[:, None] - onsets - random.uniform(0.1, 0.2)
            waves = np.exp(-0.5 * (lags / 0.04) ** 2) * np.cos(
                2 * np.pi * (random.uniform(0, 8) * lags + random.random())
            )
            course = waves.sum(axis=1) / waves.sum(axis=1).std() * np.sqrt(0.2)
        size = level * np.exp(random.uniform(np.log(0.3), np.log(2)))
        raw[:] = raw.get_data() + size * np.outer(patch(fields, places, centre, random), course)
    raw.set_annotations(mne.Annotations(onsets, 0, labels))
    if design == "response":
        return {"epoch": [-0.2, 0.4], "window": [0.05, 0.25]}, centres
    keys = {"epoch": [0, 1.99], "window": [0, 1.99], "bands": {"band": band}}
    return keys | (
        {"contrasts": {"ab": ["a", "b"]}} if design == "contrast" else {"events": {"a": ["a", "b"]}}
    ), centres


def mne_map(design: str, epochs: mne.Epochs, forward: mne.Forward, keys: dict, **options: str) -> np.ndarray:
    """With MNE's defaults, but for `options`."""
    if design == "response":
        first, last = keys["window"]
        data, noise = mne.compute_covariance(epochs, tmin=first, tmax=last), mne.compute_covariance(epochs, tmax=0)
        filters = mne.beamformer.make_lcmv(epochs.info, forward, data, noise_cov=noise, **options)
        return (mne.beamformer.apply_lcmv(epochs.average().crop(first, last), filters).data ** 2).mean(axis=1)
    sides = [epochs["a"], epochs["b"]] if design == "contrast" else [epochs]
    spectra = [mne.time_frequency.csd_fourier(side, *keys["bands"]["band"]).mean() for side in sides]
    common = spectra[0].copy()
    common._data = sum(each._data for each in spectra)
    filters = mne.beamformer.make_dics(epochs.info, forward, common, **options)
    powers = [mne.beamformer.apply_dics_csd(each, filters)[0].data[:, 0] for each in spectra]
    return powers[0] / powers[1] if design == "contrast" else powers[0]


def own_map(design: str, epochs: mne.Epochs, forward: mne.Forward, keys: dict) -> np.ndarray:
    result = eegloc.localize(epochs, "lcmv" if design == "response" else "dics", head=forward, **keys)
    return result.map("ab" if design == "contrast" else "a").summary


def epochs_of(raw: mne.io.Raw, keys: dict) -> mne.Epochs:
    first, last = keys["epoch"]
    return mne.Epochs(raw, tmin=first, tmax=last, baseline=(None, 0) if first < 0 else None, preload=True)


def beamformers(options: argparse.Namespace, random: np.random.Generator) -> None:
    """On one in 16 of the template's sources. Each map is read at as many local maxima as there are patches."""
    errors: dict[tuple, list] = {}
    for template, rest, fields, places in heads(options, random):
        space = template.analysis.lead_field.space
        coarse = space.subset(np.flatnonzero(space.vertex < 642))
        kept = mne.SourceEstimate(np.zeros((len(coarse), 1)), [coarse.vertex[coarse.part == p] for p in (0, 1)], 0, 1)
        forward = mne.forward.restrict_forward_to_stc(template.forward, kept)
        for design in ("response", "contrast", "condition"):
            keys, centres = plant(design, raw := rest.copy(), fields, places, random)
            for method in (own_map, mne_map):
                values = method(design, epochs_of(raw, keys), forward, keys)
                peaks = coarse.mni[local_maxima(coarse, values - values.min())[: len(centres)]]
                errors.setdefault((design, method.__name__), []).append(KDTree(peaks).query(1000 * centres)[0].mean())
    for key, each in errors.items():
        print(*key, f"{np.mean(each):.1f} ± {np.std(each) / np.sqrt(len(each)):.1f} mm")


def seconds(step: Callable, *arguments, **options) -> float:
    """Of CPU time: the least of three runs."""
    return min(timeit.repeat(lambda: step(*arguments, **options), timer=time.process_time, number=1, repeat=3))


def speed(options: argparse.Namespace, random: np.random.Generator) -> None:
    """From epochs to map, on all the template's sources, with no cleaning. MNE has eegloc's settings."""
    template, rest, fields, places = next(heads(options, random))
    for design, kind, name in (("response", "lcmv", "a"), ("contrast", "dics", "ab")):
        keys, _ = plant(design, raw := rest.copy(), fields, places, random)
        epochs, forward, keys = epochs_of(raw, keys), template.forward, keys | {"clean": False}
        theirs = seconds(mne_map, design, epochs, forward, keys, pick_ori="max-power", weight_norm="unit-noise-gain")
        whole, prepared = seconds(own_map, design, epochs, forward, keys), eegloc.prepare(epochs, head=forward, **keys)
        alone = seconds(lambda each, kind, name: each.localize(kind).map(name).summary, prepared, kind, name)
        print(f"{kind}: {whole:.2f} s, of which the filter and map {alone:.2f} s; MNE {theirs:.2f} s")


def radius(options: argparse.Namespace, random: np.random.Generator) -> None:
    """A patch is found if a likely source is within 40 mm, and covered if the nearest one's radius holds it."""
    scores: dict[str, list] = {}
    for number, (template, raw, fields, places) in enumerate(heads(options, random)):
        design, space = ("contrast", "condition")[number % 2], template.analysis.lead_field.space
        keys, centres = plant(design, raw, fields, places, random)
        analysis, prior = eegloc.prepare(raw, **keys).analysis, make_prior("patches")
        problem = analysis.informed(analysis.problems[0], prior)
        excess = problem.observations[-1]  # the contrast, if there is one
        found = observation_map(problem, excess, prior.fit(problem, excess))
        likely = [peak for peak in peaks_of(found) if peak.above_noise]
        for centre in centres:
            apart = [
                np.linalg.norm(space.mni[p.index] / 1000 + p.position - space.positions[p.index] - centre)
                for p in likely
            ]
            near = min(apart, default=1) < 0.04
            score = (min(apart), likely[np.argmin(apart)].radius90) if near else (np.nan, np.nan)
            scores.setdefault(design, []).append(score)
    for design, each in scores.items():
        errors, radii = 1000 * np.array(each)[np.isfinite(each).all(axis=1)].T
        print(f"{design}: {len(errors)} of {len(each)} found, error {errors.mean():.1f} mm,", end=" ")
        print(f"radius {np.median(radii):.1f} mm, coverage {(errors <= radii).mean():.2f}")


def links(options: argparse.Namespace, random: np.random.Generator) -> None:
    """Two regions 50 mm or more apart, each with half the band's resting amplitude: from a patch at its middle, or from
    all of it."""
    scores: dict[tuple, list] = {}
    for template, rest, fields, places in heads(options, random):
        lead_field, pair = template.analysis.lead_field, [0, 0]
        space = lead_field.space
        middles = np.array([space.positions[space.region == r].mean(axis=0) for r in range(len(space.region_names))])
        while np.linalg.norm(np.subtract(*middles[pair])) < 0.05:
            pair = random.choice(len(middles), 2)
        shared = rhythm(random, BANDS[0]) * np.exp([[0], [1j * random.uniform(0.8, 2.3)]])
        courses = np.array([each.real + 0.5 * rhythm(random, BANDS[0]).real for each in shared]) / np.sqrt(1.25)
        level = band_passed(rest.get_data(), BANDS[0]).real.std() / 2
        modelled = lead_field.gain[..., 0] * space.areas, space.positions
        for head, active in product(options.heads, ("whole", "patch")):
            gain, at = modelled if head == "modelled" else (fields, places)
            regions = space.region[KDTree(space.positions).query(at)[1]]
            centres = [at[regions == r][KDTree(at[regions == r]).query(middles[r])[1]] for r in pair]
            maps = np.transpose([patch(gain, at, centre, random) for centre in centres])
            if active == "whole":
                maps = stats.zscore(gain @ (regions[:, None] == pair))
            raw = mne.io.RawArray(rest.get_data() + level * maps @ courses, rest.info)
            prepared = eegloc.prepare(raw, bands={"alpha": BANDS[0]})
            dataset = dataset_of([(None, raw)], prepared.settings)
            result = connectivity(prepared.analysis, make_prior("dics"), dataset, ["wpli", "imaginary_coherence"])
            for key, each in result.links.items():
                top = np.nanargmax(each.value)
                ends = [space.region_names.index(name) for name in result.pairs[top]]
                apart = min(np.linalg.norm(middles[ends] - middles[p], axis=1).max() for p in (pair, pair[::-1]))
                planted = result.pairs.index(tuple(space.region_names[r] for r in sorted(pair)))
                score = apart == 0, apart < 0.035, each.p[planted] < 0.05, each.probability[top]
                scores.setdefault((head, active, key[3]), []).append(score)
    line = "strongest {:.2f}, or within 35 mm {:.2f}; significant {:.2f}; the strongest's probability {:.2f}"
    for key, each in scores.items():
        print(*key, line.format(*np.nanmean(each, axis=0)))


def false_links(options: argparse.Namespace, random: np.random.Generator) -> None:
    """Real rest has real links, so the background is Gaussian, with its covariance. Studies draw 16 of the subjects."""
    analysis = eegloc.prepare(resting(SUBJECTS[0]), bands={"alpha": BANDS[0]}).analysis
    problem, covariance = analysis.problems[0], analysis.recording.rhythms[0].covariance
    regions, root = region_operator(analysis, make_prior("eloreta"), problem), square_root(covariance)
    level, spectral = np.sqrt(np.diag(covariance).mean()) / 2, (2 * SFREQ, SFREQ, BANDS[0])
    for kind, bursts in {"steady": 0, "bursting": 0.7}.items():
        results: dict[str, list] = {measure: [] for measure in METERS}
        for number in range(options.cases):
            data = root @ random.standard_normal((root.shape[1], N)) * np.sqrt(SFREQ / 10)
            for source in (5000, 15000)[: 1 + number % 2]:
                course = rhythm(random, BANDS[0]).real * np.exp(bursts * rhythm(random, (0, 0.5)).real)
                data += level * np.outer(stats.zscore(problem.gain[:, source, 0]), course / course.std())
            pieces, spectrum = np.split(data, 30, axis=1), SensorSpectrum(problem.whitener, BandSpectra(*spectral))
            for place, piece in enumerate(pieces):
                spectrum.add(place, 30, piece)
            signals = LinkSignals.of(problem, regions, spectrum, number)
            meters = {each: each(len(signals.rows), 30, *spectral) for each in set(METERS.values())}
            for meter, (place, piece) in product(meters.values(), enumerate(pieces)):
                meter.add(place, signals.rows @ piece)
            for measure, each in METERS.items():
                results[measure].append(signals.between_regions(meters[each].links(measure, random)))
        for measure, each in results.items():
            values, design = np.array([own.debiased for own in each], "f4")[..., None], Design.one_sample(16)
            studies = [link_test(Tester(design, 256, i), random.permutation(values)[:16]).p.min() for i in range(200)]
            alone = np.mean([own.p.min() < 0.05 for own in each])
            print(f"{kind} {measure}: {alone:.3f} of recordings, {np.mean(np.array(studies) < 0.05):.3f} of studies")


if __name__ == "__main__":
    figures = {each.__name__: each for each in (beamformers, speed, radius, links, false_links)}
    parser = argparse.ArgumentParser()
    parser.add_argument("cache", type=Path)
    parser.add_argument("figure", choices=figures)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--heads", nargs="+", default=["modelled", "real"], help="for links")
    arguments = parser.parse_args()
    mne.set_log_level("ERROR")
    figures[arguments.figure](arguments, np.random.default_rng(arguments.seed))
