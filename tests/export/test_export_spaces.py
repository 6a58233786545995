"""Exports, read with nibabel alone, against sources.tsv and against the head's own MRI."""

from dataclasses import replace

import mne
import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import apply_affine
from support import SAMPLE, SAMPLE_KEYS

import eegloc
from eegloc.analysis.maps import observation_map
from eegloc.analysis.peaks import Peak, local_maxima, peaks_of
from eegloc.analysis.places import MNI152, MNI305, NATIVE, coordinates
from eegloc.analysis.results import peak_columns, source_row
from eegloc.export import map_files
from eegloc.export.formats import Volume, save_gifti, save_gifti_surfaces
from eegloc.export.pictured import chance_nearby
from eegloc.export.raster import with_deep_sources
from eegloc.head.forward_files import from_forward
from eegloc.head.freesurfer import subject_anatomy
from eegloc.head.template import template_anatomy
from eegloc.model.estimate import Estimate, Source


def volume_head(tmp_path, data=None):
    """A bare forward, read back from its file. With `data`, it was set up on a subject's T1."""
    info, sphere = mne.io.read_info(SAMPLE), mne.make_sphere_model((0, 0, 0.02), 0.09)
    mri = data and data / "subjects" / "sample_ecog" / "mri" / "T1.mgz"
    sources = mne.setup_volume_source_space(pos=12, sphere=sphere, mri=mri, add_interpolator=False)
    forward = mne.make_forward_solution(info, mne.transforms.Transform("head", "mri"), sources, sphere, meg=False)
    forward.save(tmp_path / "a-fwd.fif")
    return from_forward(mne.read_forward_solution(tmp_path / "a-fwd.fif"), forward.ch_names)


@pytest.fixture(scope="module")
def template():
    return template_anatomy()


@pytest.fixture(scope="module")
def subject(data):
    return subject_anatomy(data / "subjects" / "sample_ecog")


@pytest.mark.parametrize(
    ("kind", "columns", "code"),
    [("template", MNI152, 4), ("subject", NATIVE, 1), ("on a T1", NATIVE, 1), ("on a sphere", NATIVE, 2)],
)
def test_an_exported_peak_is_at_its_row(request, tmp_path, kind, columns, code):
    if kind.startswith("on"):
        head = volume_head(tmp_path, request.getfixturevalue("data") if kind == "on a T1" else None)
    else:
        head = request.getfixturevalue(kind)
    space, volume = head.space, Volume(head.space)
    for planted in np.random.default_rng(0).choice(np.flatnonzero(space.cortical), 3):
        values = np.exp(-np.linalg.norm(space.positions - space.positions[planted], axis=1) / 0.02)
        index = local_maxima(space, values)[0]
        peak = Peak(index, space.positions[index], np.ones(1), None, True, 1, 0.009)
        place = np.array([peak_columns(space, peak)[column] for column in columns])
        volume.save(tmp_path / "map.nii", values)
        image = nibabel.load(tmp_path / "map.nii")
        highest = np.unravel_index(image.get_fdata().argmax(), image.shape)
        assert np.abs(apply_affine(image.affine, highest) - place).max() <= 1.06 and image.header["sform_code"] == code

        volume.save_regions(tmp_path / "mask.nii", [replace(peak, above_noise=False), peak])
        mask = nibabel.load(tmp_path / "mask.nii").get_fdata()
        inside = apply_affine(image.affine, np.argwhere(mask)) - place
        assert set(np.unique(mask)) == {0, 2} and np.linalg.norm(inside, axis=1).max() < 9.1
        assert 8 * len(inside) == pytest.approx(4 / 3 * np.pi * 9**3, rel=0.1)
    if head.cortex is not None:
        save_gifti_surfaces(tmp_path, space, head.cortex)
        save_gifti(tmp_path / "map", head.cortex, values)
        side = ("lh", "rh")[space.part[index]]
        points = nibabel.load(tmp_path / f"cortex.{side}.surf.gii").darrays[0]
        highest = nibabel.load(tmp_path / f"map.{side}.func.gii").agg_data().argmax()
        assert np.abs(points.data[highest] - place).max() < 0.06 and points.coordsys.dataspace == code
        assert points.meta["AnatomicalStructurePrimary"] == {"lh": "CortexLeft", "rh": "CortexRight"}[side]


