from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mne.inverse_sparse.mxne_optim import mixed_norm_solver
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.csgraph import dijkstra
from support import planted

from eegloc.config.priors import make_prior
from eegloc.inverse.likelihood.condensed import Condensed
from eegloc.inverse.solvers.atoms import Atoms
from eegloc.inverse.solvers.mesh import Mesh
from eegloc.inverse.solvers.mixed_norm import Penalty, minimise, violations
from eegloc.inverse.solvers.relevance import Learner
from eegloc.inverse.solvers.variation import Variation
from eegloc.inverse.solvers.wavelets import wavelet_basis
from eegloc.model.head_error import EXACT


@pytest.fixture(scope="module")
def exact(small_problem):
    return replace(small_problem, head_error=EXACT)


@pytest.mark.parametrize("components", [1, 3])
def test_mixed_norm_reaches_the_objective_of_mne(small_problem, components):
    fields = np.ascontiguousarray(small_problem.lead_field[..., :components].transpose(1, 2, 0))
    fields /= np.linalg.norm(fields, axis=(1, 2), keepdims=True)
    data, gain, ones = small_problem.observations[1].data, fields.reshape(-1, fields.shape[2]).T, np.ones(len(fields))
    alpha = 0.3 * violations(fields, data, Penalty(ones)).max()
    ours = minimise(fields, data, Penalty(alpha * ones), 1e-7)
    x, active, _ = mixed_norm_solver(data, gain, alpha, debias=False, n_orient=components, solver="bcd")
    norms = np.linalg.norm(x.reshape(-1, components * data.shape[1]), axis=1)
    theirs = ((data - gain[:, active] @ x) ** 2).sum() / 2 + alpha * norms.sum()
    assert ours.objective == pytest.approx(theirs, rel=1e-6)
    assert sorted(ours.support) == list(np.flatnonzero(active[::components]))


@given(st.integers(0, 10**6), st.sampled_from([(0, False), (0.4, False), (0, True)]))
def test_no_nearby_point_beats_the_optimum_by_more_than_its_gap(seed, form):
    random, (share, positive) = np.random.default_rng(seed), form
    fields, data = random.standard_normal((12, 1 if positive else 3, 8)), 3 * random.standard_normal((8, 4))
    weights = random.uniform(4, 12, 12)

    def objective(x):
        norms = (1 - share) * np.linalg.norm(x, axis=(1, 2)) + share * np.linalg.norm(x, axis=1).sum(axis=1)
        return ((data - np.tensordot(fields, x, ((0, 1), (0, 1)))) ** 2).sum() / 2 + weights @ norms

    rough, fine = (minimise(fields, data, Penalty(weights, share, positive), gap) for gap in (0.1, 1e-9))
    x = np.zeros((*fields.shape[:2], 4))
    x[fine.support] = fine.currents
    assert objective(x) == pytest.approx(fine.objective)
    assert rough.objective - rough.gap <= fine.objective + 1e-9
    assert not positive or (x >= 0).all()
    for step in 1e-3 * np.vstack([np.eye(x.size), -np.eye(x.size)]):
        moved = x + step.reshape(x.shape)
        assert objective(np.maximum(moved, 0) if positive else moved) > fine.objective - 1e-6


def test_reweighting_leaves_fewer_sources_and_less_shrinkage(exact):
    surplus = []
    for seed in range(12):
        problem = planted(exact, [40, 250], snr=1.5, seed=seed)
        convex, reweighted = (make_prior({"kind": "sparse", "reweightings": n}).infer(problem)[0] for n in (0, 5))
        assert sorted(reweighted.support) == [40, 250]
        sizes = [np.linalg.norm(each.predicted(exact.lead_field)) for each in (convex, reweighted)]
        assert sizes[1] > sizes[0]
        surplus.append(len(convex.support) - 2)
    assert min(surplus) >= 0 and max(surplus) > 0


def test_discrepancy_takes_the_strongest_penalty_that_fits_to_the_noise(exact):
    problem = planted(exact, [40, 250], snr=1)
    observation = replace(problem.observations[0], variance=1.2 * problem.observations[0].variance)

    def fitted(rule):
        estimate = make_prior({"kind": "sparse", "regularization": rule}).fit(problem, observation)
        residual = ((observation.data - estimate.predicted(exact.lead_field)) ** 2).mean() / observation.variance
        return estimate, residual

    estimate, residual = fitted("discrepancy")
    assert residual <= 1 < fitted({"penalty": 2 * estimate.details["penalty"]})[1]
    assert fitted({"penalty": 1000})[0].sources == []


@pytest.mark.parametrize("n", [1, 9, 33, 100])
def test_wavelets_give_back_the_data_and_have_unit_noise(n):
    noise = 0.8 ** np.abs(np.arange(n)[:, None] - np.arange(n))
    analysis, synthesis = wavelet_basis(noise)
    assert np.allclose(analysis @ synthesis, np.eye(n))
    assert np.allclose(np.diag(analysis.T @ noise @ analysis), 1)


