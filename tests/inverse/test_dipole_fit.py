from dataclasses import replace

import numpy as np
from support import planted

from eegloc.base.arrays import unit
from eegloc.config.priors import make_prior


def test_dipole_fit_is_the_brute_force_maximum(small_problem):
    problem = planted(small_problem, [30, 250], snr=1)
    estimate = make_prior({"kind": "dipole_fit", "n_sources": 2, "orientation": "fixed"}).fit_all(problem)[0]
    fields = unit(problem.lead_field[..., 0].T)
    seen, cosine = fields @ problem.independent(problem.observations[0]), fields @ fields.T * (1 - 1e-9)
    energy = (seen**2).sum(axis=1)
    explained = (energy[:, None] + energy - 2 * cosine * (seen @ seen.T)) / (1 - cosine**2)
    best = np.unravel_index(explained.argmax(), explained.shape)
    assert {source.index for source in estimate.sources} == set(best)
    profile = (np.maximum(explained[best[0]], explained[best[1]]) - explained.max()) / 2
    assert np.allclose(estimate.log_likelihood, profile, atol=0.05)


def test_dipole_fit_recovers_a_tilted_dipole(small_problem):
    moment, wave = 2e-8 * unit(np.array([1, 2, -1])), np.hanning(len(small_problem.times))
    observation = replace(small_problem.observations[0], data=np.outer(small_problem.lead_field[:, 77] @ moment, wave))
    currents = make_prior("dipole_fit").fit(small_problem, observation).currents(len(small_problem.space))
    assert np.allclose(currents[77], np.outer(moment, wave), atol=1e-12)
