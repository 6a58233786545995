"""Heads from a segmentation. The conductor itself is tested in test_conductor.py."""

from dataclasses import replace
from pathlib import Path

import mne
import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from eegloc.base.arrays import transformed
from eegloc.base.errors import InputError
from eegloc.head.conductor import reciprocity
from eegloc.head.conductor.tissues import CSF, GREY, SCALP, SKULL, WHITE
from eegloc.head.settings import Head, TissueLabels, simnibs_labels
from eegloc.head.tissues.anatomy import segmented_anatomy
from eegloc.head.tissues.checks import check_cover, check_order, check_registration
from eegloc.head.tissues.images import read_volume, upright
from eegloc.head.tissues.labels import five_tissues
from eegloc.head.tissues.model import TissueHead
from eegloc.head.tissues.registration import to_template
from eegloc.head.tissues.volume import Volume
from eegloc.recordings.electrodes import find_cap
from eegloc.recordings.settings import RecordingSettings

PLAIN, FILE = TissueLabels(scalp=1, skull=2, csf=3, grey=4, white=5), Path("head.nii")
TILT = np.eye(4)
TILT[:3] = np.column_stack([Rotation.from_euler("xz", [15, -10], degrees=True).as_matrix(), [30, -50, 20]])


@pytest.fixture(scope="module")
def real(data):
    volume = read_volume(data / "heads" / "head01.nii.gz")
    return volume.cropped(volume.points(volume.values > 0), margin_mm=3)


@pytest.fixture(scope="module")
def to_mni(real):
    return to_template(real.values, real.affine)


@pytest.fixture(scope="module")
def anatomy(real, tmp_path_factory):
    """Of that head with SimNIBS's labels, slices of 2 mm, its axes swapped and mirrored, and tilted in the scanner."""
    values = np.array([0, 5, 7, 3, 2, 1], np.uint8)[real.values[:, ::2]]
    image = nibabel.Nifti1Image(values, TILT @ real.affine @ np.diag([1, 2, 1, 1]))
    path = tmp_path_factory.mktemp("tissues") / "final_tissues.nii"
    image.as_reoriented(np.array([[2, -1], [0, -1], [1, -1]])).to_filename(path)
    return segmented_anatomy(path, simnibs_labels())


def onion(values=(5, 4, 3, 2, 1)):
    """Five nested spheres in voxels of 3 mm."""
    radius = 3 * np.linalg.norm(np.indices((61, 61, 61)) - 30, axis=0)
    labels = np.array([*values, 0], np.uint8)[np.searchsorted([55, 65, 71, 78, 85], radius)]
    return Volume(labels, np.diag([3.0, 3, 3, 1]))


def test_registration_agrees_with_freesurfer_s(data):
    aseg = read_volume(data / "subjects" / "sample" / "mri" / "aseg.mgz")
    white, fluid = np.isin(aseg.values, [2, 41, 7, 46, 16]), np.isin(aseg.values, [0, 4, 43, 14, 15, 24])
    found = to_template(np.select([white, fluid], [WHITE, CSF], GREY), aseg.affine)
    header = nibabel.load(data / "subjects" / "sample" / "mri" / "aseg.mgz").header
    cortex = np.argwhere(np.isin(aseg.values, [3, 42]))
    theirs = mne.read_talxfm("sample", data / "subjects")["trans"]
    expected = 1000 * transformed(theirs, transformed(header.get_vox2ras_tkr(), cortex) / 1000)
    assert np.linalg.norm(transformed(found @ aseg.affine, cortex) - expected, axis=1).mean() < 3.5