@pytest.mark.parametrize(
    ("kind", "posterior"),
    [
        ("template", {}),
        ("subject", {"probability": 0.8, "radius90": 0.02, "extent": 0.01}),
        ("on a sphere", {"area": 4e-4}),
    ],
)
def test_a_named_source_is_exported_at_its_row_wherever_its_currents_peak(request, tmp_path, sample, kind, posterior):
    head = volume_head(tmp_path) if kind.startswith("on") else request.getfixturevalue(kind)
    space, problem = head.space, replace(sample.analysis.problems[0], space=head.space)
    course = 1e-8 * np.hanning(len(problem.times))
    sources = [Source(index, np.array([0.003, -0.004, 0.002]), course / index, **posterior) for index in (100, 300)]
    estimate = Estimate(np.ones((1, 1, 1)), course[None], np.array([200]), sources=sources)
    source_map = observation_map(problem, problem.observations[0], estimate)
    peaks, volume = peaks_of(source_map), Volume(space)
    map_files.export(tmp_path / "map", source_map, peaks, volume, None)
    row = source_row(source_map, 1, peaks[0])
    centres = [row[column] for column in volume.frame.columns], volume.frame.places[200]
    for name, place in zip(("map", "map.currents"), centres):
        image = nibabel.load(tmp_path / f"{name}.nii.gz")
        highest = np.unravel_index(image.get_fdata().argmax(), image.shape)
        assert np.abs(apply_affine(image.affine, highest) - place).max() <= 1.06
    height = nibabel.load(tmp_path / "map.nii.gz").get_fdata().max() / (row["strength"] * (row["probability"] or 1))
    assert 0.68 < height <= 1


def test_a_volume_forward_s_places_are_those_of_its_t1(tmp_path, data):
    space, header = volume_head(tmp_path, data).space, nibabel.load(data / "subjects/sample_ecog/mri/T1.mgz").header
    voxel = apply_affine(np.linalg.inv(header.get_vox2ras_tkr()), 1000 * space.positions[5])
    row = coordinates(space, space.positions[5])
    assert [row[column] for column in NATIVE] == pytest.approx(apply_affine(header.get_vox2ras(), voxel), abs=0.06)
    assert row["native_space"] == "scanner RAS"


def test_an_own_head_s_volume_overlays_its_t1(tmp_path, data, subject):
    Volume(subject.space).save(tmp_path / "left.nii", (subject.space.part == 0) * 1.0)
    image = nibabel.load(tmp_path / "left.nii")
    segments = nibabel.load(data / "subjects" / "sample_ecog" / "mri" / "aparc+aseg.mgz")
    voxels = apply_affine(np.linalg.inv(segments.affine) @ image.affine, np.argwhere(image.get_fdata()))
    labels = np.asarray(segments.dataobj)[tuple(voxels.round().astype(int).T)]
    assert ((labels == 2) | (labels // 1000 == 1)).mean() > 0.85


def test_mni152_is_freesurfer_s_worked_example(template):
    row = coordinates(template.space, np.array([0.01, -0.02, 0.035]))
    assert [row[column] for column in MNI305 + MNI152] == [10, -20, 35, 10.7, -18.4, 36.1]


@given(st.lists(st.integers(0, 18000), max_size=30))
def test_the_chance_of_a_source_nearby_is_the_share_of_draws_within_10_mm(template, draws):
    positions = template.space.positions
    expected = np.bincount(draws, minlength=len(positions)) / 30
    near = np.linalg.norm(positions[::50, None] - positions[draws], axis=2) <= 0.01
    assert chance_nearby(template.space, expected)[::50] == pytest.approx(near.sum(axis=1) / 30)


def test_contrasts_are_first_in_line_for_a_figure(small_forward, tmp_path, monkeypatch):
    contrasts = {"wave": ["visual_left", "visual_right"]}
    result = eegloc.localize(SAMPLE, "sloreta", head=small_forward, contrasts=contrasts, **SAMPLE_KEYS)
    monkeypatch.setattr(map_files, "MOST_FIGURES", 1)
    assert map_files.write_maps(tmp_path / "maps", result.analysis, result.solution, "sloreta", ["gifti"]) == 3
    assert [path.name for path in tmp_path.glob("maps/*.png")] == ["wave.png"]
    saved, auditory = nibabel.load(tmp_path / "maps" / "auditory.rh.func.gii").agg_data(), result.map("auditory")
    assert np.allclose(saved, auditory.summary[auditory.problem.space.part == 1])


def test_the_medial_wall_shows_deep_sources_and_the_cortex_keeps_its_own(sample):
    head = sample.analysis.lead_field.with_deep()
    drawn, names = with_deep_sources(head.space, head.cortex).source, np.array(head.space.region_names)
    changed = drawn != head.cortex.source
    assert (head.cortex.source[changed] == -1).all()
    for side, half in zip(("lh", "rh"), np.split(np.where(changed, drawn, -1), [head.cortex.n_left])):
        assert set(names[head.space.region[half[half >= 0]]]) == {f"hippocampus-{side}", f"amygdala-{side}"}
