"""The figures of docs/prior-benchmarks.md: `python benchmarks/priors.py [section ...]`."""

import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import numpy as np
from PIL import Image
from setups import Setup, simulated

import eegloc
from eegloc.analysis.comparison import model_probabilities, temperature
from eegloc.analysis.maps import SourceMap, amplitudes
from eegloc.analysis.peaks import peaks_of
from eegloc.base.arrays import distances
from eegloc.config.priors import make_prior
from eegloc.export.figures import Painter
from eegloc.head.true_heads import sheet_of, true_fields
from eegloc.inverse.priors import KINDS
from eegloc.inverse.solvers.mixed_norm import Penalty, minimise, violations
from eegloc.model.activity import time_course
from eegloc.model.head_error import head_error
from eegloc.simulation.cases import NoiseSource
from eegloc.simulation.scoring import outcome

ROOT = Path(__file__).parents[1]
EVENTS = {"auditory": [1, 2], "visual_left": 3, "visual_right": 4}


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n{title}\n", *("| " + " | ".join(map(str, line)) + " |" for line in lines), sep="\n", flush=True)


@cache
def sample(window=(0.05, 0.35)):
    path = ROOT / "config" / "data" / "sample_audvis_raw.fif"
    return eegloc.prepare(path, events=EVENTS, epoch=[-0.2, 0.4], window=list(window))


@cache
def foreign(number, n_cases):
    """Cases from another head's BEM, in real EEG that the noise model never saw."""
    return simulated(Setup(own_mri=True, digitised=True), number, n_cases)


def planted(n_cases, radii, snr, seed):
    """A problem with one patch a case, through a misplaced cap, and each one's sources and time course."""
    prepared, random, error = sample(), np.random.default_rng(seed), head_error(True, True, True)
    analysis, problem = prepared.analysis, prepared.analysis.problems[0]
    space, noise, patches = problem.space, NoiseSource(analysis, prepared.trials, problem), sheet_of(problem)
    problem, observations, truths = replace(problem, head_error=error), [], []
    size = snr * np.sqrt(np.diag(analysis.noise.covariance).mean() * noise.like.variance)
    for number in range(n_cases):
        reach = patches.away(patches.centres(1, random)[0], random.uniform(*radii) / 1000)
        inside, course = np.flatnonzero(np.isfinite(reach) & space.cortical), time_course(len(problem.times), random)
        field = true_fields(problem, random)[:, inside].sum(axis=1)
        data = size * np.outer(problem.whitener @ field / field.std(), course) + noise.draw(random)
        observations.append(replace(noise.like, name=f"case{number}", data=data))
        truths.append((inside, course))
    return replace(problem, observations=observations, head_error=error), truths


def each_alone(prior, problem):
    """Linear priors would otherwise share their settings between cases."""
    prior = make_prior(prior)
    if not (prior.linear or hasattr(prior, "length_mm")):
        return prior.infer(problem)
    return [prior.infer(replace(problem, observations=[each]))[0] for each in problem.observations]


def strength(problem, estimate):
    scale = 1 if estimate.scale is None else estimate.scale
    return np.sqrt((amplitudes(estimate, len(problem.space)).astype(float) ** 2).mean(axis=1)) * scale


def peaks(problem, estimate):
    return peaks_of(
        SourceMap("", problem, 1, "", lambda: strength(problem, estimate)[:, None], lambda _: True, None, estimate)
    )


def overlaps(problem, estimate, inside):
    """Dice's coefficient with the true patch, and the area found over the true one, at each threshold."""
    areas = problem.space.areas
    density = strength(problem, estimate) / (areas if estimate.support is not None else 1)
    found = density > np.array([0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7])[:, None] * density.max()
    true = areas[inside].sum()
    return 2 * found[:, inside] @ areas[inside] / (found @ areas + true), found @ areas / true


