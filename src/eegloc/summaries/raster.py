"""Drawing the cortex with no display: which triangle shows at each pixel is found once, and after that a
map is only a look-up."""

from dataclasses import dataclass

import numpy as np

from eegloc.arrays import Array
from eegloc.head.anatomy import Cortex
from eegloc.head.surface import Surface

LIGHT = np.array([-0.25, 0.35, 0.9])
# Title, hemisphere, and the side along x from which it is seen.
VIEWS = (("Left lateral", 0, -1), ("Right lateral", 1, 1), ("Left medial", 0, 1), ("Right medial", 1, -1))


@dataclass(frozen=True)
class View:
    title: str
    hemisphere: int  # 0 is left
    is_medial: bool
    covered: Array  # (height, width) bool
    corners: Array  # (covered pixels, 3) vertices of the cortex
    weights: Array  # (covered pixels, 3)
    light: Array  # (covered pixels,)
    pixels: Array  # (vertices, 2) column and row of every vertex
    visible: Array  # (vertices,) bool

    def sample(self, per_vertex: Array) -> Array:
        return np.einsum("pc,pc->p", per_vertex[self.corners], self.weights)


def _rasterise(screen: Array, triangles: Array, shape: tuple[int, int]) -> tuple[Array, Array, Array]:
    """Flat pixel numbers, and the nearest triangle's corners and weights at each."""
    corners = screen[triangles]
    low = np.ceil(corners[..., :2].min(axis=1)).astype(int)
    size = np.maximum(np.floor(corners[..., :2].max(axis=1)).astype(int) - low + 1, 0)
    counts = size.prod(axis=1)
    owner = np.repeat(np.arange(len(triangles)), counts)
    row, column = np.divmod(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts), size[owner, 0])
    column, row = column + low[owner, 0], row + low[owner, 1]
    x, y = (corners[..., axis].astype(np.float32)[owner] for axis in (0, 1))
    x, y = x - column[:, None].astype(np.float32), y - row[:, None].astype(np.float32)
    weights = x[:, [1, 2, 0]] * y[:, [2, 0, 1]] - x[:, [2, 0, 1]] * y[:, [1, 2, 0]]
    weights /= np.minimum(weights.sum(axis=1, keepdims=True), -1e-9)
    inside = np.flatnonzero(weights.min(axis=1) >= -1e-4)
    pixel, owner, weights = (row * shape[1] + column)[inside], owner[inside], weights[inside]
    depth, nearest = (
        np.einsum("pc,pc->p", weights, corners[owner, :, 2]),
        np.full(shape[0] * shape[1], -np.inf),
    )
    np.maximum.at(nearest, pixel, depth)
    winner = np.full(len(nearest), -1)
    front = np.flatnonzero(depth == nearest[pixel])
    winner[pixel[front]] = front
    return np.flatnonzero(winner >= 0), triangles[owner[winner[winner >= 0]]], weights[winner[winner >= 0]]


def views_of(cortex: Cortex, width: int) -> list[View]:
    normals, views = Surface(cortex.inflated, cortex.triangles).normals, []
    for title, hemisphere, side in VIEWS:
        axes = np.array([[0, side, 0], [0, 0, 1], [side, 0, 0]])  # right, up and towards the eye
        here = (np.arange(len(cortex.inflated)) >= cortex.n_left) == hemisphere
        if not here.any():
            continue
        screen = cortex.inflated @ axes.T * [1, -1, 1]
        screen = (screen - screen[here].min(axis=0)) * (width - 3) / np.ptp(screen[here, 0]) + 1
        triangles = cortex.triangles[here[cortex.triangles[:, 0]]]
        facing = triangles[Surface(screen, triangles).area_vectors[:, 2] < 0]
        covered = np.zeros((int(screen[here, 1].max()) + 2, width), bool)
        pixels, corners, weights = _rasterise(screen, facing, (len(covered), width))
        covered.flat[pixels] = True
        light = 0.5 + 0.5 * np.clip(normals @ axes.T @ LIGHT, 0, 1)
        visible = np.zeros(len(screen), bool)
        visible[corners] = True
        shade = np.einsum("pc,pc->p", light[corners], weights).astype(np.float32)
        views.append(
            View(title, hemisphere, title.endswith("medial"), covered, corners, weights, shade, screen[:, :2], visible)
        )
    return views


def painted(view: View, cortex: Cortex, colours: Array, opacity: Array) -> Array:
    """(height, width, 3) bytes, from a colour and an opacity at each covered pixel."""
    grey = 0.78 - 0.1 * np.tanh(6 * view.sample(cortex.sulcal_depth.astype(np.float32)))
    mixed = colours * opacity[:, None] + (grey * (1 - opacity))[:, None]
    image = np.full((*view.covered.shape, 3), 255, np.uint8)
    image[view.covered] = 255 * mixed * view.light[:, None]
    return image
