"""Finite volumes against the series for concentric spheres, and against the BEM."""

import numpy as np
import pytest
from scipy.special import eval_legendre

from eegloc.base.arrays import unit
from eegloc.head import bem, dipole_fields
from eegloc.head.conductor.reciprocity import tissue_gain
from eegloc.head.conductor.tissues import CSF, GREY, SCALP, SKULL, Conductivities
from eegloc.head.icosahedra import coarsened
from eegloc.head.surface import Surface, project
from eegloc.head.template import template_surfaces


def shells(radii, tissues, axes=(1, 1, 1)):
    """Nested ellipsoids in 1 mm voxels, innermost first, and their affine."""
    grid = (np.arange(-95, 96) + 0.3) / 1000
    x, y, z = (each / scale for each, scale in zip(np.meshgrid(grid, grid, grid, indexing="ij", sparse=True), axes))
    affine = np.diag([0.001, 0.001, 0.001, 1])
    affine[:3, 3] = grid[0]
    return np.array([*tissues, 0], np.uint8)[np.searchsorted(radii, np.sqrt(x**2 + y**2 + z**2))], affine


def series(radii, conductivities, electrodes, sources):
    """The gain of concentric spheres, as the slope of a monopole's Legendre series."""
    n = np.arange(1, 121)
    potential, current = np.ones(len(n)), np.zeros(len(n))  # u, and conductivity times r du/dr, from the scalp inwards
    for outer, inner, sigma in zip(radii[:0:-1], radii[-2::-1], conductivities[:0:-1]):
        rising = ((n + 1) * potential + current / sigma) / (2 * n + 1) * (inner / outer) ** n
        falling = (n * potential - current / sigma) / (2 * n + 1) * (outer / inner) ** (n + 1)
        potential, current = rising + falling, sigma * (n * rising - (n + 1) * falling)
    factors = (2 * n + 1) / (n * potential - current / conductivities[0]) / (4 * np.pi * conductivities[0] * radii[0])

    def monopole(at):
        powers = (np.linalg.norm(at, axis=1) / radii[0]) ** n[:, None]
        return np.einsum(
            "n,ns,nes->es", factors, powers, eval_legendre(n[:, None, None], unit(electrodes) @ unit(at).T)
        )

    return np.stack([(monopole(sources + step) - monopole(sources - step)) / 2e-6 for step in 1e-6 * np.eye(3)], axis=2)


def errors(found, expected):
    """The relative difference measure and the size's ratio, for each source and axis."""
    found, expected = ((each - each.mean(axis=0)).reshape(len(each), -1).T for each in (found, expected))
    sizes = np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
    return np.linalg.norm(unit(found) - unit(expected), axis=1), sizes


def directions(count, seed):
    return unit(np.random.default_rng(seed).standard_normal((count, 3)))


def sphere_errors(radii):
    """(depths, sources) each, at 3, 10 and 40 mm under the CSF."""
    tissues, electrodes = Conductivities(), radii[-1] * directions(32, 0)
    depths = np.repeat([0.003, 0.01, 0.04], 40)
    sources = (radii[0] - depths[:, None]) * directions(len(depths), 1)
    found = tissue_gain(*shells(radii, [GREY, CSF, SKULL, SCALP]), tissues, electrodes, sources)
    expected = series(radii, [tissues.grey, tissues.csf, tissues.skull, tissues.scalp], electrodes, sources)
    return [each.reshape(3, -1) for each in errors(found, expected)]


def test_four_spheres_match_their_series_at_every_depth():
    shapes, sizes = sphere_errors((0.068, 0.071, 0.077, 0.083))
    assert np.median(shapes, axis=1).max() < 0.03
    assert np.median(sizes, axis=1) == pytest.approx(1, abs=0.05)


def test_a_skull_of_one_grid_step_does_not_leak():
    shapes, sizes = sphere_errors((0.060, 0.062, 0.064, 0.070))
    assert np.median(shapes) < 0.03
    assert np.median(sizes, axis=1) == pytest.approx(1, abs=0.05)


def test_three_layers_agree_with_the_bem():
    radii, axes, ratio = (0.066, 0.072, 0.078), np.array([0.9, 1.1, 0.85]), 40
    sphere = coarsened(template_surfaces("sphere")[0])
    layers = [Surface(radius * axes * unit(sphere.points), sphere.triangles) for radius in radii[::-1]]
    electrodes = project(radii[-1] * axes * directions(32, 0), layers[0])
    sources = np.linspace(0.02, 0.06, 90)[:, None] * axes * directions(90, 1)
    geometry, coupling = bem.assemble(layers)
    transfer = bem.transfer(geometry, bem.factorise(geometry, coupling, ratio), electrodes)
    expected = dipole_fields.lead_field(transfer, np.vstack([layer.points for layer in layers]), sources)
    soft = bem.BRAIN_CONDUCTIVITY
    tissues = Conductivities(scalp=soft, skull=soft / ratio, grey=soft)
    shape, size = errors(
        tissue_gain(*shells(radii, [GREY, SKULL, SCALP], axes), tissues, electrodes.points, sources), expected
    )
    assert np.median(shape) < 0.05
    assert np.median(size) == pytest.approx(1, abs=0.05)