def patches(kinds=("total_variation", "sparse", "minimum_norm", "hierarchical"), n_cases=20, seed=11):
    problem, truths = planted(n_cases, (15, 25), 3, seed)
    rows = []
    for kind in kinds:
        fits = zip(each_alone(kind, problem), truths)
        dice, areas = np.array([overlaps(problem, estimate, inside) for estimate, (inside, _) in fits]).swapaxes(0, 1)
        best = 0 if "total_variation" in str(kind) else dice.mean(axis=0).argmax()
        rows.append([kind, f"{dice[:, best].mean():.2f}", f"{np.median(areas[:, best]):.2f}"])
    table("Patches of 15 to 25 mm radius", ["kind", "Dice overlap", "area found over true"], rows)


def courses(n_cases=20, snrs=(0.3, 0.6), seed=21):
    rows = []
    for snr in snrs:
        problem, truths = planted(n_cases, (3, 12), snr, seed)
        correlations = []
        for kind in ("kalman", "smooth"):
            fits = zip(each_alone({"kind": kind, "orientation": "fixed"}, problem), truths)
            found = [(e.spatial[inside, 0].mean(axis=0) @ e.temporal, course) for e, (inside, course) in fits]
            correlations.append(np.array([np.corrcoef(*pair)[0, 1] for pair in found]))
        better = (correlations[0] > correlations[1]).sum()
        rows.append([snr, *(f"{each.mean():.2f}" for each in correlations), f"{better} of {n_cases}"])
    table("Correlation with the true time course", ["SNR", "kalman", "smooth", "kalman is better in"], rows)


def regions_at(space, places):
    labelled = np.flatnonzero(space.region >= 0)
    return space.region[labelled[distances(places, space.positions[labelled]).argmin(axis=1)]]


def neighbours(space, region):
    around = np.unique(space.region[space.triangles[(space.region[space.triangles] == region).any(axis=1)]])
    return np.setdiff1d(around, [-1, region])


def context(kinds=("minimum_norm", "eloreta", "smooth", "sparse", "hierarchical", "total_variation"), n_cases=18):
    problem, truths = foreign(2, 180)
    space, rows = problem.space, []
    for kind in kinds:
        random, errors = np.random.default_rng(13), []
        for observation, places in zip(problem.observations[:n_cases], truths):
            true = regions_at(space, places)
            others = np.setdiff1d(np.arange(len(space.region_names)), true)
            adjacent = [random.choice(np.setdiff1d(neighbours(space, region), true)) for region in true]
            case = []
            for regions in [], true, random.choice(others, len(true)), adjacent:
                names = [space.region_names[region] for region in regions]
                prior = make_prior({"kind": kind, "context": {"regions": names} if names else None})
                estimate = prior.infer(replace(problem, observations=[observation]))[0]
                case.append(outcome(places, peaks(problem, estimate)).errors)
            errors.append(case)
        rows.append([kind, *(f"{1000 * each.mean():.1f}" for each in np.hstack(errors))])
    table("Mean error in mm", ["kind", "no context", "right", "wrong", "wrong and adjacent"], rows)


def region_odds(kind, adjacent, numbers=(2, 3), n_cases=180):
    """For each single source, the probability that its own region gets against one other."""
    random, found = np.random.default_rng(14), []
    for problem, truths in (foreign(number, n_cases) for number in numbers):
        names = problem.space.region_names
        for observation, places in zip(problem.observations[::3], truths[::3]):
            true = regions_at(problem.space, places)[0]
            others = neighbours(problem.space, true) if adjacent else np.setdiff1d(np.arange(len(names)), true)
            case = replace(problem, observations=[observation])
            priors = {n: make_prior({"kind": kind, "within": names[n]}) for n in (true, random.choice(others))}
            logs = {region: prior.infer(case)[0].log_evidence for region, prior in priors.items()}
            found.append(model_probabilities(logs, temperature(problem, observation))[true])
    return np.array(found)


def evidence(kinds=("minimum_norm", "smooth")):
    rows = []
    for kind in kinds:
        for adjacent in (False, True):
            true = region_odds(kind, adjacent)
            stated, right, cells = np.maximum(true, 1 - true), true > 0.5, []
            for chosen in (stated > 0, stated < 0.99, stated >= 0.99):
                cells.append(
                    f"{stated[chosen].mean():.2f} / {right[chosen].mean():.2f} ({chosen.sum()})"
                    if chosen.any()
                    else "none"
                )
            rows.append([kind, "adjacent" if adjacent else "any", *cells])
    header = ["kind", "false region", "all", "stated under 0.99", "stated 0.99 or more"]
    table("Probability stated for the winner / share in which it is the true region (cases)", header, rows)


