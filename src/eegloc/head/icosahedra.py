"""FreeSurfer's nested icosahedral meshes, where each level's vertices come first in the next."""

import numpy as np

from eegloc.head.surface import Surface

ICO4_POINTS = 2562


def coarsened(surface: Surface) -> Surface:
    """The same surface at ico-4. One that isn't a finer nested icosahedron is returned as it is."""
    n = (len(surface.points) - 2) // 4 + 2
    splits = surface.edges[surface.edges[:, 0] < n]
    middle = surface.triangles[(surface.triangles >= n).all(axis=1)]
    nested = np.array_equal(np.sort(splits[:, 1]), np.repeat(np.arange(n, len(surface.points)), 2))
    if n < ICO4_POINTS or not nested or 4 * len(middle) != len(surface.triangles):
        return surface
    parents = splits[np.argsort(splits[:, 1], kind="stable"), 0].reshape(-1, 2)[middle - n]
    # Two midpoints of a middle triangle share the corner that lies between them.
    shared = (parents[..., None] == np.roll(parents, -1, axis=1)[..., None, :]).any(axis=-1)
    return coarsened(Surface(surface.points[:n], parents[shared].reshape(-1, 3)))
