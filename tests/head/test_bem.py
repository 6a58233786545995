from dataclasses import replace

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import legendre
from support import ico_triangles
from threadpoolctl import threadpool_limits

from eegloc.api import head_model
from eegloc.base.arrays import unit
from eegloc.base.errors import InputError
from eegloc.head import bem, dipole_fields
from eegloc.head.anatomy import clear_of_skull
from eegloc.head.atlas import desikan_killiany
from eegloc.head.solid_angles import solid_angles
from eegloc.head.surface import Surface, encloses, project, ray_lengths
from eegloc.head.surface_checks import check_layers
from eegloc.head.template import template_surfaces
from eegloc.recordings.names import montage_positions

RADII = (0.092, 0.086, 0.080)


def sphere(radius, n=162):
    return Surface(radius * unit(template_surfaces("sphere")[0].points[:n]), ico_triangles(n))


def our_gains(layers, electrodes, sources, ratios):
    geometry, coupling = bem.assemble(layers)
    nodes, on_scalp = np.vstack([layer.points for layer in layers]), project(electrodes, layers[0])
    for ratio in ratios:
        transfer = bem.transfer(geometry, bem.factorise(geometry, coupling, ratio), on_scalp)
        yield ratio, dipole_fields.lead_field(transfer, nodes, sources)


def three_spheres(directions, source, ratio):
    """(electrodes, 3), from the Legendre series with each degree's boundary conditions solved directly."""
    radii, sigma = np.array(RADII[::-1]) / RADII[0], [1, 1 / ratio, 1]
    depth, outward = np.linalg.norm(source) / RADII[0], unit(source)
    radial, tangential = np.zeros(80), np.zeros(80)
    for n in range(1, 80):
        system, known = np.zeros((5, 6)), np.zeros(5)  # r^n and r^-(n+1) in each shell
        for i, r in enumerate(radii):
            value, slope = np.array([r**n, r ** -(n + 1)]), np.array([n * r ** (n - 1), -(n + 1) * r ** -(n + 2)])
            system[min(2 * i + 1, 4), 2 * i : 2 * i + 2] = sigma[i] * slope
            if i < 2:
                system[2 * i, 2 * i : 2 * i + 4] = [*value, *-value]
                system[2 * i + 1, 2 * i + 2 : 2 * i + 4] = -sigma[i + 1] * slope
        at_scalp = np.linalg.solve(np.delete(system, 1, axis=1), known - system[:, 1])[-2:].sum()
        radial[n], tangential[n] = n * at_scalp * depth ** (n - 1), at_scalp * depth ** (n - 1)
    cosine = directions @ outward
    potential = legendre.legval(cosine, radial)[:, None] * outward
    potential += legendre.legval(cosine, legendre.legder(tangential))[:, None] * (
        directions - np.outer(cosine, outward)
    )
    return (potential - potential.mean(axis=0)) / (4 * np.pi * 0.3 * RADII[0] ** 2)


def test_within_three_percent_of_the_legendre_series():
    random = np.random.default_rng(0)
    directions = unit(random.standard_normal((64, 3)))
    sources = unit(random.standard_normal((20, 3))) * RADII[2] * np.linspace(0.05, 0.8, 20)[:, None]
    for ratio, gain in our_gains([sphere(r, 2562) for r in RADII], RADII[0] * directions, sources, (15, 50, 80)):
        for i, source in enumerate(sources):
            exact = three_spheres(directions, source, ratio)
            assert (np.linalg.norm(gain[:, i] - exact, axis=0) < 0.03 * np.linalg.norm(exact, axis=0)).all()


@pytest.mark.parametrize("head", ["template", "sample_ecog"])
def test_equal_to_mne(head, request):
    """At ico-2, which MNE solves quickly. benchmarks/speed.py compares the same at ico-4."""
    if head == "template":
        layers = [Surface(each.points[:162], ico_triangles(162)) for each in head_model().anatomy.layers]
    else:
        model = mne.make_bem_model(head, 2, subjects_dir=request.getfixturevalue("data") / "subjects")
        layers = [Surface(each["rr"].astype(float), each["tris"]) for each in model]
    electrodes = project(np.array(list(montage_positions("fsaverage_1020").values())), layers[0]).points
    sources = layers[2].points.mean(axis=0) + np.random.default_rng(0).uniform(-0.03, 0.03, (30, 3))
    names = [str(i) for i in range(len(electrodes))]
    info = mne.create_info(names, 100, "eeg")
    info.set_montage(mne.channels.make_dig_montage(dict(zip(names, electrodes)), coord_frame="head"))
    space = mne.setup_volume_source_space(pos={"rr": sources, "nn": unit(sources)})
    for ratio, ours in our_gains(layers, electrodes, sources, (15, 50, 80)):
        surfaces = [
            mne.surface.complete_surface_info(
                {
                    "rr": each.points,
                    "tris": each.triangles,
                    "np": 162,
                    "ntri": 320,
                    "id": kind,
                    "sigma": sigma,
                    "coord_frame": 5,
                }
            )
            for each, kind, sigma in zip(layers, (4, 3, 1), (0.3, 0.3 / ratio, 0.3))
        ]
        theirs = mne.make_forward_solution(info, None, space, mne.make_bem_solution(surfaces))["sol"]["data"]
        theirs = theirs - theirs.mean(axis=0)
        assert np.linalg.norm(ours.reshape(theirs.shape) - theirs) < 1e-5 * np.linalg.norm(theirs)


