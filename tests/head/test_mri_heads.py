"""Heads from a plain T1, against FreeSurfer's run on the same image."""

import nibabel
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from eegloc.base.arrays import transformed
from eegloc.base.errors import InputError
from eegloc.head.conductor.tissues import GREY
from eegloc.head.freesurfer import subject_anatomy
from eegloc.head.mri.segmentation import mri_anatomy
from eegloc.head.surface import project
from eegloc.head.tissues.volume import MM_TO_M


def test_a_biased_and_noisy_t1_gives_freesurfer_s_head(data, tmp_path):
    folder = data / "subjects" / "sample_ecog"
    image = nibabel.load(folder / "mri" / "T1.mgz")
    i, j, k = (axis / 128 - 1 for axis in np.indices(image.shape, np.float32, sparse=True))
    noise = 3 * np.random.default_rng(0).standard_normal((2, *image.shape), np.float32)
    values = np.hypot(np.asarray(image.dataobj) * np.exp(0.3 * i + 0.2 * k - 0.5 * j**2) + noise[0], noise[1])
    nibabel.Nifti1Image(7 * values, image.affine).to_filename(tmp_path / "t1.nii")
    ours, theirs = mri_anatomy(tmp_path / "t1.nii"), subject_anatomy(folder)
    for layer in (0, 2):
        points = theirs.layers[layer].points
        vault = points[points @ theirs.to_mni[2, :3] + theirs.to_mni[2, 3] > 0]
        assert np.median(np.abs(project(vault, ours.layers[layer]).height)) < 0.0025
    aseg = nibabel.load(folder / "mri" / "aparc+aseg.mgz")
    to_ours = np.linalg.inv(ours.scan.affine) @ MM_TO_M @ aseg.header.get_vox2ras_tkr()
    cerebellum = transformed(to_ours, np.argwhere(np.isin(aseg.dataobj, [7, 8, 46, 47]))).round().astype(int)
    assert (ours.scan.tissues[*cerebellum.T] >= GREY).mean() > 0.8
    cortex = theirs.space.subset(np.flatnonzero(theirs.space.cortical))
    apart, nearest = KDTree(ours.space.native).query(cortex.native)
    assert np.linalg.norm(ours.space.mni[nearest] - cortex.mni, axis=1).mean() < 3.5
    assert np.quantile(apart, 0.9) < 3
    assert np.median((ours.space.frames[nearest, 0] * cortex.frames[:, 0]).sum(axis=1)) > np.cos(np.radians(25))
    assert (ours.space.region[nearest] == cortex.region).mean() > 0.85
    assert np.linalg.norm(ours.landmarks - theirs.landmarks, axis=1).max() < 0.006
    assert np.linalg.norm(ours.deep.positions - theirs.deep.positions, axis=1).mean() < 0.004


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t1, brain: t1 * brain, "skull-stripped"),
        (lambda t1, brain: np.where(brain, np.maximum(140 - t1, 0), t1 / 2), "not T1-weighted"),
        (lambda t1, brain: t1[::-1, ::-1], "could not be registered"),
        (lambda t1, brain: np.random.default_rng(0).uniform(0, 100, t1.shape), "could not be registered"),
        (lambda t1, brain: np.where(t1 > 15, t1, np.random.default_rng(0).uniform(0, 120, t1.shape)), "air|registered"),
        (lambda t1, brain: t1[45:], "vault lies outside"),
        (lambda t1, brain: t1 // 50, "tissues:"),
    ],
)
def test_what_is_no_whole_head_t1_is_refused(data, tmp_path, change, message):
    t1, aseg = (
        nibabel.load(data / "subjects" / "sample_ecog" / "mri" / name).slicer[::2, ::2, ::2]
        for name in ("T1.mgz", "aparc+aseg.mgz")
    )
    values = change(t1.get_fdata(), ndimage.binary_dilation(aseg.get_fdata() > 0))
    nibabel.Nifti1Image(values.astype(np.float32), t1.affine).to_filename(tmp_path / "t1.nii")
    with pytest.raises(InputError, match=message):
        mri_anatomy(tmp_path / "t1.nii")