def speed():
    """MNE is given the same weighted gain and data, and each solver is timed from there."""
    from mne.inverse_sparse.mxne_optim import mixed_norm_solver

    problem, rows = sample((0.07, 0.2)).analysis.problems[0], []
    for components, fraction in [(1, 0.5), (3, 0.5), (3, 0.3)]:
        fields = np.ascontiguousarray(problem.lead_field[..., :components].transpose(1, 2, 0))
        fields = fields / np.linalg.norm(fields, axis=(1, 2), keepdims=True)
        gain, data = np.asfortranarray(fields.reshape(-1, fields.shape[2]).T), problem.observations[1].data
        ones = np.ones(len(fields))
        alpha = fraction * violations(fields, data, Penalty(ones)).max()
        minimise(fields[::100].copy(), data, Penalty(alpha * ones[::100] / 2), 1e-3)  # loads the compiled loops
        mixed_norm_solver(data, gain[:, :300], alpha / 10, 10, debias=False, n_orient=components, solver="bcd")
        start = time.process_time()
        ours = minimise(fields, data, Penalty(alpha * ones), 1e-6)
        middle = time.process_time()
        x, active, _ = mixed_norm_solver(
            data, gain, alpha, tol=1e-6 * ours.objective, debias=False, n_orient=components, solver="bcd"
        )
        ratio = (time.process_time() - middle) / (middle - start)
        norms = np.linalg.norm(x.reshape(-1, components * x.shape[1]), axis=1)
        theirs = ((data - gain[:, active] @ x) ** 2).sum() / 2 + alpha * norms.sum()
        rows.append([components, f"{100 * fraction:.0f}", f"{ours.objective / theirs - 1:.0e}", f"{ratio:.1f}"])
    table(
        "Against MNE's mixed-norm solver", ["components", "alpha, %", "objective over MNE's, less 1", "speed-up"], rows
    )


def pictures():
    """A large patch on the left and a small one on the right, in the sample recording's noise."""
    problem, _ = planted(1, (3, 4), 0, 0)
    space, quiet, times = problem.space, problem.observations[0], np.linspace(0, np.pi, len(problem.times))
    truth, data = np.zeros(len(space)), quiet.data
    for place, radius, course in [((-48, -50, 38), 0.02, np.sin(times)), ((45, 20, 30), 0.005, np.sin(2 * times))]:
        centre = np.linalg.norm(space.mni - place, axis=1).argmin()
        inside = np.isfinite(sheet_of(problem).away(centre, radius))
        field = problem.lead_field[:, inside, 0] @ space.areas[inside]
        truth[inside], data = 1, data + 2 * np.sqrt(quiet.variance) * np.outer(field / field.std(), course)
    problem = replace(problem, observations=[replace(quiet, data=data)])
    painter, folder = Painter(space, sample().analysis.lead_field.cortex), ROOT / "docs" / "images" / "priors"
    folder.mkdir(parents=True, exist_ok=True)

    def save(name, values, found=()):
        with TemporaryDirectory() as scratch:
            painter.save(Path(scratch, "map.png"), values, name, "", found)
            lateral = Image.open(Path(scratch, "map.png")).convert("RGB").crop((0, 143, 1390, 600))
        lateral.resize((540, 178), Image.LANCZOS).save(folder / f"{name}.webp", quality=85)

    save("truth", truth)
    for kind in (kind for kind in KINDS if kind not in ("diffusion", "amortized", "lcmv", "dics")):
        estimate = make_prior(kind).infer(problem)[0]
        likely = [peak for peak in peaks(problem, estimate)[:2] if peak.above_noise]
        save(kind, strength(problem, estimate), likely)


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    sections = {each.__name__: each for each in (patches, courses, context, evidence, speed, pictures)}
    for name in sys.argv[1:] or sections:
        sections[name]()
