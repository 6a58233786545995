import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import uniform_filter

from eegloc.export.colours import DIFFERENCES, MAGNITUDES, SPREADS, colour_map
from eegloc.export.palette import indexed


@pytest.mark.parametrize("colours", [MAGNITUDES, SPREADS, DIFFERENCES])
def test_a_shaded_map_keeps_its_colours_as_the_eye_averages_them(colours):
    shaded = colour_map(colours)(np.linspace(0, 1, 400))[:, :3] * np.linspace(128, 255, 200)[:, None, None]
    image = np.vstack([shaded, np.broadcast_to(np.linspace(0, 255, 400)[:, None], (50, 400, 3))]).astype(np.uint8)
    image[20] = (0, 153, 230)
    error = np.asarray(indexed(Image.fromarray(image), ["#0099e6"]).convert("RGB"), float) - image
    assert np.abs(error[200:]).max() <= 2 and not error[20].any()
    assert np.quantile(np.abs(uniform_filter(error, (5, 5, 1))), 0.99) < 5
