"""Figures as PNGs of 256 colours, which take under half the room. Most of a figure is grey."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor

from eegloc.base.arrays import Array

GREYS = 64


def indexed(image: Image.Image, exact: Sequence[str] = ()) -> Image.Image:
    """Greys are rounded, and the colours in `exact` are kept. Others are dithered, which at 300 dpi can't be seen
    and leaves no false contours."""
    image = image.convert("RGB")
    red, green, blue = (np.asarray(band) for band in image.split())
    places = np.array(Image.fromarray(red).point(lambda grey: round(grey * (GREYS - 1) / 255)))
    palette = np.linspace(0, 255, GREYS).round().astype(int).repeat(3).tolist()
    coloured = np.flatnonzero((red != green) | (green != blue))
    colours = np.column_stack([band.flat[coloured] for band in (red, green, blue)])
    if len(colours):
        kept = [ImageColor.getrgb(name) for name in exact]
        palette += [level for colour in kept for level in colour] + _covering(colours, 256 - GREYS - len(kept))
        dithered = image.quantize(palette=_with_palette(places[:1, :1], palette))
        places.flat[coloured] = np.asarray(dithered).flat[coloured]
        for place, colour in enumerate(kept, GREYS):
            places.flat[coloured[(colours == colour).all(axis=1)]] = place
    return _with_palette(places, palette)


def _covering(colours: Array, count: int) -> list[int]:
    """A palette for (pixels, 3), however rare each is: a peak has few pixels, and its colour matters most."""
    alike = np.full((32, 32, 32), -1)
    alike[*(colours >> 3).T] = np.arange(len(colours))
    distinct = Image.fromarray(colours[None, alike[alike >= 0]])
    return (distinct.quantize(count, Image.Quantize.MAXCOVERAGE).getpalette() or [])[: 3 * count]  # Pillow 10 pads it


def _with_palette(places: Array, palette: list[int]) -> Image.Image:
    image = Image.fromarray(places)
    image.putpalette(palette)
    return image
