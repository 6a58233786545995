"""Hippocampus and amygdala as sources, and volumes that are in a head's own space."""

from dataclasses import replace

import mne
import nibabel
import numpy as np
import pytest
from support import SAMPLE, SAMPLE_KEYS

import eegloc
from eegloc.analysis.peaks import SEPARATION, local_maxima
from eegloc.config.priors import make_prior
from eegloc.head.atlas import sample_volume
from eegloc.head.freesurfer import subject_anatomy
from eegloc.inverse.deep import on_cortex, with_deep
from eegloc.model.problem import Average


@pytest.fixture(scope="module")
def subject(data):
    return subject_anatomy(data / "subjects" / "sample_ecog")


@pytest.fixture(scope="module")
def deep():
    return eegloc.prepare(SAMPLE, **SAMPLE_KEYS, deep=True)


@pytest.fixture(scope="module")
def planted(small_problem, sample):
    """A strong dipole in the left hippocampus, across the first axis of its frame."""
    problem = with_deep(replace(small_problem, deep=sample.analysis.lead_field.deep))
    inside = np.flatnonzero(problem.space.region == problem.space.region_names.index("hippocampus-lh"))
    index = inside[problem.space.mni[inside, 1].argmin()]
    field, random = problem.lead_field[:, index, 2], np.random.default_rng(0)
    variances, modes = problem.temporal_modes
    noise = random.standard_normal((len(field), len(variances))) * np.sqrt(variances) @ modes.T
    data = 300 * np.outer(field / np.linalg.norm(field), np.hanning(len(problem.times))) + noise
    return replace(problem, observations=[Average("spike", data, 1.0)]), index


def test_a_subject_s_deep_sources_lie_in_its_own_structures(data, subject):
    labels = sample_volume(subject.deep, data / "subjects" / "sample_ecog" / "mri" / "aparc+aseg.mgz")
    assert (labels == np.array([17, 18, 53, 54])[subject.deep.part]).all()


@pytest.mark.parametrize("name", ["aparc+aseg.mgz", "converted.nii", "cropped.nii"])
def test_a_subject_s_own_parcellation_is_read_in_its_own_space(data, subject, tmp_path, name):
    image = nibabel.load(data / "subjects" / "sample_ecog" / "mri" / "aparc+aseg.mgz")
    nibabel.save(image.slicer[30:] if "cropped" in name else image, tmp_path / name)
    labels = sample_volume(subject.space, tmp_path / name, "scanner" if "cropped" in name else None)
    assert (labels[subject.space.region == subject.space.region_names.index("precentral-lh")] == 1024).mean() > 0.8


def test_a_standard_atlas_is_still_read_in_mni152(data, subject):
    labels = sample_volume(subject.deep, data / "atlas" / "atlas-desikankilliany.nii.gz")
    assert (labels == np.array([40, 41, 81, 82])[subject.deep.part]).mean() > 0.6


@pytest.mark.parametrize("kind", ["eloreta", "sloreta", "sparse", "hierarchical", "dipole_fit"])
def test_a_hippocampal_dipole_is_found_there(planted, kind):
    problem, index = planted
    estimate = make_prior(kind).infer(problem)[0]
    size = np.linalg.norm(estimate.currents(len(problem.space)), axis=(1, 2))
    found = (size if estimate.scale is None else size * estimate.scale).argmax()
    assert np.linalg.norm(problem.space.mni[found] - problem.space.mni[index]) < 10


@pytest.mark.parametrize("deep_peak", [False, True])
def test_a_cortical_peak_gives_way_to_a_deep_peak_but_not_to_a_flank(deep, deep_peak):
    space = deep.analysis.lead_field.space
    inside = np.flatnonzero(space.part == 2)
    back, front = inside[np.argsort(space.mni[inside, 1])[[0, -1]]]
    from_back, from_front = (np.linalg.norm(space.positions - space.positions[each], axis=1) for each in (back, front))
    beside = np.where(space.on_surface & space.cortical, from_front, np.inf).argmin()
    assert from_front[beside] < SEPARATION < from_back[beside]
    values = np.where(space.part == 2, 2 - (from_front if deep_peak else from_back), 0)
    values[beside] = 1
    assert local_maxima(space, values) == ([front] if deep_peak else [back, beside])


def test_dipoles_names_the_hippocampus_alike_with_and_without_deep(planted, small_problem, sample):
    problem, index = planted
    cortical = replace(small_problem, deep=sample.analysis.lead_field.deep, observations=problem.observations)
    rows = []
    for each in (problem, cortical):
        source = make_prior("dipoles").infer(each)[0].sources[0]
        place = each.space.positions[source.index] + source.offset
        assert np.linalg.norm(place - problem.space.positions[index]) < source.radius90
        assert "hippocampus-lh" in dict(source.regions)
        rows.append([*place, source.radius90])
    assert np.allclose(*rows)


@pytest.mark.parametrize("kind", ["sloreta", "eloreta", "smooth", "sparse", "hierarchical"])
def test_no_direction_is_preferred_in_a_deep_source(planted, kind):
    problem, inside = planted[0], ~planted[0].space.on_surface[:, None, None]
    frames = np.where(inside, np.roll(problem.space.frames, 1, axis=1), problem.space.frames)
    gain = np.where(inside[:, 0], np.roll(problem.gain, 1, axis=2), problem.gain)
    turned = replace(problem, space=replace(problem.space, frames=frames), gain=gain)
    fixed = {} if kind in ("sparse", "hierarchical") else {"regularization": {"snr": 3}}
    prior = make_prior({"kind": kind, **fixed})
    first, second = (
        np.linalg.norm(prior.infer(each)[0].currents(len(frames)), axis=(1, 2)) for each in (problem, turned)
    )
    assert np.abs(first - second).max() < 0.02 * first.max()


@pytest.mark.parametrize("prior", ["total_variation", {"kind": "eloreta", "orientation": "fixed"}])
def test_priors_that_need_normals_say_so(planted, prior):
    assert "`deep`" in make_prior(prior).obstacle(planted[0])


def test_on_the_cortex_a_deep_source_keeps_its_place_and_moment(planted, small_problem):
    problem, index = planted
    whole, cortex = make_prior("dipole_fit").infer(problem)[0], small_problem.space
    folded = on_cortex(whole, problem.space)
    source = folded.sources[0]
    assert cortex.cortical[source.index]
    assert np.allclose(cortex.positions[source.index] + source.offset, problem.space.positions[index])
    moments = [
        np.einsum("vox,vot->xt", space.frames, each.currents(len(space)))
        for each, space in [(whole, problem.space), (folded, cortex)]
    ]
    assert np.allclose(*moments, atol=1e-6 * np.abs(moments[0]).max())


def test_the_forward_file_and_a_vector_estimate_give_back_the_fitted_data(deep, tmp_path):
    mne.write_forward_solution(tmp_path / "deep-fwd.fif", deep.forward)
    forward, result = mne.read_forward_solution(tmp_path / "deep-fwd.fif"), deep.localize("minimum_norm")
    stc, shown = result.stc("auditory", vector=True), result.map("auditory")
    assert all(np.array_equal(part["vertno"], used) for part, used in zip(forward["src"], stc.vertices, strict=True))
    expected = shown.estimate.predicted(shown.problem.gain)
    found = forward["sol"]["data"] @ stc.data.reshape(3 * forward["nsource"], -1)
    assert np.abs(found - expected).max() < 1e-3 * np.abs(expected).max()
    assert {"hippocampus-lh", "amygdala-rh"} <= {row["region"] for row in result.tables.regions}
