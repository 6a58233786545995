"""Static figures, read back from their pixels."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

from eegloc.analysis.peaks import Peak
from eegloc.export.colours import MAGNITUDES, SPREADS, colour_map, is_spiky, scale_of
from eegloc.export.figures import Painter
from eegloc.export.raster import views_of
from eegloc.export.scans import backdrop_of
from eegloc.export.sheet import EXTENT_COLOUR, REGION_COLOUR, WIDTH
from eegloc.export.slices import Slicer
from eegloc.head.template import cortex_like_template, joined, template_surfaces
from eegloc.model.space import SourceSpace, frames_around

LEFT_LATERAL, RIGHT_MEDIAL = [-0.058, -0.02, 0.025], [0.004, -0.06, 0.035]
SIDE_VIEWS = 1375  # pixels


@pytest.fixture(scope="module")
def painter():
    white = joined(*template_surfaces("white"))
    n = len(white.points)
    index = np.arange(n)
    space = SourceSpace(
        "surface", white.points, frames_around(white.normals), white.areas, white.triangles,
        index // (n // 2), index % (n // 2), np.full(n, -1), [], np.ones(n, bool), 1000 * white.points,
    )  # fmt: skip
    return Painter(space, cortex_like_template(white.points, index))


def blob(painter, centre, width=0.008):
    same_side = painter.space.part == (centre[0] > 0)
    return same_side * np.exp(-((painter.space.positions - centre) ** 2).sum(axis=1) / (2 * width**2))


def drawn(painter, path, values, **options):
    """(height, width, 3) of the views, without the colour bar."""
    painter.save(path, values, "$a_{ <b>", "nAm", **options)
    image = Image.open(path)
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
    return np.array(image.convert("RGB"))[: 85 + (2 * painter.row_height if painter.views else 670)].astype(int)


def middle(mask):
    """Across and down, from 0 to 1."""
    assert mask.sum() > 200
    return (np.argwhere(mask).mean(axis=0) / mask.shape)[::-1]


def coloured(image, colour):
    return (np.abs(image - 255 * np.array(to_rgb(colour))) < 2).all(axis=2)


@pytest.mark.parametrize(("centre", "dorsal"), [([-0.025, -0.02, 0.065], True), ([-0.04, -0.04, -0.022], False)])
def test_the_left_is_on_the_left_from_above_and_on_the_right_from_below(painter, tmp_path, centre, dorsal):
    image = drawn(painter, tmp_path / "a.png", blob(painter, centre))[:, SIDE_VIEWS:]
    across, down = middle(image[..., 0] - image[..., 2] > 40)
    assert (across < 0.5) == (down < 0.5) == dorsal


def test_at_no_threshold_zeros_stay_clear(painter, tmp_path):
    values = blob(painter, LEFT_LATERAL)
    image = drawn(painter, tmp_path / "a.png", values * (values > 0.01), threshold=0)
    assert 0.002 < (image[..., 0] != image[..., 2]).mean() < 0.05


def test_slices_go_through_the_source_with_its_radius_and_its_extent_to_scale(painter, tmp_path):
    values, slicer = blob(painter, [-0.035, 0.03, 0.03]), Slicer(painter.space, backdrop_of(painter.space))
    peak = Peak(values.argmax(), painter.space.positions[values.argmax()], np.ones(1), None, True, 1, 0.02, extent=0.01)
    slicer.save(tmp_path / "a.png", values, scale_of(values), "", "", {1: peak})
    image = np.array(Image.open(tmp_path / "a.png").convert("RGB")).astype(int)[:-175]
    for panel, on_left in zip(np.split(image, [int(0.37 * WIDTH), int(0.68 * WIDTH)], axis=1), (False, True, True)):
        hot = middle(panel[..., 0] - panel[..., 2] > 40)
        assert (hot[0] < 0.5) == on_left  # the front is on the right of the first
        for colour, radius in ((REGION_COLOUR, 20), (EXTENT_COLOUR, 10)):
            ring = coloured(panel, colour)
            assert middle(ring) == pytest.approx(hot, abs=0.03)
            assert np.ptp(np.argwhere(ring)[:, 0]) / 2 / slicer.zoom == pytest.approx(radius, abs=1)


def test_each_sign_shows_in_the_view_that_faces_it(painter, tmp_path):
    image = drawn(painter, tmp_path / "a.png", blob(painter, LEFT_LATERAL) - blob(painter, RIGHT_MEDIAL))
    redness = (image[..., 0] - image[..., 2])[:, :SIDE_VIEWS]
    assert (middle(redness > 40) < 0.5).all() and (middle(redness < -40) > 0.5).all()


def test_the_front_of_the_brain_faces_outwards_in_lateral_views(painter):
    left, right = views_of(painter.cortex, 200)[:2]
    front = painter.cortex.inflated[:, 1] > 0.06
    assert left.pixels[front & left.visible, 0].max() < 100 < right.pixels[front & right.visible, 0].min()


def test_a_point_source_can_be_seen_and_has_its_region_if_it_is_above_the_noise(painter, tmp_path):
    index = blob(painter, LEFT_LATERAL).argmax()
    values = 1.0 * (np.arange(len(painter.space)) == index)
    peak = Peak(index, painter.space.positions[index], np.ones(1), None, True, 0.9, 0.015)
    assert is_spiky(values) and not is_spiky(blob(painter, LEFT_LATERAL, 0.02))
    image = drawn(painter, tmp_path / "a.png", values, peaks=[peak])
    image = image[:, :SIDE_VIEWS]
    outline = coloured(image, REGION_COLOUR)
    assert middle(outline) == pytest.approx(middle(image[..., 0] - image[..., 2] > 40), abs=0.05)
    image = drawn(painter, tmp_path / "a.png", values, peaks=[replace(peak, above_noise=False)])
    assert (image[..., 2] - image[..., 0]).max() < 100


def test_a_volume_is_drawn_as_glass_with_left_on_the_left(painter, tmp_path):
    glass = Painter(
        replace(painter.space.subset(np.arange(0, len(painter.space), 10)), kind="volume", triangles=None), None
    )
    image = drawn(glass, tmp_path / "a.png", blob(glass, [-0.04, 0.04, 0.01], 0.012))
    from_left, from_behind, from_above = map(middle, np.array_split(image[..., 0] - image[..., 2] > 40, 3, axis=1))
    assert from_left[0] < 0.5 and from_behind[0] < 0.5 and from_above[0] < 0.5 and from_above[1] < from_behind[1]


@pytest.mark.parametrize("name", [MAGNITUDES, SPREADS])
def test_lightness_rises_evenly(name):
    colours = colour_map(name)(np.arange(0, 256, 17))[:, :3]
    luminance = ((colours + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    steps = np.diff(np.cbrt(luminance))
    assert steps.min() > 0.6 * steps.max()


def test_an_empty_or_constant_map_has_a_range():
    for values in (np.zeros(500), np.ones(500), -np.ones(500)):
        for scale in (scale_of(values), scale_of(np.abs(values), is_spread=True)):
            assert scale.low < scale.high