def test_sources_lie_on_the_head_s_own_cortex_however_it_is_stored(real, to_mni, anatomy):
    space = anatomy.space.subset(np.flatnonzero(anatomy.space.cortical))
    places, normals = transformed(np.linalg.inv(TILT), space.native), space.frames[:, 0] @ TILT[:3, :3]
    assert (real.at(places + 1.2 * normals, order=0) == GREY).mean() > 0.85
    assert (real.at(places - 1.2 * normals, order=0) == WHITE).mean() > 0.85
    assert np.linalg.norm(transformed(to_mni, places) - space.mni, axis=1).mean() < 3
    assert ((space.mni[:, 0] > 0) == space.part).mean() > 0.97
    assert KDTree(places).query(places, 2)[0][:, 1].min() > 0.5
    assert 0.14 < space.areas.sum() < 0.24
    assert (real.at(transformed(np.linalg.inv(TILT), anatomy.deep.native), order=0) == GREY).mean() > 0.8


def test_any_cap_gets_the_field_at_its_own_electrodes(data, anatomy, monkeypatch):
    """With a closed form in the conductor's place: dipoles in an infinite medium."""

    def unbounded(labels, affine, tissues, electrodes, sources):
        apart = (electrodes[:, None] - sources).astype(np.float32)
        return apart / np.linalg.norm(apart, axis=2, keepdims=True) ** 3 / tissues.skull

    monkeypatch.setattr(reciprocity, "tissue_gain", unbounded)
    info = mne.io.read_info(data / "truth" / "own_tissues" / "head01-ave.fif")
    cap, head = find_cap([info], RecordingSettings(path="x"), None)[0], TissueHead.solved(anatomy, 20)
    lead_field = head.lead_field(cap).with_deep()
    space, forward = lead_field.space, head.forward(lead_field)
    deeper = KDTree(anatomy.skin.points).query(space.positions)[0] > 0.04
    places = np.array([channel["loc"][:3] for channel in forward["info"]["chs"]])
    expected = unbounded(None, None, reciprocity.Conductivities.with_skull_ratio(20), places, forward["source_rr"])
    expected, found = expected - expected.mean(axis=0), forward["sol"]["data"].reshape(expected.shape)
    for sources in (deeper & space.on_surface, ~space.on_surface):
        assert np.linalg.norm((found - expected)[:, sources]) < 0.05 * np.linalg.norm(expected[:, sources])
    assert all(check.verdict == "good" for check in lead_field.checks)
    eye = transformed(np.linalg.inv(anatomy.to_mni @ anatomy.scan.affine), np.array([0.032, 0.05, -0.042])).astype(int)
    assert anatomy.scan.tissues[*eye] and not head.anatomy.scan.tissues[*eye] and not lead_field.scan.tissues[*eye]


@pytest.mark.parametrize(("origin", "csf"), [("tissues", 1.79), ("mri", 0.85)])
def test_the_methods_give_the_conductivities_that_were_solved_with(anatomy, monkeypatch, origin, csf):
    used = []
    monkeypatch.setattr(reciprocity, "tissue_gain", lambda labels, affine, tissues, *places: used.append(tissues))
    head = TissueHead.solved(replace(anatomy, origin=origin), 20)
    assert used[0].csf == csf and used[0].grey / used[0].skull == pytest.approx(20)
    assert all(str(getattr(used[0], name)) in head.conductor for name in ("scalp", "csf", "grey", "white"))


def test_brain_that_touches_scalp_is_refused_with_the_place(real, to_mni):
    crown = real.points(real.values == GREY)
    crown = crown[(crown @ [-1, 0, 1]).argmax()]
    near = np.linalg.norm(real.points(real.values >= 0) - crown, axis=1).reshape(real.values.shape) < 8
    bare = real.like(np.where(near & np.isin(real.values, [SKULL, CSF]), SCALP, real.values))
    with pytest.raises(InputError, match="brain touches scalp.*left.*top") as refusal:
        check_cover(bare, to_mni, FILE)
    named = np.array(str(refusal.value).split("(")[1].split(")")[0].split(","), float)
    assert np.linalg.norm(named - crown) < 5


def test_a_head_that_is_upside_down_is_refused(real):
    flipped = real.like(real.values[::-1, :, ::-1])
    with pytest.raises(InputError, match="could not be registered"):
        check_registration(flipped, to_template(flipped.values, flipped.affine), FILE)


