import shutil
from dataclasses import replace

import mne
import nibabel
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from support import SAMPLE, SAMPLE_KEYS

import eegloc
from eegloc.api import head_model
from eegloc.base.arrays import transformed
from eegloc.base.errors import InputError
from eegloc.export.map_files import write_maps
from eegloc.head.atlas import MNI305_TO_MNI152
from eegloc.head.coregistration import fit_cap, place
from eegloc.head.forward_files import read_trans
from eegloc.head.freesurfer import subject_anatomy
from eegloc.head.surface import project
from eegloc.recordings.electrodes import find_cap
from eegloc.recordings.settings import RecordingSettings


@pytest.fixture(scope="module")
def subject(data):
    return subject_anatomy(data / "subjects" / "sample_ecog")


@pytest.fixture(scope="module")
def digitised(data):
    folder = data / "truth" / "own_head"
    cap = find_cap([mne.io.read_info(folder / "cases-ave.fif")], RecordingSettings(path="x"), None)[0]
    return cap, read_trans(folder / "head-trans.fif")


def test_a_subject_has_mne_s_coordinates_and_surfaces(data, subject):
    space, left = subject.space, subject.space.part == 0
    mni = mne.vertex_to_mni(space.vertex[left], 0, "sample_ecog", data / "subjects")
    assert np.abs(mni - space.mni[left]).max() < 0.01
    theirs = mne.make_bem_model("sample_ecog", 4, subjects_dir=data / "subjects")
    for ours, surface in zip(subject.layers, theirs):
        apart, same = KDTree(ours.points).query(surface["rr"])
        assert apart.max() < 1e-7
        assert set(map(frozenset, ours.triangles)) == set(map(frozenset, same[surface["tris"]]))


def test_regions_and_native_positions_agree_with_the_subject_s_own_segmentation(data, subject):
    image = nibabel.load(data / "subjects" / "sample_ecog" / "mri" / "aparc+aseg.mgz")
    grey = subject.space.native + 1.2 * subject.space.frames[:, 0]
    labels = np.asarray(image.dataobj)[tuple(transformed(np.linalg.inv(image.affine), grey).round().astype(int).T)]
    ours = subject.space.region == subject.space.region_names.index("precentral-lh")
    assert (labels[ours & (labels > 1000)] == 1024).mean() > 0.85


def test_without_a_trans_the_cap_is_fitted_to_the_scalp(subject, digitised):
    cap, trans = digitised
    random = np.random.default_rng(0)
    noisy = replace(
        cap,
        positions=cap.positions + 0.0015 * random.standard_normal(cap.positions.shape),
        landmarks=cap.landmarks + [[0, 0.005, -0.015], [0, 0, 0.003], [0, 0.005, -0.015]],
    )
    moved = transformed(fit_cap(noisy, subject)[0], cap.positions) - transformed(trans, cap.positions)
    assert np.linalg.norm(moved, axis=1).mean() < 0.004


@pytest.mark.parametrize("axis", "xyz")
def test_a_cap_that_was_worn_askew_is_left_askew(subject, digitised, axis):
    cap, trans = digitised
    usual, centre = transformed(trans, cap.positions), subject.space.positions.mean(axis=0)
    worn = project(Rotation.from_euler(axis, 8, degrees=True).apply(usual - centre) + centre, subject.skin).points
    askew = replace(cap, positions=transformed(np.linalg.inv(trans), worn))
    assert np.linalg.norm(transformed(fit_cap(askew, subject)[0], askew.positions) - worn, axis=1).mean() < 0.002


def test_head_shape_points_correct_wrong_landmarks(subject, digitised):
    cap, trans = digitised
    turn = Rotation.from_euler("x", 10, degrees=True).as_matrix()
    bare = replace(cap, named=None, positions=cap.positions[8:16], landmarks=cap.landmarks @ turn)
    shape = transformed(np.linalg.inv(trans), subject.skin.points[subject.skin.points[:, 2] > -0.05][::40])
    errors = [
        np.abs(transformed(fit_cap(each, subject)[0], cap.positions) - transformed(trans, cap.positions)).max()
        for each in (bare, replace(bare, head_shape=shape))
    ]
    assert errors[1] < min(0.003, errors[0] / 2)