@pytest.mark.parametrize("count", [1, 2, 701, 5000])
def test_stand_in_charges_give_the_sum_over_all_nodes(count):
    anatomy, random = head_model().anatomy, np.random.default_rng(count)
    sources = random.permutation(anatomy.space.positions)[:count]
    transfer = random.standard_normal((4, len(anatomy.nodes)))
    offsets = anatomy.nodes - sources[:200, None]
    exact = np.tensordot(transfer, offsets / np.linalg.norm(offsets, axis=2, keepdims=True) ** 3, (1, 1)) / (4 * np.pi)
    error = dipole_fields.lead_field(transfer, anatomy.nodes, sources)[:, :200] - exact
    assert np.linalg.norm(error) < 5e-6 * np.linalg.norm(exact)


@given(st.integers(0, 10**6), st.sampled_from([0.2, 0.97, 1.03, 3]))
def test_a_closed_surface_subtends_all_or_nothing(seed, distance):
    points = distance * 0.08 * unit(np.random.default_rng(seed).standard_normal((5, 3)))
    surface = sphere(0.08)
    assert np.allclose(solid_angles(Surface(points, None), surface).sum(axis=1), 2 * (distance < 1), atol=1e-8)
    assert (encloses(surface, points) == (distance < 1)).all()


@given(st.integers(0, 10**6))
def test_projection_finds_the_nearest_point(seed):
    random, surface = np.random.default_rng(seed), sphere(0.09)
    point = unit(random.standard_normal((1, 3))) * random.uniform(0.07, 0.12)
    samples = np.einsum("sc,tcx->tsx", random.dirichlet([0.3] * 3, 200), surface.corners).reshape(-1, 3)
    found = project(point, surface)
    assert abs(found.height[0]) <= np.linalg.norm(samples - point, axis=1).min() + 1e-12
    assert ray_lengths(np.zeros(3), unit(found.points), surface)[0] == pytest.approx(np.linalg.norm(found.points))


def _bulged(surface):
    return replace(surface, points=surface.points * np.where(surface.points[:, 2:] > 0.078, 1.12, 1))


def _one_flipped(surface):
    return replace(surface, triangles=np.vstack([surface.triangles[:1, ::-1], surface.triangles[1:]]))


@pytest.mark.parametrize(
    ("layer", "damage", "message"),
    [
        (2, _bulged, r"outer skull crosses the inner skull near \(-?\d+, -?\d+, [78]\d\) mm"),
        (1, lambda s: replace(s, triangles=s.triangles[1:]), r"outer skull is open or branches near \("),
        (0, lambda s: replace(s, triangles=s.triangles[:, ::-1]), "scalp is turned inside out"),
        (2, _one_flipped, r"inner skull has triangles turned inside out near \("),
        (2, lambda s: replace(s, points=s.points * 1.3), "inner skull is not inside the outer skull"),
        (0, lambda s: replace(s, points=s.points * 1000), "Save it in mm"),
    ],
)
def test_bad_surfaces_are_named_and_placed(layer, damage, message):
    layers = [sphere(radius) for radius in RADII]
    check_layers(layers)
    layers[layer] = damage(layers[layer])
    with pytest.raises(InputError, match=message):
        check_layers(layers)


def test_the_template_is_sound_and_has_no_source_on_the_medial_wall():
    anatomy = head_model().anatomy
    check_layers(anatomy.layers)
    assert [len(layer.points) for layer in anatomy.layers] == [2562] * 3
    assert anatomy.space.cortical.all() and len(anatomy.space) == (desikan_killiany()[0] >= 0).sum()


def test_sources_near_or_beyond_the_skull_are_dropped():
    space = head_model().anatomy.space
    kept, index = clear_of_skull(space, sphere(0.07, 2562))
    radius = np.linalg.norm(space.positions, axis=1)
    assert (index[radius > 0.067] == -1).all()
    assert (index[radius < 0.0665] >= 0).all()
    assert np.array_equal(kept.positions[index[index >= 0]], space.positions[index >= 0])


def test_the_geometry_is_the_same_to_the_bit_on_any_number_of_threads():
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            geometry, coupling = bem.assemble([sphere(radius, 642) for radius in RADII])
        found.append([*vars(geometry).values(), coupling])
    assert all(np.array_equal(one, two) for one, two in zip(*found))