def test_spheres_are_no_head():
    with pytest.raises(InputError, match="could not be registered"):
        check_registration(onion(), to_template(onion().values, onion().affine), FILE)


@pytest.mark.parametrize(
    ("values", "message"), [((1, 2, 3, 4, 5), "`white` is on the outside"), ((4, 5, 3, 2, 1), "`white` lies around")]
)
def test_tissues_in_the_wrong_order_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        check_order(onion(values), FILE)


@pytest.mark.parametrize(
    ("volume", "message"),
    [
        (onion((5, 4, 4, 2, 1)), "has no csf"),
        (onion().like(onion().values * 0.3), "intensities or fractions"),
        (onion().like(np.where(np.indices((61,) * 3)[2] < 25, 9 * (onion().values > 0), onion().values)), "label 9"),
        (Volume(onion().values, np.diag([3.0, 3, 5, 1])), "voxels of 5.0 mm"),
    ],
)
def test_what_is_no_segmentation_is_refused(volume, message):
    with pytest.raises(InputError, match=message):
        five_tissues(volume, PLAIN, FILE)


def test_a_small_unnamed_label_takes_its_neighbours_tissue_and_is_logged():
    volume = onion()
    volume.values[30, 30, 55] = 8
    tissues, changes = five_tissues(volume, PLAIN, FILE)
    assert tissues.at(np.array([[90.0, 90, 165]]), order=0) == SKULL
    assert changes[0].item == "label 8"


@pytest.mark.parametrize(
    ("shape", "affine", "message"),
    [((40, 40, 40), None, "which side is left"), ((40, 40, 40, 2), 4, "one 3D"), ((40, 40, 40), 1, "covers 40 x")],
)
def test_an_image_that_can_t_be_placed_is_refused(tmp_path, shape, affine, message):
    values = np.random.default_rng(0).integers(0, 6, shape, np.uint8)
    nibabel.Nifti1Image(values, affine and np.diag([affine] * 3 + [1.0])).to_filename(tmp_path / FILE)
    with pytest.raises(InputError, match=message):
        read_volume(tmp_path / FILE)


@pytest.mark.parametrize("axis", range(3))
def test_a_header_that_contradicts_itself_on_left_and_right_is_refused(tmp_path, axis):
    affine = np.diag([4.0, 4, 4, 1])
    image = nibabel.Nifti1Image(np.random.default_rng(0).integers(0, 6, (40, 40, 40), np.uint8), affine)
    image.set_qform(affine, "scanner")
    image.to_filename(tmp_path / FILE)
    assert np.allclose(read_volume(tmp_path / FILE).affine, affine)
    affine[axis] *= -1
    image.set_sform(affine, "aligned")
    image.to_filename(tmp_path / FILE)
    with pytest.raises(InputError, match="disagree on which side is left"):
        read_volume(tmp_path / FILE)


@given(st.permutations(range(3)), st.tuples(*[st.sampled_from([-2, -1, -0.5, 0.5, 1, 2])] * 3))
def test_an_upright_grid_keeps_values_at_their_places(axes, sizes):
    affine = np.eye(4)
    affine[:3] = np.column_stack([np.eye(3)[list(axes)] * sizes, [3, -7, 11]])
    ramp = transformed(affine, np.moveaxis(np.indices((9, 13, 5)), 0, -1)) @ [1, 2, 3]
    grid = upright(Volume(ramp, affine))
    assert np.allclose(grid.values.ravel(), grid.points(np.isfinite(grid.values)) @ [1, 2, 3], atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mri": "a", "tissues": "b"}, "each a whole head"),
        ({"mri": "a", "forward": "b"}, "whole head model"),
        ({"mri": "a", "labels": PLAIN}, "values of `tissues`"),
        ({"tissues": "a", "labels": {**PLAIN.model_dump(), "csf": [3, 4]}}, "4 is both"),
        ({"tissues": "a", "labels": {"gray": 2}}, "Did you mean 'grey'"),
    ],
)
def test_keys_that_contradict_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        Head(**keys)
