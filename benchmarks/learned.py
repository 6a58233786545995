"""The figures of docs/learned-priors.md: `python benchmarks/learned.py CACHE_FOLDER [section ...]`.

The folder is for the solved heads.
Trained models are kept in results/_benchmarks, so that sections can be run one at a time. Delete it to train anew.
"""

import json
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import mne
import numpy as np
from accuracy import folds, our_rows, prepared_suite
from priors import ROOT, each_alone, overlaps, sample, table
from scipy.stats import kstest
from setups import DATA

from eegloc.analysis.results import COLUMNS
from eegloc.base import storage
from eegloc.base.tables import write_table
from eegloc.config.priors import make_prior
from eegloc.head.true_heads import sheet_of, true_fields
from eegloc.inverse.learned.amortized.calibration import STATISTICS, ranks
from eegloc.model import activity
from eegloc.model.activity import time_course
from eegloc.model.head_error import head_error
from eegloc.simulation.cases import NoiseSource

SUITE, MODELS = DATA / "truth" / "own_head", ROOT / "results" / "_benchmarks"
FIGURES = ["mean_mm", "coverage90", "mean_radius_mm", "confident", "confident_right", "false_sources"]


@cache
def own_head():
    return prepared_suite(SUITE)


def model(kind, prepared, name=None, **options):
    name = name or (kind if kind == "diffusion" else f"{kind}-{len(prepared.analysis.lead_field.channels)}")
    file = MODELS / f"{name}.npz"
    if not file.exists():
        start = time.process_time()
        storage.save(
            file, make_prior({"kind": kind, **options}).train(prepared.analysis.problems, file.with_suffix(".progress"))
        )
        print(f"Training {name} took {time.process_time() - start:.0f} s of processor time.")
    return storage.load(file)


def trained(kind, prepared, **options):
    if kind not in ("diffusion", "amortized"):
        return make_prior(kind)
    return make_prior(kind).with_model(model(kind, prepared, **options))


def amortized():
    """Each case is solved on a template without its head. One network serves all, trained in the first fold."""
    rows = []
    for suite in ("widespread", "real_heads"):
        found, declined = [], 0
        for prepared, counts in folds(DATA / "truth" / suite, Path(sys.argv[1])):
            prior = make_prior("amortized").with_model(model("amortized", prepared, name="amortized-template"))
            found += (some := our_rows(prepared, prior, counts, None))
            declined += len(counts.keys() - {row["condition"] for row in some})
        write_table(file := MODELS / f"{suite}.tsv", COLUMNS["sources"], found)
        command = [sys.executable, DATA.parent / "tools" / "score.py", DATA / "truth" / suite / "truth.tsv", file]
        score = json.loads(subprocess.check_output(command))
        print(suite, score, flush=True)
        rows.append([suite, *(score.get(name) for name in FIGURES), declined])
    table("amortized", ["suite", *FIGURES, "declined"], rows)


def speed(n_cases=18):
    """What is done once for a recording is left out, for every kind."""
    problem, rows = own_head().analysis.problems[0], []
    for kind in ("dipoles", "amortized", "diffusion"):
        prior, seconds = trained(kind, own_head()), []
        cases = problem.observations[:n_cases][: 3 if kind == "diffusion" else None] * (
            10 if kind == "amortized" else 1
        )
        for more in [], [], cases:
            start = time.process_time()
            prior.infer(replace(problem, observations=cases[:1] + more))
            seconds.append(time.process_time() - start)
        rows.append([kind, (seconds[2] - seconds[1]) / len(cases)])
    cells = [[kind, f"{1000 * each:.1f}", f"{rows[0][1] / each:.2f}"] for kind, each in rows]
    table("Processor time for one more condition", ["kind", "ms", "times faster than dipoles"], cells)


def calibration(n_cases=1000):
    posterior = make_prior("amortized").posterior(own_head().analysis.problems[0], model("amortized", own_head()))
    drawn = np.vstack([ranks(posterior, n_cases, np.random.default_rng(seed)) for seed in range(21, 27)])
    for count in n_cases, len(drawn):
        tests = [kstest(column, "uniform") for column in drawn[:count].T]
        rows = [[name, f"{test.statistic:.3f}", f"{test.pvalue:.3f}"] for name, test in zip(STATISTICS, tests)]
        table(f"{count} ranks of the truth against the uniform", ["statistic", "Kolmogorov distance", "p"], rows)


def strips(n_cases=20, snr=3, seed=22):
    prepared, random, error = sample(), np.random.default_rng(seed), head_error(True, True, True)
    analysis, problem = prepared.analysis, prepared.analysis.problems[0]
    noise, problem = NoiseSource(analysis, prepared.trials, problem), replace(problem, head_error=error)
    truths = [activity.strips(sheet_of(problem), 1, 8, random).patches[0].points for _ in range(n_cases)]
    size, observations = snr * np.sqrt(np.diag(analysis.noise.covariance).mean() * noise.like.variance), []
    for number, inside in enumerate(truths):
        field = true_fields(problem, random)[:, inside].sum(axis=1)
        signal = size * np.outer(problem.whitener @ field / field.std(), time_course(len(problem.times), random))
        observations.append(replace(noise.like, name=f"case{number}", data=signal + noise.draw(random)))
    problem, rows = replace(problem, observations=observations, head_error=error), []
    for kind in ("diffusion", "smooth", "sparse", "total_variation"):
        fits = zip(each_alone(trained(kind, prepared), problem), truths)
        dice = np.array([overlaps(problem, estimate, inside)[0] for estimate, inside in fits])
        best = dice[:, dice.mean(axis=0).argmax()]
        rows.append([kind, f"{best.mean():.2f} ± {best.std() / np.sqrt(n_cases):.2f}"])
    table("Strips of 50 by 14 mm, at each kind's best threshold", ["kind", "Dice overlap"], rows)


def visual():
    prepared, rows = sample((0.07, 0.2)), []
    for kind, options in {"diffusion": {}, "amortized": {"examples": 5000}}.items():
        tables = prepared.localize(trained(kind, prepared, **options)).tables
        rows += [[kind, row["condition"], row["declined"], "", ""] for row in tables.fit if row.get("declined")]
        for row in (row for row in tables.sources if row["above_noise"]):
            place = ", ".join(f"{row[axis]:.0f}" for axis in "xyz")
            rows.append([kind, row["condition"], f"{row['region']} ({place})", row["probability"], row["radius90_mm"]])
    table("The sample, 70 to 200 ms", ["kind", "condition", "source", "probability", "radius, mm"], rows)


def samplers():
    problem, rows = sample((0.07, 0.13)).analysis.problems[0], []
    problem = replace(problem, observations=problem.observations[1:2])
    for options in ({"kind": "sparse"}, {"kind": "total_variation"}, {"kind": "sparse", "positive": True}):
        for sampler in ("nuts", "langevin"):
            start = time.process_time()
            fit = make_prior(options | {"sampler": sampler}).infer(problem)[0].details
            figures = (
                f"{fit['r_hat']:.2f}",
                f"{fit['ess']:.0f}",
                fit["divergences"],
                f"{time.process_time() - start:.0f}",
            )
            rows.append([options, sampler, *figures])
    table("The sample's visual_left", ["prior", "sampler", "R-hat", "ESS", "divergences", "s, with compiling"], rows)


if __name__ == "__main__":
    mne.set_log_level("ERROR")
    sections = {each.__name__: each for each in (amortized, speed, calibration, strips, visual, samplers)}
    for name in sys.argv[2:] or sections:
        sections[name]()
