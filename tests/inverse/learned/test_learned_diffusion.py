"""The diffusion prior: its sampler against closed forms, its likelihood, and its training maps."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
from scipy.stats import multivariate_normal
from support import planted

from eegloc.base.errors import InputError
from eegloc.config.priors import make_prior
from eegloc.inverse.likelihood.condensed import condensed
from eegloc.inverse.likelihood.head_noise import HeadNoise

jax = pytest.importorskip("jax", reason="needs the extra `learned`")
import jax.numpy as jnp  # noqa: E402

from eegloc.inverse.learned.diffusion.likelihood import Likelihood, data_covariances, log_evidence  # noqa: E402
from eegloc.inverse.learned.diffusion.nodes import Nodes  # noqa: E402
from eegloc.inverse.learned.diffusion.smc import twisted_smc  # noqa: E402


def test_the_sampler_gives_the_exact_posterior_of_a_gaussian_mixture():
    weights, variance = np.array([0.6, 0.3, 0.1]), 0.25
    means = np.array([[-3.0, 0, 1], [3, 0.5, -1], [0, 4, 3]])
    gain, noise, data = np.array([[0.1, 0.5, 0.0], [0.3, 0.0, 0.6]]), 0.5, np.array([1.2, 0.6])

    def denoise(noisy, sigma):
        total = variance + sigma**2
        shares = jax.nn.softmax(np.log(weights)[:, None] - ((noisy - means[..., None]) ** 2).sum(1) / 2 / total, 0)
        return (variance * noisy + sigma**2 * means.T @ shares) / total

    def log_likelihood(denoised, sigma):
        return -((data[:, None] - gain @ denoised) ** 2).sum(axis=0) / 2 / (noise + 0.3 * sigma**2)

    sigmas = np.geomspace(60, 0.02, 300)
    draws = np.array(twisted_smc(denoise, log_likelihood, weights @ means, sigmas, 2, 10_000, jax.random.key(0))).T

    spread = variance * gain @ gain.T + noise * np.eye(2)
    shares = weights * [multivariate_normal(gain @ mean, spread).pdf(data) for mean in means]
    shares, update = shares / shares.sum(), variance * gain.T @ np.linalg.inv(spread)
    centres = means + (data - means @ gain.T) @ update.T
    exact_variance = variance * (1 - np.diag(update @ gain)) + shares @ (centres - shares @ centres) ** 2
    modes = np.linalg.norm(draws[:, None] - centres, axis=2).argmin(axis=1)
    assert np.abs(shares - weights).max() > 0.3
    np.testing.assert_allclose(np.bincount(modes) / len(modes), shares, atol=0.015)
    np.testing.assert_allclose(draws.mean(axis=0), shares @ centres, atol=0.06)
    np.testing.assert_allclose(draws.var(axis=0), exact_variance, rtol=0.06)
    np.testing.assert_allclose(draws[modes == 1].var(axis=0), variance * (1 - np.diag(update @ gain)), rtol=0.06)


@pytest.mark.parametrize("seed", range(4))
def test_the_likelihood_is_the_evidence_of_the_currents_that_a_map_stands_for(small_problem, seed):
    """Exactly so along the axes that it keeps, and those hold nearly all of the currents' signal."""
    problem = planted(small_problem, [40, 200], snr=2, seed=seed)
    nodes, data = Nodes(problem.space), condensed(problem, problem.observations[0], HeadNoise(problem))
    likelihood = Likelihood(problem, nodes, np.sqrt([1, 0.2, 0.2]))
    seen, maps = likelihood.seen(data), np.random.default_rng(0).random((len(nodes), 2)) ** [20, 60]

    def ours(maps):
        return log_evidence(data_covariances(likelihood.covariances, seen, maps), seen)

    def by_brute_force(heights):
        sds = np.repeat(np.sqrt(nodes.shares.T @ (heights * seen.variances)), 3)
        currents = likelihood.currents(np.diag(sds).reshape(-1, 3, len(sds)))
        fields = np.tensordot(problem.lead_field, currents)
        kept = likelihood.axes @ likelihood.axes.T @ fields
        assert (kept**2).sum() > 0.99 * (fields**2).sum()
        return data.evidence(data.whitener @ kept)

    np.testing.assert_allclose(ours(maps), [by_brute_force(each) for each in maps.T], atol=0.01)
    gradient, step = jax.grad(lambda maps: ours(maps)[0])(jnp.array(maps)), 0.02 * maps * (maps > 0.3)
    assert np.isclose((gradient * step).sum(), (ours(maps + step) - ours(maps - step))[0] / 2, rtol=0.05)


def test_draws_spread_about_the_mean_and_most_where_the_source_is(small_problem, tiny):
    source = int(np.linalg.norm(small_problem.gain[..., 0], axis=0).argmax())
    problem = planted(small_problem, [source], snr=3)
    estimate = tiny("diffusion").infer(problem)[0]
    assert np.linalg.norm(problem.space.positions[estimate.sd.argmax()] - problem.space.positions[source]) < 0.03
    assert 0.5 < (estimate.deviations.astype(float) ** 2).sum(axis=2)[:, problem.space.cortical].mean() < 1.5
    assert [(each.probability, each.radius90) for each in estimate.sources] == [(None, None)]
    assert estimate.probability is None and estimate.count_probability is None


def _write_blobs(folder, centres):
    grid = np.moveaxis(np.mgrid[:40, :50, :40], 0, -1) * 4.0 + [-80, -110, -60]
    affine = np.array([[4.0, 0, 0, -80], [0, 4, 0, -110], [0, 0, 4, -60], [0, 0, 0, 1]])
    for number, centre in enumerate(centres):
        values = np.exp(-((grid - centre) ** 2).sum(axis=3) / 2 / 10**2)
        nibabel.save(nibabel.Nifti1Image(values.astype(np.float32), affine), folder / f"map{number}.nii.gz")


def test_the_users_maps_say_where_activity_is_usual(small_problem, sample, tmp_path):
    from eegloc.inverse.learned.diffusion.maps import users_maps

    _write_blobs(tmp_path, [[-40, -20 + 3 * k, 55] for k in range(5)])
    prior, space = make_prior({"kind": "diffusion", "maps": tmp_path}), sample.analysis.lead_field.space
    nodes = Nodes(space)
    draw, mean = users_maps(space, nodes, prior.map_files())
    for values in (mean, *draw(3, np.random.default_rng(0)).T):
        assert np.linalg.norm((nodes.shares @ space.mni)[values.argmax()] - [-40, -14, 55]) < 20
    assert mean.min() > 0
    assert "MNI" in prior.obstacle(replace(small_problem, space=replace(small_problem.space, mni=None)))
    _write_blobs(tmp_path, [[900, 0, 0]])
    with pytest.raises(InputError, match=r"map0\.nii\.gz is positive nowhere"):
        users_maps(space, nodes, prior.map_files())