def test_a_trans_is_read_either_way_round_and_a_wrong_one_refused(tmp_path, subject, digitised):
    cap, trans = digitised
    mne.transforms.Transform("mri", "head", np.linalg.inv(trans)).save(tmp_path / "back-trans.fif")
    assert np.allclose(read_trans(tmp_path / "back-trans.fif"), trans, atol=1e-6)
    with pytest.raises(InputError, match="off the scalp.*`trans`"):
        place(cap, subject, np.eye(4))


def test_a_damaged_surface_file_is_named(tmp_path, data):
    shutil.copytree(data / "subjects" / "sample" / "bem", tmp_path / "bem", copy_function=shutil.copyfile)
    (tmp_path / "bem" / "outer_skull.surf").write_bytes(b"not a surface")
    with pytest.raises(InputError, match="outer_skull.surf can't be read"):
        subject_anatomy(tmp_path)


def test_the_forward_survives_mne_s_files_and_conversions(tmp_path, sample):
    mne.write_forward_solution(tmp_path / "a-fwd.fif", sample.forward)
    fixed = mne.convert_forward_solution(mne.read_forward_solution(tmp_path / "a-fwd.fif"), force_fixed=True)
    gain = sample.analysis.lead_field.gain
    assert np.abs(fixed["sol"]["data"] - gain[..., 0]).max() < 1e-5 * np.abs(gain).max()


@pytest.mark.parametrize("kind", ["volume", "discrete", "fixed"])
def test_any_forward_gives_maps_that_mne_opens(tmp_path, sample, small_forward, kind):
    info = mne.io.read_info(SAMPLE)
    if kind == "fixed":
        forward = mne.convert_forward_solution(small_forward, force_fixed=True)
    else:
        sphere = mne.make_sphere_model("auto", "auto", info)
        space = mne.setup_volume_source_space(pos=15, sphere=sphere)
        if kind == "discrete":
            points = space[0]["rr"][space[0]["vertno"]]
            space = mne.setup_volume_source_space(pos={"rr": points, "nn": np.ones_like(points)})
        forward = mne.make_forward_solution(info, None, space, sphere)
    prepared = eegloc.prepare(SAMPLE, head=forward, **SAMPLE_KEYS | {"events": {"left": 3}})
    for prior in ("eloreta", "dipoles"):
        result = prepared.localize(prior)
        top = result.tables.sources[0]
        assert "x" not in top
        assert top["x_native"] > 0 > top["y_native"]
    write_maps(tmp_path / "maps", result.analysis, result.solution, prior, ["nifti"])
    saved = mne.read_source_estimate(tmp_path / "maps" / ("left" if kind == "fixed" else "left-vl.stc"))
    assert np.allclose(saved.data, result.stc().data, atol=1e-14)
    with pytest.raises(InputError, match="orientation: loose"):
        prepared.localize({"kind": "eloreta", "orientation": "loose"})


def test_own_parcellations(tmp_path):
    space = head_model().anatomy.space
    for part, side in enumerate(("lh", "rh")):
        front, here = np.zeros(10242, int), space.part == part  # an annot labels the medial wall too
        front[space.vertex[here]] = space.mni[here, 1] > 0
        colours = np.array([[1, 0, 0, 0], [0, 1, 0, 0]])
        nibabel.freesurfer.write_annot(tmp_path / f"{side}.halves.annot", front, colours, ["back", "front"])
    affine = nibabel.affines.from_matvec(4 * np.eye(3), [-100, -120, -80])
    above = np.broadcast_to(1 + (4 * np.arange(50) - 80 > 20), (50, 60, 50))
    nibabel.save(nibabel.Nifti1Image(above.astype(np.int16), affine), tmp_path / "atlas.nii.gz")
    (tmp_path / "labels.csv").write_text("Index;Name\n1;low\n2;high\n")

    found = eegloc.prepare(SAMPLE, atlas=tmp_path / "lh.halves.annot", **SAMPLE_KEYS).analysis.lead_field.space
    assert found.region_names == ["back-lh", "back-rh", "front-lh", "front-rh"]
    assert np.array_equal(found.region, 2 * (space.mni[:, 1] > 0) + space.part)
    atlas = {"volume": tmp_path / "atlas.nii.gz", "labels": tmp_path / "labels.csv"}
    found = eegloc.prepare(SAMPLE, atlas=atlas, **SAMPLE_KEYS).analysis.lead_field.space
    height = transformed(MNI305_TO_MNI152, space.mni)[:, 2]
    assert set(np.array(found.region_names)[found.region[height > 26]]) == {"high"}
    assert set(np.array(found.region_names)[found.region[height < 18]]) == {"low"}
