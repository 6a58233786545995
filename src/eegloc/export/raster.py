"""Drawing the cortex with no display: which triangle shows at each pixel is found once, and after that a
map is only a look-up."""

from dataclasses import dataclass, replace

import numpy as np

from eegloc.base.arrays import Array, distances
from eegloc.export.colours import Scale, colour_map
from eegloc.head.anatomy import Cortex
from eegloc.head.surface import Surface
from eegloc.model.space import SourceSpace

SOFT_EDGE = 0.01  # of a scale's range, under its threshold
LIGHT = np.array([-0.25, 0.35, 0.9])
GAP = 0.004  # m, between inflated hemispheres
DEEP_REACH = 0.008  # m, from a deep source to the medial wall that shows it


@dataclass(frozen=True)
class Angle:
    title: str
    hemispheres: tuple[int, ...]  # 0 is left
    right: tuple[int, int, int]  # the directions on the page, in the MRI frame
    up: tuple[int, int, int]
    row: int  # where a figure has it
    column: int
    letters: str = ""  # at its left and right edges


LATERAL_AND_MEDIAL = (
    Angle("Left lateral", (0,), (0, -1, 0), (0, 0, 1), 0, 0),
    Angle("Right lateral", (1,), (0, 1, 0), (0, 0, 1), 0, 1),
    Angle("Left medial", (0,), (0, 1, 0), (0, 0, 1), 1, 0),
    Angle("Right medial", (1,), (0, -1, 0), (0, 0, 1), 1, 1),
)
DORSAL_AND_VENTRAL = (
    Angle("Dorsal", (0, 1), (1, 0, 0), (0, 1, 0), 0, 2, "LR"),
    Angle("Ventral", (0, 1), (-1, 0, 0), (0, 1, 0), 1, 2, "RL"),
)


@dataclass(frozen=True)
class View:
    angle: Angle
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


def with_deep_sources(space: SourceSpace, cortex: Cortex) -> Cortex:
    """For drawing. The medial wall runs through the hippocampus and amygdala, and holds no cortex: it shows them."""
    deep = np.flatnonzero(~space.on_surface)
    if not len(deep):
        return cortex
    wall = np.flatnonzero((cortex.source < 0) | ~space.cortical[cortex.source])
    apart, source = distances(cortex.folded[wall], space.positions[deep]), cortex.source.copy()
    near = apart.min(axis=1) < DEEP_REACH
    source[wall[near]] = deep[apart[near].argmin(axis=1)]
    return replace(cortex, source=source)


def side_by_side(cortex: Cortex) -> Array:
    """The inflated points. Each hemisphere was inflated about its own centre, so they overlap."""
    left, right = np.split(cortex.inflated.copy(), [cortex.n_left])
    left[:, 0] -= left[:, 0].max(initial=-np.inf) + GAP / 2
    right[:, 0] -= right[:, 0].min(initial=np.inf) - GAP / 2
    return np.vstack([left, right])


def views_of(cortex: Cortex, width: int, angles: tuple[Angle, ...] = LATERAL_AND_MEDIAL) -> list[View]:
    points, views = side_by_side(cortex), []
    normals = Surface(points, cortex.triangles).normals
    for angle in angles:
        axes = np.array([angle.right, angle.up, np.cross(angle.right, angle.up)])  # the last is towards the eye
        here = np.isin(np.arange(len(points)) >= cortex.n_left, angle.hemispheres)
        if not here.any():
            continue
        screen = points @ axes.T * [1, -1, 1]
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
        views.append(View(angle, bare, covered, corners, weights, shade, screen[:, :2], visible))
    return views


def painted(view: View, on_mesh: Array, scale: Scale) -> Array:
    """(height, width, 3) bytes. Only pixels of triangles that pass the threshold are worked on."""
    passing = (scale.strength(on_mesh) >= scale.threshold - SOFT_EDGE) & (on_mesh != 0)
    some = np.flatnonzero(passing[view.corners[:, 0]] | passing[view.corners[:, 1]] | passing[view.corners[:, 2]])
    values = view.sample(on_mesh, some)
    opacity = np.clip((scale.strength(values) - scale.threshold) / SOFT_EDGE + 1, 0, 1)[:, None]
    colours = colour_map(scale.colours)((values - scale.low) / (scale.high - scale.low), bytes=True)[:, :3]
    image = view.bare.copy()
    flat, pixels = image.reshape(-1, 3), view.covered[some]
    flat[pixels] = opacity * view.light[some, None] * colours + (1 - opacity) * flat[pixels]
    return image
