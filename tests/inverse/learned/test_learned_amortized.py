"""The neural posterior: its scan, its calibration, what it declines, and training that resumes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest
from support import planted

from eegloc.analysis.maps import observation_map
from eegloc.inverse.learned.amortized.calibration import ranks
from eegloc.inverse.learned.amortized.grid import Grid
from eegloc.inverse.learned.amortized.network import untrained
from eegloc.inverse.learned.amortized.posterior import NeuralPosterior
from eegloc.inverse.learned.amortized.scan import Scanner
from eegloc.inverse.likelihood.held_out import held_out_errors

pytest.importorskip("jax", reason="needs the extra `learned`")


def test_the_scan_is_the_best_dipole_at_each_cell(small_problem):
    problem, cells = planted(small_problem, [40], snr=3), Grid(small_problem)
    scanner = Scanner(problem, cells)
    scan, (data, root, _) = scanner.scan(problem.observations[0]), scanner.whitened(problem.observations[0])
    spans = np.linalg.qr((scanner.fields * root[:, None, None]).transpose(2, 0, 1))[0]
    best = np.linalg.svd(data @ spans, compute_uv=False)[:, 0] ** 2
    assert scan.firm == 1 and cells.middles[scan.candidates[0].cell] == 40
    np.testing.assert_allclose(scan.candidates[0].explained, best, atol=0.03 * best.max())


def test_training_calibrates_the_posterior(small_problem, tiny_models):
    def gaps(model):
        found = ranks(NeuralPosterior(small_problem, model), 300, np.random.default_rng(1))
        return [kstest(column, "uniform").statistic for column in found.T]

    trained = tiny_models("amortized")
    assert max(gaps(trained)) < 0.11  # uniform ranks exceed this in one of five statistics less than 1% of the time
    assert max(gaps(replace(trained, weights=untrained(np.random.default_rng(0))))) > 0.11


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda data, whitener: whitener @ np.roll(np.linalg.pinv(whitener) @ data, 7, axis=0), "unexplained"),
        (lambda data, whitener: data / 1000, "weaker"),
    ],
    ids=["electrodes out of order", "wrong unit"],
)
def test_unfamiliar_data_gets_no_answer_and_a_reason(small_problem, tiny, spoil, reason):
    problem = planted(small_problem, [40, 200], snr=4)
    familiar = problem.observations[0]
    problem = replace(problem, observations=[familiar, replace(familiar, data=spoil(familiar.data, problem.whitener))])
    answered, declined = tiny("amortized").infer(problem)
    assert answered.declined is None and answered.sources[1].probability > 0.5
    assert reason in declined.declined and declined.checks[0].verdict == "bad" and not declined.sources
    assert np.isnan(observation_map(problem, problem.observations[1], declined).mean).all()
    assert held_out_errors(tiny("amortized"), problem)[1] is None


def test_a_killed_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from eegloc.inverse.learned import training

    monkeypatch.setattr(training, "SAVE_EVERY", 0)
    drawn = []

    def run(progress, killed_after=None):
        def batch(random):
            if len(drawn) == killed_after:
                raise KeyboardInterrupt
            drawn.append(random.standard_normal(3))
            return drawn[-1]

        drawn.clear()
        start = {"mean": np.ones(3, np.float32)}
        return training.descend(lambda w, x: ((w["mean"] - x) ** 2).sum(), start, batch, 40, 0, progress)["mean"]

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, killed_after=25)
    resumed, steps = run(tmp_path), len(drawn)
    assert steps == 15 and np.array_equal(resumed, run(None)) and (resumed < 0.95).all()
