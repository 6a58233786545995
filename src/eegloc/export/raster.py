"""Drawing the cortex with no display: which triangle shows at each pixel is found once, and after that a
map is only a look-up."""

from dataclasses import dataclass

import numpy as np

from eegloc.base.arrays import Array
from eegloc.export.colours import Scale, colour_map
from eegloc.head.anatomy import Cortex
from eegloc.head.surface import Surface

SOFT_EDGE = 0.01  # of a scale's range, under its threshold
LIGHT = np.array([-0.25, 0.35, 0.9])
# Title, hemisphere, and the side along x from which it is seen.
VIEWS = (("Left lateral", 0, -1), ("Right lateral", 1, 1), ("Left medial", 0, 1), ("Right medial", 1, -1))


@dataclass(frozen=True)
class View:
    title: str
    hemisphere: int  # 0 is left
    is_medial: bool
    bare: Array  # (height, width, 3) bytes: the cortex with no map on it
    covered: Array  # (covered pixels,) flat indices
    corners: Array  # (covered pixels, 3) vertices of the cortex
    weights: Array  # (covered pixels, 3)
    light: Array  # (covered pixels,)
    pixels: Array  # (vertices, 2) column and row of every vertex
    visible: Array  # (vertices,) bool

    def sample(self, per_vertex: Array, some: Array | slice = slice(None)) -> Array:
        return np.einsum("pc,pc->p", per_vertex[self.corners[some]], self.weights[some])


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
        bare = np.full((int(screen[here, 1].max()) + 2, width, 3), 255, np.uint8)
        covered, corners, weights = _rasterise(screen, facing, (len(bare), width))
        light = 0.5 + 0.5 * np.clip(normals @ axes.T @ LIGHT, 0, 1)
        visible = np.zeros(len(screen), bool)
        visible[corners] = True
        shade = np.einsum("pc,pc->p", light[corners], weights).astype(np.float32)
        depth = np.einsum("pc,pc->p", cortex.sulcal_depth[corners], weights)
        bare.reshape(-1, 3)[covered] = (255 * shade * (0.78 - 0.1 * np.tanh(6 * depth)))[:, None]
        views.append(
            View(
                title,
                hemisphere,
                title.endswith("medial"),
                bare,
                covered,
                corners,
                weights,
                shade,
                screen[:, :2],
                visible,
            )
        )
    return views


def painted(view: View, on_mesh: Array, scale: Scale) -> Array:
    """(height, width, 3) bytes. Only pixels of triangles that pass the threshold are worked on."""
    passing = scale.strength(on_mesh) >= scale.threshold - SOFT_EDGE
    some = np.flatnonzero(passing[view.corners[:, 0]] | passing[view.corners[:, 1]] | passing[view.corners[:, 2]])
    values = view.sample(on_mesh, some)
    opacity = np.clip((scale.strength(values) - scale.threshold) / SOFT_EDGE + 1, 0, 1)[:, None]
    colours = colour_map(scale.colours)((values - scale.low) / (scale.high - scale.low), bytes=True)[:, :3]
    image = view.bare.copy()
    flat, pixels = image.reshape(-1, 3), view.covered[some]
    flat[pixels] = opacity * view.light[some, None] * colours + (1 - opacity) * flat[pixels]
    return image