def test_wavelets_clean_a_brief_time_course(exact):
    times = np.arange(128) / 250
    problem = planted(replace(exact, times=times, temporal_noise=np.eye(128)), [], snr=0)
    field, quiet = exact.lead_field[:, 40, 0], problem.observations[0]
    course = 10 * np.sqrt(quiet.variance) / np.linalg.norm(field) * np.exp(-(((times - 0.2) / 0.03) ** 2))
    problem = replace(problem, observations=[replace(quiet, data=quiet.data + np.outer(field, course))])
    plain, wavelet = (make_prior({"kind": "sparse", "basis": b}).infer(problem)[0] for b in ("sources", "wavelet"))
    assert wavelet.sources[0].index == 40
    errors = [np.linalg.norm(each.sources[0].course - course) for each in (wavelet, plain)]
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize("positive", [False, True])
def test_total_variation_reaches_the_optimum_of_a_general_solver(positive):
    random, n = np.random.default_rng(0), 12
    operator = sparse.csr_array(np.vstack([np.diff(np.eye(n), axis=0), np.eye(n)]))
    fields, whitener = random.standard_normal((6, n)), np.diag(random.uniform(0.5, 2, 6))
    data = whitener @ fields @ np.repeat([[0, 0], [2, 1], [-1, 0]], 4, axis=0) + 0.1 * random.standard_normal((6, 2))
    thresholds = random.uniform(0.3, 1, 2 * n - 1)

    def objective(x):
        x = x.reshape(n, 2)
        norms = np.sqrt(((operator @ x) ** 2).sum(axis=1) + 1e-8)
        return ((data - whitener @ fields @ x) ** 2).sum() / 2 + thresholds @ norms

    ours = Variation(fields, operator).stepper(whitener, data, 1.0, positive)(thresholds, 1500)[-n:]
    theirs = minimize(
        objective,
        np.ones(2 * n),
        method="SLSQP",
        bounds=[(0 if positive else None, None)] * 2 * n,
        tol=1e-12,
        options={"maxiter": 500},
    )
    assert objective(ours) == pytest.approx(theirs.fun, rel=1e-3)


@pytest.mark.parametrize("kind", ["total_variation", "hierarchical"])
def test_a_large_patch_is_found_with_its_extent(sample, kind):
    """Its place is found in every draw of the noise. Its extent is in most: in the rest, a smaller patch or a
    point has the higher evidence, and `hierarchical` gives that."""
    problem = replace(sample.analysis.problems[0], head_error=EXACT)
    space, fit = problem.space, make_prior(kind).fitter(problem)
    centre = np.linalg.norm(space.mni - [-40, -25, 55], axis=1).argmin()
    inside = np.isfinite(dijkstra(Mesh(space).lengths, False, centre, limit=0.02))
    field = problem.lead_field[:, inside, 0] @ space.areas[inside]
    signal, correlations = np.outer(field / field.std(), np.hanning(len(problem.times))), []
    for seed in range(15):
        quiet = planted(problem, [], snr=0, seed=seed).observations[0]
        estimate = fit(replace(quiet, data=quiet.data + signal))
        found = estimate.sources[0]
        assert np.linalg.norm(space.positions[found.index] - space.positions[inside].mean(axis=0)) < 0.015
        assert kind == "hierarchical" or 0.5 < found.area / space.areas[inside].sum() < 2
        correlations.append(np.corrcoef(np.linalg.norm(estimate.currents(len(space)), axis=(1, 2)), inside)[0, 1])
    assert np.median(correlations) > 0.5


def test_atoms_are_the_fields_of_their_currents(small_problem):
    atoms = Atoms(small_problem, np.tile([1, 0.5, 0.5], (len(small_problem.space), 1)), [0.02, 0.04])
    assert len(set(atoms.blurs)) == 3
    for atom in range(0, len(atoms.centres), 37):
        field = np.tensordot(small_problem.lead_field, atoms.currents(atom), 2)
        assert np.allclose(field.T, atoms.fields[atom], atol=1e-4)


@given(st.integers(0, 10**6), st.sampled_from([1, 3]))
def test_the_gain_of_an_atom_is_the_change_in_dense_evidence(seed, components):
    random = np.random.default_rng(seed)
    fields = random.standard_normal((20, components, 15)).astype(np.float32)
    data = Condensed(np.eye(15), fields[:3, 0].T @ random.normal(0, 2, (3, 2)) + random.standard_normal((15, 2)), None)
    learner = Learner(fields, data)
    learner.variances = {0: 1.5}
    before, (gains, variances) = learner.columns(), learner.scan()
    for atom in range(1, 20):
        after = np.hstack([before, fields[atom].T * np.sqrt(variances[atom])])
        assert gains[atom] == pytest.approx(data.evidence(after) - data.evidence(before), abs=1e-2)


def test_hierarchical_learns_that_the_noise_was_understated(exact):
    problem = planted(exact, [40], snr=3)
    claimed = replace(problem.observations[0], variance=problem.observations[0].variance / 9)
    estimate = make_prior("hierarchical").fit(problem, claimed)
    assert [source.index for source in estimate.sources] == [40]
    assert 5 < estimate.details["noise_level"] < 14
