"""An own head's image in the report."""

import base64
import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from eegloc.analysis.places import standard_frame
from eegloc.base.arrays import transformed
from eegloc.export.scans import backdrop_of
from eegloc.head.anatomy import Scan
from eegloc.head.face import without_face
from eegloc.head.freesurfer import subject_anatomy
from eegloc.head.template import template_anatomy
from eegloc.report.head_picture import cut, head_picture

# MNI152 mm: the nasion, the tip of the nose, an eye and the mouth; then the forehead and the poles of the lobes.
FACE = [[0, 82, -42], [0, 100, -75], [32, 58, -40], [0, 75, -105]]
KEPT = [[0, 72, 20], [10, 64, -16], [35, 18, -40], [15, -98, 0]]


@pytest.fixture(scope="module")
def subject(data):
    return subject_anatomy(data / "subjects" / "sample_ecog")


def picture(anatomy, scan):
    head = SimpleNamespace(space=anatomy.space, scan=scan, electrodes=anatomy.layers[0].points[:162])
    url, _ = head_picture(head)
    return np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB")).astype(int)


def test_the_face_is_blank_and_the_brain_is_whole(subject):
    bright = Scan(subject.scan.affine, *[np.full_like(subject.scan.t1, 100)] * 2, subject.layers)
    blanked = without_face(replace(subject, scan=bright)).scan
    backdrop, to_mri = backdrop_of(subject.space, blanked), np.linalg.inv(standard_frame(subject.space).affine)
    assert np.array_equal(blanked.tissues, blanked.t1)
    assert not backdrop.at(1000 * transformed(to_mri, np.array(FACE))).any()
    assert backdrop.at(1000 * transformed(to_mri, np.array(KEPT))).all()
    assert backdrop.at(1000 * subject.space.positions).min() == 150 and bright.t1.all()


@pytest.mark.parametrize("own", [False, True])
def test_the_cortex_lies_between_bright_white_and_darker_grey_matter(request, own):
    anatomy = request.getfixturevalue("subject") if own else template_anatomy()
    backdrop, places = backdrop_of(anatomy.space, anatomy.scan), 1000 * anatomy.space.positions

    def contrast(shift):
        inner, outer = (backdrop.at(places + shift + way * anatomy.space.frames[:, 0]).mean() for way in (-2, 2))
        return inner - outer

    assert contrast(0) > max(contrast(shift) for shift in 4 * np.vstack([np.eye(3), -np.eye(3)]))


def test_a_cut_is_a_closed_line_in_its_plane(subject):
    segments = cut(subject.layers[2], 1, 5.0)
    assert np.allclose(segments[..., 1], 5) and len(segments) > 50
    assert set(np.unique(segments.reshape(-1, 3).round(5), axis=0, return_counts=True)[1]) == {2}


def test_surfaces_and_tissue_volumes_get_outlines_and_electrodes(subject):
    radii = np.linalg.norm(np.indices((100,) * 3).T - 50, axis=-1)
    tissues = (5 - np.digitize(radii, [30, 35, 37, 41, 45])).astype(np.uint8)
    affine = np.diag([0.002, 0.002, 0.002, 1])
    affine[:3, 3] = subject.space.positions.mean(axis=0) - 0.1
    for scan in (subject.scan, Scan(affine, None, tissues, subject.layers)):
        red, green, blue = picture(subject, scan).transpose(2, 0, 1)
        assert (blue - red > 60).sum() > 500 and (red - blue > 60).sum() > 500 and (green - red > 120).sum() > 500
